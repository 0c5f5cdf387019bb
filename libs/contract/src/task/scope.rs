//! Gives references their values, and keeps track of what doing so consulted.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::LookupName;
use remit_types::recorded::RecordedLookups;
use remit_types::time::Timestamp;

use super::contract::Contract;
use super::facts::{FactRequest, Facts};
use super::limit_exceeded::LimitExceeded;
use super::recording;
use crate::language::condition::{Condition, Operand};
use crate::language::day::now_compared_with;
use crate::language::reference::{NoValue, Reference, ReferenceStep, Root, follow, follow_untyped};
use crate::language::value::Value;

/// What references are resolved against: one contract, one proposal's values and one evaluation's facts.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) proposed: &'a ProposalValues,
    pub(crate) evaluation: &'a Evaluation<'a>,
}

/// The values that come with a proposal.
#[derive(Default)]
pub(crate) struct ProposalValues {
    pub(crate) arguments: BTreeMap<String, Value>,
    pub(crate) cost: Option<Value>,
    /// Arguments and the cost, where a record had a part in their value, such as by giving their currency.
    pub(crate) depend_on_records: Vec<Root>,
}

/// One evaluation against one set of facts.
pub(crate) struct Evaluation<'a> {
    facts: &'a Facts,
    pub(crate) now: Timestamp,
    unanswered: RefCell<BTreeSet<FactRequest>>,
    with_arguments: RefCell<BTreeSet<FactRequest>>,
    dependencies: Cell<Dependencies>,
    limit_exceeded: Cell<Option<LimitExceeded>>,
    trace: RefCell<Option<BTreeMap<String, Json>>>,
    recorded: RefCell<RecordedLookups>,
}

/// What one part of an evaluation depended on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dependencies {
    pub(crate) read_a_record: bool,
    pub(crate) lacked_an_answer: bool,
}

impl<'a> Evaluation<'a> {
    pub(crate) fn new(facts: &'a Facts, now: Timestamp) -> Self {
        Self {
            facts,
            now,
            unanswered: RefCell::default(),
            with_arguments: RefCell::default(),
            dependencies: Cell::default(),
            limit_exceeded: Cell::default(),
            trace: RefCell::default(),
            recorded: RefCell::default(),
        }
    }

    /// Runs `evaluate`, and says what that alone depended on.
    pub(crate) fn track_dependencies<T>(&self, evaluate: impl FnOnce() -> T) -> (T, Dependencies) {
        self.dependencies.take();
        let result = evaluate();
        (result, self.dependencies.take())
    }

    /// The value of each reference that `evaluate` reads.
    pub(crate) fn trace<T>(&self, evaluate: impl FnOnce() -> T) -> BTreeMap<String, Json> {
        self.trace.replace(Some(BTreeMap::new()));
        evaluate();
        self.trace.take().unwrap_or_default()
    }

    pub(crate) fn take_recorded(&self) -> Option<Box<RecordedLookups>> {
        self.recorded.take().bounded()
    }

    pub(crate) fn take_unanswered(&self) -> Option<BTreeSet<FactRequest>> {
        Some(self.unanswered.take()).filter(|requests| !requests.is_empty())
    }

    /// The lookups so far, answered or not, whose request draws on an argument or the cost, directly or through
    /// another lookup. They carry the model's data to a system.
    pub(crate) fn requests_with_arguments(&self) -> BTreeSet<FactRequest> {
        self.with_arguments.borrow().clone()
    }

    /// The first limit that the evaluation was over.
    pub(crate) fn limit_exceeded(&self) -> Option<LimitExceeded> {
        self.limit_exceeded.get()
    }

    pub(crate) fn note_limit_exceeded(&self, limit: LimitExceeded) {
        self.limit_exceeded.update(|earlier| earlier.or(Some(limit)));
    }

    /// The answer to `request`. If there is none, notes that it is needed, or that it was over a limit.
    pub(crate) fn fact(&self, request: FactRequest) -> Option<&'a Json> {
        if let Some(answer) = self.facts.0.get(&request) {
            match LimitExceeded::from_answer(answer) {
                None => return Some(answer),
                Some(limit) => self.note_limit_exceeded(limit),
            }
        } else {
            self.unanswered.borrow_mut().insert(request);
        }
        self.dependencies.update(|dependencies| Dependencies { lacked_an_answer: true, ..dependencies });
        None
    }

    fn note_record(&self) {
        self.dependencies.update(|dependencies| Dependencies { read_a_record: true, ..dependencies });
    }
}

impl ProposalValues {
    /// The cost, once it has been worked out.
    pub(crate) fn cost(&self) -> Option<Money> {
        if let Some(Value::Money(cost)) = self.cost { Some(cost) } else { None }
    }

    /// Marks the check in progress as having read a record, if a record had a part in the value of `root`.
    pub(crate) fn note_record_dependency(&self, root: &Root, evaluation: &Evaluation<'_>) {
        if self.depend_on_records.contains(root) {
            evaluation.note_record();
        }
    }
}

impl<'a> Scope<'a> {
    pub(crate) fn value(&self, reference: &Reference) -> Result<Value, NoValue> {
        let value = self.resolve(reference);
        if let Some(trace) = self.evaluation.trace.borrow_mut().as_mut() {
            trace.insert(reference.to_string(), value.as_ref().map_or(Json::Null, Value::to_json));
        }
        value
    }

