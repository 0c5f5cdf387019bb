//! The most that one call can cost.

use remit_contract::language::condition::{ComparisonOperator, Condition, Operand};
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value::Value;
use remit_contract::language::value_type::Type;
use remit_contract::terms::profile::{ApprovalRule, Grant};
use remit_contract::terms::tool::Cost;
use remit_types::money::Currency;
use rust_decimal::Decimal;

use super::WorstCase;
use super::upper_bound::UpperBound;

/// The cost of one grant's calls, in one currency.
struct CallCost<'a> {
    case: &'a WorstCase<'a>,
    grant: &'a Grant,
    currency: Currency,
}

/// A condition, turned so that it reads `cost OPERATOR bound`.
struct CostCondition<'a> {
    operator: ComparisonOperator,
    bound: &'a Operand,
    /// Whether the cost is compared as money, and not as a bare number.
    is_money: bool,
}

impl WorstCase<'_> {
    pub(super) fn cost_of_a_call(&self, grant: &Grant, currency: Option<Currency>) -> UpperBound {
        let is_foreign = grant.tool.fixed_currency().is_some_and(|own| Some(own) != currency);
        let Some(cost) = &grant.cost else { return UpperBound::ZERO };
        if is_foreign {
            return UpperBound::ZERO;
        }
        match (cost, currency) {
            (_, Some(currency)) => CallCost { case: self, grant, currency }.upper_bound(cost),
            // A fixed amount names its currency, so it is not in one that only a binding names.
            (Cost::AtMost(_), None) => UpperBound::ZERO,
            (Cost::Exactly(_), None) => UpperBound::UNBOUNDED,
        }
    }

    /// The inputs and bindings that the cost is held against.
    pub(super) fn bounds_on_cost(grant: &Grant) -> Vec<Operand> {
        let operands = |rule: &Rule| match rule {
            Rule::Max(bounds) => bounds.clone(),
            Rule::Equals(reference) => vec![Operand::Reference(reference.clone())],
            _ => Vec::new(),
        };
        let is_bound = |operand: &Operand| matches!(operand, Operand::Reference(Reference { root: Root::Task(_), .. }));
        let rules = cost_argument(grant).and_then(|name| grant.args.get(name)).into_iter().flatten();
        rules.flat_map(operands).filter(is_bound).collect()
    }
}

