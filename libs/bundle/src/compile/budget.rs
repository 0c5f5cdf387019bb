//! Budgets: a tool's, a task's, and shared ones.

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::value_type::Type;
use remit_contract::terms::allowance::{Allowance, Budget, DeclaredLimit, Dimension};
use remit_contract::terms::profile::{SharedBudget, SharedLimits};
use remit_types::limits;
use remit_types::money::{Currency, Money};
use remit_types::names::BudgetName;
use remit_types::time::Period;

use super::collect_all;
use super::resolve::{NameResolver, ReferenceSite};
use super::values::{parse_expression, period};
use crate::diagnostics::Faults;
use crate::reader::expression::{self, OperandExpr};
use crate::reader::typed::{Key, List, Spanned};
use crate::schema::SharedBudgetForm;

/// A shared budget. Its `per` is resolved in each grant that draws on it.
pub(crate) struct SharedBudgetDefinition {
    per: List<String>,
    window: Period,
    allowance: Allowance,
}

type Dimensions<'a> = [(Dimension, &'a Key<List<String>>); 14];

/// `names` is `None` where only literals may stand. `currency` is that of a bare amount.
pub(crate) fn compile(
    dimensions: Dimensions<'_>,
    currency: Option<Currency>,
    names: Option<NameResolver<'_>>,
    faults: &mut Faults,
) -> Budget {
    let mut budget = Budget::default();
    for (dimension, texts) in dimensions.into_iter().filter_map(|(dimension, key)| Some((dimension, key.spanned()?))) {
        if texts.is_empty() && dimension != Dimension::SumAmount {
            faults.error(texts.place, "this has no limit in it").hint("write `0` to allow nothing");
        }
        let limits = texts.iter().filter_map(|text| limit(dimension, text, currency, names, faults));
        budget.0.insert(dimension, limits.collect());
    }
    budget
}

pub(crate) fn compile_shared(form: &Spanned<SharedBudgetForm>, faults: &mut Faults) -> Option<SharedBudgetDefinition> {
    let budget = compile(form.dimensions(), None, None, faults);
    if form.dimensions().iter().all(|(_, key)| !key.is_written()) {
        faults.error(form.place, "this budget limits nothing").hint("add a dimension, such as `calls: 5`");
    }
    let window = period(&form.window, limits::WINDOW, faults);
    collect_all::<_, Vec<_>>(
        form.per.items().iter().map(|text| parse_expression(text, "reference", expression::parse_path, faults)),
    )?;
    Some(SharedBudgetDefinition { per: form.per.cloned()?, window: window?, allowance: budget.literal()? })
}

impl SharedBudgetDefinition {
    pub(crate) fn into_limits(self) -> SharedLimits {
        let per = self.per.into_iter().map(|text| text.value).collect();
        SharedLimits { per, window: self.window, allowance: self.allowance }
    }

    pub(crate) fn resolve_for_grant(
        &self,
        name: &Spanned<BudgetName>,
        names: NameResolver<'_>,
        faults: &mut Faults,
    ) -> Option<SharedBudget> {
        // The fault is the grant's: another profile may well have the name that this one lacks.
        let per: Vec<_> = collect_all(
            self.per
                .iter()
                .map(|text| names.at_site(ReferenceSite::Per).reference(&name.with(text.value.clone()), faults)),
        )?;
        let needs_a_call = per
            .iter()
            .any(|reference| reference.depends_on(&|root| matches!(root, Root::Argument(_) | Root::Lookup(..))));
        if needs_a_call && self.allowance.limit(Dimension::Denials, None).is_some() {
            let hint = "a denied call may have neither: share `denials` per principal, workload, input or binding";
            faults.error(name.place, "this budget counts denials per argument or record").hint(hint);
        }
        Some(SharedBudget { name: name.value.clone(), per, window: self.window, allowance: self.allowance.clone() })
    }
}

fn limit(
    dimension: Dimension,
    text: &Spanned<String>,
    currency: Option<Currency>,
    names: Option<NameResolver<'_>>,
    faults: &mut Faults,
) -> Option<DeclaredLimit> {
    let value = match (parse_expression(text, "number or reference", expression::parse_operand, faults)?, names) {
        (OperandExpr::Path(_), Some(names)) => {
            let reference = names.at_site(ReferenceSite::Budget).reference(text, faults)?;
            check_reference(&text.with(&reference), dimension, currency, names, faults)?;
            Operand::Reference(reference)
        }
        (OperandExpr::Path(_), None) => {
            return faults
                .error(text.place, "a shared limit is a number")
                .hint("it cannot depend on any one task")
                .none();
        }
        (OperandExpr::Money(money), _) => Operand::Money(money),
        (OperandExpr::Literal(json), _) if dimension == Dimension::SumAmount => {
            match Money::parse_in(json.as_text().unwrap_or(""), currency) {
                Ok(money) => Operand::Money(money),
                Err(error) => return faults.error(text.place, "this is not an amount of money").hint(error).none(),
            }
        }
        (OperandExpr::Literal(json), _) => Operand::Literal(json),
    };
    let limit = DeclaredLimit { value, currency };
    let is_usable = matches!(limit.value, Operand::Reference(_))
        || Budget([(dimension, vec![limit.clone()])].into()).literal().is_some();
    if !is_usable {
        return faults
            .error(text.place, format!("`{dimension}` takes a count"))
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
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<()> {
    let limit = reference.value;
    let kind = names.type_of(&names.source_of(limit));
    let is_number = matches!(kind, Some(Type::Integer | Type::Decimal | Type::Money));
    let may_be_one = matches!(kind, None | Some(Type::Id | Type::Text | Type::Enum(_)));
    let is_a_name = matches!(limit.root, Root::Principal | Root::Workload | Root::Tenant);
    if !(is_number || may_be_one) || is_a_name || names.is_compound(limit) {
        let hint = "a limit is one number, from an input, a binding or a lookup";
        return faults.error(reference.place, format!("`{limit}` is not a number")).hint(hint).none();
    }
    if dimension == Dimension::SumAmount && is_number && currency.is_none() {
        let hint = "no one currency is fixed here. Declare the input as `text`, and pass it like `600 GBP`";
        return faults.error(reference.place, format!("`{limit}` has no currency")).hint(hint).none();
    }
    Some(())
}
