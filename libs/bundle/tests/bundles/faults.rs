//! What `remit check` says.

use remit_config::policy_file::Severity;

use crate::{compile, examples, refund_with};

/// Each finding as `FILE:LINE: message. hint`.
fn findings(changes: &[(&str, &str)], severity: Severity) -> Vec<String> {
    let report = compile(&refund_with(changes)).map_or_else(|report| report, |checked| checked.report);
    let found = report.entries().filter(|finding| finding.severity == severity);
    found
        .map(|entry| {
            format!("{}:{}: {}. {}", entry.file, entry.line, entry.message, entry.hint.expect("every fault has a hint"))
        })
        .collect()
}

#[track_caller]
fn assert_finds(severity: Severity, cases: &[(&[(&str, &str)], &str)]) {
    for (changes, words) in cases {
        let found = findings(changes, severity);
        assert!(found.iter().any(|finding| finding.contains(words)), "{changes:?} gave {found:#?}");
    }
}

const DATABASE: (&str, &str) = ("systems:\n", "systems:\n  books: {sql: '${BOOKS}'}\n");
const READ: &str = r#"call: {system: desk, get: "/tickets/{ticket_id}"}"#;

#[test]
fn a_fault_reads_like_a_compilers() {
    let report = compile(&refund_with(&[("approval: {when", "aproval: {when")])).unwrap_err();
    let expected = "\
error: unknown key `aproval`
  --> profiles/refund.yaml:24:5
   |
24 |     aproval: {when: cost > 200, by: refund_approver, valid_for: 10m, show: [customer]}
   |     ^^^^^^^
   |
   = help: did you mean `approval`?";
    assert_eq!(report.render(false).trim_end(), expected);
}

#[test]
fn faults_in_every_file_are_reported_at_once_and_draw_no_others() {
    let changes = [
        ("window: 24h", "window: a day"),
        ("amount: money", "amount: cash"),
        ("  reversible: false\n", ""),
        ("by: refund_approver", "by: refund-approver"),
        ("budget: {calls: 3}", "budget: {rows: 3}"),
        ("wait: 25h", "sleep: 25h"),
    ];
    let places: Vec<_> = findings(&changes, Severity::Error)
        .iter()
        .map(|finding| finding.split(": ").next().unwrap().to_owned())
        .collect();
    let expected = "remit.yaml:25 tools/desk.yaml:11 tools/desk.yaml:22 profiles/refund.yaml:12 profiles/refund.yaml:24 tests/refund.yaml:49";
    assert_eq!(places.join(" "), expected);
}

#[test]
fn an_unclassified_tool_is_refused() {
    assert_finds(
        Severity::Error,
        &[
            (&[("  duty: commit\n", "")], "`duty` is missing"),
            (&[("  risk: high\n", "")], "`risk` is missing"),
            (&[("  owner: payments\n", "")], "`owner` is missing"),
            (&[("  once_per: [payment_id]\n", "")], "`once_per` is missing"),
            (&[("  cost: amount\n", "")], "moves money and has no cost"),
            (&[("    money: minor_units\n", "")], "does not say how to write it"),
            (&[("payment_id: id", "payment_id: email")], "`sends_to` is missing"),
            (&[("once_per: [payment_id]", "once_per: call")], "a retry would pay twice"),
            (
                &[
                    ("once_per: [payment_id]", "once_per: [ids]"),
                    ("amount: money", "amount: money\n    ids: {type: list, of: id}"),
                ],
                "paid twice",
            ),
        ],
    );
}

#[test]
fn an_unbounded_grant_is_refused() {
    assert_finds(
        Severity::Error,
        &[
            (&[("    budget: {calls: 3}\n", "")], "`budget` is missing"),
            (&[("calls: 5, sum_amount: 1000", "calls: 5")], "has no `sum_amount`"),
            (&[("      reason: {one_of: [charged_twice, never_arrived]}\n", "")], "`reason` has no rule"),
            (&[("{one_of: [charged_twice, never_arrived]}", "{}")], "this has no rule"),
            (&[("max: 240", "max:")], "has no value"),
            (&[("max: 240", "max: 240 EUR")], "this tool's currency is GBP"),
            (&[("lifetime_s: 1200\n", "")], "`lifetime_s` is missing"),
            (&[("lifetime_s: 1200", "lifetime_s: 1200\ndenied_by_default: false")], "always denied"),
        ],
    );
}