impl CallCost<'_> {
    fn upper_bound(&self, cost: &Cost) -> UpperBound {
        let grant = self.grant;
        let name = &self.grant.tool.name;
        let by_rules = cost_argument(grant)
            .and_then(|argument| Some(self.under_rules(grant.args.get(argument)?, &format!("{name}.args.{argument}"))));
        // An argument's own conditions are checked only if it is there.
        let is_required = |name: &String| grant.tool.args.0.get(name).is_some_and(|field| !field.optional);
        let rules = grant.args.iter().filter(|(name, _)| is_required(name)).flat_map(|(_, rules)| rules);
        let conditions =
            rules.filter_map(|rule| if let Rule::Where(condition) = rule { Some(condition) } else { None });
        let by_conditions = conditions
            .chain(&grant.conditions)
            .map(|condition| UpperBound::from_rule(self.if_it_holds(condition), format!("{name}.where")));
        let ceiling = UpperBound::least(by_rules.into_iter().chain(by_conditions).chain([self.under_approvals()]));

        let fixed = match cost {
            Cost::AtMost(money) => Some(Value::Money(*money)),
            Cost::Exactly(reference) => self.case.known_value(&Operand::Reference(reference.clone())),
        };
        match fixed.and_then(|value| self.units(&value, true, false)) {
            Some(units) if ceiling.amount.is_none_or(|most| units <= most) => {
                UpperBound::from_rule(Some(units), format!("{name}.cost"))
            }
            Some(_) => ceiling.map(|_| 0),
            None => ceiling,
        }
    }

    fn under_rules(&self, rules: &[Rule], place: &str) -> UpperBound {
        let is_money = self.argument_is_money();
        let at_most = |operand: &Operand| self.units(&self.case.known_value(operand)?, is_money, false);
        let largest = |values: Vec<Option<i64>>| {
            Some(values.into_iter().collect::<Option<Vec<_>>>()?.into_iter().fold(0, i64::max))
        };
        let of_rule = |rule: &Rule| match rule {
            Rule::Max(bounds) => {
                // Of the amounts written out, those in this currency apply, and there must be one.
                let is_foreign = |bound: &&Operand| {
                    is_money && matches!(bound, Operand::Money(bound) if bound.currency() != self.currency)
                };
                let has_own = bounds.iter().any(|bound| matches!(bound, Operand::Money(_)) && !is_foreign(&bound));
                UpperBound::from_rule(
                    bounds.iter().filter(|bound| !(has_own && is_foreign(bound))).filter_map(at_most).min(),
                    format!("{place}.max"),
                )
            }
            Rule::Equals(reference) => {
                UpperBound::from_rule(at_most(&Operand::Reference(reference.clone())), format!("{place}.equals"))
            }
            Rule::OneOf(options) => {
                UpperBound::from_rule(largest(options.iter().map(at_most).collect()), format!("{place}.one_of"))
            }
            Rule::In(list) => {
                let items = self.case.known_value(&Operand::Reference(list.clone())).map(|list| list.items());
                let most = items
                    .and_then(|items| largest(items.iter().map(|item| self.units(item, is_money, false)).collect()));
                UpperBound::from_rule(most, format!("{place}.in"))
            }
            Rule::Where(condition) => UpperBound::from_rule(self.if_it_holds(condition), format!("{place}.where")),
            Rule::AnyOf { branches, otherwise } if otherwise.is_none() || !self.case.approvals_are_given() => branches
                .iter()
                .map(|rules| self.under_rules(rules, &format!("{place}.any_of")))
                .fold(UpperBound::ZERO, UpperBound::max),
            _ => UpperBound::UNBOUNDED,
        };
        UpperBound::least(rules.iter().map(of_rule))
    }

    fn under_approvals(&self) -> UpperBound {
        let tiers = self.grant.approvals_in(Some(self.currency));
        let unasked = |tier: &ApprovalRule| {
            let [condition] = &tier.when[..] else { return None };
            let CostCondition { operator, bound, is_money } = self.on_the_cost(condition)?;
            let bound = self.case.known_value(bound)?;
            // A tier that cannot be evaluated denies.
            if is_money
                && let (_, Some(currency)) = bound.amount()?
                && currency != self.currency
            {
                return Some(0);
            }
            if self.case.approvals_are_given() {
                return None;
            }
            match operator {
                ComparisonOperator::Greater => self.units(&bound, is_money, false),
                ComparisonOperator::AtLeast => self.units(&bound, is_money, true),
                _ => None,
            }
        };
        UpperBound::from_rule(tiers.filter_map(unasked).min(), format!("{}.approval", self.grant.tool.name))
    }

    /// The most that a call can cost if `condition` holds. `None` if that sets no ceiling.
    fn if_it_holds(&self, condition: &Condition) -> Option<i64> {
        let CostCondition { operator, bound, is_money } = self.on_the_cost(condition)?;
        let bound = self.case.known_value(bound)?;
        match operator {
            ComparisonOperator::Less => self.units(&bound, is_money, true),
            ComparisonOperator::AtMost | ComparisonOperator::Equal => self.units(&bound, is_money, false),
            _ => None,
        }
    }

    /// `None` if neither side is the cost.
    fn on_the_cost<'c>(&self, condition: &'c Condition) -> Option<CostCondition<'c>> {
        let as_cost = |operand: &Operand| match (operand, &self.grant.cost) {
            (Operand::Reference(Reference { root: Root::Cost, .. }), _) => Some(true),
            (Operand::Reference(own), Some(Cost::Exactly(cost))) if own == cost => {
                cost_argument(self.grant).map(|_| self.argument_is_money())
            }
            _ => None,
        };
        let Condition { left, operator, right } = condition;
        if let Some(is_money) = as_cost(left) {
            return Some(CostCondition { operator: *operator, bound: right, is_money });
        }
        Some(CostCondition { operator: operator.reversed()?, bound: left, is_money: as_cost(right)? })
    }

    fn argument_is_money(&self) -> bool {
        cost_argument(self.grant)
            .and_then(|name| self.grant.tool.args.0.get(name))
            .is_some_and(|field| field.kind == Type::Money)
    }

    /// The most minor units that `bound` allows. Money in another currency cannot be compared, and so allows none.
    fn units(&self, bound: &Value, is_money: bool, strictly_below: bool) -> Option<i64> {
        match bound.amount()? {
            (_, Some(other)) if is_money && other != self.currency => Some(0),
            (amount, _) => minor_units(amount, self.currency, strictly_below),
        }
    }
}

fn cost_argument(grant: &Grant) -> Option<&String> {
    match &grant.cost {
        Some(Cost::Exactly(Reference { root: Root::Argument(name), steps })) if steps.is_empty() => Some(name),
        _ => None,
    }
}

/// The most whole minor units that fit in `amount`.
pub(super) fn minor_units(amount: Decimal, currency: Currency, strictly_below: bool) -> Option<i64> {
    let units = amount.checked_mul(Decimal::from(10_i64.pow(currency.digits())))?;
    i64::try_from(if strictly_below { units.ceil().checked_sub(Decimal::ONE)? } else { units.floor() }).ok()
}
