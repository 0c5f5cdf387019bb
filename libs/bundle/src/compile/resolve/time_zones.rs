//! Comparisons of a time with a day, which need a zone: one instant is on different days in London and New York.

use remit_contract::language::condition::{ComparisonOperator, Operand};
use remit_contract::language::day::Zone;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_types::json::Json;

use super::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::Spanned;
use crate::schema::RulesForm;

impl NameResolver<'_> {
    /// For `within_days_of: date`, on an argument of the type `kind`.
    pub(crate) fn check_zone(&self, form: &RulesForm, kind: &Type, date: &Reference, diagnostics: &mut Diagnostics) {
        let other = self.declared_type(date);
        let has_a_time = *kind == Type::Datetime || other == Some(Type::Datetime);
        if let Some(span) = form.within_days_of.key_span
            && has_a_time
            && !form.zone.is_written()
            && !self.is_now(date)
        {
            let hint = "add the `zone` in which days are counted, such as `zone: America/New_York` or `zone: UTC`";
            diagnostics.error(span, "the day of a `datetime` depends on the time zone").hint(hint);
        }
        if let Some(span) = form.zone.key_span
            && *kind == Type::Date
            && other == Some(Type::Date)
        {
            diagnostics.error(span, "two dates are as far apart in every zone").hint("remove `zone`");
        }
    }

    /// `equals`, `min` and `max`, where `zone` makes them compare calendar days.
    pub(crate) fn day_rules(&self, form: &RulesForm, zone: &Zone, diagnostics: &mut Diagnostics) -> Vec<Option<Rule>> {
        let equals = form.equals.spanned().map(|text| (ComparisonOperator::Equal, text));
        let earliest = form.min.items().iter().map(|text| (ComparisonOperator::AtLeast, text));
        let latest = form.max.items().iter().map(|text| (ComparisonOperator::AtMost, text));
        let rule =
            |(operator, text)| Some(Rule::Day { operator, other: self.day(text, diagnostics)?, zone: zone.clone() });
        equals.into_iter().chain(earliest).chain(latest).map(rule).collect()
    }

    fn day(&self, text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Operand> {
        let literal = Json::from(text.as_str());
        if [Type::Date, Type::Datetime].iter().any(|kind| kind.parse(&literal, None).is_ok()) {
            return Some(Operand::Literal(literal));
        }
        self.coerce(Operand::Reference(self.reference(text, diagnostics)?), Some(&Type::Date), text.span, diagnostics)
    }

    /// Refuses a `datetime` against a `date` where no zone can be given. `kind` is the other side's type.
    pub(crate) fn check_days(
        &self,
        kind: &Type,
        reference: &Reference,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) {
        let Some(other) = self.declared_type(reference) else { return };
        let is_mixed =
            matches!((item_type(kind), item_type(&other)), (Type::Date, Type::Datetime) | (Type::Datetime, Type::Date));
        if is_mixed && !self.is_now(reference) {
            let hint = "give both one type, or compare their days with `equals`, `min` or `max` and a `zone`";
            diagnostics.error(span, "this compares a `datetime` with a `date`, in no time zone").hint(hint);
        }
    }

    pub(crate) fn is_now(&self, reference: &Reference) -> bool {
        self.source_of(reference).root == Root::Now
    }
}

fn item_type(kind: &Type) -> &Type {
    if let Type::List { of, .. } = kind { item_type(of) } else { kind }
}
