//! `remit init`, `check` and `test`.

use std::fs;

use crate::support::command::{remit, run};
use crate::support::paths::{examples_folder, fixture_path};

#[tokio::test(flavor = "multi_thread")]
async fn every_scenario_of_the_examples_and_of_the_language_passes() {
    let bundles =
        fs::read_dir(examples_folder()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    for bundle in bundles.chain([fixture_path("language")]) {
        run(remit(&bundle, &["test"])).await.exits(0).says(" passed, 0 failed");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_starter_passes_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    run(remit(folder.path(), &["init", "new"])).await.exits(0);
    run(remit(folder.path(), &["check", "new"])).await.exits(0).says("0 warnings");
    assert_eq!(run(remit(folder.path(), &["test", "new", "--json"])).await.exits(0).json()["passed"], 5);
    let tools = fs::read_to_string(folder.path().join("new/tools/desk.yaml")).unwrap();
    assert!(folder.path().join("new/tools").join(tools.lines().next().unwrap().split_once('=').unwrap().1).exists());

    fs::remove_file(folder.path().join("new/remit.yaml")).unwrap();
    run(remit(folder.path(), &["init", "new"])).await.exits(1).says("nothing was written");
    assert!(!folder.path().join("new/remit.yaml").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failing_scenario_names_its_line_the_rule_and_the_values() {
    let folder = tempfile::tempdir().unwrap();
    run(remit(folder.path(), &["init"])).await.exits(0);
    let scenarios = "
records: {ticket: {T: {customer: c}}, payment: {p: {customer: c, unrefunded: 5}}}
setup: [{open: refund, inputs: {ticket_id: T}}]
scenarios:
  'a <b> & \"c\"':
    - {propose: refund_payment, args: {payment_id: p, amount: 6, reason: charged_twice}, expect: committed}
  a replay is not one more effect:
    - &again {propose: refund_payment, args: {payment_id: p, amount: 5, reason: charged_twice}, expect: committed}
    - *again
  a wrong result: [{propose: read_ticket, args: {ticket_id: T}, expect: committed, result: {message: hi}}]
  a wrong rule: [{propose: read_ticket, args: {ticket_id: U}, expect: rule_failed, rule: read_ticket.after}]
  a wrong budget: [{wait: 1s, left: {budget.denials: 19}}]
";
    fs::write(folder.path().join("tests/wrong.yaml"), scenarios).unwrap();
    let output = run(remit(folder.path(), &["test", "--only", "wrong.yaml", "--junit", "report.xml"])).await.exits(1);
    output
        .says("tests/wrong.yaml:6: expected committed, and got rule_failed")
        .says("where: amount <= payment(payment_id).unrefunded")
        .says("with payment(payment_id).unrefunded = 5")
        .says("0 passed, 5 failed");
    let report =
        quick_junit::Report::deserialize_from_str(&fs::read_to_string(folder.path().join("report.xml")).unwrap())
            .unwrap();
    assert_eq!(report.tests, 5);
    assert_eq!(report.failures, 5);
    assert_eq!(report.test_suites[0].test_cases[0].name.as_str(), "a <b> & \"c\"");
    run(remit(folder.path(), &["test", "--only", "no such words"])).await.exits(1).says("no scenario");
}
