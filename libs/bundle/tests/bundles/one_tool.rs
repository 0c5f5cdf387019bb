//! A bundle of one tool, from a few lines of YAML, and the decisions that it makes.

use std::collections::BTreeMap;

use remit_bundle::CheckedBundle;
use remit_bundle::diagnostics::CheckReport;
use remit_config::policy_file::Severity;
use remit_contract::decision::{Action, DecisionInputs, History, LedgerState, Proposal, decide};
use remit_contract::task::facts::{FactRequest, Facts, Incomplete};
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::TaskOpening;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::{ActionId, TaskId};
use remit_types::time::Timestamp;
use serde_json::{Value, json};

const SETTINGS: &str = r#"
format: 1
systems:
  desk: {http: "https://desk.example"}
  rpc: {http: "https://rpc.example", protobuf: api.binpb}
  soap: {http: "https://soap.example", headers: {Content-Type: text/xml}}
  books: {sql: "sqlite:books.db", lookup_sql: "sqlite:books.db"}
  server: {mcp: "https://server.example"}
lookups:
  order: {params: [id], system: desk, get: "/orders/{id}"}
  bill:
    params: [id]
    system: desk
    get: /bills/{id}
    minor_units: {fields: [total, "lines[].amount"], whole: [limit], currency: GBP}
people: {ana: {roles: [approver, manager, controller]}, ben: {roles: [controller]}}
routes: [{router: router, profiles: [job], workloads: [agent]}]
"#;

const WRITE: &str = "{version: 1, owner: a, description: a, duty: commit, risk: low, effects: [], reversible: false,
                      object: [], once_per: task, sends_to: [], args: {}, call: {system: desk}}";

const NOW: &str = "2027-06-10T02:00:00Z";

/// The keys of a `commit` tool named `it`. Beside them stand `rules` for its arguments, which otherwise may be
/// anything, and further keys of its `grant`, its `profile`, the `settings` and the `others` among the tools.
/// A key that is `null` is removed.
pub(crate) fn compile(sketch: &str) -> Result<CheckedBundle, CheckReport> {
    let mut own = yaml(&format!("{{{sketch}}}"));
    let mut take = |key: &str| own.as_object_mut().unwrap().remove(key).unwrap_or(json!({}));
    let [rules, grant, profile, settings, others] = ["rules", "grant", "profile", "settings", "others"].map(&mut take);
    let mut tool = merged(yaml(WRITE), own);
    if tool["call"].as_object().unwrap().keys().all(|key| !["get", "delete", "sql", "tool"].contains(&key.as_str())) {
        tool["call"] = merged(json!({"post": "/it"}), tool["call"].take());
    }
    let anything = tool["args"].as_object().unwrap().keys().map(|name| (name.clone(), json!({"any": true})));
    let mut usual = json!({"args": merged(Value::from_iter(anything), rules), "budget": {"calls": 9}});
    if tool.get("cost").or(grant.get("cost")).is_some() {
        usual["budget"]["sum_amount"] = json!("9000 GBP");
    }
    let usual = json!({"profile": "job", "lifetime_s": 600, "tools": {"it": merged(usual, grant)}});
    let mut tools = json!({"it": tool});
    for (name, other) in others.as_object().unwrap() {
        tools[name] = merged(merged(yaml(WRITE), json!({"call": {"post": "/other"}})), other.clone());
    }
    let files = [
        ("remit.yaml", merged(yaml(SETTINGS), settings)),
        ("tools/it.yaml", tools),
        ("profiles/job.yaml", merged(usual, profile)),
    ];
    crate::compile(&files.map(|(path, keys)| (path, format!("{keys:#}"))))
}

/// Each as `message. hint`.
pub(crate) fn findings(sketch: &str, severity: Severity) -> Vec<String> {
    let report = compile(sketch).map_or_else(|report| report, |checked| checked.report);
    let found = report.entries().filter(|finding| finding.severity == severity);
    found.map(|finding| format!("{}. {}", finding.message, finding.hint.expect("every fault has a hint"))).collect()
}

