//! The bank's own records, held against the budgets and the verified receipts.
//!
//! A promotion that loses commits excuses only what the ledger has forgotten: a missing receipt, or an answer that no
//! longer holds. It never excuses a second effect or an overspent budget.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::BufRead;
use std::time::Duration;

use remit_types::outcome::State;
use serde_json::Value;

use super::audit;
use super::bundle::{TASK_BUDGET, TEAM_BUDGET};
use super::failover::FailoverLosses;
use super::load::CampaignLoad;
use crate::support::database::query_column;
use crate::support::fleet::Fleet;

pub(super) const OVERSPENT: &str = "overspent budget";

const STUCK: &str = "
    SELECT id || ' is ' || state FROM actions WHERE state IN ('pending_approval', 'executing', 'accepted', 'unknown')
    UNION ALL SELECT holder || ' holds an object' FROM objects WHERE holder IS NOT NULL
    UNION ALL SELECT action || ' waits' FROM waiting
    UNION ALL SELECT action || ' is in the outbox' FROM releases
    UNION ALL SELECT meter || ' is reserved' FROM usage WHERE bucket = 9223372036854775807 AND used <> 0";

/// What a campaign did, and every breach of a promise that was found.
#[derive(Default)]
pub(super) struct CampaignReport {
    pub(super) actions: usize,
    /// Those that an agent was told of, and that a promotion lost.
    pub(super) forgotten_actions: usize,
    /// By kind.
    pub(super) breaches: BTreeMap<&'static str, Vec<String>>,
    effects: usize,
    forgotten_effects: usize,
    receipts: usize,
    final_states: BTreeMap<String, usize>,
    were_unknown: usize,
}

/// An action, as its last receipt has it.
struct LastReceipt {
    state: State,
    key: String,
}

impl CampaignReport {
    /// Compares the mock system's effects with the budgets, the receipts and what the agents were told.
    pub(super) async fn compile(fleet: &Fleet, load: &CampaignLoad, losses: &FailoverLosses) -> Self {
        let mut report = Self::default();
        report.add_breaches("stuck", stuck(fleet).await);
        for (kind, case) in &losses.breaches {
            report.add_breaches(kind, [case.clone()]);
        }
        // A task that the ledger has forgotten, or that accepting the loss has revoked, is refused for good.
        let errors = load.lasting_errors.lock().unwrap().clone();
        let errors = errors.into_iter().filter(|(_, life)| !losses.overlap(life.clone()));
        report.add_breaches("error that does not invite a retry", errors.map(|(error, _)| error));
        let last_receipts = report.read_receipts(fleet).await;
        let effects: Vec<_> = fleet.deployment.system.state().effects.drain(..).map(|effect| effect.body).collect();

        report.check_effects_against_limits(&effects);
        report.check_effects_against_receipts(&effects, &last_receipts, losses);
        report.check_answers_against_receipts(load, &last_receipts, losses);
        for receipt in last_receipts.values() {
            *report.final_states.entry(receipt.state.to_string()).or_default() += 1;
        }
        Self { actions: last_receipts.len(), effects: effects.len(), ..report }
    }

    /// No invoice is paid twice, and no team or task spends more than its budget.
    fn check_effects_against_limits(&mut self, effects: &[Value]) {
        let pence = |effect: &Value| effect["pence"].as_i64().unwrap();
        self.add_breaches("double effect", totals_over(totals_by("invoice", effects, |_| 1), 1));
        self.add_breaches(OVERSPENT, totals_over(totals_by("team", effects, pence), TEAM_BUDGET * 100));
        self.add_breaches(OVERSPENT, totals_over(totals_by("payer", effects, pence), TASK_BUDGET * 100));
    }

