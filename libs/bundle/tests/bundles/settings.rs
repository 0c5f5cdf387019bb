//! What `remit check` accepts in `remit.yaml` and in a scenario, Remit honours.

use remit_bundle::scenario::StepEvent;
use remit_config::policy_file::Severity;

use crate::support::parts::{BundleParts, assert_reports};
use crate::support::refund::{OPEN, bundle};

/// Each case is some keys to build a bundle from, and words of its error, or `""` if it must pass.
#[track_caller]
fn assert_cases(build: impl Fn(&str) -> BundleParts, cases: &[(&str, &str)]) {
    for (keys, words) in cases {
        let errors = build(keys).diagnostics(Severity::Error);
        let is_right =
            if words.is_empty() { errors.is_empty() } else { errors.iter().any(|error| error.contains(words)) };
        assert!(is_right, "`{keys}` should give `{words}`, and gave {errors:#?}");
    }
}

fn system(keys: &str) -> BundleParts {
    bundle().system("other", keys)
}

fn setting(keys: &str) -> BundleParts {
    bundle().settings(keys)
}

#[test]
fn a_system_that_would_fail_at_start_or_ignore_a_key_is_refused() {
    assert_cases(
        system,
        &[
            ("http: 'https://{tenant}.example.com'", "`{tenant}` would be taken as it is written"),
            ("http: 'https://a.example/${tenant}'", "`tenant` would be read from the environment"),
            ("http: 'https://a.example/$ACCOUNT'", "write `${ACCOUNT}`"),
            ("http: '${URL'", "never closed"),
            ("http: '${URL:-https://a.example}'", "There are no defaults"),
            ("http: '${URL}?key=1'", "it has a query"),
            ("http: 'a.example/${PATH}'", "it is not a URL"),
            ("http: 'http://a.example:${PORT}'", "loopback only"),
            ("mcp: 'https://a.example/{task.team}'", "nothing here is filled in for a task"),
            ("http: '${SCHEME}://${HOST}:${PORT}/${BASE}'", ""),
            ("http: 'http://127.0.0.1:${PORT}/odata/$batch'", ""),
            ("http: 'https://${TEAM}.a.example/bot${KEY}'", ""),
            ("sql: 'mysql://${HOST}/shop'", "must start with `postgres://`"),
            ("sql: 'sqlite:/data/{tenant}.db'", "`{tenant}` would be taken"),
            ("sql: 'sqlite:/data/a.db', lookup_sql: 'sqlite:/data/a.db?mode=ro'", "with no options"),
            ("sql: 'sqlite::memory:'", "the whole path of a file"),
            ("sql: 'postgres://remit:${PASSWORD}@db/shop', lookup_sql: 'sqlite:${FOLDER}/a.db'", ""),
            ("command: ['']", "this runs nothing"),
            ("command: [~/bin/server]", "no shell expands"),
            ("command: [server, '/data/{principal}']", "`{principal}` would be taken"),
            ("command: [server], env: {KEY: $KEY}", "write `${KEY}`"),
            ("command: [server], env: {PATH: '$PATH:/opt/bin'}", "write `${PATH}`"),
            ("command: [server], env: {KEY: '${KEY'}", "never closed"),
            ("command: [sh, -c, 'exec $SERVER --log {level}'], env: {SERVER: '${SERVER}', EMPTY: ''}", ""),
        ],
    );
    assert_cases(
        |keys| system(&format!("http: 'https://a.example', {keys}")),
        &[
            ("bearer: {file: '/run/tokens/{principal}'}", "`{principal}` would be taken as it is written"),
            ("bearer: {file: '/run/tokens/$principal'}", "nothing here is filled in for a task"),
            ("lookup_bearer: {file: ~/token}", "write `${HOME}`"),
            ("credentials: {a: {file: ''}}", "this is empty"),
            ("bearer: {file: '${SECRETS}/token'}", ""),
            ("tls: {ca: '/etc/{tenant}/ca.pem'}", "`{tenant}` would be taken"),
            ("tls: {identity: $CERTIFICATE}", "write `${CERTIFICATE}`"),
            ("tls: {lookup_identity: '${A'}", "never closed"),
            ("protobuf: ~/api.pb", "no shell expands"),
            ("guard: 'spiffe://example.org'", "a trust domain, and no workload"),
            ("auth_header: X-Key", "no token to put in this header"),
            ("headers: {X-User: '{principal}'}", "would be sent as it is written"),
            ("headers: {X-User: $principal}", "would be sent as it is written"),
            ("headers: {X-A: a, x-a: b}", "is repeated"),
            (r#"headers: {X-Options: '{"a": 1}', Accept: '*/*'}"#, ""),
        ],
    );
    assert_cases(
        |keys| {
            system(&format!(
                "http: 'https://a.example', tls: {{identity: svid}}, oauth: {{grant: token_exchange, {keys}}}"
            ))
        },
        &[
            ("token_url: 'https://id.example/{tenant}/token', client_id: a", "`{tenant}` would be taken"),
            ("token_url: 'https://id.example', client_id: $CLIENT", "write `${CLIENT}`"),
            ("token_url: 'https://id.example', client_id: a, resource: 'urn:{tenant}'", "`{tenant}` would be taken"),
            ("token_url: 'http://localhost', client_id: a", "shown only over `https://`"),
            ("token_url: 'http://localhost', client_id: a, client_secret: {env: A}, ca: ca.pem", "need an `https://`"),
            ("token_url: '${ID}/token?p=1', client_id: '${CLIENT}', ca: '${CA}'", ""),
        ],
    );
}

#[test]
fn a_name_that_would_never_match_is_refused() {
    assert_cases(
        |keys| bundle().route(&format!("profiles: [refund], {keys}")),
        &[
            ("router: a, workloads: [b], tenants: ['*']", "`*` is no wildcard"),
            ("router: a, workloads: [b], tenants: ['eu-*']", "`*` is no wildcard"),
            ("router: a, workloads: [b], tenants: ['${TENANT}']", "nothing is filled in here"),
            ("router: a, workloads: ['agent/*']", "cannot be used here"),
            ("router: remit/executor, workloads: [b]", "one of Remit's own services"),
            ("router: a, workloads: ['spiffe://Example.org/b']", "capital letter"),
            ("router: a, workloads: ['spiffe://example.org/B'], tenants: ['Nörd AS']", ""),
        ],
    );
    assert_cases(
        |person| setting(&format!("people: {{{person}}}")),
        &[
            ("'*': {roles: [auditor]}", "`*` is no wildcard"),
            ("ana: {emails: ['*@shop.example']}", "`*` is no wildcard"),
            ("ana: {emails: ['@shop.example']}", "not one address"),
            ("ana: {emails: 'a@shop.example, b@shop.example'}", "not one address"),
            ("ana: {subjects: ['${SUBJECT}']}", "nothing is filled in here"),
            ("ana: {subjects: ['']}", "this is empty"),
            ("ana: {roles: [Operator]}", "write `operator`"),
            ("ana: {roles: [auditors]}", "write `auditor`"),
            ("ana: {roles: [principal]}", "`principal` is no role"),
            ("ana: {tenants: [default]}", "limits nothing"),
            ("ana: {roles: [auditor], tenants: ['*']}", "`*` is no wildcard"),
            ("ana: {roles: [auditor], tenants: [Default]}", "Write `default`"),
            ("ana: {roles: [auditor, contractor], tenants: [retired], subjects: ['auth0|a*b']}", ""),
        ],
    );
    assert_cases(
        |keys| setting(&format!("oauth: [{{{keys}}}]")),
        &[
            ("issuer: i, jwks: 'https://a.example', workloads: {'*': agent/support}", "`*` is no wildcard"),
            ("issuer: i, jwks: 'https://a.example', workloads: {'repo:shop/*': agent/support}", "`*` is no wildcard"),
            ("issuer: i, jwks: 'https://a.example', workloads: {bot: remit/approval}", "Remit's own services"),
            ("issuer: '${ISSUER}', jwks: 'https://a.example', workloads: {}", "nothing is filled in here"),
            ("issuer: i, jwks: 'https://a.example/${REALM}', workloads: {}", "nothing is filled in here"),
            ("issuer: i, jwks: 'https://a.example', claim: act.sub, workloads: {}", "a claim inside another"),
            ("issuer: i, jwks: 'https://a.example', claim: 'https://a.example/bot', workloads: {a: agent/support}", ""),
        ],
    );
    assert_cases(
        |keys| setting(&format!("login: {{issuer: 'https://a.example', {keys}}}")),
        &[
            ("client_id: '${CLIENT}'", "nothing is filled in here"),
            ("client_id: a, client_secret: {file: '/run/{tenant}'}", "`{tenant}` would be taken"),
            ("client_id: a, scopes: ['']", "this is empty"),
            ("client_id: a, name_claim: user.email", "a claim inside another"),
            ("client_id: a, groups_claim: realm_access.roles, groups: {}", "a claim inside another"),
            ("client_id: a, groups_claim: roles", "no group has a role"),
            ("client_id: a, groups: {'*': {roles: [viewer]}}", "`*` is no wildcard"),
            ("client_id: a, groups: {oncall: {roles: [opertor]}}", "write `operator`"),
            ("client_id: a, groups: {oncall: {roles: [viewer], tenants: ['{tenant}']}}", "nothing is filled in here"),
            ("client_id: a, groups_claim: 'cognito:groups', groups: {/uk/finance: {roles: [viewer]}}", ""),
        ],
    );
}

#[test]
fn an_issuer_that_is_listed_twice_is_refused() {
    let provider = "{issuer: i, jwks: 'https://a.example', workloads: {}}";
    assert_reports(Severity::Error, &[(setting(&format!("oauth: [{provider}, {provider}]")), "twice")]);
}

#[test]
fn any_other_setting_that_would_not_do_what_it_says_is_refused() {
    assert_cases(
        setting,
        &[
            ("console: 'https://${HOST}'", "nothing is filled in here"),
            ("login: {issuer: 'https://a.example/${REALM}', client_id: a}", "nothing is filled in here"),
            ("login: {issuer: 'https://a.example/.well-known/openid-configuration', client_id: a}", "which Remit adds"),
            ("limits: {workloads: {'*': {calls_in_flight: 1}}}", "cannot be used here"),
            ("limits: {workloads: {agent: {calls_in_flight: 1}}}", "no route names `agent`"),
            ("limits: {workloads: {supervisor: {calls_in_flight: 1}}}", "People have the limits under `each`"),
            ("limits: {each: {calls_per_minute: 0}}", "operators too"),
            ("limits: {workloads: {'spiffe://example.org/helpdesk': {tasks_per_minute: 0}}}", ""),
            ("decision_point: {opa: 'https://a.example/v1/data/{tenant}', max_age: 1m}", "`{tenant}` would be taken"),
            ("decision_point: {opa: 'http://localhost/v1/data/a', max_age: 1m, ca: ca.pem}", "need an `https://`"),
            ("decision_point: {authzen: '${POINT}', max_age: 0s}", "above zero"),
            ("decision_point: {authzen: '${POINT}', max_age: 1s, ca: '${CA}'}", ""),
        ],
    );
    assert_cases(
        |keys| setting(&format!("webhooks: {{team: {{secret: {{env: KEY}}, {keys}}}}}")),
        &[
            ("url: 'https://a.example/{tenant}'", "`{tenant}` would be taken"),
            ("url: 'http://a.example/${KEY}'", "loopback only"),
            ("url: '${HOOK}', tenants: [defualt]", "no task opens in the tenant `defualt`"),
            ("url: '${HOOK}', events: [quarantined], unknown_after: 1m", "this key is for `still_unknown`"),
            ("url: 'https://a.example?key=${KEY}', tenants: [default], unknown_after: 1m", ""),
        ],
    );
}

#[test]
fn a_step_that_would_not_do_what_it_says_is_refused() {
    let open = format!("{OPEN}, name: case");
    let read = "propose: read_ticket, args: {ticket_id: T-1}, expect: committed, name: read";
    assert_cases(
        |step| bundle().scenario(&[&open, read, step]),
        &[
            ("open: refund, inputs: {ticket_id: $case}, expect: refused", "unknown name of an action `case`"),
            ("open: refund, inputs: {ticket_id: [$read]}, expect: refused", "`$read` would be taken as it is"),
            ("open: refund, inputs: {ticket_id: null}", "never `null`"),
            ("open: refund, expect: denied", "a task opens, or is refused"),
            ("propose: read_ticket, args: {ticket_id: $read}, expect: rule_failed", "`$read` would be taken as it is"),
            ("propose: read_ticket, expect: pending_approval, system: rejected", "nothing is sent in this step"),
            ("end: revoke, task: read", "unknown name of a task `read`"),
            ("approve: supervisor, action: case, expect: refused", "unknown name of an action `case`"),
            ("wait: 1s, left: {budget.denials: []}", "expects nothing of the budget"),
            ("open: refund, inputs: {ticket_id: $read}", ""),
            ("propose: read_ticket, task: case, args: {ticket_id: $5}, expect: rule_failed", ""),
        ],
    );
    assert_eq!(
        bundle().tests("scenarios: {}").diagnostics(Severity::Error),
        ["this file has no scenario. add one, or remove the file"]
    );
}

/// The keys of a profile that grants one read, and `more`.
fn profile(more: &str) -> String {
    let tools = "{read_ticket: {args: {ticket_id: {any: true}}, budget: {calls: 1}}}";
    format!("lifetime_s: 60, tools: {tools}, {more}")
}

#[test]
fn glass_is_not_broken_for_a_workload_or_in_a_tenant_that_the_step_does_not_show() {
    assert_cases(
        |keys| {
            setting("people: {local: {roles: [operator], tenants: [north]}}")
                .profile("urgent", &profile("emergency: {by: operator}"))
                .scenario(&[&format!("open: urgent, {keys}, expect: refused")])
        },
        &[
            ("principal: compliance, workload: agent/support", "uses the task themselves"),
            ("principal: local", "do not hold in the tenant `default`"),
        ],
    );
}

#[test]
fn a_scenarios_default_tenant_is_the_routes_first_as_written() {
    let route = "{router: helpdesk, profiles: [refund], workloads: [agent/west, agent/east],
                  tenants: [south, north, south]}";
    let parts = setting(&format!("routes: [{route}]")).scenario(&[OPEN, "wait: 1s, left: {a: 1}"]);
    let checked = parts.compile().unwrap();
    let StepEvent::Open { task, tenant, .. } = &checked.scenarios[0].steps[0].event else { panic!("it opens no task") };
    assert_eq!((tenant.as_str(), task.workload.as_str()), ("south", "agent/west"));
    assert_eq!(checked.bundle.routes[0].tenants.len(), 2);
}

