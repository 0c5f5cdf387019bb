//! Budgets: a tool's, a task's, and shared ones.

use remit_contract::budget::{Allowance, Budget, Dimension, Limit};
use remit_contract::{
    BudgetName, Currency, Money, Operand, Period, Reference, Root, SharedBudget, SharedLimits, Type, limits,
};

use super::all;
use super::names::{Names, Site};
use super::values::{parsed, period};
use crate::expression::{self, Term};
use crate::fault::Faults;
use crate::form::{At, Key, List};
use crate::forms::SharedBudgetForm;

/// A shared budget. Its `per` is resolved in each grant that draws on it.
pub(super) struct Shared {
    per: List<String>,
    window: Period,
    allowance: Allowance,
}

type Dimensions<'a> = [(Dimension, &'a Key<List<String>>); 14];

/// `names` is `None` where only literals may stand. `currency` is that of a bare amount.
pub(super) fn compile(
    dimensions: Dimensions<'_>,
    currency: Option<Currency>,
    names: Option<Names<'_>>,
    faults: &mut Faults,
) -> Budget {
    let mut budget = Budget::default();
    for (dimension, texts) in dimensions.into_iter().filter_map(|(dimension, key)| Some((dimension, key.at()?))) {
        if texts.is_empty() && dimension != Dimension::SumAmount {
            faults.error(texts.place, "this has no limit in it").hint("write `0` to allow nothing");
        }
        let limits = texts.iter().filter_map(|text| limit(dimension, text, currency, names, faults));
        budget.0.insert(dimension, limits.collect());
    }
    budget
}

pub(super) fn shared(form: &At<SharedBudgetForm>, faults: &mut Faults) -> Option<Shared> {
    let budget = compile(form.dimensions(), None, None, faults);
    if form.dimensions().iter().all(|(_, key)| !key.is_written()) {
        faults.error(form.place, "this budget limits nothing").hint("add a dimension, such as `calls: 5`");
    }
    let window = period(&form.window, limits::WINDOW, faults);
    all::<_, Vec<_>>(form.per.items().iter().map(|text| parsed(text, "reference", expression::path, faults)))?;
    Some(Shared { per: form.per.cloned()?, window: window?, allowance: budget.literal()? })
}

impl Shared {
    pub(super) fn into_limits(self) -> SharedLimits {
        let per = self.per.into_iter().map(|text| text.value).collect();
        SharedLimits { per, window: self.window, allowance: self.allowance }
    }

    pub(super) fn drawn_on(
        &self,
        name: &At<BudgetName>,
        names: Names<'_>,
        faults: &mut Faults,
    ) -> Option<SharedBudget> {
        // The fault is the grant's: another profile may well have the name that this one lacks.
        let per: Vec<_> =
            all(self.per.iter().map(|text| names.at(Site::Per).reference(&name.with(text.value.clone()), faults)))?;
        let needs_a_call =
            per.iter().any(|it| it.draws_on(&|root| matches!(root, Root::Argument(_) | Root::Lookup(..))));
        if needs_a_call && self.allowance.limit(Dimension::Denials, None).is_some() {
            let hint = "a denied call may have neither: share `denials` per principal, workload, input or binding";
            faults.error(name.place, "this budget counts denials per argument or record").hint(hint);
        }
        Some(SharedBudget { name: name.value.clone(), per, window: self.window, allowance: self.allowance.clone() })
    }
}

fn limit(
    dimension: Dimension,
    text: &At<String>,
    currency: Option<Currency>,
    names: Option<Names<'_>>,
    faults: &mut Faults,
) -> Option<Limit> {
    let value = match (parsed(text, "number or reference", expression::term, faults)?, names) {
        (Term::Path(_), Some(names)) => {
            let reference = names.at(Site::Budget).reference(text, faults)?;
            check_reference(&text.with(&reference), dimension, currency, names, faults)?;
            Operand::Reference(reference)
        }
        (Term::Path(_), None) => {
            return faults
                .error(text.place, "a shared limit is a number")
                .hint("it cannot depend on any one task")
                .none();
        }
        (Term::Money(money), _) => Operand::Money(money),
        (Term::Literal(json), _) if dimension == Dimension::SumAmount => {
            match Money::parse_in(json.as_text().unwrap_or(""), currency) {
                Ok(money) => Operand::Money(money),
                Err(error) => return faults.error(text.place, "this is not an amount of money").hint(error).none(),
            }
        }
        (Term::Literal(json), _) => Operand::Literal(json),
    };
    let limit = Limit { value, currency };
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
    reference: &At<&Reference>,
    dimension: Dimension,
    currency: Option<Currency>,
    names: Names<'_>,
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
