//! Gives references their values, and keeps track of what doing so consulted.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use crate::value::now_beside;
use crate::{Contract, Excess, Facts, Json, LookupName, Question, Recorded, Reference, Root, Step, Timestamp, Value};

/// Why a reference has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// An optional argument or input was not given.
    Omitted,
    /// A record or field is not there, or has not been fetched yet.
    Missing,
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) proposed: &'a Proposed,
    pub(crate) inquiry: &'a Inquiry<'a>,
}

/// The values that come with a proposal.
#[derive(Default)]
pub(crate) struct Proposed {
    pub(crate) arguments: BTreeMap<String, Value>,
    pub(crate) cost: Option<Value>,
    /// Arguments and the cost, where a record had a part in their value, such as by giving their currency.
    pub(crate) shaped_by_records: Vec<Root>,
}

/// One evaluation against one set of facts.
pub(crate) struct Inquiry<'a> {
    facts: &'a Facts,
    pub(crate) now: Timestamp,
    unanswered: RefCell<BTreeSet<Question>>,
    with_arguments: RefCell<BTreeSet<Question>>,
    footprint: Cell<Footprint>,
    excess: Cell<Option<Excess>>,
    trace: RefCell<Option<BTreeMap<String, Json>>>,
    recorded: RefCell<Recorded>,
}

/// What one part of an evaluation depended on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Footprint {
    pub(crate) read_a_record: bool,
    pub(crate) lacked_an_answer: bool,
}

impl<'a> Inquiry<'a> {
    pub(crate) fn new(facts: &'a Facts, now: Timestamp) -> Self {
        Self {
            facts,
            now,
            unanswered: RefCell::default(),
            with_arguments: RefCell::default(),
            footprint: Cell::default(),
            excess: Cell::default(),
            trace: RefCell::default(),
            recorded: RefCell::default(),
        }
    }

    pub(crate) fn watch<T>(&self, evaluate: impl FnOnce() -> T) -> (T, Footprint) {
        self.footprint.take();
        (evaluate(), self.footprint.take())
    }

    /// The value of each reference that `evaluate` reads.
    pub(crate) fn trace<T>(&self, evaluate: impl FnOnce() -> T) -> BTreeMap<String, Json> {
        self.trace.replace(Some(BTreeMap::new()));
        evaluate();
        self.trace.take().unwrap_or_default()
    }

    pub(crate) fn take_recorded(&self) -> Option<Box<Recorded>> {
        self.recorded.take().bounded()
    }

    pub(crate) fn take_unanswered(&self) -> Option<BTreeSet<Question>> {
        Some(self.unanswered.take()).filter(|questions| !questions.is_empty())
    }

    /// The lookups so far, answered or not, whose request draws on an argument or the cost, directly or through
    /// another lookup. They carry the model's data to a system.
    pub(crate) fn questions_with_arguments(&self) -> BTreeSet<Question> {
        self.with_arguments.borrow().clone()
    }

    /// The first limit that the evaluation was over.
    pub(crate) fn excess(&self) -> Option<Excess> {
        self.excess.get()
    }

    pub(crate) fn note_excess(&self, excess: Excess) {
        self.excess.update(|earlier| earlier.or(Some(excess)));
    }

    pub(crate) fn answer(&self, question: Question) -> Option<&'a Json> {
        match self.facts.0.get(&question).map(|answer| (answer, Excess::in_answer(answer))) {
            Some((answer, None)) => return Some(answer),
            Some((_, Some(excess))) => self.note_excess(excess),
            None => drop(self.unanswered.borrow_mut().insert(question)),
        }
        self.footprint.update(|footprint| Footprint { lacked_an_answer: true, ..footprint });
        None
    }

    fn note_record(&self) {
        self.footprint.update(|footprint| Footprint { read_a_record: true, ..footprint });
    }
}

impl Proposed {
    pub(crate) fn note_if_shaped(&self, root: &Root, inquiry: &Inquiry<'_>) {
        if self.shaped_by_records.contains(root) {
            inquiry.note_record();
        }
    }
}

impl<'a> Scope<'a> {
    pub(crate) fn value(&self, reference: &Reference) -> Result<Value, Gap> {
        let value = self.resolve(reference);
        if let Some(trace) = self.inquiry.trace.borrow_mut().as_mut() {
            trace.insert(reference.to_string(), value.as_ref().map_or(Json::Null, Value::to_json));
        }
        value
    }

    /// The value of a reference that is to be compared with `other`.
    pub(crate) fn value_beside(&self, reference: &Reference, other: &Value) -> Result<Value, Gap> {
        let value = self.value(reference)?;
        Ok(if reference.root == Root::Now { now_beside(value, other) } else { value })
    }

