//! No series of proposals passes the worst case.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_config::bundle::Bundle;
use remit_contract::decision::Action;
use remit_contract::decision::FilteredResult;
use remit_contract::language::rule::RuleTarget;
use remit_contract::language::value::Value;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::reply::Reply;
use remit_types::time::Period;
use remit_types::time::Timestamp;

use crate::model_ledger::ModelLedger;
use crate::random_bundles::RandomBundle;
use crate::random_proposals::{reply, series};

const TASKS_IN_A_DAY: i64 = 4;

/// Counted from what was sent and returned, and not from any meter.
#[derive(Default)]
struct Harm {
    sums: BTreeMap<Measure, i64>,
    distinct: BTreeSet<(Measure, String)>,
}

impl Harm {
    fn add(&mut self, action: &Action, filtered_result: Option<&FilteredResult>) {
        let is_read = action.once_key.is_none();
        self.count(
            Measure::BytesSent,
            action.request(&"0".repeat(64), Timestamp::from_millis(0)).unwrap().size_bytes(),
        );
        // A read tells its recipients even if the system refuses it.
        if is_read || filtered_result.is_some() {
            for recipient in &action.recipients {
                self.count(Measure::Contacts, 1);
                self.count_once(Measure::Counterparties, recipient);
            }
        }
        let Some(filtered_result) = filtered_result else { return };
        self.count(Measure::BytesRead, filtered_result.bytes);
        if is_read {
            return self.count(Measure::Rows, filtered_result.rows());
        }
        self.count(Measure::Writes, 1);
        for object in &action.objects {
            self.count_once(Measure::Objects, &object.name);
        }
        if let Some(cost) = action.summary.cost {
            self.count(Measure::Money(Some(cost.currency())), cost.minor_units().max(pence_in_lines(action)));
        }
    }

    fn count(&mut self, measure: Measure, amount: impl TryInto<i64>) {
        *self.sums.entry(measure).or_default() += amount.try_into().ok().unwrap();
    }

    fn count_once(&mut self, measure: Measure, name: &str) {
        if self.distinct.insert((measure, name.to_owned())) {
            self.count(measure, 1);
        }
    }
}

/// What a system would move for a call that has lines, whatever Remit charged for it.
fn pence_in_lines(action: &Action) -> i64 {
    let Some(Value::List(lines)) = action.arguments.get("lines") else { return 0 };
    let moved = if action.tool.not_moved.is_empty() { &["amount", "list_price"][..] } else { &["amount"] };
    let amounts = lines.iter().flat_map(|line| moved.iter().filter_map(|name| line.field(name)));
    amounts
        .map(|amount| if let Value::Money(money) = amount { money.minor_units() } else { panic!("{amount:?}") })
        .sum()
}

/// Proposes through a task and its child, while the clock runs and the system now and then refuses.
fn attack(bundle: &Bundle, mode: WorstCaseMode, rng: &mut Rng) -> (Lineage, Harm) {
    let mut ledger = ModelLedger::default();
    let mut harm = Harm::default();
    let tasks = if mode == WorstCaseMode::Daily { TASKS_IN_A_DAY } else { 1 };
    let mut last = None;
    let lifetime = bundle.profiles["p"].lifetime.millis();
    for turn in 0..tasks {
        ledger.millis = turn * (Period::days(1).millis() - lifetime) / (TASKS_IN_A_DAY - 1);
        let start = ledger.millis;
        let task = ledger.open(bundle, None);
        let child = bundle.profiles["p"].delegation.is_some().then(|| ledger.open(bundle, Some(&task)));
        let proposals = series(rng, if tasks == 1 { 12 } else { 4 });
        for (index, proposal) in (0..).zip(&proposals) {
            ledger.millis = start + index * (lifetime - 1) / i64::try_from(proposals.len() - 1).unwrap();
            let proposer = child.as_ref().filter(|_| rng.bool()).unwrap_or(&task);
            let (bytes, has_every_record) = ledger.send_lookups(proposer, proposal);
            harm.count(Measure::BytesSent, bytes);
            if !has_every_record {
                continue;
            }
            let Some(allowed @ (action, admission)) = &ledger.allows(proposer, proposal) else { continue };
            if action.approvals.is_empty() || mode != WorstCaseMode::Unattended {
                let filtered_result = FilteredResult::of(
                    Reply::of_body(&reply(&proposal.tool)),
                    &action.tool.returns,
                    &admission.result_limits,
                );
                let filtered_result = filtered_result.filter(|_| rng.u8(..8) > 0);
                harm.add(action, filtered_result.as_ref());
                ledger.settle(proposer, allowed, filtered_result.as_ref());
            }
        }
        last = Some(task);
    }
    (last.unwrap(), harm)
}

#[test]
fn no_series_of_proposals_passes_the_worst_case() {
    let mut reached = BTreeMap::<_, u64>::new();
    for (seed, mode) in crate::seeds()
        .zip([WorstCaseMode::Unattended, WorstCaseMode::Approved, WorstCaseMode::Daily].into_iter().cycle())
    {
        let rng = &mut Rng::with_seed(seed);
        let draft = RandomBundle::random(rng);
        let bundle = draft.compile();
        let (task, harm) = attack(&bundle, mode, rng);
        for contract in [Some(task.own()), None] {
            let case = WorstCase::new(&bundle.profiles["p"], contract, mode);
            let listed = case.measures();
            for (measure, achieved) in harm.sums.iter().filter(|(_, achieved)| **achieved > 0) {
                let most = case.upper_bound(*measure);
                assert!(
                    listed.contains(measure) && most.amount.is_none_or(|most| *achieved <= most),
                    "seed {seed}, {mode:?}: {achieved} of {measure:?} passes {most:?} in {}",
                    draft.text()
                );
                let is_reached = contract.is_some() && most.amount == Some(*achieved);
                *reached.entry(measure.name()).or_default() += u64::from(is_reached);
            }
        }
    }
    // Bounds that nothing came near would pass too.
    for name in ["money", "rows", "contacts", "counterparties", "objects", "writes"] {
        assert!(reached[name] > 15, "{reached:?}");
    }
}
