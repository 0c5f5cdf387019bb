//! Operands and conditions, and which types can be compared.

use remit_contract::language::condition::{ComparisonOperator, Condition, Operand};
use remit_contract::language::value_type::Type;
use remit_types::json::Json;
use remit_types::money::Money;

use super::{NameResolver, ReferenceSite};
use crate::compile::values::parse_expression;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::expression::{self, OperandExpr};
use crate::reader::typed::Spanned;

const IS_A_LIST: &str = "it is a list. To look for a value in it, use `in`";

impl NameResolver<'_> {
    /// A literal or a reference, to be compared with a value of type `beside`.
    pub(crate) fn operand(
        &self,
        text: &Spanned<String>,
        other_type: Option<&Type>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Operand> {
        let literal = Json::from(text.as_str());
        if other_type
            .is_some_and(|kind| matches!(kind, Type::Date | Type::Datetime) && kind.parse(&literal, None).is_ok())
        {
            return Some(Operand::Literal(literal));
        }
        let operand = self.resolve_operand(
            parse_expression(text, "number or reference", expression::parse_operand, diagnostics)?,
            text.span,
            diagnostics,
        )?;
        if let (Some(kind), Some(reference)) = (other_type, operand.reference()) {
            self.check_days(kind, reference, text.span, diagnostics);
        }
        self.coerce(operand, other_type, text.span, diagnostics)
    }

    pub(crate) fn condition(&self, text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Condition> {
        let resolver = self.at_site(ReferenceSite::Condition);
        let span = text.span;
        let (left, operator, right) = parse_expression(text, "condition", expression::parse_condition, diagnostics)?;
        let left = resolver.resolve_operand(left, span, diagnostics);
        let right = resolver.resolve_operand(right, span, diagnostics);
        let left = left?;
        let right = right?;
        if let (Some(left), Some(right)) = (left.reference(), right.reference())
            && let Some(kind) = resolver.declared_type(left)
            && !resolver.is_now(left)
        {
            resolver.check_days(&kind, right, span, diagnostics);
        }

        let left_type = resolver.operand_type(&left);
        let right_type = resolver.operand_type(&right);
        let is_reference = |operand: &Operand| matches!(operand, Operand::Reference(_));
        if !is_reference(&left) && !is_reference(&right) {
            return diagnostics.error(span, "this compares two literals").hint("a name takes no quotes").none();
        }
        let right_type = match (operator, right_type) {
            (ComparisonOperator::In, Some(Type::List { of, .. })) => Some(*of),
            (ComparisonOperator::In, None) if is_reference(&right) => None,
            (ComparisonOperator::In, _) => {
                return diagnostics.error(span, "`in` needs a list on its right").hint("use `==`").none();
            }
            (_, kind) => kind,
        };

        let needs_order =
            !matches!(operator, ComparisonOperator::Equal | ComparisonOperator::NotEqual | ComparisonOperator::In);
        // An id may hold a number, since inputs are ids unless declared otherwise.
        if let Some(kind) = [&left_type, &right_type]
            .into_iter()
            .flatten()
            .find(|kind| needs_order && !is_ordered(kind) && **kind != Type::Id)
        {
            return diagnostics
                .error(span, format!("a value of type `{kind}` has no order"))
                .hint("use `==`, `!=` or `in`")
                .none();
        }
        resolver.check_lists(&left, operator, &right, span, diagnostics)?;
        if let Some(literal) = [&left, &right].into_iter().find(|side| needs_order && !has_an_order(side)) {
            let hint = "only numbers, amounts, dates and times have one. Use `==`, `!=` or `in`";
            return diagnostics.error(span, format!("`{literal}` has no order")).hint(hint).none();
        }

        let left = resolver.coerce(left, right_type.as_ref(), span, diagnostics);
        let right = if operator == ComparisonOperator::In {
            Some(right)
        } else {
            resolver.coerce(right, left_type.as_ref(), span, diagnostics)
        };
        Some(Condition { left: left?, operator, right: right? })
    }

    /// Requires that `operand` can be compared with a value of type `beside`. A bare amount gets its currency.
    pub(crate) fn coerce(
        &self,
        operand: Operand,
        other_type: Option<&Type>,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<Operand> {
        let Some(kind) = other_type else { return Some(operand) };
        let problem = match (&operand, kind) {
            (Operand::Reference(reference), _) => match self.declared_type(reference) {
                _ if self.is_list(reference) && !matches!(kind, Type::List { .. }) => IS_A_LIST.to_owned(),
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
                    Ok(money) => return self.coerce(Operand::Money(money), other_type, span, diagnostics),
                    Err(error) => error.to_string(),
                }
            }
            (Operand::Literal(json), _) => match kind.parse(json, None) {
                Ok(_) => return Some(operand),
                Err(error) => error.to_string(),
            },
        };
        diagnostics
            .error(span, format!("`{operand}` cannot be compared with a value of type `{kind}`"))
            .hint(problem)
            .none()
    }

    /// A list can only be looked in, or be equal to another.
    fn check_lists(
        &self,
        left: &Operand,
        operator: ComparisonOperator,
        right: &Operand,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let is_a_list = |side: &Operand| side.reference().is_some_and(|reference| self.is_list(reference));
        let is_misused = |list: &Operand, other: &Operand| {
            let is_equality = matches!(operator, ComparisonOperator::Equal | ComparisonOperator::NotEqual);
            is_a_list(list) && (!is_equality || other.reference().is_none())
        };
        let list = match operator {
            ComparisonOperator::In if is_a_list(left) => left,
            ComparisonOperator::In => return Some(()),
            _ if is_misused(left, right) => left,
            _ if is_misused(right, left) => right,
            _ => return Some(()),
        };
        diagnostics.error(span, format!("`{list}` cannot be compared like one value")).hint(IS_A_LIST).none()
    }

    fn resolve_operand(
        &self,
        resolve_operand: OperandExpr,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<Operand> {
        match resolve_operand {
            OperandExpr::Path(path) => self.resolve(&path, span, diagnostics).map(Operand::Reference),
            OperandExpr::Literal(json) => Some(Operand::Literal(json)),
            OperandExpr::Money(money) => Some(Operand::Money(money)),
        }
    }

    fn operand_type(&self, operand: &Operand) -> Option<Type> {
        if let Operand::Reference(reference) = operand { self.type_of(reference) } else { None }
    }
}

/// Whether `<` and `>` can apply to it. A reference is given the benefit of the doubt, since its type is checked apart.
fn has_an_order(operand: &Operand) -> bool {
    let Operand::Literal(json) = operand else { return true };
    let is_money = json.as_text().is_some_and(|text| text.parse::<Money>().is_ok());
    is_money || [Type::Decimal, Type::Date, Type::Datetime].iter().any(|kind| kind.parse(json, None).is_ok())
}

pub(crate) fn is_ordered(kind: &Type) -> bool {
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
