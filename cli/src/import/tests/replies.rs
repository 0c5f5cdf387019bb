//! What a draft returns.

use super::*;

#[test]
fn a_list_is_found_inside_its_wrapper_with_the_sign_of_more() {
    let list = "{items: {properties: {id: {}}}}";
    for (schema, expected) in [
        ("{properties: {id: {}, pin: {writeOnly: true}, '@odata.etag': {}}}", r#"{fields: [id, '"@odata.etag"']}"#),
        ("{oneOf: [{properties: {a: {}}}, {properties: {b: {}}}]}", "{fields: [a, b]}"),
        ("{properties: {id: {}, items: LIST}}", "{fields: [id, items], max_rows: 100}"),
        ("LIST", "{rows: ., fields: [id]}"),
        ("{items: {type: string}}", "{rows: ., fields: [.]}"),
        (
            "{required: [data], properties: {data: LIST, has_more: {type: boolean}}}",
            "{rows: data, fields: [id], more: has_more}",
        ),
        (
            "{properties: {pets: LIST, total: {}, meta: {properties: {nextCursor: {}}}}}",
            "{rows: pets, fields: [id], beside: [total, meta.nextCursor], more: {field: meta.nextCursor, optional: true}}",
        ),
        (
            "{properties: {results: LIST, total: {}, offset: {}, limit: {}}}",
            "{rows: results, fields: [id], beside: [total], more: {total: total}}",
        ),
        (
            "{required: [a], properties: {a: {items: {properties: {total: {}}}}, total: {}}}",
            "{rows: a, fields: [total], more: {total: total}}",
        ),
        ("{type: object}", "{text: true}"),
    ] {
        let schema = schema.replace("LIST", list);
        let drafts = operation(
            "get",
            "/a",
            &format!("responses: {{200: {{content: {{application/json: {{schema: {schema}}}}}}}}}"),
        );
        assert_eq!(at(&drafts, "/returns"), yaml(expected), "{schema}");
        assert_compiles(&drafts);
    }
}

#[test]
fn one_page_does_not_pass_for_the_whole_list() {
    let paged = |headers: &str| {
        let response =
            format!("{{headers: {{{headers}}}, content: {{application/json: {{schema: {{type: array}}}}}}}}");
        operation("get", "/a", &format!("parameters: [{{name: page, in: query}}], responses: {{200: {response}}}"))
    };
    let linked = paged("link: {}");
    assert_eq!(at(&linked, "/returns/more"), yaml("{header: Link}"));
    assert_eq!(at(&linked, "/returns/beside"), yaml("[{header: Link, parameter: page}]"));
    assert_compiles(&linked);
    assert!(comments(&paged("")).contains("Set `more`"));
}

#[test]
fn a_reply_is_asked_for_in_its_media_type() {
    for (media, returns) in [("text/csv", "{text: true}"), ("application/vnd.api+json", "{fields: [id]}")] {
        let content = format!("{{{media}: {{schema: {{properties: {{id: {{}}}}}}}}}}");
        let drafts = operation("get", "/a", &format!("responses: {{204: {{}}, 2XX: {{content: {content}}}}}"));
        assert_eq!(at(&drafts, "/call/headers/Accept"), media);
        assert_eq!(at(&drafts, "/returns"), yaml(returns));
        assert_compiles(&drafts);
    }
}