    fn resolve(&self, Reference { root, steps }: &Reference) -> Result<Value, Gap> {
        let task = &self.contract.task;
        self.proposed.note_if_shaped(root, self.inquiry);
        let text = |text: &str| Cow::Owned(Value::Text(text.to_owned()));
        let value = match root {
            Root::Lookup(name, params) => return follow_untyped(self.record(name, params, steps)?.as_ref(), steps),
            Root::Argument(name) => Cow::Borrowed(self.proposed.arguments.get(name).ok_or(Gap::Omitted)?),
            Root::Task(name) => {
                let Some(field) = self.contract.terms.inputs.0.get(name) else {
                    return follow_untyped(task.bindings.get(name).ok_or(Gap::Omitted)?, steps);
                };
                let json = task.inputs.get(name).ok_or(Gap::Omitted)?;
                Cow::Owned(field.kind.parse(json, None).map_err(|_| Gap::Missing)?)
            }
            Root::Cost => Cow::Borrowed(self.proposed.cost.as_ref().ok_or(Gap::Missing)?),
            // They are not known until the action is reserved, or has been sent.
            Root::Key | Root::Result => return Err(Gap::Missing),
            Root::Now => Cow::Owned(Value::DateTime(self.inquiry.now.into())),
            Root::Principal => text(task.principal.as_str()),
            Root::Workload => text(task.workload.as_str()),
            Root::Tenant => text(task.tenant.as_str()),
        };
        follow(&value, steps)
    }

    fn record(&self, name: &LookupName, params: &[Reference], steps: &[Step]) -> Result<Cow<'a, Json>, Gap> {
        self.inquiry.note_record();
        let lookup = self.contract.terms.lookups.get(name).ok_or(Gap::Missing)?;
        let carries_arguments = params.iter().any(Reference::draws_on_proposal);
        let values: Vec<_> = params.iter().map(|param| self.resolve(param)).collect();
        let values: BTreeMap<_, _> =
            lookup.params.iter().zip(values).map(|(name, v)| Ok((name, v?))).collect::<Result<_, _>>()?;
        let request = lookup.call.render(&|reference| match &reference.root {
            Root::Argument(param) => follow(values.get(param).ok_or(Gap::Missing)?, &reference.steps),
            _ => self.resolve(reference),
        });
        let params = Vec::from_iter(lookup.params.iter().filter_map(|param| values.get(param)).map(Value::identity));
        let question =
            Question::Record { lookup: name.clone(), params: params.clone(), request: request.ok_or(Gap::Missing)? };
        if carries_arguments {
            self.inquiry.with_arguments.borrow_mut().insert(question.clone());
        }
        let record = self.inquiry.answer(question).ok_or(Gap::Missing)?;
        let mut recorded = self.inquiry.recorded.borrow_mut();
        recorded.note((name, lookup), &params, record, steps);
        // A replay could not read the amounts without them.
        if let Some(currencies) = lookup.currencies_in_a_list() {
            recorded.note((name, lookup), &params, record, &currencies);
        }
        Ok(lookup.read(record))
    }
}

fn follow(value: &Value, steps: &[Step]) -> Result<Value, Gap> {
    match (value, steps) {
        (Value::Untyped(json), _) => follow_untyped(json, steps),
        (_, []) => Ok(value.clone()),
        (Value::Record(fields), [Step::Field(name), rest @ ..]) => follow(fields.get(name).ok_or(Gap::Omitted)?, rest),
        (Value::List(items), [Step::Each, rest @ ..]) => gather(items.iter().map(|item| follow(item, rest)), rest),
        _ => Err(Gap::Missing),
    }
}

pub(crate) fn follow_untyped(json: &Json, steps: &[Step]) -> Result<Value, Gap> {
    match (json, steps) {
        (Json::Null, _) => Err(Gap::Missing),
        (_, []) => Ok(Value::Untyped(json.clone())),
        (_, [Step::Field(name), rest @ ..]) => follow_untyped(json.get(name).ok_or(Gap::Missing)?, rest),
        (Json::Array(items), [Step::Each, rest @ ..]) => gather(items.iter().map(|it| follow_untyped(it, rest)), rest),
        (Json::Object(entries), [Step::Keys]) => Ok(Value::List(entries.keys().cloned().map(Value::Text).collect())),
        _ => Err(Gap::Missing),
    }
}

/// One flat list. An item that lacks the field stays in it as `null`, which equals nothing.
fn gather(items: impl Iterator<Item = Result<Value, Gap>>, rest: &[Step]) -> Result<Value, Gap> {
    let nested = rest.iter().any(|step| matches!(step, Step::Each | Step::Keys));
    let items = items.map(|item| item.unwrap_or(Value::Untyped(Json::Null)));
    Ok(Value::List(items.flat_map(|item| if nested { item.items() } else { vec![item] }).collect()))
}