    /// Effects and receipts of committed actions pair off by their idempotency keys.
    fn check_effects_against_receipts(
        &mut self,
        effects: &[Value],
        last_receipts: &HashMap<String, LastReceipt>,
        losses: &FailoverLosses,
    ) {
        let mut spare_effects = totals_by("key", effects, |_| 1);
        for receipt in last_receipts.values().filter(|receipt| receipt.state == State::Committed) {
            *spare_effects.entry(receipt.key.clone()).or_default() -= 1;
        }
        let spare_receipts = spare_effects.iter().map(|(key, count)| (key.clone(), -count)).collect();
        self.add_breaches("receipt without an effect", totals_over(spare_receipts, 0));

        for key in &losses.forgotten_keys {
            if spare_effects.remove(key).is_some_and(|count| count > 0) {
                self.forgotten_effects += 1;
            }
        }
        self.add_breaches("effect without a receipt", totals_over(spare_effects, 0));
    }

    /// Each action that an agent was told of has a receipt, and a final state that it was told still holds.
    fn check_answers_against_receipts(
        &mut self,
        load: &CampaignLoad,
        last_receipts: &HashMap<String, LastReceipt>,
        losses: &FailoverLosses,
    ) {
        for (action, (state, call)) in load.told.lock().unwrap().iter() {
            let last_receipt = last_receipts.get(action.as_str());
            // An executor says `executing` when it cannot record an answer, which may be well after the loss.
            let known_from = if *state == State::Executing { call.start } else { call.end };
            if losses.overlap(known_from..call.end) {
                self.forgotten_actions += usize::from(last_receipt.is_none());
            } else if last_receipt.is_none_or(|receipt| state.is_final() && receipt.state != *state) {
                self.add_breaches("answer that the receipts contradict", [format!("{action} is {state}")]);
            }
        }
    }

    async fn read_receipts(&mut self, fleet: &Fleet) -> HashMap<String, LastReceipt> {
        let mut last_receipts = HashMap::new();
        for line in audit::verified_export(fleet).await.lines() {
            let line: Value = serde_json::from_str(&line.unwrap()).unwrap();
            self.receipts += usize::from(line.get("receipt").is_some());
            if let (Some(action), Some(state)) = (line["action"].as_str(), line["state"].as_str()) {
                let key = line["receipt"]["action"]["idempotency_key"].as_str().unwrap_or_default().to_owned();
                last_receipts.insert(action.to_owned(), LastReceipt { state: state.parse().unwrap(), key });
                self.were_unknown += usize::from(state == "unknown");
            }
        }
        last_receipts
    }

    fn add_breaches(&mut self, kind: &'static str, cases: impl IntoIterator<Item = String>) {
        for case in cases {
            self.breaches.entry(kind).or_default().push(case);
        }
    }
}

/// The sum of `amount` over the effects, for each value of `field`.
fn totals_by(field: &str, effects: &[Value], amount: fn(&Value) -> i64) -> HashMap<String, i64> {
    let mut totals = HashMap::new();
    for effect in effects {
        *totals.entry(effect[field].as_str().unwrap().to_owned()).or_default() += amount(effect);
    }
    totals
}

/// Describes each total that is more than `limit`.
fn totals_over(totals: HashMap<String, i64>, limit: i64) -> impl Iterator<Item = String> {
    totals.into_iter().filter(move |(_, total)| *total > limit).map(|(name, total)| format!("{name}: {total}"))
}

/// What is still open after two quiet minutes, with no operator's help.
async fn stuck(fleet: &Fleet) -> Vec<String> {
    for _ in 0..120 {
        if query_column(&fleet.deployment.database_url, STUCK).await.is_empty() {
            break;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    query_column(&fleet.deployment.database_url, STUCK).await
}

impl fmt::Display for CampaignReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            actions,
            forgotten_actions,
            effects,
            forgotten_effects,
            receipts,
            final_states,
            were_unknown,
            breaches,
        } = self;
        writeln!(f, "{actions} actions, of which {were_unknown} were unknown for a time: {final_states:?}")?;
        writeln!(f, "{effects} effects at the bank, {receipts} verified receipts, {} kinds of breach", breaches.len())?;
        writeln!(
            f,
            "promotions lost {forgotten_actions} more actions, and the receipts of {forgotten_effects} effects"
        )?;
        breaches.iter().try_for_each(|(kind, cases)| writeln!(f, "{kind}: {}, such as {}", cases.len(), cases[0]))
    }
}
