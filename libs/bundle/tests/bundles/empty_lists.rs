//! A value that would vanish from a request is denied.

use crate::support::one_tool::TestTask;

const IDS: &str = "args: {ids: {type: list, of: id, optional: true}}";

#[test]
fn an_empty_list_does_not_remove_its_parameter() {
    for request in [
        "call: {delete: /notes, query: {id: $ids}}",
        "call: {form: {id: $ids}}",
        "call: {system: rpc, post: /notes.Notes/Delete, json: {filter: {ids: $ids}}}",
        "reconcile: {system: desk, get: '/by-key/{key}', query: {id: $ids}, settles_within: 1m}",
        "reconcile: {system: desk, get: '/jobs/{result.id}', query: {id: $ids}}",
    ] {
        TestTask::open(&format!("{IDS}, {request}"), &[], "").assert_decides(&[
            ("ids: []", "it.call"),
            ("ids: [a, b]", "allowed"),
            ("", "allowed"),
        ]);
    }
}

#[test]
fn nor_does_one_from_a_record() {
    let records = "none: {ids: []}, nested: {ids: [[]]}, one: {ids: [a]}";
    for place in ["query", "form", "headers"] {
        TestTask::open(&format!("args: {{id: id}}, call: {{{place}: {{ids: $order(id).ids}}}}"), &[], records)
            .assert_decides(&[("id: none", "it.call"), ("id: nested", "it.call"), ("id: one", "allowed")]);
    }
}

#[test]
fn a_lookup_is_not_sent_without_its_filter() {
    let lookup = "settings: {lookups: {notes: {params: ids, system: desk, get: /notes, query: {id: $ids}}}}";
    let sketch = format!("{IDS}, {lookup}, grant: {{where: notes(ids).own == true}}");
    TestTask::open(&sketch, &[], r#"'[]': {own: true}, '["a"]': {own: true}"#)
        .assert_decides(&[("ids: []", "it.where"), ("ids: [a]", "allowed")]);
}

#[test]
fn an_empty_list_that_arrives_as_one_is_sent() {
    TestTask::open(&format!("{IDS}, call: {{json: {{ids: $ids}}}}"), &[], "").assert_decides(&[("ids: []", "allowed")]);
}
