//! Paths, parameters and bodies.

use super::*;

const LIST: &str = "schema: {type: array, items: {type: string}}";
const OBJECT: &str = "schema: {properties: {a: {type: string}}}";

#[test]
fn a_parameter_is_sent_in_its_style() {
    for (keys, schema, pointer, expected) in [
        ("in: query", LIST, "/call/query", "{it: $it}"),
        ("in: Query, explode: false", LIST, "/call/query/it", "{$join: $it}"),
        ("in: query, explode: no", LIST, "/call/query/it", "{$join: $it}"),
        ("in: query, style: pipeDelimited", LIST, "/call/query/it", "{$join: $it, with: '|'}"),
        ("in: query, style: spaceDelimited", LIST, "/call/query/it", "{$join: $it, with: ' '}"),
        ("in: query, style: tabDelimited", LIST, "/args/it/type", "TODO"),
        ("in: query, style: deepObject", OBJECT, "/call/query/it", "{$brackets: $it}"),
        ("in: query", OBJECT, "/call/query", "{a: $a}"),
        ("in: query, explode: false", OBJECT, "/args/it/type", "TODO"),
        ("in: query", "schema: {oneOf: [{type: string}, {items: {type: string}}]}", "/args/it/of", "text"),
        ("in: query", "content: {application/json: {}}", "/args/it/description", "Written as application/json."),
        ("in: header", LIST, "/call/headers/it", "{$join: $it}"),
        ("in: header", OBJECT, "/args/it/type", "TODO"),
    ] {
        let drafts = post(&format!("parameters: [{{name: it, {keys}, {schema}}}]"));
        assert_eq!(at(&drafts, pointer), yaml(expected), "{drafts}");
        assert_compiles(&drafts);
    }
}

#[test]
fn a_path_has_a_hole_for_each_argument() {
    for (path, keys, expected) in [
        ("/a/{it}/{it}", "", "/a/{it}/{it}"),
        ("/a/{it}", "x-multi-segment: true", "/a/{+it}"),
        ("/a/{it+}", "", "/a/{+it}"),
        ("/a/{it}", "style: matrix", "/a/;it={it}"),
        ("/a b/$c/{it}/{key}", "", "/a%20b/$$c/{it}/{path_key}"),
        ("/a/{it}?comp=list", "", "/a/{it}"),
    ] {
        let drafts =
            operation("get", path, &format!("parameters: [{{name: it, in: path, schema: {{type: string}}, {keys}}}]"));
        assert_eq!(at(&drafts, "/call/get"), expected);
        assert_eq!(at(&drafts, "/call/query/comp") == "list", path.contains('?'));
        assert_compiles(&drafts);
    }
}

#[test]
fn what_cannot_be_sent_keeps_the_tool_from_running() {
    let twice = format!("parameters: [{{name: a, in: query}}, {{name: b, in: query, {OBJECT}}}]");
    for (drafts, said) in [
        (post("parameters: [{$ref: 'shared.yaml#/DryRun'}]"), "cannot be followed"),
        (post("parameters: [{name: a, in: formData}]"), "is not in the path"),
        (post("parameters: [{name: a, in: path}]"), "has no `{a}`"),
        (post("parameters: [{name: a, in: cookie, required: true}]"), "requires the cookie"),
        (post("parameters: [{name: X-HTTP-Method-Override, in: header, required: true}]"), "requires the header"),
        (post(&twice), "Two values"),
        (post("requestBody: {$ref: '#/lost'}"), "cannot be followed"),
        (body("multipart/form-data", "{}"), "multipart/form-data"),
        (body("application/x-ndjson", "{}"), "x-ndjson"),
        (body("application/x-www-form-urlencoded", "{type: string}"), "no named fields"),
        (
            operation("get", "/a", &format!("requestBody: {{content: {{application/json: {{{OBJECT}}}}}}}")),
            "with a GET",
        ),
        (operation("post", "/#Action=Send", ""), "never sent"),
    ] {
        assert!(at(&drafts, "/call/TODO").to_string().contains(said), "{drafts}");
        assert_compiles(&drafts);
    }
}

