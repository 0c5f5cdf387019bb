//! Who a write to an existing object reaches, and when that is pinned.

use remit_types::json::Json;

use crate::support::one_tool::{TestTask, assert_refused_then_accepted};

const ORDERS: &str = "own: {payee: Ana@Home.example, account: own, watchers: [a@x.example, 'https://y.example/hook']},
                      other: {payee: evil@y.example, account: other, watchers: []}, bare: {}";

fn tainted(sketch: &str) -> TestTask {
    let args = "id: id, payee: {type: id, optional: true}, cc: {type: list, of: id, optional: true}";
    let sketch = format!("args: {{{args}}}, profile: {{inputs: {{own: id}}}}, {sketch}");
    let mut task = TestTask::open(&sketch, &[("own", "own")], ORDERS);
    task.tainted = true;
    task
}

#[test]
fn a_recipient_that_is_left_out_of_an_existing_object_is_not_pinned() {
    let rules = "rules: {payee: {one_of: landlord}, cc: {each: {one_of: me}}}";
    let mut task = tainted(&format!("object: {{order: id}}, sends_to: payee, {rules}"));
    task.assert_decides(&[("id: other", "it.sends_to"), ("id: other, payee: landlord", "allowed")]);
    task.tainted = false;
    task.assert_decides(&[("id: other", "allowed")]);

    tainted(&format!("object: {{order: id}}, sends_to: cc, {rules}"))
        .assert_decides(&[("id: other, cc: []", "it.sends_to"), ("id: other, cc: [me]", "allowed")]);
    tainted(&format!("object: {{order: id}}, sends_to: [payee, cc], {rules}"))
        .assert_decides(&[("id: other, cc: [me]", "it.sends_to"), ("id: other, payee: landlord, cc: [me]", "allowed")]);
    tainted(&format!("sends_to: payee, {rules}")).assert_decides(&[("id: new", "allowed")]);
    tainted("object: {order: id}, sends_to: [id, cc], rules: {id: {equals: own}}")
        .assert_decides(&[("id: own", "allowed")]);
}

#[test]
fn a_recipient_in_a_record_is_pinned_if_the_record_is() {
    for field in ["order(id).payee", "order(order(id).account).payee"] {
        let tool = format!("object: {{order: id}}, sends_to: [payee, '{field}']");
        tainted(&format!("{tool}, rules: {{id: {{equals: own}}}}"))
            .assert_decides(&[("id: own", "allowed"), ("id: own, payee: anybody", "it.sends_to")]);
        tainted(&format!("{tool}, rules: {{payee: {{one_of: landlord}}}}"))
            .assert_decides(&[("id: other", "it.sends_to"), ("id: own, payee: landlord", "it.sends_to")]);
    }
    tainted("object: {order: id}, sends_to: order(task.own).payee").assert_decides(&[("id: other", "allowed")]);
    tainted("object: {order: id}, sends_to: order(payee).payee, rules: {payee: {equals: own}}")
        .assert_decides(&[("id: other", "it.sends_to"), ("id: other, payee: own", "allowed")]);
}

#[test]
fn a_recipient_in_a_record_is_counted_and_shown() {
    let task = TestTask::open("args: {id: id}, sends_to: [order(id).payee, 'order(id).watchers[]']", &[], ORDERS);
    let action = task.propose("id: own").unwrap();
    assert_eq!(action.recipients, ["ana@home.example", "a@x.example", "https://y.example/hook"]);
    assert_eq!(Vec::from_iter(action.recipient_hosts()), ["home.example", "x.example", "y.example"]);
    assert_eq!(action.summary.facts["order(id).payee"], Json::from("Ana@Home.example"));
    task.assert_decides(&[("id: bare", "it.sends_to"), ("id: missing", "it.sends_to")]);
}

#[test]
fn a_field_that_is_counted_as_one_may_not_hold_a_list() {
    let records = "one: {id: a, to: a}, many: {id: [a, b], to: [a, b]}";
    for (keys, rule) in [("sends_to: order(ref).to", "it.sends_to"), ("object: order(ref).id", "it.object")] {
        TestTask::open(&format!("args: {{ref: id}}, {keys}"), &[], records)
            .assert_decides(&[("ref: one", "allowed"), ("ref: many", rule)]);
    }
}

#[test]
fn sends_to_names_an_argument_or_a_record_s_field() {
    let tool = "args: {id: id}, sends_to: @";
    assert_refused_then_accepted(&[
        (tool, "order.payee", "order(id).payee", "write it like `order(order_id).payee`"),
        (tool, "ordr(id).payee", "id", "did you mean `order`?"),
    ]);
}

#[test]
fn a_later_action_may_take_as_pinned_only_what_a_rule_pinned_or_a_person_approved() {
    let pinned = |grant: &str| {
        let sketch =
            format!("args: {{payee: id, note: id}}, rules: {{payee: {{one_of: landlord}}}}, grant: {{{grant}}}");
        Vec::from_iter(TestTask::open(&sketch, &[], "").propose("payee: landlord, note: a").unwrap().influence.pinned)
    };
    assert_eq!(pinned(""), ["payee"]);
    assert_eq!(pinned("approval: {by: manager}"), ["note", "payee"]);
}

#[test]
fn a_record_whose_id_is_left_out_names_no_recipient() {
    let rules = "rules: {id: {equals: own}, payee: {equals: own}}";
    tainted(&format!("object: {{order: id}}, sends_to: [id, order(payee).payee], {rules}"))
        .assert_decides(&[("id: own", "allowed")]);
    tainted("sends_to: order(payee).payee")
        .assert_decides(&[("id: own", "allowed"), ("id: own, payee: own", "it.sends_to")]);
}
