//! Makes up records in which references have the values that are wanted of them.

use std::collections::BTreeMap;

use remit_bundle::scenario::LookupRecords;
use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::terms::lookup::{AmountLocation, MinorUnits, RecordCurrency};
use remit_contract::terms::profile::Terms;
use remit_types::json::Json;
use remit_types::money::{Currency, CurrencyScales, Money};
use remit_types::names::LookupName;

/// Lookup records that are made up as they are needed, and the values of the names that their parameters refer to.
#[derive(Clone)]
pub(crate) struct FakeRecords<'a> {
    terms: &'a Terms,
    /// The value of each name so far.
    named: Vec<(Root, Json)>,
    /// The currency of amounts that name none.
    pub(crate) currency: Option<Currency>,
    pub(crate) records: LookupRecords,
}

/// The values of `principal`, `workload` and `tenant` in a task's rules.
pub(crate) struct TaskOwner<'a> {
    pub(crate) principal: &'a str,
    pub(crate) workload: &'a str,
    pub(crate) tenant: &'a str,
}

impl<'a> FakeRecords<'a> {
    /// `task` has the task's inputs, and any bindings that are known.
    pub(crate) fn new(terms: &'a Terms, task: &BTreeMap<String, Json>, owner: TaskOwner<'_>) -> Self {
        let own = [(Root::Principal, owner.principal), (Root::Workload, owner.workload), (Root::Tenant, owner.tenant)];
        let named = task.iter().map(|(name, value)| (Root::Task(name.clone()), value.clone()));
        let named = named.chain(own.map(|(root, text)| (root, text.into()))).collect();
        Self { terms, named, currency: None, records: LookupRecords::new() }
    }

    pub(crate) fn define(&mut self, root: Root, value: Json) {
        self.named.push((root, value));
    }

    /// `None` for a field that has not been made up yet.
    pub(crate) fn value(&mut self, reference: &Reference) -> Option<Json> {
        match &reference.root {
            Root::Lookup(name, params) => {
                let key = self.key(name, params)?;
                reference.follow(self.records.get(&key)?)
            }
            root => reference.follow(&self.named.iter().rfind(|(own, _)| own == root)?.1),
        }
    }

    /// Does nothing unless `reference` is a lookup's.
    pub(crate) fn set(&mut self, reference: &Reference, value: Json) -> Option<()> {
        let Root::Lookup(name, params) = &reference.root else { return None };
        let key = self.key(name, params)?;
        let lookup = self.terms.lookups.get(name)?;
        let mut patch = record_with(&reference.steps, value);
        for place in lookup.minor_units.iter().flat_map(MinorUnits::locations) {
            place
                .container
                .visit_each(&mut patch, &mut |holder| self.write_minor_units(holder, &place, &lookup.call.scales));
        }
        merge(self.records.entry(key).or_insert(Json::Null), patch);
        Some(())
    }

    /// An amount that the system cannot count becomes `null`.
    fn write_minor_units(&self, holder: &mut Json, place: &AmountLocation, scales: &CurrencyScales) {
        let of_bare_amounts = if let RecordCurrency::Fixed(own) = place.currency { Some(own) } else { self.currency };
        let mut written_in = None;
        place.amount.visit_each(holder, &mut |amount| {
            if let Some(money) = amount.as_text().and_then(|text| Money::parse_in(text, of_bare_amounts).ok()) {
                *amount = scales.to_minor_units(money).map_or(Json::Null, Json::from);
                written_in = Some(money.currency());
            }
        });
        if let (RecordCurrency::Field(field), Some(currency)) = (&place.currency, written_in) {
            field.set(holder, Json::String(currency.to_string()));
        }
    }

    /// Makes up an id for it, if it has no value yet.
    pub(crate) fn get_or_make_up(&mut self, reference: &Reference) -> Option<Json> {
        if let (None, Root::Lookup(name, params)) = (self.value(reference), &reference.root) {
            let id = self.key(name, params)?.1.concat();
            self.set(reference, Json::String(id));
        }
        self.value(reference)
    }

    fn key(&mut self, lookup: &LookupName, params: &[Reference]) -> Option<(LookupName, Vec<String>)> {
        let params = params.iter().map(|param| Some(self.get_or_make_up(param)?.as_plain_text()?.to_owned()));
        Some((lookup.clone(), params.collect::<Option<_>>()?))
    }
}

/// The smallest record in which `steps` lead to `value`.
fn record_with(steps: &[ReferenceStep], value: Json) -> Json {
    let items = |value| if let Json::Array(items) = value { items } else { vec![value] };
    match steps {
        [] => value,
        [ReferenceStep::Field(name), rest @ ..] => Json::object([(name, record_with(rest, value))]),
        [ReferenceStep::Each, rest @ ..] => {
            Json::Array(items(value).into_iter().map(|item| record_with(rest, item)).collect())
        }
        [item @ ReferenceStep::Item(_), rest @ ..] => {
            ReferenceStep::to_path(std::slice::from_ref(item)).wrap(record_with(rest, value))
        }
        [ReferenceStep::Keys, ..] => {
            Json::object(items(value).iter().filter_map(|key| Some((key.as_text()?, Json::Bool(true)))))
        }
    }
}

fn merge(record: &mut Json, patch: Json) {
    match (record, patch) {
        (Json::Object(fields), Json::Object(more)) => {
            for (name, value) in more {
                merge(fields.entry(name).or_insert(Json::Null), value);
            }
        }
        // Such as `lines[].sku` and then `lines[].amount`.
        (Json::Array(items), Json::Array(more)) if items.len() == more.len() => {
            for (item, patch) in items.iter_mut().zip(more) {
                merge(item, patch);
            }
        }
        (record, patch) => *record = patch,
    }
}
