//! What `remit check` says.

use remit_config::policy_file::Severity;

use crate::support::parts::{assert_reports, assert_reports_none};
use crate::support::refund::{OPEN, bundle};
use crate::support::{compile, example_folders};

#[test]
fn the_bundle_that_these_tests_start_from_draws_nothing() {
    assert_reports_none(Severity::Error, &bundle());
    assert_reports_none(Severity::Warning, &bundle());
}

#[test]
fn a_diagnostic_reads_like_a_compilers() {
    let report = compile(&[("remit.yaml", "format: 1\npeople:\n  ana: {rols: [auditor]}\n")]).unwrap_err();
    let expected = "\
error: unknown key `rols`
 --> remit.yaml:3:9
  |
3 |   ana: {rols: [auditor]}
  |         ^^^^
  |
  = help: did you mean `roles`?";
    assert_eq!(report.render(false).trim_end(), expected);
}

#[test]
fn errors_in_every_file_are_reported_at_once_in_order_and_draw_no_others() {
    let settings = "\
format: 1
systems: {desk: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}}}
people: {supervisor: {roles: [refund_approver]}}
routes: [{router: helpdesk, profiles: [refund], workloads: [agent/support]}]
budgets:
  refunds_per_day: {per: [principal], window: a day, calls: 5}
";
    let tools = "\
read_ticket: {version: 1, owner: support, description: Read., duty: read, risk: low, args: {ticket_id: id},
  call: {system: desk, get: '/tickets/{ticket_id}'}, returns: {fields: [message]}}
refund_payment:
  {version: 1, owner: payments, description: Pay., duty: commit, risk: high, effects: [moves money],
  object: [payment_id], once_per: [payment_id], currency: GBP, cost: amount,
  args: {payment_id: id, amount: cash},
  call: {system: desk, post: '/payments/{payment_id}/refunds', json: {pence: $amount}, money: minor_units}}
";
    let profile = "\
profile: refund
lifetime_s: 1200
tools:
  read_ticket:
    args: {ticket_id: {any: true}}
    budget: {rows: 3}
  refund_payment:
    args: {payment_id: {any: true}, amount: {max: 240}}
    budget: {calls: 5, sum_amount: 1000}
    draws_on: [refunds_per_day]
    approval: {by: refund-approver}
";
    let tests = "\
scenarios:
  it waits:
    - open: refund
    - sleep: 25h
";
    let files =
        [("remit.yaml", settings), ("tools/a.yaml", tools), ("profiles/a.yaml", profile), ("tests/a.yaml", tests)];

    let report = compile(&files).unwrap_err();
    let errors = report.entries().filter(|entry| entry.severity == Severity::Error);
    let places = Vec::from_iter(errors.map(|error| format!("{}:{}", error.file, error.line)));
    let expected = [
        "remit.yaml:6",
        "tools/a.yaml:3",
        "tools/a.yaml:6",
        "profiles/a.yaml:6",
        "profiles/a.yaml:11",
        "tests/a.yaml:4",
    ];
    assert_eq!(places, expected, "{report}");
}

#[test]
fn an_unclassified_tool_is_refused() {
    let tool = |keys| bundle().refund_tool(keys);
    assert_reports(
        Severity::Error,
        &[
            (tool("duty: null"), "`duty` is missing"),
            (tool("risk: null"), "`risk` is missing"),
            (tool("owner: null"), "`owner` is missing"),
            (tool("once_per: null"), "`once_per` is missing"),
            (tool("cost: null"), "moves money and has no cost"),
            (tool("call: {money: null}"), "does not say how to write it"),
            (tool("args: {payment_id: email}"), "`sends_to` is missing"),
            (tool("once_per: call"), "a retry would pay twice"),
            (tool("once_per: [ids], args: {ids: {type: list, of: id}}"), "paid twice"),
        ],
    );
}

#[test]
fn an_unbounded_grant_is_refused() {
    let grant = |keys| bundle().refund_grant(keys);
    assert_reports(
        Severity::Error,
        &[
            (bundle().read_grant("budget: null"), "`budget` is missing"),
            (grant("budget: {sum_amount: null}"), "has no `sum_amount`"),
            (grant("args: {reason: null}"), "`reason` has no rule"),
            (grant("args: {reason: {one_of: null}}"), "this has no rule"),
            (grant("args: {amount: {max: 240 EUR}}"), "this tool's currency is GBP"),
            (bundle().profile("refund", "lifetime_s: null"), "`lifetime_s` is missing"),
            (bundle().profile("refund", "denied_by_default: false"), "always denied"),
        ],
    );
}