#[test]
fn authority_from_the_model_is_refused() {
    assert_finds(
        Severity::Error,
        &[
            (&[("customer: ticket.customer", "customer: args.payment_id")], "a value that the model supplies"),
            (&[("sum_amount: 1000", "sum_amount: amount")], "only an argument, which the model supplies"),
            (&[("{equals: ticket_id}", "{equals: args.ticket_id}")], "with itself"),
            (&[("workloads: [agent/support]", "workloads: [helpdesk]")], "is its own router"),
            (&[("payment(payment_id).unrefunded", "payment(now).unrefunded")], "cannot take `now`"),
        ],
    );
}

#[test]
fn combined_duties_must_be_declared() {
    let prepare = "duty: prepare\n  effects: []\n  reversible: true\n  object: []\n  once_per: task";
    let both = [("duty: read", prepare), (READ, "call: {system: desk, post: /drafts}")];
    assert_finds(Severity::Error, &[(&both, "could both prepare (`read_ticket`) and commit (`refund_payment`)")]);
    let declared = [both[0], both[1], ("lifetime_s", "combines_duties: true\nlifetime_s")];
    assert_eq!(findings(&declared, Severity::Error), [""; 0]);
}

#[test]
fn a_slip_in_a_statement_is_refused() {
    assert_finds(
        Severity::Error,
        &[
            (&[DATABASE, (READ, "call: {system: books, sql: SELECT 1; DELETE FROM t}")], "more than one statement"),
            (&[DATABASE, (READ, "call: {system: books, sql: SELECT $1}")], "`$1` names no value"),
            (&[DATABASE, (READ, "call: {system: books, sql: SELECT $ticket}")], "`ticket` is a lookup"),
            (&[DATABASE, (READ, "call: {system: books, sql: SELECT '%$ticket_id%'}")], "is inside quotes"),
            (&[DATABASE, (READ, "call: {system: books, sql: SELECT '$principal'}")], "is inside quotes"),
            (&[DATABASE, (READ, "call: {system: books, sql: 'SELECT :ticket_id'}")], "write `$ticket_id`"),
            (&[("reason: $reason", "reason: Because $reason")], "would be sent as it is written"),
            (&[DATABASE, (READ, "call: {system: books, get: /t}")], "`books` is a database"),
            (&[(READ, "call: {system: desk, sql: SELECT 1}")], "`desk` is not a database"),
            (
                &[DATABASE, (r#"system: desk, get: "/payments/{payment_id}""#, "system: books, sql: SELECT 1")],
                "no address for lookups",
            ),
            (&[("systems:\n", "systems:\n  books: {sql: 'postgres://a:b@c/d'}\n")], "it holds a password"),
        ],
    );
    let commented = "call: {system: books, sql: \"SELECT ';$.a' /* $x; */ WHERE f($ticket_id)::int = 1; -- $y; it's\"}";
    assert_eq!(findings(&[DATABASE, (READ, commented)], Severity::Error), [""; 0]);
}

#[test]
fn a_slip_in_a_scenario_cannot_pass_for_a_denial() {
    assert_finds(
        Severity::Error,
        &[
            (&[("expect: replayed", "expect: replaid")], "did you mean `replayed`?"),
            (&[(", expect: replayed", "")], "this step expects nothing"),
            (&[("payment_id: pay_other", "payment: pay_other")], "unknown argument `payment`"),
            (&[("compliance, expect: refused", "compliance, expect: refused, rule: any")], "means nothing"),
            (&[("propose: refund_payment, args: *forty", "propose: refund, args: *forty")], "unknown tool `refund`"),
            (&[("approve: compliance", "approve: complience")], "did you mean `compliance`?"),
            (&[("  ticket:\n    T-1", "  tickets:\n    T-1")], "unknown lookup `tickets`"),
            (&[("- wait: 25h", "- {wait: 25h, expect: committed}")], "means nothing in this kind of step"),
        ],
    );
}

#[test]
fn a_tool_that_is_hard_to_bound_draws_a_warning() {
    let read = "args: {ticket_id: id}";
    let open_url = [
        (read, "args: {ticket_id: id, page: url}\n  sends_to: [page]"),
        ("{equals: ticket_id}", "{equals: ticket_id}\n      page: {max_chars: 99}"),
    ];
    assert_finds(
        Severity::Warning,
        &[
            (&[(read, "args: {ticket_id: id, rawSql: {type: text, optional: true}}")], "takes free-form SQL"),
            (&[(read, "args: {ticket_id: id, cmd: {type: text, optional: true}}")], "takes a command"),
            (&[(read, "args: {ticket_id: id, callback_url: {type: text, optional: true}}")], "takes any URL"),
            (&open_url, "`page` may be any URL"),
            (&[("amount: money", "amount: money\n    payee_id: {type: id, optional: true}")], "is not in `sends_to`"),
            (&[("amount: money", "amount: money\n    memo: {type: text, optional: true}")], "could carry data out"),
            (&[("    lookup_bearer: {env: DESK_READ_TOKEN}\n", "")], "sent with no credential"),
            (&[("DESK_READ_TOKEN", "DESK_TOKEN")], "a credential that can write"),
        ],
    );
    assert_eq!(
        findings(&[open_url[0], open_url[1], ("max_chars: 99", "hosts: [a.example]")], Severity::Warning),
        [""; 0]
    );
}

#[test]
fn only_the_withheld_tools_of_the_examples_draw_warnings() {
    for folder in std::fs::read_dir(examples()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        let report = remit_bundle::load_with_tests(&folder).unwrap_or_else(|report| panic!("{report}")).report;
        let withheld = [("analytics", 1), ("operations", 2)].into_iter().find(|(name, _)| folder.ends_with(name));
        assert_eq!(report.count(Severity::Warning), withheld.map_or(0, |(_, count)| count), "{report}");
    }
}

#[test]
fn an_outcome_that_could_be_misread_is_refused() {
    let by_key = r#"{system: desk, get: "/refunds/{key}", settles_within: 30s}"#;
    assert_finds(
        Severity::Error,
        &[
            (&[("  reconcile:", "  outcome: {field: s, rejected: a}\n  reconcile:")], "could ever commit"),
            (&[("  reconcile:", "  outcome: {field: s, committed: a, rejected: a}\n  reconcile:")], "already means"),
            (&[(", settles_within: 30s", "")], "`settles_within` is missing"),
            (&[("/refunds/{key}", "/refunds")], "the same for every action"),
            (&[(by_key, &format!("[{by_key}, {by_key}]"))], "would never be asked"),
            (&[("settles_within: 30s", "settles_within: 30s, search: {rows: ., key: k}")], "`more` is missing"),
            (&[("pence: $amount", "pence: $result.id")], "result"),
        ],
    );
}

#[test]
fn a_request_that_would_not_arrive_as_written_is_refused() {
    let add = |key: &str| format!("    {key}\n    money: minor_units");
    for (key, words) in [
        ("headers: {Idempotency-Key: $reason}", "cannot be set"),
        ("headers: {authorization: x}", "cannot be set"),
        ("headers: {X-A: [1, 2]}", "a header has one value"),
        ("form: {a: b}", "a request has one body"),
    ] {
        assert_finds(Severity::Error, &[(&[("    money: minor_units", &add(key))], words)]);
    }
    assert_finds(
        Severity::Error,
        &[
            (&[("timeout: 5s", "headers: {X-Key: '${KEY}'}")], "For a secret, use `bearer`"),
            (&[("timeout: 5s", "currency_digits: {UGX: 100}")], "decimal places"),
            (&[("http: ${DESK_URL}", "http: http://localhost\n    tls: {ca: ca.pem}")], "need an `https://`"),
        ],
    );
}

#[test]
fn duties_and_emergencies_that_do_not_hold_are_refused() {
    let earlier = ("bindings:\n", "bindings:\n  first: {action: first_id, tool: refund_payment}\n");
    let follows = |name: &str| format!("    follows: {name}\n    draws_on:");
    assert_finds(
        Severity::Error,
        &[
            (&[("    draws_on:", &follows("customer"))], "unknown earlier action"),
            (&[earlier, ("    draws_on:", &follows("first"))], "a commit cannot follow a commit"),
            (&[earlier, ("max: 240", "max: first.args.amuont")], "did you mean `amount`?"),
            (&[("valid_for: 10m", "proof: router")], "speaks only for the principal"),
            (&[("lifetime_s: 1200", "lifetime_s: 1200\nemergency: {by: operator}")], "is an emergency profile"),
            (&[("lifetime_s: 1200", "lifetime_s: 3601\nemergency: {by: operator}")], "lasts at most"),
        ],
    );
}
