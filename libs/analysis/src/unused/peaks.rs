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
                let explanation = payload.and_then(|payload| payload.explanation.as_ref());
                let rule = explanation.map_or(&reason.rule, |explanation| &explanation.place);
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
    /// Stands for the profile in the keys of shared budgets.
    pub(super) const SHARED: &str = "";

    pub(super) fn merge(&mut self, other: Self) {
        for ((profile, place, currency), amount) in other.highest {
            self.raise(&profile, &place, (amount, currency));
        }
        for (key, values) in other.values {
            self.note_values(key, values);
        }
        for (profile, tasks) in other.tasks {
            *self.tasks.entry(profile).or_default() += tasks;
        }
        self.without_arguments.extend(other.without_arguments);
    }

    /// Whether none was left out. An empty one stands for a value that was too long, or no plain text.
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
            if profile != Self::SHARED {
                profiles.insert(profile);
            }
            if let Some(used) = Value::Text(reading.used.clone()).amount() {
                self.raise(profile, place, used);
            }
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
