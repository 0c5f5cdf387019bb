//! What a call costs, and in which currency.

use remit_types::money::{Currency, Money};
use remit_types::outcome::ReasonCode;

use super::checks::FailureReport;
use super::evaluator::RuleEvaluator;
use crate::language::reference::{Reference, Root};
use crate::language::value::Value;
use crate::task::scope::{ProposalValues, Scope};
use crate::terms::profile::Grant;
use crate::terms::tool::{Cost, CurrencySource};

impl RuleEvaluator<'_> {
    /// The arguments with money in its currency, and the cost.
    pub(super) fn price_call(&mut self) -> ProposalValues {
        let mut proposed = ProposalValues { arguments: self.call.arguments.clone(), ..ProposalValues::default() };
        let currency = match &self.call.tool.currency {
            Some(CurrencySource::Reference(source)) => self.apply_currency(source, &mut proposed),
            _ => self.call.tool.fixed_currency(),
        };
        proposed.cost = self.agreed_cost(currency, &mut proposed).map(Value::Money);
        proposed
    }

    /// Finds the currency that `source` names, and parses the arguments again in it.
    fn apply_currency(&mut self, source: &Reference, proposed: &mut ProposalValues) -> Option<Currency> {
        let call = self.call;
        let evaluation = self.evaluation;
        let parse_again = || {
            let code = call.agreed_value(source, proposed, evaluation).ok()?;
            let currency: Currency = code.as_text()?.parse().ok()?;
            Some((currency, call.parse_arguments(Some(currency)).ok()?))
        };
        let failure = || {
            let rule = format!("{source} is a currency, and no amount is finer than it");
            let message = "The currency must be an ISO 4217 code, and no amount may be finer than it.";
            FailureReport::new("currency", rule, message).with_code(ReasonCode::InvalidArguments)
        };
        let parsed = self.checks.require(parse_again, failure);

        // A rule on an amount could otherwise be used to read the record's currency.
        if source.depends_on_lookup() {
            let amounts = call.tool.args.0.iter().filter(|(_, field)| field.kind.contains_money());
            proposed.depend_on_records = amounts.map(|(name, _)| Root::Argument(name.clone())).collect();
            proposed.depend_on_records.push(Root::Cost);
        }

        let (currency, arguments) = parsed?;
        proposed.arguments = arguments;
        Some(currency)
    }

    /// The cost that every grant in the lineage gives the call. `None` if it has none, or a check has failed.
    fn agreed_cost(&mut self, currency: Option<Currency>, proposed: &mut ProposalValues) -> Option<Money> {
        let call = self.call;
        let evaluation = self.evaluation;
        let mut costs = Vec::new();
        for (contract, grant) in &call.grants {
            let Some(cost) = &grant.cost else { continue };
            let scope = Scope { contract, proposed, evaluation };
            let work_out = || {
                scope.proposed.note_record_dependency(&Root::Cost, evaluation);
                price(cost, currency?, &scope)
            };
            let failure = || FailureReport::new("cost", "cost", "The cost of this call cannot be worked out.");
            costs.push(self.checks.require(work_out, failure));

            if let Cost::Exactly(reference) = cost
                && reference.depends_on_lookup()
            {
                proposed.depend_on_records.push(Root::Cost);
            }
        }
        let costs: Vec<Money> = costs.into_iter().collect::<Option<_>>()?;
        let first = *costs.first()?;

        // The cost may be sent, so a child that could set it could pay what its parent could not.
        let all_agree = || {
            proposed.note_record_dependency(&Root::Cost, evaluation);
            costs.iter().all(|cost| *cost == first)
        };
        let failure = || FailureReport::new("cost", "cost", "This task prices the call differently from its parent.");
        if !self.checks.require_true(all_agree, failure) {
            return None;
        }
        Some(first)
    }

    /// A call is charged its `at_most`, so no budget would count what it sent beyond that.
    pub(super) fn check_cost_ceiling(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let Some(Cost::AtMost(ceiling)) = grant.cost else { return };
        // Without a cost the call is already denied, or waits for a record.
        if grant.money_sent.is_empty() || scope.proposed.cost.is_none() {
            return;
        }
        let fits = || {
            let total = grant.money_sent.total(ceiling.currency(), &|reference| scope.value(reference));
            total.is_some_and(|total| total <= ceiling.minor_units())
        };
        let message = "Together, the amounts in this call are more than one call of this tool may move. Send less.";
        let failure = || FailureReport::new("cost.at_most", format!("{} <= {ceiling}", grant.money_sent), message);
        self.checks.require_true(fits, failure);
    }
}

fn price(cost: &Cost, currency: Currency, scope: &Scope<'_>) -> Option<Money> {
    let money = match cost {
        Cost::AtMost(money) => *money,
        Cost::Exactly(reference) => {
            Money::parse_in(&scope.value(reference).ok()?.canonical_text(), Some(currency)).ok()?
        }
    };
    // Nothing is converted, so a cost in another currency would be charged to the wrong budget.
    if money.currency() != currency {
        return None;
    }
    Some(money)
}
