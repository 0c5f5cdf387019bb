//! On random profiles and proposals: a rule, a label or a delegation never allows more.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use remit_contract::decision::{DecisionInputs, History, LedgerState, Proposal, decide};
use remit_contract::language::request::SystemRequest;
use remit_contract::task::facts::{FactRequest, Facts, Incomplete};
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::TaskOpening;
use remit_types::approval::Approval;
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::{ActionId, TaskId};
use remit_types::time::Timestamp;

use crate::support::compile;

const SETTINGS: &str = r#"
format: 1
systems: {bank: {http: "https://bank.example"}}
lookups: {invoice: {params: [id], system: bank, get: "/invoices/{id}"}}
people: {ana: {roles: [approver]}, ben: {roles: [senior]}}
"#;

const TOOLS: &str = r#"
pay:
  {version: 1, owner: a, description: a, duty: commit, risk: high, effects: [], reversible: false, object: [],
   once_per: task, currency: GBP, not_moved: [amount], sends_to: [to],
   args: {to: email, amount: money, invoice_id: id, memo: text, tags: {type: list, of: id}},
   call: {system: bank, post: /pay, json: {to: $to, asked: $amount, cost: $cost}, money: decimal}}
"#;

const ARGUMENTS: [&str; 5] = ["to", "amount", "invoice_id", "memo", "tags"];

/// Each is an argument's rule, or under `grant` a key of the grant.
const CLAUSES: &[(&str, &str)] = &[
    ("to", "one_of: [a@x.example, b@x.example]"),
    ("to", "equals: payee"),
    ("to", "max_chars: 11"),
    ("to", "where: 'to == invoice(invoice_id).payee'"),
    ("to", "any_of: [{equals: payee}], else: approve"),
    ("amount", "max: 100"),
    ("amount", "min: 20"),
    ("amount", "where: 'amount <= invoice(invoice_id).due'"),
    ("amount", "any_of: [{max: limit}, {one_of: [500]}], else: {by: senior}"),
    ("invoice_id", "prefix: A"),
    ("invoice_id", "one_of: [A1, B1]"),
    ("memo", "no_urls_except: [x.example]"),
    ("memo", "max_chars: 12"),
    ("tags", "max_items: 1"),
    ("tags", "each: {in: 'invoice(args.invoice_id).tags'}"),
    ("grant", "where: cost != 50"),
    ("grant", "approval: {when: cost > limit}"),
    ("grant", "when_tainted: deny"),
    ("grant", "when_tainted: approve"),
    ("grant", "when_tainted: {args: {memo: {max_chars: 0}}}"),
];

