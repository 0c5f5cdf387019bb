//! The bank's own records, held against the budgets and the verified receipts.
//!
//! A promotion that loses commits excuses only what the ledger has forgotten: a missing receipt, or an answer that no
//! longer holds. It never excuses a second effect or an overspent budget.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::BufRead;
use std::time::Duration;

use remit_contract::State;
use serde_json::Value;

use super::failover::Losses;
use super::load::Load;
use super::{TASK_BUDGET, TEAM_BUDGET, audit};
use crate::support::database::column;
use crate::support::fleet::Fleet;

pub(super) const OVERSPENT: &str = "overspent budget";

const STUCK: &str = "
    SELECT id || ' is ' || state FROM actions WHERE state IN ('pending_approval', 'executing', 'accepted', 'unknown')
    UNION ALL SELECT holder || ' holds an object' FROM objects WHERE holder IS NOT NULL
    UNION ALL SELECT action || ' waits' FROM waiting
    UNION ALL SELECT action || ' is in the outbox' FROM releases
    UNION ALL SELECT meter || ' is reserved' FROM usage WHERE bucket = 9223372036854775807 AND used <> 0";

#[derive(Default)]
pub(super) struct Verdict {
    pub(super) actions: usize,
    /// Those that an agent was told of, and that a promotion lost.
    pub(super) forgotten_actions: usize,
    /// By kind.
    pub(super) breaches: BTreeMap<&'static str, Vec<String>>,
    effects: usize,
    forgotten_effects: usize,
    receipts: usize,
    endings: BTreeMap<String, usize>,
    were_unknown: usize,
}

/// An action, as its last receipt has it.
struct Ending {
    state: State,
    key: String,
}

impl Verdict {
    pub(super) async fn reach(fleet: &Fleet, load: &Load, losses: &Losses) -> Self {
        let mut verdict = Self::default();
        verdict.note("stuck", stuck(fleet).await);
        for (kind, case) in &losses.breaches {
            verdict.note(kind, [case.clone()]);
        }
        // A task that the ledger has forgotten, or that accepting the loss has revoked, is refused for good.
        let errors = load.lasting_errors.lock().unwrap().clone();
        let errors = errors.into_iter().filter(|(_, life)| !losses.meet(life.clone()));
        verdict.note("error that does not invite a retry", errors.map(|(error, _)| error));
        let endings = verdict.read_receipts(fleet).await;
        let effects: Vec<_> = fleet.deployment.desk.books().effects.drain(..).map(|effect| effect.body).collect();
        let total = |by: &str, of: fn(&Value) -> i64| {
            let mut totals = HashMap::<String, i64>::new();
            effects.iter().for_each(|it| *totals.entry(it[by].as_str().unwrap().to_owned()).or_default() += of(it));
            totals
        };
        let over =
            |totals: HashMap<_, _>, most| totals.into_iter().filter(move |it| it.1 > most).map(|it| format!("{it:?}"));
        let pence = |effect: &Value| effect["pence"].as_i64().unwrap();
        verdict.note("double effect", over(total("invoice", |_| 1), 1));
        verdict.note(
            OVERSPENT,
            over(total("team", pence), TEAM_BUDGET * 100).chain(over(total("payer", pence), TASK_BUDGET * 100)),
        );

        let mut unmatched = total("key", |_| 1);
        endings
            .values()
            .filter(|it| it.state == State::Committed)
            .for_each(|it| *unmatched.entry(it.key.clone()).or_default() -= 1);
        verdict.note(
            "receipt without an effect",
            over(unmatched.iter().map(|(key, count)| (key.clone(), -count)).collect(), 0),
        );
        for key in &losses.forgotten_keys {
            verdict.forgotten_effects += usize::from(unmatched.remove(key).is_some_and(|count| count > 0));
        }
        verdict.note("effect without a receipt", over(unmatched, 0));

        let told = load.told.lock().unwrap();
        for (action, (state, call)) in told.iter() {
            let ending = endings.get(action.as_str());
            // An executor says `executing` when it cannot record an answer, which may be well after the loss.
            let known_from = if *state == State::Executing { call.start } else { call.end };
            if losses.meet(known_from..call.end) {
                verdict.forgotten_actions += usize::from(ending.is_none());
            } else if ending.is_none_or(|ending| state.is_final() && ending.state != *state) {
                verdict.note("answer that the receipts contradict", [format!("{action} is {state}")]);
            }
        }
        endings.values().for_each(|it| *verdict.endings.entry(it.state.to_string()).or_default() += 1);
        Self { actions: endings.len(), effects: effects.len(), ..verdict }
    }

    async fn read_receipts(&mut self, fleet: &Fleet) -> HashMap<String, Ending> {
        let mut endings = HashMap::new();
        for line in audit::verified_export(fleet).await.lines() {
            let line: Value = serde_json::from_str(&line.unwrap()).unwrap();
            self.receipts += usize::from(line.get("receipt").is_some());
            if let (Some(action), Some(state)) = (line["action"].as_str(), line["state"].as_str()) {
                let key = line["receipt"]["action"]["idempotency_key"].as_str().unwrap_or_default().to_owned();
                endings.insert(action.to_owned(), Ending { state: state.parse().unwrap(), key });
                self.were_unknown += usize::from(state == "unknown");
            }
        }
        endings
    }

    fn note(&mut self, kind: &'static str, cases: impl IntoIterator<Item = String>) {
        cases.into_iter().for_each(|case| self.breaches.entry(kind).or_default().push(case));
    }
}

/// What is still open after two quiet minutes, with no operator's help.
async fn stuck(fleet: &Fleet) -> Vec<String> {
    for _ in 0..120 {
        if column(&fleet.deployment.database, STUCK).await.is_empty() {
            break;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    column(&fleet.deployment.database, STUCK).await
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { actions, forgotten_actions, effects, forgotten_effects, receipts, endings, were_unknown, breaches } =
            self;
        writeln!(f, "{actions} actions, of which {were_unknown} were unknown for a time: {endings:?}")?;
        writeln!(f, "{effects} effects at the bank, {receipts} verified receipts, {} kinds of breach", breaches.len())?;
        writeln!(
            f,
            "promotions lost {forgotten_actions} more actions, and the receipts of {forgotten_effects} effects"
        )?;
        breaches.iter().try_for_each(|(kind, cases)| writeln!(f, "{kind}: {}, such as {}", cases.len(), cases[0]))
    }
}
