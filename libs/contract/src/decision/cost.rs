//! What a call costs, and in which currency.

use super::findings::Complaint;
use super::judgement::Judgement;
use crate::scope::{Proposed, Scope};
use crate::{Cost, Currency, CurrencySource, Grant, Money, ReasonCode, Root, Value};

impl Judgement<'_> {
    /// The arguments with money in its currency, and the cost.
    pub(super) fn priced(&mut self) -> Proposed {
        let (call, inquiry) = (self.call, self.inquiry);
        let mut proposed = Proposed { arguments: call.arguments.clone(), ..Proposed::default() };
        let mut currency = call.tool.fixed_currency();
        if let Some(CurrencySource::Reference(source)) = &call.tool.currency {
            let retype = || {
                let currency = call.agreed(source, &proposed, inquiry).ok()?.as_text()?.parse().ok()?;
                Some((currency, call.typed_in(Some(currency)).ok()?))
            };
            let message = "The currency must be an ISO 4217 code, and no amount may be finer than it.";
            let complain = || {
                Complaint::new("currency", format!("{source} is a currency, and no amount is finer than it"), message)
                    .coded(ReasonCode::InvalidArguments)
            };
            if let Some((found, arguments)) = self.findings.require(retype, complain) {
                (currency, proposed.arguments) = (Some(found), arguments);
            }
            if source.draws_on(&|root| matches!(root, Root::Lookup(..))) {
                let amounts = call.tool.args.0.iter().filter(|(_, field)| field.kind.holds_money());
                proposed.shaped_by_records = amounts.map(|(name, _)| Root::Argument(name.clone())).collect();
                proposed.shaped_by_records.push(Root::Cost);
            }
        }
        let mut costs = Vec::new();
        for (contract, cost) in
            call.grants.iter().filter_map(|(contract, grant)| Some((contract, grant.cost.as_ref()?)))
        {
            let scope = Scope { contract, proposed: &proposed, inquiry };
            let complain = || Complaint::new("cost", "cost", "The cost of this call cannot be worked out.");
            let price = || {
                proposed.note_if_shaped(&Root::Cost, inquiry);
                price(cost, currency?, &scope)
            };
            costs.push(self.findings.require(price, complain));
            if matches!(cost, Cost::Exactly(it) if it.draws_on(&|root| matches!(root, Root::Lookup(..)))) {
                proposed.shaped_by_records.push(Root::Cost);
            }
        }
        let costs: Vec<Money> = costs.into_iter().collect::<Option<_>>().unwrap_or_default();
        // The cost may be sent, so a child that could set it could pay what its parent could not.
        let agreed = || {
            proposed.note_if_shaped(&Root::Cost, inquiry);
            costs.iter().all(|cost| Some(cost) == costs.first()).then_some(costs.first().copied())
        };
        let complain = || Complaint::new("cost", "cost", "This task prices the call differently from its parent.");
        proposed.cost = self.findings.require(agreed, complain).flatten().map(Value::Money);
        proposed
    }

    /// A call is charged its `at_most`, so no budget would count what it sent beyond that.
    pub(super) fn apply_ceiling(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let Some(Cost::AtMost(ceiling)) = grant.cost else { return };
        // Without a cost the call is already denied, or waits for a record.
        if grant.money_sent.is_empty() || scope.proposed.cost.is_none() {
            return;
        }
        let fits = || (grant.money_sent.total(ceiling.currency(), scope)? <= ceiling.minor_units()).then_some(());
        let message = "Together, the amounts in this call are more than one call of this tool may move. Send less.";
        let complain = || Complaint::new("cost.at_most", format!("{} <= {ceiling}", grant.money_sent), message);
        self.findings.require(fits, complain);
    }
}

fn price(cost: &Cost, currency: Currency, scope: &Scope<'_>) -> Option<Money> {
    let money = match cost {
        Cost::AtMost(money) => *money,
        Cost::Exactly(reference) => Money::parse_in(&scope.value(reference).ok()?.identity(), Some(currency)).ok()?,
    };
    (money.currency() == currency).then_some(money)
}