#[test]
fn a_rule_whose_value_is_left_out_is_refused() {
    let parts = bundle();
    let mut files = parts.files();
    let profile = "\
profile: other
lifetime_s: 60
tools:
  read_ticket:
    budget: {calls: 1}
    args:
      ticket_id:
        max:
";
    files.push(("profiles/other.yaml", profile.to_owned()));
    let report = compile(&files).unwrap_err();
    let errors = Vec::from_iter(report.entries().filter(|entry| entry.severity == Severity::Error));
    assert!(errors.iter().any(|error| error.message.contains("has no value")), "{report}");
    assert!(errors.iter().all(|error| error.hint.is_some()), "{report}");
}

#[test]
fn authority_from_the_model_is_refused() {
    assert_reports(
        Severity::Error,
        &[
            (bundle().profile("refund", "bindings: {customer: args.payment_id}"), "a value that the model supplies"),
            (bundle().refund_grant("budget: {sum_amount: amount}"), "only an argument, which the model supplies"),
            (bundle().read_grant("args: {ticket_id: {equals: args.ticket_id}}"), "with itself"),
            (bundle().route("router: helpdesk, profiles: [refund], workloads: [helpdesk]"), "is its own router"),
            (bundle().refund_grant("where: amount <= payment(now).unrefunded"), "cannot take `now`"),
        ],
    );
}

#[test]
fn combined_duties_must_be_declared() {
    let both = bundle()
        .read_tool("duty: prepare, effects: [], reversible: true, object: [], once_per: task")
        .read_tool("call: {get: null, post: /drafts}");
    assert_reports_none(Severity::Error, &both.clone().profile("refund", "combines_duties: true"));
    assert_reports(Severity::Error, &[(both, "could both prepare (`read_ticket`) and commit (`refund_payment`)")]);
}

#[test]
fn a_mistake_in_a_statement_is_refused() {
    let database = || bundle().system("books", "sql: '${BOOKS}'");
    let statement = |sql: &str| database().read_tool(&format!("call: {{system: books, get: null, sql: {sql:?}}}"));
    assert_reports(
        Severity::Error,
        &[
            (statement("SELECT 1; DELETE FROM t"), "more than one statement"),
            (statement("SELECT $1"), "`$1` names no value"),
            (statement("SELECT $ticket"), "`ticket` is a lookup"),
            (statement("SELECT '%$ticket_id%'"), "is inside quotes"),
            (statement("SELECT '$principal'"), "is inside quotes"),
            (statement("SELECT :ticket_id"), "write `$ticket_id`"),
            (bundle().refund_tool("call: {json: {reason: Because $reason}}"), "would be sent as it is written"),
            (database().read_tool("call: {system: books}"), "`books` is a database"),
            (bundle().read_tool("call: {get: null, sql: SELECT 1}"), "`desk` is not a database"),
            (database().lookup("payment", "system: books, get: null, sql: SELECT 1"), "no address for lookups"),
            (bundle().system("books", "sql: 'postgres://a:b@c/d'"), "it holds a password"),
        ],
    );
    let commented = statement("SELECT ';$.a' /* $x; */ WHERE f($ticket_id)::int = 1; -- $y; it's");
    assert_reports_none(Severity::Error, &commented);
}

#[test]
fn a_mistake_in_a_scenario_cannot_pass_for_a_denial() {
    let step = |keys| bundle().scenario(&[OPEN, "propose: read_ticket, expect: committed", keys]);
    assert_reports_none(Severity::Error, &step("wait: 25h"));
    assert_reports(
        Severity::Error,
        &[
            (step("propose: refund_payment, expect: replaid"), "did you mean `replayed`?"),
            (step("propose: refund_payment"), "this step expects nothing"),
            (step("propose: refund_payment, args: {payment: a}, expect: rule_failed"), "unknown argument `payment`"),
            (step("approve: compliance, expect: refused, rule: any"), "means nothing"),
            (step("propose: refund, expect: denied"), "unknown tool `refund`"),
            (step("approve: complience, expect: refused"), "did you mean `compliance`?"),
            (step("wait: 25h").tests("records: {tickets: {T-1: {}}}"), "unknown lookup `tickets`"),
            (step("wait: 25h, expect: committed"), "means nothing in this kind of step"),
        ],
    );
}

