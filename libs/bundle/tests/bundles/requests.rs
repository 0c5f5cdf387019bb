//! What a request's templates make of their values, and which templates are refused.

use remit_contract::language::request::{HttpRequest, Operation};

use crate::support::one_tool::{TestTask, assert_refused_then_accepted};

/// `None` if it is denied.
fn request(sketch: &str, inputs: &[(&str, &str)], arguments: &str) -> Option<HttpRequest> {
    let action = TestTask::open(sketch, inputs, "").propose(arguments).ok()?;
    let request = action.request("KEY", "2027-06-10T02:00:00.750Z".parse().unwrap()).unwrap();
    let Operation::Http(request) = request.operation else { panic!() };
    Some(request)
}

fn query(sketch: &str, inputs: &[(&str, &str)], arguments: &str) -> Option<String> {
    let pairs = request(sketch, inputs, arguments)?.query;
    Some(Vec::from_iter(pairs.iter().map(|(name, value)| format!("{name}={value}"))).join("&"))
}

fn json(sketch: &str, arguments: &str) -> Option<String> {
    let request = request(sketch, &[], arguments)?;
    Some(request.json_order.write(&request.json?).unwrap())
}

#[test]
fn keys_go_in_the_order_that_the_tool_wrote() {
    let sketch =
        "args: {to: {type: list, of: {type: record, fields: {zip: id, city: {type: id, optional: true}, at: id}}}},
        call: {query: {z: 1, a: 2}, json: {type: x, to: $to, fixed: {$verbatim: {b: $x, a: 1}}, at: $now}}";
    let arguments = "to: [{at: a, zip: z}]";
    assert_eq!(query(sketch, &[], arguments).unwrap(), "z=1&a=2");
    let expected = r#"{"type":"x","to":[{"zip":"z","at":"a"}],"fixed":{"b":"$x","a":1},"at":"2027-06-10T02:00:00Z"}"#;
    assert_eq!(json(sketch, arguments).unwrap(), expected);
}

#[test]
fn a_list_goes_with_commas_only_if_it_would_come_apart_the_same() {
    let sketch = "args: {ids: {type: list, of: text, optional: true}}, call: {query: {a: {$join: $ids}, b: {$join: $ids, with: '|'}}}";
    assert_eq!(query(sketch, &[], "ids: [x, z]").unwrap(), "a=x,z&b=x|z");
    assert_eq!(query(sketch, &[], "").unwrap(), "");
    for arguments in ["ids: []", "ids: ['x,z']", "ids: [x, '']", "ids: ['x|z']"] {
        assert_eq!(query(sketch, &[], arguments), None, "{arguments}");
    }
}

#[test]
fn brackets_name_each_value_and_no_key_names_another_parameter() {
    let sketch = "args: {items: {type: list, of: {type: record, fields: {price: id, meta: {type: map, of: text, optional: true}}}}},
        call: {query: {items: {$brackets: $items}}}";
    let sent = query(sketch, &[], "items: [{price: p, meta: {k: v}}, {price: q}]");
    assert_eq!(sent.unwrap(), "items[0][price]=p&items[0][meta][k]=v&items[1][price]=q");
    for arguments in ["items: []", "items: [{price: p, meta: {'k][price': v}}]", "items: [{price: p, meta: {'': v}}]"] {
        assert_eq!(query(sketch, &[], arguments), None, "{arguments}");
    }
}

#[test]
fn a_path_of_several_segments_stays_below_its_start() {
    let sketch = "args: {file: path}, call: {post: '/contents/{+file}'}";
    assert_eq!(request(sketch, &[], "file: 'docs/./a b/../c?d.md'").unwrap().path, "/contents/docs/c%3Fd.md");
    assert_eq!(request(sketch, &[], "file: 'docs/100%25.md'").unwrap().path, "/contents/docs/100%2525.md");
    for arguments in ["file: /etc", "file: ../a", "file: '%2e%2e/a'", "file: ."] {
        assert_eq!(request(sketch, &[], arguments), None, "{arguments}");
    }
}