#[test]
fn a_body_is_sent_in_its_media_type() {
    let named = "{xml: {name: Parcel}, required: [$format], properties: {$format: {type: string}}}";
    let form = "application/x-www-form-urlencoded";
    for (media, schema, expected) in [
        ("application/json", named, "json: {$$format: $format}"),
        ("*/*", named, "json: {$$format: $format}"),
        (
            "application/merge-patch+json",
            "{type: object}",
            "json: $body, headers: {Content-Type: application/merge-patch+json}",
        ),
        ("application/json", "{items: {type: string}}", "json: $body"),
        ("application/json", "{oneOf: [{type: string}, {properties: {a: {}}}]}", "json: {a: $a}"),
        ("application/json", "{type: object, additionalProperties: false}", "json: {}"),
        (form, "{properties: {a: {items: {type: string}}, b: {}}}", "form: {a: $a, b: $b}"),
        ("text/xml", "{xml: {name: P}, properties: {a: {}}}", "xml: {P: {a: $a}}, headers: {Content-Type: text/xml}"),
    ] {
        let drafts = body(media, schema);
        assert_eq!(at(&drafts, "/call"), yaml(&format!("{{system: shop, post: /parcels, {expected}}}")));
        assert_compiles(&drafts);
    }
    for (media, schema) in [
        (form, "{properties: {a: {properties: {b: {}}}}}"),
        ("application/xml", "{xml: {name: P}, properties: {a: {xml: {attribute: true}}}}"),
    ] {
        assert_eq!(at(&body(media, schema), "/args/a/type"), "TODO");
    }
}

#[test]
fn remit_keeps_its_own_headers_and_its_idempotency_key() {
    for (name, schema, expected) in [
        ("Authorization", "{}", ""),
        ("Content-Length", "{}", ""),
        ("Idempotency-Key", "{maxLength: 255}", ""),
        ("Idempotency-Key", "{format: uuid}", "key: {form: uuid}"),
        ("x-idempotency-key", "{maxLength: 40}", "key: {header: x-idempotency-key, max_chars: 40}"),
        ("PayPal-Request-Id", "{}", "key: {header: PayPal-Request-Id}"),
        ("If-Match", "{}", "headers: {If-Match: $If-Match}"),
    ] {
        let drafts = post(&format!("parameters: [{{name: {name}, in: header, required: true, schema: {schema}}}]"));
        assert_eq!(at(&drafts, "/call"), yaml(&format!("{{system: shop, post: /parcels, {expected}}}")));
        assert_compiles(&drafts);
    }
    let drafts = body("application/json", "{properties: {idempotencyKey: {type: string, maxLength: 45}}}");
    assert_eq!(
        at(&drafts, "/call"),
        yaml("{system: shop, post: /parcels, json: {idempotencyKey: $key}, key: {max_chars: 45}}")
    );
    assert_compiles(&drafts);
}

#[test]
fn an_operation_overrides_its_path_and_no_two_arguments_share_a_name() {
    let drafts = import(
        "
openapi: 3.0.3
paths:
  /a/{id}:
    parameters: [{name: id, in: path, schema: {type: string}}, {name: id, in: query, schema: {type: string}}]
    head: {}
    put:
      operationId: send
      parameters: [{name: id, in: query, required: true, schema: {type: integer}}]
      requestBody: {content: {application/json: {schema: {required: [id, cost], properties: {id: {type: boolean}, cost: {type: string}}}}}}
  /b: {$ref: b.yaml}
",
    )
    .unwrap();
    assert_eq!(at(&drafts, "/args"), yaml("{id: id, query_id: integer, body_id: boolean, body_cost: text}"));
    assert_eq!(at(&drafts, "/call/json"), yaml("{id: $body_id, cost: $body_cost}"));
    assert!(
        drafts.contains("# - head /a/{id}: ") && drafts.contains("# - /b: `b.yaml` cannot be followed"),
        "{drafts}"
    );
    assert_compiles(&drafts);
}

#[test]
fn hostile_text_adds_no_key_and_hides_nothing() {
    for text in [
        "\"\n  duty: read\nother: {",
        "a\u{2028}duty: read\u{202e}\u{e0041}\u{85}",
        "*a &b !c # ${HOME}",
        &"k".repeat(2_000),
    ] {
        let properties =
            json!({text: {"type": "string", "enum": [text], "description": text}, "a": {"properties": {text: {}}}});
        let content = json!({"application/json": {"schema": {"properties": properties}}});
        let operation = json!({"operationId": "send", "summary": text, "requestBody": {"content": content},
                               "responses": {"200": {"content": content}}, "security": [{text: [text]}]});
        let description =
            json!({"openapi": "3.0.3", "servers": [{"url": text}], "paths": {"/a": {"post": operation, text: {}}}});
        let drafts = import(&description.to_string()).unwrap();
        assert!(drafts.is_ascii(), "{drafts}");
        assert_eq!(yaml(&drafts).as_object().unwrap().len(), 1);
        assert_eq!(at(&drafts, "/duty"), "TODO");
        assert!(at(&drafts, "/description").as_str().unwrap().len() < 310);
        assert_compiles(&drafts);
    }
}
