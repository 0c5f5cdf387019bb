//! What `remit check` says of policies, credentials and decision points.

use std::fs;

use crate::support::BundleFiles;
use crate::support::command::{CommandOutput, remit, run};

async fn check(files: BundleFiles) -> CommandOutput {
    let folder = tempfile::tempdir().unwrap();
    files.write(folder.path());
    run(remit(folder.path(), &["check", "."])).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_that_could_fail_to_forbid_is_refused_with_its_line() {
    const ALL: &str = "forbid (principal, action, resource)";
    for (policy, fault) in [
        (format!("@id(\"a\") {ALL} when {{ context.tainte }};"), "did you mean `tainted`"),
        (format!("@id(\"a\") {ALL} when {{ context.cost.minor_units > 1 }};"), "optional attribute `cost`"),
        (format!("@id(\"a\") {ALL} when {{ context.tenant > 1 }};"), "unexpected type"),
        (format!("@id(\"a\") {ALL} when {{ action == Action::\"refund\" }};"), "unrecognized action"),
        (format!("@id(\"a\") {ALL} when {{ principal in Role::\"aprover\" }};"), "aprover"),
        (format!("@id(\"a\") {ALL} when {{ principal == Principal::\"Deputy@shop.example\" }};"), "write \"deputy\""),
        (format!("@id(\"a\") {ALL} when {{ ;"), "unexpected token"),
        (format!("@id(\"a\") {ALL} when {{ context has costs }};"), "would forbid nothing"),
        (format!("@id(\"a\") {ALL} when {{ context.args.amount > 1 }};"), "name the action"),
        (format!("@id(\"a\") {ALL} when {{ context has cost && context.cost > 1 }};"), ".minor_units"),
        (format!("@id(\"a\") {ALL} when {{ context has cost && context.cost.currency == \"gbp\" }};"), "one of: GBP"),
        (
            format!("@id(\"a\") {ALL} when {{ context.args has reason && \"gestur\" == context.args.reason }};"),
            "never \"gestur",
        ),
        (format!("@id(\"a\") {ALL} unless {{ context.tenant != \"defualt\" }};"), "one of: default"),
        (format!("@id(\"a\") {ALL} when {{ context.workloads.contains(\"support\") }};"), "agent/support"),
        (format!("{ALL};"), "no name"),
        (format!("@id(\"a\") @aprove(\"x\") {ALL};"), "unknown annotation"),
        (format!("@id(\"a\") @approve(\"refund_approver\") @quorum(\"3\") {ALL};"), "`people` has 2"),
        (format!("@id(\"first\") {ALL};"), "two policies are named"),
        ("@id(\"a\") permit (principal, action, resource);".to_owned(), "allows nothing"),
        ("@id(\"a\") forbid (principal == ?principal, action, resource);".to_owned(), "never linked"),
    ] {
        let files = BundleFiles::refunds()
            .with_file("policies/a.cedar", &format!("@id(\"first\") {ALL} when {{ context.tainted }};"));
        check(files.with_file("policies/b.cedar", &format!("\u{feff}// é\r\n\r\n{policy}\r\n")))
            .await
            .exits(1)
            .says(fault)
            .says("policies/b.cedar:3");
    }
    check(BundleFiles::refunds().with_file("policies/a.cedar.txt", "")).await.exits(1).says("only `.cedar` files");
    for nothing in ["", " \n\n", "\u{feff}", "// forbid (principal, action, resource);\n"] {
        check(BundleFiles::refunds().with_file("policies/a.cedar", nothing))
            .await
            .exits(1)
            .says("this file holds no policy");
    }
    for stray in ["a.cedar", "policy/a.cedar"] {
        check(BundleFiles::refunds().with_file(stray, "")).await.exits(1).says("move it into policies/");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_schema_that_it_prints_is_the_one_that_it_checks_against() {
    let folder = tempfile::tempdir().unwrap();
    BundleFiles::refunds().write(folder.path());
    let schema = run(remit(folder.path(), &["schema", "--cedar", "."])).await.exits(0).says("\"amount\": Money").stdout;
    fs::create_dir(folder.path().join("policies")).unwrap();
    fs::write(folder.path().join("policies/remit.cedarschema"), schema).unwrap();
    run(remit(folder.path(), &["check"])).await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_grant_must_say_which_part_of_a_credential_it_needs() {
    const CLIENT: &str = "token_url: 'https://id.example/token', grant: client_credentials, client_id: remit";
    let instead_of_bearer = |key: &str, value: &str| {
        BundleFiles::refunds().remove("systems.desk.bearer").add(&format!("systems.desk.{key}"), value)
    };
    let in_profile = |path, value| BundleFiles::refunds().add(&format!("profiles.refund.{path}"), value);
    for (files, error) in [
        (instead_of_bearer("credentials", "{refunds: {env: A}}"), "no `bearer` to fall back on"),
        (BundleFiles::refunds().set("systems.desk.bearer", "{env: A, file: b}"), "one place"),
        (instead_of_bearer("oauth", &format!("{{{CLIENT}, client_secret: {{env: A}}}}")), "this grant has no scope"),
        (instead_of_bearer("oauth", &format!("{{{CLIENT}}}")), "cannot prove who it is"),
        (in_profile("tools.refund_payment.credential", "refunds"), "unknown credential"),
        (in_profile("tools.refund_payment.scopes", "[a]"), "has no `oauth`"),
        (in_profile("tools.refund_payment.cached_decision", "{lasts: 1m, fields: []}"), "only a low-risk read"),
        (in_profile("tools.read_ticket.cached_decision", "{lasts: 1m}"), "must expose less"),
        (in_profile("tools.read_ticket.cached_decision", "{lasts: 1h, max_bytes: 9}"), "at most 5m"),
        (
            BundleFiles::refunds().add("decision_point", "{opa: 'https://opa.example/v1/data/a'}"),
            "`max_age` is missing",
        ),
    ] {
        check(files).await.exits(1).says(error);
    }
}
