//! Times that are held against days. A time is on one day in London and on another in New York.

use remit_contract::{Json, Operand, Operator, Reference, Root, Rule, Type, Zone};

use super::names::Names;
use crate::fault::{Faults, Place};
use crate::form::At;
use crate::forms::RulesForm;

impl Names<'_> {
    /// For `within_days_of: date`, on an argument of the type `kind`.
    pub(super) fn check_zone(&self, form: &RulesForm, kind: &Type, date: &Reference, faults: &mut Faults) {
        let other = self.declared_type(date);
        let has_a_time = *kind == Type::Datetime || other == Some(Type::Datetime);
        if let Some(place) = form.within_days_of.written_at
            && has_a_time
            && !form.zone.is_written()
            && !self.is_now(date)
        {
            let hint = "add the `zone` in which days are counted, such as `zone: America/New_York` or `zone: UTC`";
            faults.error(place, "the day of a `datetime` depends on the time zone").hint(hint);
        }
        if let Some(place) = form.zone.written_at
            && *kind == Type::Date
            && other == Some(Type::Date)
        {
            faults.error(place, "two dates are as far apart in every zone").hint("remove `zone`");
        }
    }

    /// `equals`, `min` and `max`, where `zone` makes them compare calendar days.
    pub(super) fn day_rules(&self, form: &RulesForm, zone: &Zone, faults: &mut Faults) -> Vec<Option<Rule>> {
        let equals = form.equals.at().map(|text| (Operator::Equal, text));
        let earliest = form.min.items().iter().map(|text| (Operator::AtLeast, text));
        let latest = form.max.items().iter().map(|text| (Operator::AtMost, text));
        let rule = |(operator, text)| Some(Rule::Day { operator, other: self.day(text, faults)?, zone: zone.clone() });
        equals.into_iter().chain(earliest).chain(latest).map(rule).collect()
    }

    fn day(&self, text: &At<String>, faults: &mut Faults) -> Option<Operand> {
        let literal = Json::from(text.as_str());
        if [Type::Date, Type::Datetime].iter().any(|kind| kind.parse(&literal, None).is_ok()) {
            return Some(Operand::Literal(literal));
        }
        self.fit(Operand::Reference(self.reference(text, faults)?), Some(&Type::Date), text.place, faults)
    }

    /// Refuses a `datetime` against a `date` where no zone can be given. `kind` is the other side's type.
    pub(super) fn check_days(&self, kind: &Type, reference: &Reference, place: Place, faults: &mut Faults) {
        let Some(other) = self.declared_type(reference) else { return };
        let is_mixed =
            matches!((item(kind), item(&other)), (Type::Date, Type::Datetime) | (Type::Datetime, Type::Date));
        if is_mixed && !self.is_now(reference) {
            let hint = "give both one type, or compare their days with `equals`, `min` or `max` and a `zone`";
            faults.error(place, "this compares a `datetime` with a `date`, in no time zone").hint(hint);
        }
    }

    pub(super) fn is_now(&self, reference: &Reference) -> bool {
        self.source_of(reference).root == Root::Now
    }
}

fn item(kind: &Type) -> &Type {
    if let Type::List { of, .. } = kind { item(of) } else { kind }
}
