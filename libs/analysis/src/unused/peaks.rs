//! The most that any one task has used.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use remit_contract::language::value::Value;
use remit_evidence::receipt::{ActionEntry, EventKind, Payload, Receipt, TaskEntry};
use remit_types::json::Json;
use remit_types::limits;
use remit_types::money::Currency;
use remit_types::names::{ProfileName, TaskId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;
use rust_decimal::Decimal;

/// More than any `one_of` is likely to list. An argument that has had more is free.
const VALUES_KEPT: usize = 64;
const VALUE_BYTES: usize = 128;

/// Each key is a profile, and a place in it such as `refund_payment.budget.calls`.
#[derive(Debug, Default)]
pub(super) struct Peaks {
    pub(super) highest: BTreeMap<(String, String, Option<Currency>), Decimal>,
    pub(super) values: BTreeMap<(String, String), BTreeSet<String>>,
    pub(super) tasks: BTreeMap<String, u64>,
    /// Tools whose arguments were erased or withheld.
    pub(super) without_arguments: BTreeSet<(String, String)>,
}

/// What the receipts of one task and its descendants have shown so far.
#[derive(Debug, Default)]
pub(super) struct TaskTreeUsage {
    pub(super) peaks: Peaks,
    pub(super) denials: BTreeMap<(ProfileName, String), u64>,
    pub(super) completed: bool,
    pub(super) revoked: bool,
    pub(super) quarantined: bool,
    opened: HashMap<TaskId, (Timestamp, TaskEntry)>,
}

impl TaskTreeUsage {
    pub(super) fn add(&mut self, receipt: &Receipt, task: &TaskEntry, payload: Option<&Payload>) {
        if !self.opened.contains_key(&task.task) {
            self.opened.insert(task.task.clone(), (receipt.at, task.clone()));
            *self.peaks.tasks.entry(task.profile.to_string()).or_default() += 1;
        }
        match receipt.event.as_ref().map(|event| event.kind) {
            Some(EventKind::Completed) => self.completed |= task.task == task.root,
            Some(EventKind::Revoked) => self.revoked = true,
            Some(EventKind::Quarantined) => self.quarantined = true,
            _ => {}
        }
        match &receipt.action {
            Some(ActionEntry { state: State::Denied, reason: Some(reason), .. })
                if reason.code.spends_denials_budget() =>
            {
                // The agent is told less than which rule it was.
                let rule =
                    payload.and_then(|found| found.explanation.as_ref()).map_or(&reason.rule, |found| &found.place);
                *self.denials.entry((task.profile.clone(), rule.clone())).or_default() += 1;
            }
            Some(action) if action.state != State::Denied => {
                // No child outlives its ancestors.
                let lineage = std::iter::successors(self.opened.get(&task.task), |(_, entry)| {
                    self.opened.get(entry.parent.as_ref()?)
                });
                for (opened, entry) in lineage.take(limits::DELEGATION_DEPTH + 1) {
                    let seconds = (receipt.at.since(*opened).millis() / 60_000 + 1) * 60;
                    self.peaks.raise(entry.profile.as_str(), "lifetime_s", (seconds.into(), None));
                }
                self.peaks.add(task.profile.as_str(), action, payload.and_then(|payload| payload.arguments.as_ref()));
            }
            _ => {}
        }
    }
}

impl Peaks {
    pub(super) const SHARED: &str = "";

    pub(super) fn merge(&mut self, other: Self) {
        other
            .highest
            .into_iter()
            .for_each(|((profile, place, currency), amount)| self.raise(&profile, &place, (amount, currency)));
        other.values.into_iter().for_each(|(key, values)| self.note_values(key, values));
        other.tasks.into_iter().for_each(|(profile, tasks)| *self.tasks.entry(profile).or_default() += tasks);
        self.without_arguments.extend(other.without_arguments);
    }

    pub(super) fn has_all_values(values: &BTreeSet<String>) -> bool {
        values.len() < VALUES_KEPT && !values.contains("")
    }

    fn add(&mut self, own: &str, action: &ActionEntry, arguments: Option<&Json>) {
        // A child's action is a use of each ancestor's grant too, whose budgets are named `PROFILE/PLACE`.
        let mut profiles = BTreeSet::from([own]);
        for reading in &action.budgets {
            let (profile, place) = match reading.budget.split_once('/') {
                Some(named) => named,
                None if reading.budget.starts_with("budgets.") => (Self::SHARED, &*reading.budget),
                None => (own, &*reading.budget),
            };
            profiles.extend((profile != Self::SHARED).then_some(profile));
            Value::Text(reading.used.clone()).amount().into_iter().for_each(|used| self.raise(profile, place, used));
        }
        for profile in profiles {
            self.raise(profile, &action.tool, (Decimal::ONE, None));
            let Some(Json::Object(arguments)) = arguments else {
                self.without_arguments.insert((profile.to_owned(), action.tool.clone()));
                continue;
            };
            for (name, value) in arguments {
                self.add_argument(profile, format!("{}.args.{name}", action.tool), value);
            }
        }
    }

    fn add_argument(&mut self, profile: &str, place: String, value: &Json) {
        let sizes = [
            ("max", Value::Untyped(value.clone()).amount()),
            ("max_chars", value.as_text().map(|text| (text.chars().count().into(), None))),
            ("max_items", if let Json::Array(items) = value { Some((items.len().into(), None)) } else { None }),
        ];
        for (key, size) in sizes.into_iter().filter_map(|(key, size)| Some((key, size?))) {
            self.raise(profile, &format!("{place}.{key}"), size);
        }
        let text = value.as_plain_text().filter(|text| text.len() <= VALUE_BYTES).unwrap_or_default();
        self.note_values((profile.to_owned(), place), [text.to_owned()].into());
    }

    fn note_values(&mut self, key: (String, String), more: BTreeSet<String>) {
        let values = self.values.entry(key).or_default();
        for value in more {
            if values.len() < VALUES_KEPT {
                values.insert(value);
            }
        }
    }

    fn raise(&mut self, profile: &str, place: &str, (amount, currency): (Decimal, Option<Currency>)) {
        let peak = self.highest.entry((profile.to_owned(), place.to_owned(), currency)).or_insert(amount);
        *peak = amount.max(*peak);
    }
}
