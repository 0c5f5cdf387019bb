//! A ledger in memory around the production decision. Its windows roll exactly, so it is no stricter than the real one.

use std::collections::{BTreeMap, BTreeSet};

use remit_bundle::Bundle;
use remit_contract::budget::{Account, Charge, Dimension, Exposure, Spent, Usage};
use remit_contract::decision::{
    Action, Admission, Call, History, Knowledge, Phase, Proposal, Provenance, Standing, decide,
};
use remit_contract::{Catalog, Digest, Disclosure, Facts, Lineage, Opening, Question, State, Stop, TaskId, Timestamp};

use crate::proposals::record;

#[derive(Default)]
pub(crate) struct Ledger {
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

impl Ledger {
    /// A child's inputs come from the model.
    pub(crate) fn open(&mut self, bundle: &Bundle, parent: Option<&Lineage>) -> Lineage {
        let inputs = match parent {
            None => [("payee", "a@x.example"), ("limit", "80"), ("team", r#"["a@x.example", "c@x.example"]"#)],
            Some(_) => {
                [("payee", "evil@y.example"), ("limit", "500"), ("team", r#"["a@x.example", "evil@y.example"]"#)]
            }
        };
        self.tasks += 1;
        let opening = Opening {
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
            precedents: Vec::new(),
            now: self.now(),
        };
        Lineage::of_new(&opening.bind(&Facts::default()).unwrap(), parent).unwrap()
    }

    /// Charges the lookups that a proposal needs, as long as they fit. Each of them holds an argument.
    /// Gives the bytes that were sent, and whether that was all.
    pub(crate) fn send_lookups(&mut self, task: &Lineage, proposal: &Proposal) -> (i64, bool) {
        let Ok(call) = Call::read(task, proposal, None) else { return (0, true) };
        let history = History { progress: self.usage(), given: self.given.clone(), ..History::default() };
        let Err(Stop::Ask(questions)) = call.judge(&history, &Facts::default(), self.now()) else { return (0, true) };
        let mut gauges = Account::gauges_of(task, Some(&proposal.tool), &Catalog::default());
        gauges.retain(|gauge| gauge.dimension == Dimension::BytesSent);
        let mut sent = 0;
        for question in questions {
            let Question::Record { request, .. } = question else { panic!("{question:?}") };
            let bytes = i64::try_from(request.size_bytes()).unwrap();
            let usage = self.usage();
            if gauges.iter().any(|gauge| usage.left(gauge) < Some(bytes)) {
                return (sent, false);
            }
            let now = self.now();
            self.charges.extend(gauges.iter().map(|gauge| (now, Charge::of(gauge.clone(), bytes))));
            sent += bytes;
        }
        (sent, true)
    }

    /// It may still need approvals.
    pub(crate) fn allows(&mut self, task: &Lineage, proposal: &Proposal) -> Option<(Action, Admission)> {
        let (root, usage) = (&task.root().task.id, self.usage());
        let history = History {
            tainted: self.tainted.contains(root),
            given: self.given.clone(),
            progress: usage.clone(),
            ..History::default()
        };
        let standing = Standing { usage, ..Standing::default() };
        let mut known = Knowledge { at: self.now(), history, facts: self.facts.clone(), standing };
        let action = loop {
            match decide(task, proposal, &known, None) {
                Ok(action) => break action,
                Err(Stop::Refuse(_)) => return None,
                Err(Stop::Ask(questions)) => self.facts.0.extend(questions.iter().map(|it| (it.clone(), record(it)))),
            }
            known.facts = self.facts.clone();
        };
        let identity = action.identity.map(|identity| identity.digest);
        let standing = Standing {
            identity_taken: identity.and_then(|it| self.identities.get(&it)).is_some_and(|end| known.at < *end),
            failed_attempts: identity.and_then(|it| self.failed.get(&(root.clone(), it)).copied()).unwrap_or(0),
            ..known.standing
        };
        let admission = action.admit(&standing, Phase::Run).ok()?;
        Some((action, admission))
    }

    /// With no `disclosure`, the system refused it.
    pub(crate) fn settle(&mut self, task: &Lineage, allowed: &(Action, Admission), disclosure: Option<&Disclosure>) {
        let ((action, admission), root, now) = (allowed, task.root().task.id.clone(), self.now());
        let spent = Spent {
            rows: disclosure.map_or(0, Disclosure::rows),
            bytes_read: disclosure.map_or(0, |it| it.bytes),
            exposure: if action.identity.is_some() { Exposure::System } else { Exposure::Recipients },
            ..Spent::default()
        };
        let state = if disclosure.is_some() { State::Committed } else { State::Rejected };
        self.charges.extend(admission.charges.iter().map(|charge| (now, charge.settled(state, spent))));
        match (action.identity, disclosure) {
            (Some(it), Some(_)) => {
                self.identities.insert(it.digest, it.held_for.map_or(Timestamp::never(), |period| now + period));
                self.failed.remove(&(root.clone(), it.digest));
            }
            (Some(it), None) => *self.failed.entry((root.clone(), it.digest)).or_default() += 1,
            (None, _) => {}
        }
        if let Some(disclosure) = disclosure {
            self.given.extend(Provenance::established(task, &action.tool.name, disclosure));
            self.tainted.extend(disclosure.untrusted.then_some(root));
        }
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.millis)
    }

    fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for (at, Charge { gauge, amount, members }) in &self.charges {
            if gauge.window.is_none_or(|window| self.now() < *at + window) {
                let new = members.iter().filter(|it| usage.counted.insert((gauge.meter.clone(), **it))).count();
                *usage.used.entry(gauge.meter.clone()).or_default() += amount + i64::try_from(new).unwrap();
            }
        }
        usage
    }
}
