//! A bundle of one tool, from a few lines of YAML, and the decisions that it makes.

use std::collections::BTreeMap;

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

use super::parts::{BundleParts, merged, yaml_map};

const BILL_LOOKUP: &str = "params: [id], system: desk, get: '/bills/{id}',
    minor_units: {fields: [total, 'lines[].amount'], whole: [limit], currency: GBP}";

const WRITE_TOOL: &str =
    "version: 1, owner: a, description: a, duty: commit, risk: low, effects: [], reversible: false,
    object: [], once_per: task, sends_to: [], args: {}, call: {system: desk}";

const NOW: &str = "2027-06-10T02:00:00Z";

/// One system of each kind, two lookups, two people and a route.
fn settings() -> BundleParts {
    BundleParts::default()
        .settings("format: 1, people: {ana: {roles: [approver, manager, controller]}, ben: {roles: [controller]}}")
        .system("desk", "http: 'https://desk.example'")
        .system("rpc", "http: 'https://rpc.example', protobuf: api.binpb")
        .system("soap", "http: 'https://soap.example', headers: {Content-Type: text/xml}")
        .system("books", "sql: 'sqlite:books.db', lookup_sql: 'sqlite:books.db'")
        .system("server", "mcp: 'https://server.example'")
        .lookup("order", "params: [id], system: desk, get: '/orders/{id}'")
        .lookup("bill", BILL_LOOKUP)
        .route("router: router, profiles: [job], workloads: [agent]")
}

/// A bundle whose profile `job` grants one `commit` tool, named `it`.
///
/// `sketch` has that tool's keys. Beside them stand `rules` for its arguments, which otherwise may be anything, and
/// further keys of its `grant`, its `profile`, the `settings` and the `others` among the tools.
pub(crate) fn bundle(sketch: &str) -> BundleParts {
    let mut tool_keys = yaml_map(sketch);
    let mut take = |key: &str| tool_keys.as_object_mut().unwrap().remove(key).unwrap_or(json!({}));
    let rules = take("rules");
    let grant_keys = take("grant");
    let profile_keys = take("profile");
    let settings_keys = take("settings");
    let other_tools = take("others");

    let mut tool = merged(yaml_map(WRITE_TOOL), tool_keys);
    let says_what_to_call = ["get", "delete", "sql", "tool"].iter().any(|key| tool["call"].get(key).is_some());
    if !says_what_to_call {
        tool["call"] = merged(json!({"post": "/it"}), tool["call"].take());
    }

    let allow_anything = tool["args"].as_object().unwrap().keys().map(|name| (name.clone(), json!({"any": true})));
    let mut grant = json!({"args": merged(Value::from_iter(allow_anything), rules), "budget": {"calls": 9}});
    if tool.get("cost").or(grant_keys.get("cost")).is_some() {
        grant["budget"]["sum_amount"] = json!("9000 GBP");
    }
    let profile = json!({"profile": "job", "lifetime_s": 600, "tools": {"it": merged(grant, grant_keys)}});

    let mut parts = settings()
        .merge("remit.yaml", settings_keys)
        .merge("tools/all.yaml", json!({"it": tool}))
        .merge("profiles/job.yaml", merged(profile, profile_keys));
    for (name, keys) in other_tools.as_object().unwrap() {
        parts = parts
            .tool(name, WRITE_TOOL)
            .tool(name, "call: {post: /other}")
            .merge("tools/all.yaml", json!({name: keys}));
    }
    parts
}

/// In each row, the first choice for the gap `@` is refused with the given words, and the second is accepted.
#[track_caller]
pub(crate) fn assert_refused_then_accepted(rows: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (sketch, refused, accepted, words) in rows {
        let errors = bundle(&sketch.replace('@', refused)).diagnostics(Severity::Error);
        if !errors.iter().any(|error| error.contains(words)) {
            wrong.push(format!("{sketch}\n  with `{refused}` should say {words:?}, and says {errors:#?}"));
        }
        let errors = bundle(&sketch.replace('@', accepted)).diagnostics(Severity::Error);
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
    pub(crate) ledger_state: LedgerState,
}

impl TestTask {
    pub(crate) fn open(sketch: &str, inputs: &[(&str, &str)], records: &str) -> Self {
        let opening = TaskOpening {
            id: TaskId::from_serial(1),
            salt: Digest([0; 32]),
            terms: bundle(sketch).compile().unwrap_or_else(|report| panic!("{report}")).bundle.profiles["job"].clone(),
            parent: None,
            router: "router".parse().unwrap(),
            tenant: Default::default(),
            workload: "agent".parse().unwrap(),
            principal: "somebody".parse().unwrap(),
            inputs: BTreeMap::from_iter(inputs.iter().map(|(name, value)| (name.to_string(), value.to_string()))),
            prior_actions: Vec::new(),
            now: now(),
        };
        let records = Json::parse(&yaml_map(records).to_string()).unwrap();
        let text = with_records(&records, |facts| opening.bind(facts)).unwrap();
        Self {
            lineage: Lineage::of_new(&text, None).unwrap(),
            records,
            tainted: false,
            ledger_state: LedgerState::default(),
        }
    }

    /// The action, or the rule that denied it, as an auditor is told.
    pub(crate) fn propose(&self, arguments: &str) -> Result<Action, String> {
        let arguments = yaml_map(arguments).to_string();
        let proposal = Proposal { id: ActionId::from_serial(1), tool: "it".into(), arguments, why: String::new() };
        let decided = with_records(&self.records, |facts| {
            let history = History { tainted: self.tainted, ..History::default() };
            let inputs =
                DecisionInputs { at: now(), history, facts: facts.clone(), ledger_state: self.ledger_state.clone() };
            decide(&self.lineage, &proposal, &inputs, None)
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
            Err(Incomplete::Denied(refusal)) => return Err(refusal),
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
