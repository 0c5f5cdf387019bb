//! What a call costs, and in which currency.

use remit_types::money::{Currency, Money};
use remit_types::outcome::ReasonCode;

use super::checks::CheckFailure;
use super::judgement::RuleEvaluator;
use crate::language::reference::Root;
use crate::language::value::Value;
use crate::task::scope::{ProposalValues, Scope};
use crate::terms::profile::Grant;
use crate::terms::tool::{Cost, CurrencySource};

impl RuleEvaluator<'_> {
    /// The arguments with money in its currency, and the cost.
    pub(super) fn price_call(&mut self) -> ProposalValues {
        let call = self.call;
        let evaluation = self.evaluation;
        let mut proposed = ProposalValues { arguments: call.arguments.clone(), ..ProposalValues::default() };
        let mut currency = call.tool.fixed_currency();
        if let Some(CurrencySource::Reference(source)) = &call.tool.currency {
            let retype = || {
                let currency = call.agreed_value(source, &proposed, evaluation).ok()?.as_text()?.parse().ok()?;
                Some((currency, call.parse_arguments(Some(currency)).ok()?))
            };
            let message = "The currency must be an ISO 4217 code, and no amount may be finer than it.";
            let failure = || {
                CheckFailure::new(
                    "currency",
                    format!("{source} is a currency, and no amount is finer than it"),
                    message,
                )
                .with_code(ReasonCode::InvalidArguments)
            };
            if let Some((found, arguments)) = self.checks.require(retype, failure) {
                (currency, proposed.arguments) = (Some(found), arguments);
            }
            if source.depends_on(&|root| matches!(root, Root::Lookup(..))) {
                let amounts = call.tool.args.0.iter().filter(|(_, field)| field.kind.contains_money());
                proposed.depend_on_records = amounts.map(|(name, _)| Root::Argument(name.clone())).collect();
                proposed.depend_on_records.push(Root::Cost);
            }
        }
        let mut costs = Vec::new();
        for (contract, cost) in
            call.grants.iter().filter_map(|(contract, grant)| Some((contract, grant.cost.as_ref()?)))
        {
            let scope = Scope { contract, proposed: &proposed, evaluation };
            let failure = || CheckFailure::new("cost", "cost", "The cost of this call cannot be worked out.");
            let price = || {
                proposed.note_record_dependency(&Root::Cost, evaluation);
                price(cost, currency?, &scope)
            };
            costs.push(self.checks.require(price, failure));
            if matches!(cost, Cost::Exactly(reference) if reference.depends_on(&|root| matches!(root, Root::Lookup(..))))
            {
                proposed.depend_on_records.push(Root::Cost);
            }
        }
        let costs: Vec<Money> = costs.into_iter().collect::<Option<_>>().unwrap_or_default();
        // The cost may be sent, so a child that could set it could pay what its parent could not.
        let agreed = || {
            proposed.note_record_dependency(&Root::Cost, evaluation);
            costs.iter().all(|cost| Some(cost) == costs.first()).then_some(costs.first().copied())
        };
        let failure = || CheckFailure::new("cost", "cost", "This task prices the call differently from its parent.");
        proposed.cost = self.checks.require(agreed, failure).flatten().map(Value::Money);
        proposed
    }

    /// A call is charged its `at_most`, so no budget would count what it sent beyond that.
    pub(super) fn check_cost_ceiling(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let Some(Cost::AtMost(ceiling)) = grant.cost else { return };
        // Without a cost the call is already denied, or waits for a record.
        if grant.money_sent.is_empty() || scope.proposed.cost.is_none() {
            return;
        }
        let fits = || (grant.money_sent.total(ceiling.currency(), scope)? <= ceiling.minor_units()).then_some(());
        let message = "Together, the amounts in this call are more than one call of this tool may move. Send less.";
        let failure = || CheckFailure::new("cost.at_most", format!("{} <= {ceiling}", grant.money_sent), message);
        self.checks.require(fits, failure);
    }
}

fn price(cost: &Cost, currency: Currency, scope: &Scope<'_>) -> Option<Money> {
    let money = match cost {
        Cost::AtMost(money) => *money,
        Cost::Exactly(reference) => {
            Money::parse_in(&scope.value(reference).ok()?.canonical_text(), Some(currency)).ok()?
        }
    };
    (money.currency() == currency).then_some(money)
}