#[test]
fn a_childs_default_workload_is_the_first_that_its_own_parent_names() {
    let parts = bundle()
        .route("router: helpdesk, profiles: [first, second, child], workloads: [a, b, c]")
        .profile("first", &profile("delegation: {profiles: [child], workloads: [b]}"))
        .profile("second", &profile("delegation: {profiles: [child], workloads: [c, b]}"))
        .profile("child", &profile("purpose: Read"))
        .scenario(&[
            "open: first, name: one",
            "open: second",
            "delegate: child",
            "delegate: child, task: one, left: {a: 1}",
        ]);
    let scenario = parts.compile().unwrap().scenarios.pop().unwrap();
    let children = scenario.steps.iter().filter_map(|step| match &step.event {
        StepEvent::Delegate(child) => Some(child.workload.as_str()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(children), ["c", "b"]);
}

#[test]
fn what_only_yaml_can_spell_is_refused_too() {
    let valid = bundle().scenario(&[OPEN]);
    let system = |keys| format!("format: 1\nsystems:\n  desk: {{{keys}}}\n");
    for (path, text, words) in [
        ("tests/none.yaml", "scenarios:\n".to_owned(), "this file has no scenario"),
        ("remit.yaml", system("http: 'https://desk.example', bearer: {file: ~/token}"), "write `${HOME}`"),
        ("remit.yaml", system("command: [~/bin/server]"), "no shell expands"),
        ("remit.yaml", system("command: [server], env: {KEY: $KEY}"), "write `${KEY}`"),
    ] {
        let mut files = valid.files();
        files.retain(|(known, _)| *known != path);
        files.push((path, text));
        let report = crate::support::compile(&files).unwrap_err();
        let mut errors = report.entries().filter(|entry| entry.severity == Severity::Error && entry.file == path);
        assert!(errors.any(|error| format!("{}. {}", error.message, error.hint.unwrap()).contains(words)), "{report}");
    }
}