#[test]
fn a_tool_that_is_hard_to_bound_draws_a_warning() {
    let text_argument = |name| bundle().read_tool(&format!("args: {{{name}: {{type: text, optional: true}}}}"));
    let with_url = || bundle().read_tool("args: {page: url}, sends_to: [page]");
    assert_reports(
        Severity::Warning,
        &[
            (text_argument("rawSql"), "takes free-form SQL"),
            (text_argument("cmd"), "takes a command"),
            (text_argument("callback_url"), "takes any URL"),
            (with_url().read_grant("args: {page: {max_chars: 99}}"), "`page` may be any URL"),
            (bundle().refund_tool("args: {payee_id: {type: id, optional: true}}"), "is not in `sends_to`"),
            (bundle().refund_tool("args: {memo: {type: text, optional: true}}"), "could carry data out"),
            (bundle().system("desk", "lookup_bearer: null"), "sent with no credential"),
            (bundle().system("desk", "lookup_bearer: {env: DESK_TOKEN}"), "a credential that can write"),
        ],
    );
    assert_reports_none(Severity::Warning, &with_url().read_grant("args: {page: {hosts: [a.example]}}"));
}

#[test]
fn only_the_withheld_tools_of_the_examples_draw_warnings() {
    for folder in example_folders() {
        let report = remit_bundle::load_with_tests(&folder).unwrap_or_else(|report| panic!("{report}")).report;
        let withheld = [("analytics", 1), ("operations", 2)].into_iter().find(|(name, _)| folder.ends_with(name));
        assert_eq!(report.count(Severity::Warning), withheld.map_or(0, |(_, count)| count), "{report}");
    }
}

#[test]
fn an_outcome_that_could_be_misread_is_refused() {
    let tool = |keys: &str| bundle().refund_tool(keys);
    let by_key = "{system: desk, get: '/refunds/{key}', settles_within: 30s}";
    assert_reports(
        Severity::Error,
        &[
            (tool("outcome: {field: s, rejected: a}"), "could ever commit"),
            (tool("outcome: {field: s, committed: a, rejected: a}"), "already means"),
            (tool("reconcile: {settles_within: null}"), "`settles_within` is missing"),
            (tool("reconcile: {get: /refunds}"), "the same for every action"),
            (tool(&format!("reconcile: [{by_key}, {by_key}]")), "would never be asked"),
            (tool("reconcile: {search: {rows: ., key: k}}"), "`more` is missing"),
            (tool("call: {json: {pence: $result.id}}"), "result"),
        ],
    );
}

#[test]
fn a_request_that_would_not_arrive_as_written_is_refused() {
    let call = |keys| bundle().refund_tool(&format!("call: {{{keys}}}"));
    let desk = |keys| bundle().system("desk", keys);
    assert_reports(
        Severity::Error,
        &[
            (call("headers: {Idempotency-Key: $reason}"), "cannot be set"),
            (call("headers: {authorization: x}"), "cannot be set"),
            (call("headers: {X-A: [1, 2]}"), "a header has one value"),
            (call("form: {a: b}"), "a request has one body"),
            (desk("headers: {X-Key: '${KEY}'}"), "For a secret, use `bearer`"),
            (desk("currency_digits: {UGX: 100}"), "decimal places"),
            (desk("http: 'http://localhost', tls: {ca: ca.pem}"), "need an `https://`"),
        ],
    );
}

#[test]
fn duties_and_emergencies_that_do_not_hold_are_refused() {
    let profile = |keys| bundle().profile("refund", keys);
    let with_earlier_action = || profile("bindings: {first: {action: first_id, tool: refund_payment}}");
    assert_reports(
        Severity::Error,
        &[
            (bundle().refund_grant("follows: customer"), "unknown earlier action"),
            (with_earlier_action().refund_grant("follows: first"), "a commit cannot follow a commit"),
            (with_earlier_action().refund_grant("args: {amount: {max: first.args.amuont}}"), "did you mean `amount`?"),
            (bundle().refund_grant("approval: {proof: router}"), "speaks only for the principal"),
            (profile("emergency: {by: operator}"), "is an emergency profile"),
            (profile("lifetime_s: 3601, emergency: {by: operator}"), "lasts at most"),
        ],
    );
}
