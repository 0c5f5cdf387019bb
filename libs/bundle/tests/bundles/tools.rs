//! What `remit check` accepts in tools, lookups and profiles, Remit honours.

use remit_config::policy_file::Severity;
use remit_contract::language::request::Operation;
use remit_types::time::Timestamp;

use crate::support::one_tool::{TestTask, assert_refused_then_accepted, bundle};

const AS_WRITTEN: &str = "as it is written";

#[test]
fn a_placeholder_in_a_request_is_refused() {
    let query = "args: {id: id}, profile: {inputs: {app: id}}, call: {query: {q: @}}";
    let call = "args: {id: id}, call: {@}";
    assert_refused_then_accepted(&[
        (query, "'app={task.app}'", "{$verbatim: 'app={task.app}'}", "`{task.app}` would be sent as it is written"),
        (query, "'app={task.ap}'", "'app={unknown}'", AS_WRITTEN),
        (query, "'app={app}'", "$task.app", "write `$task.app`"),
        (query, "'{id}'", "$id", "Write `$id`"),
        (query, "'id={{ id }}'", "'{ id }'", AS_WRITTEN),
        (query, "'for {principal}'", "$principal", AS_WRITTEN),
        (query, "'{order(id).name}'", "$order(id).name", AS_WRITTEN),
        (query, "'Bearer ${TOKEN}'", "'Bearer $${TOKEN}'", "read the environment"),
        (query, "'$$5 for $id'", "'$$5 for $$id'", "`$id` would be sent"),
        (query, "task.app", "task.created", AS_WRITTEN),
        (query, "args.id", "[id, $id]", AS_WRITTEN),
        (call, "json: {order: id}", "json: {order: $id}", "write `$id`"),
        (call, "json: {a: ['x {id}']}", "json: {a: {$verbatim: ['x {id}']}}", AS_WRITTEN),
        (call, "json: {$id: 1}", "json: {$id: $id, $gt: 1}", AS_WRITTEN),
        (call, "form: {'a[{id}]': 1}", "form: {'a[id]': $id}", "only a value can be a reference"),
        (call, "headers: {X-A: 'a {key}'}", "headers: {X-A: $key}", AS_WRITTEN),
        (call, "post: /orders/$id", "post: '/orders/{id}/$id'", AS_WRITTEN),
        (call, "post: '/orders/:id'", "post: '/orders/{id}:cancel'", AS_WRITTEN),
        (call, "post: /by/$principal", "post: /by/%24principal", "goes in braces"),
        (
            call,
            "system: books, sql: \"DELETE FROM t WHERE id = '{id}'\"",
            "system: books, sql: DELETE FROM t WHERE id = $id",
            "names no value",
        ),
        (call, "system: books, sql: ' '", "system: books, sql: DELETE FROM t", "is empty"),
    ]);
}

