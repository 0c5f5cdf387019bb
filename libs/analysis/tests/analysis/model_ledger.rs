//! A ledger in memory around the production decision. Its windows roll exactly, so it is no stricter than the real one.

use std::collections::{BTreeMap, BTreeSet};

use remit_config::bundle::Bundle;
use remit_contract::budget::charge::{ActualUsage, Charge, Exposure};
use remit_contract::budget::limit::BudgetUsage;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::decision::FilteredResult;
use remit_contract::decision::{
    Action, Admission, AdmissionPhase, Call, DecisionInputs, History, LedgerState, Proposal, Provenance, decide,
};
use remit_contract::task::facts::{FactRequest, Facts, Incomplete};
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::TaskOpening;
use remit_contract::terms::allowance::Dimension;
use remit_contract::terms::profile::Catalog;
use remit_types::digest::Digest;
use remit_types::names::TaskId;
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use crate::random_proposals::record;

#[derive(Default)]
pub(crate) struct ModelLedger {
    pub(crate) millis: i64,
    charges: Vec<(Timestamp, Charge)>,
    /// Until when each is held.
    identities: BTreeMap<Digest, Timestamp>,
    failed: BTreeMap<(TaskId, Digest), i64>,
    tainted: BTreeSet<TaskId>,
    given: BTreeSet<Provenance>,
    facts: Facts,
    tasks: u8,
}

impl ModelLedger {
    /// A child's inputs come from the model.
    pub(crate) fn open(&mut self, bundle: &Bundle, parent: Option<&Lineage>) -> Lineage {
        let inputs = match parent {
            None => [("payee", "a@x.example"), ("limit", "80"), ("team", r#"["a@x.example", "c@x.example"]"#)],
            Some(_) => {
                [("payee", "evil@y.example"), ("limit", "500"), ("team", r#"["a@x.example", "evil@y.example"]"#)]
            }
        };
        self.tasks += 1;
        let opening = TaskOpening {
            id: TaskId::from_serial(self.tasks.into()),
            salt: Digest([self.tasks; 32]),
            terms: bundle.profiles["p"].clone(),
            parent,
            router: "router".parse().unwrap(),
            tenant: Default::default(),
            workload: if parent.is_some() { "helper" } else { "agent" }.parse().unwrap(),
            principal: "somebody".parse().unwrap(),
            inputs: inputs
                .into_iter()
                .chain([("day", "2027-06-10")])
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            prior_actions: Vec::new(),
            now: self.now(),
        };
        Lineage::of_new(&opening.bind(&Facts::default()).unwrap(), parent).unwrap()
    }

    /// Charges the lookups that a proposal needs, as long as they fit. Each of them holds an argument.
    /// Gives the bytes that were sent, and whether that was all.
    pub(crate) fn send_lookups(&mut self, task: &Lineage, proposal: &Proposal) -> (i64, bool) {
        let Ok(call) = Call::read(task, proposal, None) else { return (0, true) };
        let history = History { progress: self.usage(), given: self.given.clone(), ..History::default() };
        let Err(Incomplete::NeedsFacts(questions)) = call.judge(&history, &Facts::default(), self.now()) else {
            return (0, true);
        };
        let mut limits = BudgetScope::limits_of(task, Some(&proposal.tool), &Catalog::default());
        limits.retain(|limit| limit.dimension == Dimension::BytesSent);
        let mut sent = 0;
        for question in questions {
            let FactRequest::Record { request, .. } = question else { panic!("{question:?}") };
            let bytes = i64::try_from(request.size_bytes()).unwrap();
            let usage = self.usage();
            if limits.iter().any(|limit| usage.left_of(limit) < Some(bytes)) {
                return (sent, false);
            }
            let now = self.now();
            self.charges.extend(limits.iter().map(|limit| (now, Charge::of(limit.clone(), bytes))));
            sent += bytes;
        }
        (sent, true)
    }

    /// It may still need approvals.
    pub(crate) fn allows(&mut self, task: &Lineage, proposal: &Proposal) -> Option<(Action, Admission)> {
        let root = &task.root().task.id;
        let usage = self.usage();
        let history = History {
            tainted: self.tainted.contains(root),
            given: self.given.clone(),
            progress: usage.clone(),
            ..History::default()
        };
        let ledger_state = LedgerState { usage, ..LedgerState::default() };
        let mut known = DecisionInputs { at: self.now(), history, facts: self.facts.clone(), ledger_state };
        let action = loop {
            match decide(task, proposal, &known, None) {
                Ok(action) => break action,
                Err(Incomplete::Denied(_)) => return None,
                Err(Incomplete::NeedsFacts(questions)) => {
                    self.facts.0.extend(questions.iter().map(|question| (question.clone(), record(question))))
                }
            }
            known.facts = self.facts.clone();
        };
        let identity = action.once_key.map(|identity| identity.digest);
        let ledger_state = LedgerState {
            once_key_taken: identity.and_then(|digest| self.identities.get(&digest)).is_some_and(|end| known.at < *end),
            failed_attempts: identity.and_then(|digest| self.failed.get(&(root.clone(), digest)).copied()).unwrap_or(0),
            ..known.ledger_state
        };
        let admission = action.admit(&ledger_state, AdmissionPhase::Run).ok()?;
        Some((action, admission))
    }

    /// With no `disclosure`, the system refused it.
    pub(crate) fn settle(
        &mut self,
        task: &Lineage,
        allowed: &(Action, Admission),
        filtered_result: Option<&FilteredResult>,
    ) {
        let (action, admission) = allowed;
        let root = task.root().task.id.clone();
        let now = self.now();
        let spent = ActualUsage {
            rows: filtered_result.map_or(0, FilteredResult::rows),
            bytes_read: filtered_result.map_or(0, |filtered_result| filtered_result.bytes),
            exposure: if action.once_key.is_some() { Exposure::System } else { Exposure::Recipients },
            ..ActualUsage::default()
        };
        let state = if filtered_result.is_some() { State::Committed } else { State::Rejected };
        self.charges.extend(admission.charges.iter().map(|charge| (now, charge.settled(state, spent))));
        match (action.once_key, filtered_result) {
            (Some(identity), Some(_)) => {
                self.identities
                    .insert(identity.digest, identity.held_for.map_or(Timestamp::never(), |period| now + period));
                self.failed.remove(&(root.clone(), identity.digest));
            }
            (Some(identity), None) => *self.failed.entry((root.clone(), identity.digest)).or_default() += 1,
            (None, _) => {}
        }
        if let Some(filtered_result) = filtered_result {
            self.given.extend(Provenance::from_result(task, &action.tool.name, filtered_result));
            self.tainted.extend(filtered_result.untrusted.then_some(root));
        }
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.millis)
    }

    fn usage(&self) -> BudgetUsage {
        let mut usage = BudgetUsage::default();
        for (at, Charge { budget_limit, amount, members }) in &self.charges {
            if budget_limit.window.is_none_or(|window| self.now() < *at + window) {
                let new = members
                    .iter()
                    .filter(|member| usage.counted.insert((budget_limit.counter.clone(), **member)))
                    .count();
                *usage.used.entry(budget_limit.counter.clone()).or_default() += amount + i64::try_from(new).unwrap();
            }
        }
        usage
    }
}