    /// The value of a reference that is to be compared with `other`.
    pub(crate) fn value_compared_with(&self, reference: &Reference, other: &Value) -> Result<Value, NoValue> {
        let value = self.value(reference)?;
        Ok(if reference.root == Root::Now { now_compared_with(value, other) } else { value })
    }

    /// The value of a constant or a reference.
    pub(crate) fn operand(&self, operand: &Operand) -> Option<Value> {
        match operand {
            Operand::Reference(reference) => self.value(reference).ok(),
            constant => constant.constant(),
        }
    }

    /// The value of an operand that is to be compared with `other`.
    pub(crate) fn operand_compared_with(&self, operand: &Operand, other: &Value) -> Option<Value> {
        match operand {
            Operand::Reference(reference) => self.value_compared_with(reference, other).ok(),
            constant => constant.constant(),
        }
    }

    /// Whether `condition` holds. `None` if it cannot be evaluated.
    pub(crate) fn holds(&self, condition: &Condition) -> Option<bool> {
        // Both sides are read before either is judged, so that their lookups are asked for together.
        let left = self.operand(&condition.left);
        let right = self.operand(&condition.right);

        let mut left = left?;
        let mut right = right?;
        if condition.left.is_now() {
            left = now_compared_with(left, &right);
        }
        if condition.right.is_now() {
            right = now_compared_with(right, &left);
        }
        condition.operator.holds(&left, &right)
    }

    fn resolve(&self, Reference { root, steps }: &Reference) -> Result<Value, NoValue> {
        let task = &self.contract.task;
        self.proposed.note_record_dependency(root, self.evaluation);
        let text = |text: &str| Cow::Owned(Value::Text(text.to_owned()));
        let value = match root {
            Root::Lookup(name, params) => return follow_untyped(self.record(name, params, steps)?.as_ref(), steps),
            Root::Argument(name) => Cow::Borrowed(self.proposed.arguments.get(name).ok_or(NoValue::Omitted)?),
            Root::Task(name) => {
                let Some(field) = self.contract.terms.inputs.0.get(name) else {
                    return follow_untyped(task.bindings.get(name).ok_or(NoValue::Omitted)?, steps);
                };
                let json = task.inputs.get(name).ok_or(NoValue::Omitted)?;
                Cow::Owned(field.kind.parse(json, None).map_err(|_| NoValue::Missing)?)
            }
            Root::Cost => Cow::Borrowed(self.proposed.cost.as_ref().ok_or(NoValue::Missing)?),
            // They are not known until the action is reserved, or has been sent.
            Root::Key | Root::Result => return Err(NoValue::Missing),
            Root::Now => Cow::Owned(Value::DateTime(self.evaluation.now.into())),
            Root::Principal => text(task.principal.as_str()),
            Root::Workload => text(task.workload.as_str()),
            Root::Tenant => text(task.tenant.as_str()),
        };
        follow(&value, steps)
    }

    /// The record that a lookup finds. What `steps` read of it is kept for the receipt.
    fn record(
        &self,
        name: &LookupName,
        params: &[Reference],
        steps: &[ReferenceStep],
    ) -> Result<Cow<'a, Json>, NoValue> {
        self.evaluation.note_record();
        let lookup = self.contract.terms.lookups.get(name).ok_or(NoValue::Missing)?;
        let carries_arguments = params.iter().any(Reference::depends_on_proposal);

        // All are resolved before any may fail, so that their lookups are asked for together.
        let values: Vec<_> = params.iter().map(|param| self.resolve(param)).collect();
        let values: BTreeMap<_, _> =
            lookup.params.iter().zip(values).map(|(name, value)| Ok((name, value?))).collect::<Result<_, _>>()?;
        let request = lookup.call.render(&|reference| match &reference.root {
            Root::Argument(param) => follow(values.get(param).ok_or(NoValue::Missing)?, &reference.steps),
            _ => self.resolve(reference),
        });
        let params =
            Vec::from_iter(lookup.params.iter().filter_map(|param| values.get(param)).map(Value::canonical_text));
        let fact_request = FactRequest::Record {
            lookup: name.clone(),
            params: params.clone(),
            request: request.ok_or(NoValue::Missing)?,
            location: lookup.location.clone(),
        };
        if carries_arguments {
            self.evaluation.with_arguments.borrow_mut().insert(fact_request.clone());
        }

        let record = self.evaluation.fact(fact_request).ok_or(NoValue::Missing)?;
        let mut recorded = self.evaluation.recorded.borrow_mut();
        recording::note(&mut recorded, name, lookup, &params, record, steps);
        Ok(lookup.read(record))
    }
}

impl Contract {
    /// The value of a reference to an input or a binding. `None` for any other reference.
    pub fn bound_value(&self, reference: &Reference) -> Option<Value> {
        if !matches!(reference.root, Root::Task(_)) {
            return None;
        }
        let facts = Facts::default();
        let evaluation = Evaluation::new(&facts, self.task.opened_at);
        let scope = Scope { contract: self, proposed: &ProposalValues::default(), evaluation: &evaluation };
        scope.value(reference).ok()
    }
}