#[derive(Clone, Debug)]
struct Profile {
    clauses: Vec<(&'static str, &'static str)>,
    cost: &'static str,
    cap: u32,
    inputs: [&'static str; 2],
}

/// What is sent, and who must approve it first.
type Allowed = Option<(SystemRequest, BTreeSet<Approval>)>;

fn profiles() -> impl Strategy<Value = Profile> {
    let inputs = (select(&["a@x.example", "evil@y.example"][..]), select(&["30", "200"][..]));
    (vec(select(CLAUSES), 0..4), select(&["amount", "amount", "limit"][..]), select(&[60_u32, 1000, 1000][..]), inputs)
        .prop_map(|(clauses, cost, cap, (payee, limit))| Profile { clauses, cost, cap, inputs: [payee, limit] })
}

fn proposals() -> impl Strategy<Value = Vec<String>> {
    let one = (
        select(&["a@x.example", "b@x.example", "evil@y.example"][..]),
        select(&["10", "50", "99.99", "500"][..]),
        select(&["A1", "B1", "missing"][..]),
        select(&["", "see x.example", "see y.example"][..]),
        select(&["[]", r#"["t"]"#, r#"["t", "u"]"#][..]),
    );
    let write = |(to, amount, invoice, memo, tags)| {
        format!(r#"{{"to": "{to}", "amount": {amount}, "invoice_id": "{invoice}", "memo": "{memo}", "tags": {tags}}}"#)
    };
    vec(one.prop_map(write), 8)
}

impl Profile {
    /// Of two clauses with one key, the first stands.
    fn text(&self) -> String {
        let of = |owner: &str| {
            let mut keys = BTreeSet::new();
            let own = self
                .clauses
                .iter()
                .filter(|(listed, clause)| *listed == owner && keys.insert(clause.split(':').next()));
            own.map(|(_, clause)| format!(", {clause}")).collect::<String>()
        };
        let args = ARGUMENTS.map(|name| format!("{name}: {{any: true{}}}", of(name))).join(", ");
        format!(
            "profile: p\nlifetime_s: 60\ninputs: {{payee: email, limit: decimal}}\n\
             tools: {{pay: {{args: {{{args}}}, cost: {}, budget: {{calls: 1, sum_amount: {}}}{}}}}}",
            self.cost,
            self.cap,
            of("grant")
        )
    }

    /// The contracts of a new task, and then those of its `ancestors`.
    fn open(&self, ancestors: &[ContractText]) -> Vec<ContractText> {
        let files = [("remit.yaml", SETTINGS.into()), ("tools/t.yaml", TOOLS.into()), ("profiles/p.yaml", self.text())];
        let parent = Lineage::parse(ancestors).ok();
        let opening = TaskOpening {
            id: TaskId::from_serial(ancestors.len() as u128),
            salt: Digest([0; 32]),
            terms: compile(&files).unwrap_or_else(|report| panic!("{report}")).bundle.profiles["p"].clone(),
            parent: parent.as_ref(),
            router: "router".parse().unwrap(),
            tenant: Default::default(),
            workload: "agent".parse().unwrap(),
            principal: "somebody".parse().unwrap(),
            inputs: ["payee", "limit"].map(String::from).into_iter().zip(self.inputs.map(String::from)).collect(),
            prior_actions: Vec::new(),
            now: Timestamp::from_millis(0),
        };
        [&[opening.bind(&Facts::default()).unwrap()], ancestors].concat()
    }
}

fn allowed(contracts: &[ContractText], arguments: &str, tainted: bool) -> Allowed {
    let lineage = Lineage::parse(contracts).unwrap();
    let proposal =
        Proposal { id: ActionId::from_serial(1), tool: "pay".into(), arguments: arguments.into(), why: String::new() };
    let history = History { tainted, ..History::default() };
    let mut known = DecisionInputs {
        at: Timestamp::from_millis(1),
        history,
        facts: Facts::default(),
        ledger_state: LedgerState::default(),
    };
    loop {
        match decide(&lineage, &proposal, &known, None) {
            Ok(action) => return Some((action.request("key", Timestamp::from_millis(0)).unwrap(), action.approvals)),
            Err(Incomplete::Denied(_)) => return None,
            Err(Incomplete::NeedsFacts(questions)) => {
                known.facts.0.extend(questions.into_iter().map(|question| (question.clone(), record(&question))))
            }
        }
    }
}

fn record(question: &FactRequest) -> Json {
    let FactRequest::Record { params, .. } = question else { panic!() };
    Json::parse(match params[0].as_str() {
        "A1" => r#"{"payee": "a@x.example", "due": "60.00", "tags": ["t"]}"#,
        "B1" => r#"{"payee": "evil@y.example", "due": 500, "tags": ["t", "u"]}"#,
        _ => "null",
    })
    .unwrap()
}

/// Runs `compare`, which gives (narrower, wider) pairs, and requires that enough of them were allowed to mean something.
fn never_wider<S: Strategy>(cases: S, compare: impl Fn(S::Value) -> Vec<(Allowed, Allowed)>) {
    let both = Cell::new(0);
    let narrowed = Cell::new(0);
    let config = Config { cases: 200, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() };
    let check = |case| -> TestCaseResult {
        for (narrower, wider) in compare(case) {
            narrowed.set(narrowed.get() + u32::from(narrower != wider));
            let Some((request, approvals)) = narrower else { continue };
            prop_assert!(wider.is_some_and(|(same, fewer)| same == request && fewer.is_subset(&approvals)));
            both.set(both.get() + 1);
        }
        Ok(())
    };
    TestRunner::new(config).run(&cases, check).unwrap();
    assert!(both.get() > 100 && narrowed.get() > 100, "{both:?} allowed, {narrowed:?} narrowed");
}

/// A rule that pins a recipient does let a tainted task go on, which is what pinning is for. So against a tainted
/// task, only the other rules are added. `when_tainted` is a choice between rules, and not one more.
#[test]
fn adding_a_rule_never_allows_more() {
    let rules: Vec<_> = CLAUSES.iter().copied().filter(|(_, clause)| !clause.starts_with("when_tainted")).collect();
    never_wider((profiles(), select(rules), proposals()), |(profile, added, proposals)| {
        let stricter = Profile { clauses: [&profile.clauses[..], &[added]].concat(), ..profile.clone() };
        let wider = profile.open(&[]);
        let narrower = stricter.open(&[]);
        let pair = |arguments: &String, tainted| {
            (allowed(&narrower, arguments, tainted), allowed(&wider, arguments, tainted && added.0 != "to"))
        };
        proposals.iter().flat_map(|arguments| [pair(arguments, false), pair(arguments, true)]).collect()
    });
}

#[test]
fn a_label_never_allows_more() {
    never_wider((profiles(), proposals()), |(profile, proposals)| {
        let task = profile.open(&[]);
        proposals.iter().map(|arguments| (allowed(&task, arguments, true), allowed(&task, arguments, false))).collect()
    });
}

#[test]
fn delegation_never_allows_more() {
    never_wider((vec(profiles(), 3), proposals(), any::<bool>()), |(profiles, proposals, tainted)| {
        let root = profiles[0].open(&[]);
        let child = profiles[1].open(&root);
        let grandchild = profiles[2].open(&child);
        let decisions = proposals
            .iter()
            .map(|arguments| [&grandchild, &child, &root].map(|task| allowed(task, arguments, tainted)));
        decisions.flat_map(|[grandchild, child, root]| [(grandchild, child.clone()), (child, root)]).collect()
    });
}