#[test]
fn an_escape_sends_what_it_stands_for() {
    let body = "{a: 'query($$id: ID!)', b: {$verbatim: {$id: '{id} $$'}}, $$c: $$5, d: $id}";
    let action =
        TestTask::open(&format!("args: {{id: id}}, call: {{json: {body}}}"), &[], "").propose("id: x").unwrap();
    let Operation::Http(request) = action.request("key", Timestamp::from_millis(0)).unwrap().operation else {
        panic!()
    };
    assert_eq!(request.json.unwrap().to_string(), r#"{"$c":"$5","a":"query($id: ID!)","b":{"$id":"{id} $$"},"d":"x"}"#);

    TestTask::open(
        "args: {id: id}, profile: {inputs: {p: id}}, rules: {id: {prefix: {$verbatim: task.p}}}",
        &[("p", "a")],
        "",
    )
    .assert_decides(&[("id: task.push", "allowed"), ("id: ab", "it.args.id.prefix")]);
}

#[test]
fn a_reference_where_a_rule_takes_fixed_text_is_refused() {
    let rules =
        "args: {id: id, file: path, page: url}, profile: {inputs: {p: id, ps: {type: list, of: path}}}, rules: {@}";
    assert_refused_then_accepted(&[
        (rules, "id: {prefix: task.p}", "id: {prefix: task.}", "`prefix` takes fixed text"),
        (rules, "id: {prefix: p}", "id: {prefix: {$verbatim: p}}", AS_WRITTEN),
        (rules, "id: {prefix: $p}", "id: {prefix: $5}", AS_WRITTEN),
        (rules, "id: {prefix: 'users/{principal}/'}", "id: {prefix: users/}", AS_WRITTEN),
        (rules, "id: {prefix: 'agent/*'}", "id: {prefix: {$verbatim: 'agent/*'}}", "no wildcard"),
        (rules, "id: {prefix: ''}", "id: {prefix: a}", "everything starts with this"),
        (rules, "id: {one_of: [a, task.p]}", "id: {one_of: [a, task.created]}", "use `equals` or `in`"),
        (rules, "id: {one_of: order(p).id}", "id: {one_of: [{$verbatim: p}]}", AS_WRITTEN),
        (rules, "file: {under: '/srv/{task.p}'}", "file: {under: p}", "one reference to the whole folder"),
        (rules, "file: {under: /srv/*}", "file: {under: /srv}", "no wildcard"),
        (rules, "file: {under: /..}", "file: {under: /}", "does not climb"),
        (rules, "file: {under: ps}", "file: {in: ps}", "it is a list"),
        (
            rules,
            "page: {hosts: a.example, prefix: /docs}",
            "page: {hosts: a.example, prefix: 'https://a.example/docs'}",
            "no URL starts",
        ),
        (
            "profile: {inputs: {p: id}, purpose: @}",
            "'Settle {p}'",
            "Settle one case",
            "would be shown as it is written",
        ),
    ]);
}

#[test]
fn a_comparison_that_could_never_hold_is_refused() {
    let names = "args: {id: id, qty: integer}, profile: {inputs: {o: id}, bindings: {skus: 'order(o).items[].sku'}}";
    let rule = format!("{names}, rules: {{@}}");
    let condition = format!("{names}, grant: {{where: '@'}}");
    assert_refused_then_accepted(&[
        (&rule, "id: {equals: 'order(o).items[].sku'}", "id: {in: 'order(o).items[].sku'}", "use `in`"),
        (&rule, "id: {equals: skus}", "id: {in: skus}", "use `in`"),
        (&rule, "qty: {max: 'order(o).items[].qty'}", "qty: {max: order(o).qty}", "it is a list"),
        (&rule, "qty: {min: 5, max: 4}", "qty: {min: 5, max: 5}", "`min` is above `max`"),
        (&condition, "id == order(id).cards.keys", "id in order(id).cards.keys", "use `in`"),
        (&condition, "skus != id", "skus != order(id).skus", "use `in`"),
        (&condition, "order(id).items[].qty <= order(id).qty", "order(id).least <= order(id).qty", "use `in`"),
        (&condition, r#"order(id).items[].state == "open""#, r#""open" in order(id).items[].state"#, "use `in`"),
        (&condition, "skus in order(id).skus", "id in order(id).skus", "like one value"),
        (&condition, r#"order(id).tier >= "gold""#, r#"order(id).due >= "2027-01-01""#, "has no order"),
    ]);
}

#[test]
fn a_body_under_another_content_type_is_refused() {
    let json = "call: {json: {a: 1}, headers: {Content-Type: '@'}}";
    let words = "would be sent as";
    assert_refused_then_accepted(&[
        (json, "application/xml", "application/merge-patch+json", words),
        (json, "application/json; charset=ISO-8859-1", "application/json; charset=UTF-8", words),
        (json, "application/x-www-form-urlencoded", "text/plain", words),
        (json, "$principal", "application/x-amz-json-1.1", "cannot be a reference"),
        ("call: {json: '<a/>', headers: {content-type: @}}", "text/plain", "application/json", words),
        (
            "call: {form: {a: 1}, headers: {content-type: @}}",
            "multipart/form-data",
            "application/x-www-form-urlencoded",
            words,
        ),
        ("call: {system: soap, json: '<a/>', @}", "", "headers: {Content-Type: application/json}", "`text/xml`"),
        (
            "call: {system: rpc, post: /a.B/C, json: {}, @}",
            "headers: {Content-Type: application/json}",
            "",
            "a gRPC message",
        ),
    ]);
}

#[test]
fn a_value_that_could_never_be_sent_is_refused() {
    let call = "args: {id: id, ids: {type: list, of: id}, grid: {type: list, of: {type: list, of: id}}}, call: {@},
                profile: {inputs: {one: id, many: {type: list, of: id}, both: {type: record, fields: {a: id}}}}";
    assert_refused_then_accepted(&[
        (call, "query: {a: []}", "query: {a: ''}", "would not be sent"),
        (call, "query: {a: [x, $ids]}", "query: {a: [x, $id]}", "one value, or a list of them"),
        (call, "form: {a: $grid}", "form: {a: $ids}", "one value, or a list of them"),
        (call, "query: {a: [[x]]}", "query: {a: [x]}", "one value, or a list of them"),
        (call, "headers: {a: '$order(id).items[].sku'}", "headers: {a: $order(id).sku}", "a header has one value"),
        (call, "post: '/{order(id).items[].sku}'", "post: '/{order(id).sku}'", "cannot be part of a path"),
        (call, "post: '/{task.many}'", "post: '/{task.one}'", "takes one value"),
        (call, "query: {a: $task.both}", "query: {a: $task.many}", "takes one value"),
        (call, "json: $task.both.b", "json: $task.both.a", "leads nowhere"),
    ]);
}

#[test]
fn a_key_of_a_tool_or_lookup_that_would_be_ignored_is_refused() {
    let read = "duty: read, once_per: null, reversible: true, args: {id: id}";
    let mcp = format!("call: {{system: server, tool: t, schema: '{}', on_error: unknown}}", "0".repeat(64));
    let priced = "args: {id: id, qty: integer, amount: money, code: {type: enum, values: [GBP]}}, call: {json: $amount, money: number}";
    assert_refused_then_accepted(&[
        (&format!("{read}, @"), "object: {order: id}", "object: []", "for tools that change something"),
        ("duty: read, once_per: null, reversible: @", "false", "true", "for tools that change something"),
        (&format!("{mcp}, @"), read, "", "is always `rejected`"),
        ("object: @", "[{}]", "[]", "names no object"),
        ("args: {qty: decimal}, call: {json: $qty, @}", "money: minor_units", "", "would change nothing"),
        ("args: {a: {type: list, of: {type: id, @}}}", "optional: true", "", "an item cannot be optional"),
        ("args: {a: {type: enum, values: [@]}}", "", "a", "must say what it holds"),
        (&format!("{priced}, cost: amount, currency: @"), "qty", "code", "not always a currency code"),
        (
            "args: {id: id}, currency: GBP, cost: '@'",
            "order(id).items[].price",
            "order(id).price",
            "not always an amount",
        ),
        ("reconcile: {system: desk, get: '/{result.id}', @}", "settles_within: 1m", "", "has no `settles_within`"),
        ("settings: {lookups: {order: {get: '@'}}}", "/orders", "/orders/{id}", "`id` is not in the request"),
    ]);
}

#[test]
fn a_path_that_would_be_taken_for_a_name_is_refused() {
    let search = "reconcile: {system: desk, get: /all, settles_within: 1m, search: {rows: data, key: '@', more: next}}";
    assert_refused_then_accepted(&[
        ("returns: {fields: '@'}", "@odata.id", r#""@odata.id""#, "would be taken for a path"),
        ("returns: {fields: '@'}", "*", "unit price", "not the way to a field"),
        ("returns: {fields: id, rows: '@'}", "data[].items", "data[0].items", "leads to many values"),
        ("returns: {fields: id, rows: '@'}", "$.items", ".", "not the way to a field"),
        ("outcome: {committed: ok, field: '@'}", "results[].status", "results[0].status", "leads to many values"),
        ("reference: '@'", "/data/id", "data.id", "not the way to a field"),
        (search, "tags.*", "tags[].key", "not the way to a field"),
    ]);
}

#[test]
fn a_budget_that_would_limit_nothing_or_never_fit_is_refused() {
    let own = |limit: &str| format!("args: {{id: id}}, grant: {{budget: {{{limit}}}}}, @");
    let limited = "profile: {inputs: {qty: integer, day: date, text: text, o: id}, budget: {@}}";
    let priced = "args: {id: id, code: id}, cost: order(id).price";
    let shared = "settings: {budgets: {daily: {per: [], window: 24h, @}}}, grant: {draws_on: daily}";
    let nothing = "would limit nothing";
    assert_refused_then_accepted(&[
        (&own("contacts: 5"), "", "sends_to: id", nothing),
        (&own("counterparties: 5"), "", "sends_to: order(id).payee", nothing),
        (&own("objects: 5"), "", "object: {order: id}", nothing),
        (&own("compensations: 1"), "", "duty: compensate", nothing),
        (limited, "sum_amount: 5 GBP", "sum_amount: 0 GBP", nothing),
        (limited, "compute_s: 9", "compute_s: 10", "whole `timeout`"),
        (limited, "calls: day", "calls: qty", "is not a number"),
        (limited, "calls: 'order(o).items[].qty'", "calls: order(o).qty", "is not a number"),
        (&format!("{limited}, {priced}, currency: code"), "sum_amount: qty", "sum_amount: text", "has no currency"),
        (
            &format!("{limited}, {priced}, currency: GBP"),
            "sum_amount: 5 EUR",
            "sum_amount: [5 EUR, 5 GBP]",
            "Add a limit in GBP",
        ),
        (shared, "sum_amount: 5 GBP", "sum_amount: 5 GBP, calls: 5", "counts nothing that this tool does"),
    ]);
}

#[test]
fn a_grant_that_could_never_be_used_is_refused() {
    let withheld = "args: {note: {type: id, optional: true}}, grant: {GRANT}, rules: {note: @}";
    let checks = |grant: &str| withheld.replace("GRANT", grant);
    let second =
        |keys: &str| format!("others: {{b: {{}}}}, profile: {{tools: {{b: {{budget: {{calls: 1}}, {keys}}}}}}}");
    assert_refused_then_accepted(&[
        (&checks("where: note == principal"), "null", "{any: true}", "does not let it be set"),
        (&checks("approval: {when: order(note).big == true}"), "null", "{any: true}", "does not let it be set"),
        (&checks("when_tainted: {args: {note: {max_chars: 1}}}"), "null", "{any: true}", "does not let it be set"),
        (&format!("{}, grant: {{@: b}}", second("after: it")), "after", "until", "waits for a tool that waits for it"),
        (&second("after: it, until: @"), "it", "b", "which also ends it"),
        ("profile: {lifetime_s: @}", "0", "1", "would end as it opens"),
        ("profile: {delegation: {workloads: agent, profiles: @}}", "other", "job", "has a route for `other`"),
    ]);
}

/// Ana is an approver, a manager and a controller. Ben is a controller.
#[test]
fn tiers_with_different_roles_need_enough_different_people() {
    for (tiers, is_short) in [
        ("{by: manager}, {by: controller}", false),
        ("{by: controller}, {by: controller, quorum: 2}", false),
        ("{by: manager}, {by: principal}", false),
        ("{by: manager}, {by: approver}", true),
        ("{by: manager}, {by: controller, quorum: 2}", true),
        ("{by: manager, when: qty > 5}, {by: approver, when: qty > 9}", true),
        ("{by: manager, when: qty <= 9}, {by: approver, when: qty >= 9}", true),
        ("{by: manager, when: [qty > 5, qty <= 9]}, {by: approver, when: qty > 9}", false),
        ("{by: manager, when: qty == 1}, {by: approver, when: qty == 2}", false),
        ("{by: manager}], when_tainted: approve, where: [", true),
    ] {
        let warnings =
            bundle(&format!("args: {{qty: integer}}, grant: {{approval: [{tiers}]}}")).diagnostics(Severity::Warning);
        assert_eq!(warnings.iter().any(|text| text.contains("different people")), is_short, "{tiers}: {warnings:?}");
    }
}

#[test]
fn a_grant_that_taint_would_close_for_want_of_a_recipient_is_warned_of() {
    let tool = "args: {order_id: id, invite: {type: email, optional: true}}, object: [order_id], sends_to: [invite]";
    for (grant, is_closed) in
        [("rules: {invite: null}", true), ("", false), ("rules: {invite: null}, grant: {when_tainted: approve}", false)]
    {
        let warnings = bundle(&format!("{tool}, {grant}")).diagnostics(Severity::Warning);
        assert_eq!(
            warnings.iter().any(|text| text.contains("cannot give `invite`")),
            is_closed,
            "{grant}: {warnings:?}"
        );
    }
}
