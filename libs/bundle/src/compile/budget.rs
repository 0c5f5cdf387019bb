//! Budgets: a tool's, a task's, and shared ones.

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::value_type::Type;
use remit_contract::terms::allowance::{Budget, DeclaredLimit, Dimension};
use remit_contract::terms::profile::SharedBudget;
use remit_types::limits;
use remit_types::money::{Currency, Money};
use remit_types::names::BudgetName;

use super::compiled_settings::SharedBudgetDefinition;
use super::resolve::{NameResolver, ReferenceSite};
use super::values::{collect_all, parse_expression, period};
use crate::diagnostics::Diagnostics;
use crate::reader::expression::{self, OperandExpr};
use crate::reader::typed::{List, Property, Spanned};
use crate::schema::SharedBudgetForm;

type Dimensions<'a> = [(Dimension, &'a Property<List<String>>); 14];

/// `resolver` is `None` where only literals may stand. `currency` is that of a bare amount.
pub(crate) fn compile(
    dimensions: Dimensions<'_>,
    currency: Option<Currency>,
    resolver: Option<NameResolver<'_>>,
    diagnostics: &mut Diagnostics,
) -> Budget {
    let mut budget = Budget::default();
    for (dimension, texts) in dimensions.into_iter().filter_map(|(dimension, key)| Some((dimension, key.spanned()?))) {
        if texts.is_empty() && dimension != Dimension::SumAmount {
            diagnostics.error(texts.span, "this has no limit in it").hint("write `0` to allow nothing");
        }
        let limits = texts.iter().filter_map(|text| limit(dimension, text, currency, resolver, diagnostics));
        budget.0.insert(dimension, limits.collect());
    }
    budget
}

pub(crate) fn compile_shared(
    form: &Spanned<SharedBudgetForm>,
    diagnostics: &mut Diagnostics,
) -> Option<SharedBudgetDefinition> {
    let budget = compile(form.dimensions(), None, None, diagnostics);
    if form.dimensions().iter().all(|(_, key)| !key.is_written()) {
        diagnostics.error(form.span, "this budget limits nothing").hint("add a dimension, such as `calls: 5`");
    }
    let window = period(&form.window, limits::WINDOW, diagnostics);
    // Only the syntax can be checked here: the names are those of each grant that draws on it.
    let per =
        form.per.items().iter().map(|text| parse_expression(text, "reference", expression::parse_path, diagnostics));
    collect_all::<_, Vec<_>>(per)?;
    Some(SharedBudgetDefinition { per: form.per.cloned()?, window: window?, allowance: budget.literal()? })
}

/// A shared budget as one grant draws on it, with its `per` resolved among that grant's names.
pub(crate) fn resolve_shared(
    shared: &SharedBudgetDefinition,
    name: &Spanned<BudgetName>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<SharedBudget> {
    // An error is shown at the grant, because another profile may well have the name that this one lacks.
    let resolver = resolver.at_site(ReferenceSite::Per);
    let per: Vec<_> =
        collect_all(shared.per.iter().map(|text| resolver.reference(&name.with(text.value.clone()), diagnostics)))?;

    let is_of_the_call = |root: &Root| matches!(root, Root::Argument(_) | Root::Lookup(..));
    let needs_a_call = per.iter().any(|reference| reference.depends_on(&is_of_the_call));
    if needs_a_call && shared.allowance.limit(Dimension::Denials, None).is_some() {
        let hint = "a denied call may have neither: share `denials` per principal, workload, input or binding";
        diagnostics.error(name.span, "this budget counts denials per argument or record").hint(hint);
    }
    Some(SharedBudget { name: name.value.clone(), per, window: shared.window, allowance: shared.allowance.clone() })
}

fn limit(
    dimension: Dimension,
    text: &Spanned<String>,
    currency: Option<Currency>,
    resolver: Option<NameResolver<'_>>,
    diagnostics: &mut Diagnostics,
) -> Option<DeclaredLimit> {
    let value = match (parse_expression(text, "number or reference", expression::parse_operand, diagnostics)?, resolver)
    {
        (OperandExpr::Path(_), Some(resolver)) => {
            let reference = resolver.at_site(ReferenceSite::Budget).reference(text, diagnostics)?;
            check_reference(&text.with(&reference), dimension, currency, resolver, diagnostics)?;
            Operand::Reference(reference)
        }
        (OperandExpr::Path(_), None) => {
            return diagnostics
                .error(text.span, "a shared limit is a number")
                .hint("it cannot depend on any one task")
                .none();
        }
        (OperandExpr::Money(money), _) => Operand::Money(money),
        (OperandExpr::Literal(json), _) if dimension == Dimension::SumAmount => {
            match Money::parse_in(json.as_text().unwrap_or(""), currency) {
                Ok(money) => Operand::Money(money),
                Err(error) => return diagnostics.error(text.span, "this is not an amount of money").hint(error).none(),
            }
        }
        (OperandExpr::Literal(json), _) => Operand::Literal(json),
    };
    let limit = DeclaredLimit { value, currency };
    let is_usable = matches!(limit.value, Operand::Reference(_))
        || Budget([(dimension, vec![limit.clone()])].into()).literal().is_some();
    if !is_usable {
        return diagnostics
            .error(text.span, format!("`{dimension}` takes a count"))
            .hint("write a whole number from 0 to 10^15")
            .none();
    }
    Some(limit)
}

/// Refuses a limit with which no task could open.
fn check_reference(
    reference: &Spanned<&Reference>,
    dimension: Dimension,
    currency: Option<Currency>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let limit = reference.value;
    let kind = resolver.type_of(&resolver.source_of(limit));
    let is_number = matches!(kind, Some(Type::Integer | Type::Decimal | Type::Money));
    let may_be_one = matches!(kind, None | Some(Type::Id | Type::Text | Type::Enum(_)));
    let is_a_name = matches!(limit.root, Root::Principal | Root::Workload | Root::Tenant);
    if !(is_number || may_be_one) || is_a_name || resolver.is_compound(limit) {
        let hint = "a limit is one number, from an input, a binding or a lookup";
        return diagnostics.error(reference.span, format!("`{limit}` is not a number")).hint(hint).none();
    }
    if dimension == Dimension::SumAmount && is_number && currency.is_none() {
        let hint = "no one currency is fixed here. Declare the input as `text`, and pass it like `600 GBP`";
        return diagnostics.error(reference.span, format!("`{limit}` has no currency")).hint(hint).none();
    }
    Some(())
}
