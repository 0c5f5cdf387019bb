//! The keys that read a reply, and which of them are refused.

use crate::support::one_tool::{TestTask, assert_refused_then_accepted};

#[test]
fn a_way_into_a_reply_that_would_not_do_what_it_says_is_refused() {
    let lookup = |keys: &str| format!("settings: {{lookups: {{find: {{system: desk, get: /find, {keys}}}}}}}");
    assert_refused_then_accepted(&[
        ("returns: {fields: ['@']}", "a[*].b", "a[].b", "not the way to a field"),
        ("returns: {fields: ['[].b']@}", "", ", rows: .", "no field of a record"),
        ("returns: {fields: [a.b, '@']}", "\"a.b\"", "\"a.c\"", "two returned fields"),
        ("returns: {rows: a.b, beside: [@]}", "a", "a.next", "holds the rows themselves"),
        ("returns: {rows: a, beside: [@]}", "truncated", "next", "has no place"),
        ("returns: {rows: a, fields: [id], beside: [@]}", "id", "next", "two returned fields"),
        ("returns: {rows: a, beside: [{header: @}]}", "Set-Cookie", "ETag", "cannot be read"),
        ("returns: {fields: [a.b], trusted: ['@']}", "a", "a.\"b\"", "returned field"),
        ("returns: {fields: [a.b, c]}, grant: {fields: [@]}", "a", "a.b", "returned field"),
        ("call: {system: @, post: /a.B/C}, reference: {header: Location}", "rpc", "desk", "has no headers"),
        ("outcome: {status: {@: rejected}}", "4xx", "409", "not an HTTP status"),
        ("outcome: {status: {@: unknown}}", "200", "422", "cannot mean"),
        ("outcome: {status: {@: failed_before_effect}}", "207", "503", "cannot mean"),
        ("outcome: {status: {207: @}}", "rejected", "partial", "cannot mean"),
        ("returns: {rows: a, more: @}", "true", "b", "takes a field"),
        ("returns: {rows: a, more: {offset: c, from: 1@}}", "", ", total: {header: X-Total}", "`total` is missing"),
        ("returns: {rows: a, more: {total: b, offset: c@}}", "", ", from: 1", "where the count starts"),
        ("returns: {rows: a, more: {total: b, offset: c, from: @}}", "2", "0", "where the count starts"),
        ("returns: {rows: a, more: {total: b, from: 0@}}", "", ", offset: c", "goes with `offset`"),
        ("returns: {rows: a, more: {total: b@}}", ", optional: true", "", "does not go with `total`"),
        ("returns: {more: {total: b}@}", "", ", rows: a", "counts rows"),
        ("call: {reply: xml}, returns: {rows: '@a.b'}", "s:", "", "never be found"),
        (
            "reconcile: {system: desk, get: '/a/{key}', reply: xml, settles_within: 1m}@",
            "",
            ", reference: a.id",
            "from an empty answer",
        ),
        (
            "reconcile: {system: desk, get: '/a/{key}', settles_within: 1m}, reference: {header: Location}@",
            "",
            ", returns: {fields: [id]}",
            "from an empty answer",
        ),
        ("outcome: {status: {409: rejected}@}", ", committed: ok", "", "`field` is missing"),
        ("call: {system: rpc, post: /a.B/C}, outcome: {status: {@: rejected}}", "409", "ABORTED", "gRPC error"),
        ("outcome: {field: a, committed: ok}, returns: {@}", "text: true", "fields: [a]", "has no fields"),
        (&lookup("list: {rows: a, more: @, next: {cursor: c, query: c}}"), "false", "c", "always whole"),
        (&lookup("list: {rows: a, more: c, next: {cursor: c, @: c}}"), "json", "query", "no such place"),
        (&lookup("list: {rows: a, more: c, next: {cursor: c, query: c, max_pages: @}}"), "101", "100", "out of range"),
        (&lookup("list: {rows: a, more: c, next: {cursor: c, query: c@}}"), ", from: 1", "", "a `cursor` or a `count`"),
        (
            &lookup("list: {rows: a, more: @, next: {count: pages, from: 1, query: c}}"),
            "c",
            "{total: c}",
            "needs its length",
        ),
        (&lookup("list: {rows: a, more: {total: c}, next: {count: rows, query: c@}}"), "", ", from: 0", "count starts"),
        (&lookup("lists: [a]@"), "", ", reply: xml", "for a reply that is XML"),
        (
            &format!("grant: {{where: 'tenant in find().b[]'}}, {}", lookup("reply: xml, record: a, lists: [@]")),
            "b",
            "a.b",
            "add `a.b` to `lists`",
        ),
    ]);
}

#[test]
fn a_rule_reads_one_item_of_a_records_list() {
    let task = TestTask::open(
        "args: {id: id}, rules: {id: {equals: 'order(tenant).to[-1].id'}}",
        &[],
        "default: {to: [{id: a}, {id: b}]}",
    );
    task.assert_decides(&[("id: b", "allowed"), ("id: a", "it.args.id.equals")]);
}

#[test]
fn a_cost_in_one_item_does_not_cover_the_others() {
    let sketch = "args: {id: id}, currency: GBP, cost: 'order(id).lines[0].amount', call: {json: '$order(id).lines@'}";
    assert_refused_then_accepted(&[
        (sketch, "", "[0].amount", "does not cover"),
        (sketch, "[1].amount", "[0].amount", "does not cover"),
    ]);
}
