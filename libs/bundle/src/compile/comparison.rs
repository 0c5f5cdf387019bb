//! Operands and conditions, and which types can be compared.

use remit_contract::{Condition, Json, Money, Operand, Operator, Type};

use super::names::{Names, Site};
use super::values::parsed;
use crate::expression::{self, Term};
use crate::fault::{Faults, Place};
use crate::form::At;

const IS_A_LIST: &str = "it is a list. To look for a value in it, use `in`";

impl Names<'_> {
    /// A literal or a reference, to be compared with a value of type `beside`.
    pub(super) fn operand(&self, text: &At<String>, beside: Option<&Type>, faults: &mut Faults) -> Option<Operand> {
        let literal = Json::from(text.as_str());
        if beside.is_some_and(|kind| matches!(kind, Type::Date | Type::Datetime) && kind.parse(&literal, None).is_ok())
        {
            return Some(Operand::Literal(literal));
        }
        let operand = self.term(parsed(text, "number or reference", expression::term, faults)?, text.place, faults)?;
        if let (Some(kind), Some(reference)) = (beside, operand.reference()) {
            self.check_days(kind, reference, text.place, faults);
        }
        self.fit(operand, beside, text.place, faults)
    }

    pub(super) fn condition(&self, text: &At<String>, faults: &mut Faults) -> Option<Condition> {
        let (names, place) = (self.at(Site::Condition), text.place);
        let (left, operator, right) = parsed(text, "condition", expression::condition, faults)?;
        let (left, right) = (names.term(left, place, faults), names.term(right, place, faults));
        let (left, right) = (left?, right?);
        if let (Some(left), Some(right)) = (left.reference(), right.reference())
            && let Some(kind) = names.declared_type(left)
            && !names.is_now(left)
        {
            names.check_days(&kind, right, place, faults);
        }
        let (left_type, right_type) = (names.operand_type(&left), names.operand_type(&right));
        let is_reference = |operand: &Operand| matches!(operand, Operand::Reference(_));
        let right_type = match (operator, right_type) {
            _ if !is_reference(&left) && !is_reference(&right) => {
                return faults.error(place, "this compares two literals").hint("a name takes no quotes").none();
            }
            (Operator::In, Some(Type::List { of, .. })) => Some(*of),
            (Operator::In, None) if is_reference(&right) => None,
            (Operator::In, _) => return faults.error(place, "`in` needs a list on its right").hint("use `==`").none(),
            (_, kind) => kind,
        };
        let needs_order = !matches!(operator, Operator::Equal | Operator::NotEqual | Operator::In);
        // An id may hold a number, since inputs are ids unless declared otherwise.
        if let Some(kind) = [&left_type, &right_type]
            .into_iter()
            .flatten()
            .find(|it| needs_order && !is_ordered(it) && **it != Type::Id)
        {
            return faults
                .error(place, format!("a value of type `{kind}` has no order"))
                .hint("use `==`, `!=` or `in`")
                .none();
        }
        names.check_lists(&left, operator, &right, place, faults)?;
        if let Some(literal) = [&left, &right].into_iter().find(|side| needs_order && !has_an_order(side)) {
            let hint = "only numbers, amounts, dates and times have one. Use `==`, `!=` or `in`";
            return faults.error(place, format!("`{literal}` has no order")).hint(hint).none();
        }
        let left = names.fit(left, right_type.as_ref(), place, faults);
        let right =
            if operator == Operator::In { Some(right) } else { names.fit(right, left_type.as_ref(), place, faults) };
        Some(Condition { left: left?, operator, right: right? })
    }

    /// Requires that `operand` can be compared with a value of type `beside`. A bare amount gets its currency.
    pub(super) fn fit(
        &self,
        operand: Operand,
        beside: Option<&Type>,
        place: Place,
        faults: &mut Faults,
    ) -> Option<Operand> {
        let Some(kind) = beside else { return Some(operand) };
        let problem = match (&operand, kind) {
            (Operand::Reference(reference), _) => match self.declared_type(reference) {
                _ if self.is_a_list(reference) && !matches!(kind, Type::List { .. }) => IS_A_LIST.to_owned(),
                Some(other) if !are_comparable(kind, &other) => format!("`{reference}` has the type `{other}`"),
                _ => return Some(operand),
            },
            (Operand::Money(money), Type::Money) => match self.fixed_currency {
                Some(currency) if currency != money.currency() => format!("this tool's currency is {currency}"),
                _ => return Some(operand),
            },
            (Operand::Money(_), _) => "write it without a currency".to_owned(),
            (Operand::Literal(json), Type::Money) => {
                match Money::parse_in(json.as_text().unwrap_or(""), self.fixed_currency) {
                    Ok(money) => return self.fit(Operand::Money(money), beside, place, faults),
                    Err(error) => error.to_string(),
                }
            }
            (Operand::Literal(json), _) => match kind.parse(json, None) {
                Ok(_) => return Some(operand),
                Err(error) => error.to_string(),
            },
        };
        faults
            .error(place, format!("`{operand}` cannot be compared with a value of type `{kind}`"))
            .hint(problem)
            .none()
    }

    /// A list can only be looked in, or be equal to another.
    fn check_lists(
        &self,
        left: &Operand,
        operator: Operator,
        right: &Operand,
        place: Place,
        faults: &mut Faults,
    ) -> Option<()> {
        let is_a_list = |side: &Operand| side.reference().is_some_and(|reference| self.is_a_list(reference));
        let is_misused = |list: &Operand, other: &Operand| {
            let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
            is_a_list(list) && (!is_equality || other.reference().is_none())
        };
        let list = match operator {
            Operator::In if is_a_list(left) => left,
            Operator::In => return Some(()),
            _ if is_misused(left, right) => left,
            _ if is_misused(right, left) => right,
            _ => return Some(()),
        };
        faults.error(place, format!("`{list}` cannot be compared like one value")).hint(IS_A_LIST).none()
    }

    fn term(&self, term: Term, place: Place, faults: &mut Faults) -> Option<Operand> {
        match term {
            Term::Path(path) => self.resolve(&path, place, faults).map(Operand::Reference),
            Term::Literal(json) => Some(Operand::Literal(json)),
            Term::Money(money) => Some(Operand::Money(money)),
        }
    }

    fn operand_type(&self, operand: &Operand) -> Option<Type> {
        if let Operand::Reference(reference) = operand { self.type_of(reference) } else { None }
    }
}

/// A reference may have one.
fn has_an_order(operand: &Operand) -> bool {
    let Operand::Literal(json) = operand else { return true };
    let is_money = json.as_text().is_some_and(|text| text.parse::<Money>().is_ok());
    is_money || [Type::Decimal, Type::Date, Type::Datetime].iter().any(|kind| kind.parse(json, None).is_ok())
}

pub(super) fn is_ordered(kind: &Type) -> bool {
    matches!(kind, Type::Integer | Type::Decimal | Type::Money | Type::Date | Type::Datetime)
}

fn are_comparable(left: &Type, right: &Type) -> bool {
    use Type::*;
    match (left, right) {
        (List { of: left, .. }, List { of: right, .. }) => are_comparable(left, right),
        (Record(_), Record(_)) => true,
        (List { .. } | Record(_), _) | (_, List { .. } | Record(_)) => false,
        (Id | Text | Enum(_), _) | (_, Id | Text | Enum(_)) => true,
        (Integer | Decimal | Money, Integer | Decimal | Money) | (Date | Datetime, Date | Datetime) => true,
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}