#[test]
fn no_value_changes_what_formatted_text_means() {
    let sketch = "args: {tier: {type: id, pattern: '[a-z]+'}}, profile: {inputs: {app: text}},
        call: {query: {q: {$format: '{{app=\"{task.app}\",tier={tier}}} $$'}}}";
    assert_eq!(query(sketch, &[("app", "my shop")], "tier: web").unwrap(), r#"q={app="my shop",tier=web} $"#);
    for (app, arguments) in [("shop", "tier: 'web,app=bank'"), (r#"a" or ""#, "tier: web"), ("", "tier: web")] {
        assert_eq!(query(sketch, &[("app", app)], arguments), None, "{app} {arguments}");
    }
}

#[test]
fn a_lookup_takes_only_one_word_into_its_text() {
    let sketch = "args: {id: id}, grant: {where: 'find(id).ok == true'},
        settings: {lookups: {find: {params: [id], system: desk, get: /find, query: {q: {$format: 'number:{id}'}}}}}";
    let task = TestTask::open(sketch, &[], "INV-1: {ok: true}, 'x OR paid': {ok: true}");
    task.assert_decides(&[("id: INV-1", "allowed"), ("id: 'x OR paid'", "it.where")]);
}

#[test]
fn values_stay_text_in_xml() {
    let sketch = "args: {note: text, tags: {type: list, of: id}},
        call: {system: soap, xml: {'p:Pay': {'@xmlns:p': 'urn:p', Tag: $tags, Amt: {'@note': $note, '#text': 9}, Note: $note}}}";
    let xml = request(sketch, &[], r#"note: "\"<&\r\n", tags: [b, a]"#).unwrap().xml.unwrap();
    let note = "&quot;&lt;&amp;&#13;&#10;";
    let expected = format!(
        r#"<p:Pay xmlns:p="urn:p"><Tag>b</Tag><Tag>a</Tag><Amt note="{note}">9</Amt><Note>{note}</Note></p:Pay>"#
    );
    assert_eq!(xml.split_once("?>").unwrap().1, expected);
    for arguments in [r#"note: "\0", tags: [a]"#, "note: a, tags: []"] {
        assert_eq!(request(sketch, &[], arguments), None, "{arguments}");
    }
}

#[test]
fn a_records_keys_never_become_elements() {
    let sketch =
        "args: {id: id, to: {type: record, fields: {zip: id}}}, call: {xml: {a: {b: $order(id).note, c: $to}}}";
    let task = TestTask::open(sketch, &[], "plain: {note: hello}, keyed: {note: {Amount: '999'}}");
    task.assert_decides(&[("id: plain, to: {zip: z}", "allowed"), ("id: keyed, to: {zip: z}", "it.call")]);
}

#[test]
fn text_in_a_map_stays_text() {
    let sketch = "args: {data: {type: map, of: json}}, call: {json: $data}";
    assert_eq!(json(sketch, "data: {file: '[1]'}").unwrap(), r#"{"file":"[1]"}"#);
}

#[test]
fn arguments_are_read_as_models_write_them() {
    let sketch = "args: {note: {type: text, optional: true}, day: {type: date, optional: true}, id: uuid, any: json,
                         size: {type: record, fields: {cm: {type: integer, optional: true}, tags: {type: list, of: id}}}},
        call: {json: [$note, $day, $id, $any, $size]}";
    let arguments = r#"note: '', day: '', id: '{7C9E6679-7425-40DE-944B-E07FC1F90AE7}', any: '[1]', size: '{"cm": "", "tags": "[\"a\"]"}'"#;
    assert_eq!(json(sketch, arguments).unwrap(), r#"["","7c9e6679-7425-40de-944b-e07fc1f90ae7",[1],{"tags":["a"]}]"#);
    assert_eq!(json(sketch, "id: '', any: 1, size: {tags: []}"), None);
}

#[test]
fn a_uuid_equals_itself_in_any_spelling() {
    let sketch = "args: {id: uuid}, rules: {id: {in: 'order(tenant).ids'}}";
    let task = TestTask::open(sketch, &[], "default: {ids: ['7C9E6679-7425-40DE-944B-E07FC1F90AE7']}");
    task.assert_decides(&[
        ("id: '7c9e6679742540de944be07fc1f90ae7'", "allowed"),
        ("id: '7c9e6679742540de944be07fc1f90ae8'", "it.args.id.in"),
    ]);
}

#[test]
fn a_template_that_would_not_do_what_it_says_is_refused() {
    let with_amount = |call: &str| {
        format!("args: {{n: integer, a: money}}, currency: GBP, cost: a, call: {{money: decimal, {call}}}")
    };
    assert_refused_then_accepted(&[
        ("args: {a: @}, call: {query: {q: {$format: 'a={a}'}}}", "text", "date", "could change the meaning"),
        ("args: {a: id}, call: {json: {$format: '{@}'}}", "order(a).name", "principal", "a record's field"),
        ("call: {json: {$format: '@'}}", "{a", "{{a", "has no partner"),
        ("args: {a: @}, call: {query: {q: {$join: $a}}}", "id", "{type: list, of: id}", "takes a list"),
        ("args: {a: json}, call: {@: {q: {$brackets: $a}}}", "json", "form", "means nothing here"),
        ("args: {a: {type: map, of: id}}, call: {form: {q: @}}", "$a", "{$brackets: $a}", "takes one value"),
        ("args: {a: @}, call: {post: '/a/{+a}'}", "id", "path", "is not a path"),
        ("profile: {inputs: {a: @}}, call: {post: '/a/{+task.a}'}", "id", "path", "is not a path"),
        (
            "args: {a: @}, grant: {where: 'find(a).ok == true'},
             settings: {lookups: {find: {params: [p], system: desk, get: '/a/{+p}'}}}",
            "id",
            "path",
            "is not a path",
        ),
        ("args: {a: path}, rules: {a: {@}}, call: {post: '/a/{+a}'}", "under: /b", "prefix: b/", "could pass `under`"),
        ("args: {a: {type: date@}}, call: {json: {$format: 'mine {a}'}}", ", optional: true", "", "is optional"),
        (&with_amount("json: {$format: '{n}@{a}.'}"), "", " for ", "touches a digit"),
        (&with_amount("json: {$format: '{a}@{n}'}"), "e", " each ", "touches a digit"),
        (&with_amount("post: '/pay/{n}/{a}@'"), ".E+2", ".EUR", "touches a digit"),
        (&with_amount("post: '/pay/{a}@{n}'"), "", "/", "touches a digit"),
        (&with_amount("post: '/pay/{n}/{a}@'"), "00", "%20EUR", "touches a digit"),
        ("profile: {inputs: {a: @}}, call: {xml: {a: $task.a}}", "json", "text", "it has keys"),
        ("call: {key: {header: @}}", "Content-Type", "X-Key", "cannot hold a key"),
        (
            "call: {query: {@: 1}}, settings: {systems: {desk: {sign: {hmac:
                {key: {env: KEY}, hash: sha256, message: '{query}', query: {sig: '{signature|hex}'}}}}}}",
            "sig",
            "page",
            "signature adds",
        ),
        ("call: {xml: @}", "{a: 1, b: 2}", "{a: {b: 2}}", "one element"),
        ("call: {xml: {a: {'@': 1}}}", "b c", "b", "no name in XML"),
        ("args: {a: @}, call: {xml: {a: $a}}", "json", "text", "names of elements"),
        ("call: {key: {max_chars: @}}", "8", "20", "at least 20"),
        ("call: {key: {form: uuid, max_chars: @}}", "35", "36", "at least 36"),
        ("call: {key: {header: @}}", "Authorization", "X-Key", "cannot be set"),
        (
            "call: {system: books, sql: 'DELETE FROM a WHERE k = @', key: {form: uuid}}",
            "1",
            "$key",
            "no header for a key",
        ),
        ("args: {a: {type: @, pattern: a}}", "integer", "id", "this key is for the type"),
        ("args: {a: {type: id, pattern: '@'}}", "(a", "(a)", "not a regular expression"),
        ("args: {a: {type: map, of: @}}", "email", "id", "cannot hold money or addresses"),
        ("args: {a: @}, sends_to: [a]", "json", "id", "cannot be counted"),
        ("args: {a: {type: list, of: id}}, call: {json: '$a@'}", "[0]", "[]", "leads nowhere"),
    ]);
}