/// In each row, the first choice for the gap `@` is refused with the given words, and the second is accepted.
#[track_caller]
pub(crate) fn assert_mended(rows: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (sketch, refused, accepted, words) in rows {
        let errors = findings(&sketch.replace('@', refused), Severity::Error);
        if !errors.iter().any(|error| error.contains(words)) {
            wrong.push(format!("{sketch}\n  with `{refused}` should say {words:?}, and says {errors:#?}"));
        }
        let errors = findings(&sketch.replace('@', accepted), Severity::Error);
        if !errors.is_empty() {
            wrong.push(format!("{sketch}\n  with `{accepted}` should pass, and says {errors:#?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub(crate) struct TestTask {
    lineage: Lineage,
    /// By the first parameter of any lookup.
    records: Json,
    pub(crate) tainted: bool,
    pub(crate) standing: LedgerState,
}

impl TestTask {
    pub(crate) fn open(sketch: &str, inputs: &[(&str, &str)], records: &str) -> Self {
        let opening = TaskOpening {
            id: TaskId::from_serial(1),
            salt: Digest([0; 32]),
            terms: compile(sketch).unwrap_or_else(|report| panic!("{report}")).bundle.profiles["job"].clone(),
            parent: None,
            router: "router".parse().unwrap(),
            tenant: Default::default(),
            workload: "agent".parse().unwrap(),
            principal: "somebody".parse().unwrap(),
            inputs: BTreeMap::from_iter(inputs.iter().map(|(name, value)| (name.to_string(), value.to_string()))),
            prior_actions: Vec::new(),
            now: now(),
        };
        let records = Json::parse(&yaml(&format!("{{{records}}}")).to_string()).unwrap();
        let text = with_records(&records, |facts| opening.bind(facts)).unwrap();
        Self {
            lineage: Lineage::of_new(&text, None).unwrap(),
            records,
            tainted: false,
            standing: LedgerState::default(),
        }
    }

    /// The action, or the rule that denied it, as an auditor is told.
    pub(crate) fn propose(&self, arguments: &str) -> Result<Action, String> {
        let arguments = yaml(&format!("{{{arguments}}}")).to_string();
        let proposal = Proposal { id: ActionId::from_serial(1), tool: "it".into(), arguments, why: String::new() };
        let decided = with_records(&self.records, |facts| {
            let history = History { tainted: self.tainted, ..History::default() };
            let known = DecisionInputs { at: now(), history, facts: facts.clone(), standing: self.standing.clone() };
            decide(&self.lineage, &proposal, &known, None)
        });
        decided.map_err(|denial| denial.explanation.map_or(denial.reason.rule, |explanation| explanation.place))
    }

    /// Each row has arguments, and `allowed` or the rule that denies them.
    #[track_caller]
    pub(crate) fn assert_decides(&self, rows: &[(&str, &str)]) {
        for (arguments, expected) in rows {
            assert_eq!(self.propose(arguments).err().as_deref().unwrap_or("allowed"), *expected, "{arguments}");
        }
    }
}

fn with_records<T, Refusal>(
    records: &Json,
    attempt: impl Fn(&Facts) -> Result<T, Incomplete<Refusal>>,
) -> Result<T, Refusal> {
    let mut facts = Facts::default();
    loop {
        let questions = match attempt(&facts) {
            Ok(done) => return Ok(done),
            Err(Incomplete::Refused(refusal)) => return Err(refusal),
            Err(Incomplete::NeedsFacts(questions)) => questions,
        };
        for question in questions {
            let FactRequest::Record { params, .. } = &question else { panic!("{question:?}") };
            let record = records.get(&params[0]).cloned().unwrap_or(Json::Null);
            facts.0.insert(question, record);
        }
    }
}

fn now() -> Timestamp {
    NOW.parse().unwrap()
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(&text.replace('\n', "\n ")).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn merged(base: Value, more: Value) -> Value {
    let (Value::Object(mut base), Value::Object(more)) = (base, more.clone()) else { return more };
    for (key, value) in more {
        let earlier = base.remove(&key).unwrap_or_default();
        if !value.is_null() {
            base.insert(key, merged(earlier, value));
        }
    }
    Value::Object(base)
}
