//! Showing and replenishing budgets, and releasing a task that has used up its denials.

use std::collections::BTreeSet;

use remit_contract::budget::limit::BudgetLimit;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::{Event, EventKind};
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::budget_reading::BudgetReading;
use remit_types::names::{BudgetName, TaskId, Tenant};

use crate::error::{ExecutorError, Result};
use crate::operator_request::{Attribution, OperatorRequest, require_role_in};
use crate::store::{ExecutorStore, sign_deployment_event};

const NOTHING_SPENT: &str = "nothing is spent that can be given back. What an open action has reserved stays with it";

/// Whose budgets an operator names: a task's own, or one share of a shared budget.
pub(crate) enum BudgetOwner {
    Task(TaskId),
    Share { budget: BudgetName, tenant: Tenant, per: Vec<String> },
}

/// The chain that the receipt of a replenishment goes in.
enum ReceiptChain {
    Task(Lineage),
    Tenant(Tenant),
}

/// Giving back some of what has been counted against one budget limit.
struct Replenishment {
    attribution: Attribution,
    limit: BudgetLimit,
    amount: i64,
    /// The budget, as the receipt names it.
    name: String,
}

/// What a replenishment did.
pub(crate) struct ReplenishResult {
    /// How much was given back, written in the budget's unit.
    pub(crate) given: String,
    /// The budget afterwards.
    pub(crate) reading: Option<BudgetReading>,
}

impl ExecutorStore {
    pub(crate) async fn budgets(&self, person: &VerifiedPerson, holder: &BudgetOwner) -> Result<Vec<BudgetReading>> {
        let (limits, _) = self.limits_of(person, holder).await?;
        Ok(self.ledger.view(None, ReadSet::default().readings(&limits), move |view| view.readings(&limits)).await?)
    }

    /// Gives back up to `amount` of what has been spent of one budget, with a receipt.
    pub(crate) async fn replenish(
        &self,
        operator: &OperatorRequest<'_>,
        holder: &BudgetOwner,
        budget: &str,
        amount: &str,
    ) -> Result<ReplenishResult> {
        let (limits, chain) = self.limits_of(operator.person, holder).await?;
        let (limit, amount) = find_limit(&limits, budget, amount)?;
        let name = match holder {
            BudgetOwner::Share { per, .. } => format!("{budget} for [{}]", per.join(", ")),
            BudgetOwner::Task(_) => budget.to_owned(),
        };
        let plan = Plan::alone().locking(Lock::shared_counters([limit])).reading(ReadSet::default().readings([limit]));
        let replenishment = Replenishment { attribution: operator.attribution(), limit: limit.clone(), amount, name };
        let committed = match chain {
            ReceiptChain::Task(lineage) => {
                let replenished = self.transact(&lineage, plan, move |transaction| {
                    let (replenished, event) = replenishment.apply(transaction.ledger, Some(transaction.lineage))?;
                    transaction.sign_event(event)?;
                    Ok(replenished)
                });
                replenished.await?
            }
            ReceiptChain::Tenant(tenant) => {
                let plan = plan.locking([Lock::Deployment]).reading(ReadSet::default().deployment_chain());
                let context = self.context.clone();
                let replenished = self.ledger.transact(plan, move |ledger| {
                    let (replenished, event) = replenishment.apply(ledger, None)?;
                    sign_deployment_event(&context, ledger, Some(tenant.clone()), event)?;
                    Ok::<_, ExecutorError>(replenished)
                });
                replenished.await?
            }
        };
        Ok(committed.into_inner())
    }

    /// Lifts a task's quarantine, and gives its denials back. Returns whether an ancestor's quarantine still holds it.
    pub(crate) async fn release_quarantine(&self, operator: &OperatorRequest<'_>, task: &TaskId) -> Result<bool> {
        let lineage = self.lineage_visible_to(operator.person, task).await?;
        let denials = BudgetScope::of_task(lineage.task()).limit(Dimension::Denials, None);
        let plan = Plan::alone().reading(ReadSet::default().task_status(&lineage).readings([&denials]));
        let attribution = operator.attribution();
        let released = self.transact(&lineage, plan, move |transaction| {
            let lineage = transaction.lineage;
            let refuse =
                |problem: &str| Err(ExecutorError::InvalidOperation(format!("{} {problem}", lineage.task().id)));
            if transaction.ledger.history(lineage)?.has_ended(lineage, transaction.now()) {
                return refuse("has ended");
            }
            let was_quarantined = transaction.ledger.lift_quarantine(lineage)?;
            let is_held_by_an_ancestor = transaction.ledger.history(lineage)?.quarantined;
            if !was_quarantined && is_held_by_an_ancestor {
                let ancestors = Vec::from_iter(lineage.contracts().skip(1).map(|ancestor| ancestor.task.id.as_str()));
                return refuse(&format!(
                    "is held by the quarantine of an ancestor. Release that: {}",
                    ancestors.join(", ")
                ));
            }
            if !was_quarantined {
                return refuse("is not quarantined");
            }
            transaction.ledger.replenish(Some(lineage), &denials, i64::MAX)?;
            transaction.sign_event(attribution.event(EventKind::Released, transaction.now()))?;
            Ok(is_held_by_an_ancestor)
        });
        Ok(released.await?.into_inner())
    }

    async fn limits_of(
        &self,
        person: &VerifiedPerson,
        holder: &BudgetOwner,
    ) -> Result<(Vec<BudgetLimit>, ReceiptChain)> {
        let catalog = &self.context.bundle.catalog;
        match holder {
            BudgetOwner::Task(task) => {
                let lineage = self.lineage_visible_to(person, task).await?;
                Ok((BudgetScope::limits_of(&lineage, None, catalog), ReceiptChain::Task(lineage)))
            }
            BudgetOwner::Share { budget, tenant, per } => {
                require_role_in(person, Some(tenant))?;
                let limits = catalog.budgets.get(budget);
                let limits = limits.ok_or_else(|| ExecutorError::not_found(format!("shared budget `{budget}`")))?;
                if per.len() != limits.per.len() {
                    let advice = if limits.per.is_empty() { "Leave out --per" } else { "Give one --per for each" };
                    return Err(ExecutorError::InvalidOperation(format!(
                        "`{budget}` is kept per [{}]. {advice}",
                        limits.per.join(", ")
                    )));
                }
                if self.context.bundle.routes.iter().all(|route| !route.tenants.contains(tenant)) {
                    return Err(ExecutorError::InvalidOperation(format!(
                        "no route has the tenant `{tenant}`. Check --tenant"
                    )));
                }
                let grants = self.context.bundle.profiles.values().flat_map(|terms| terms.grants.values());
                let drawn_on = grants.flat_map(|grant| &grant.draws_on).find(|shared| shared.name == *budget);
                let per = drawn_on.map_or_else(|| per.clone(), |shared| shared.canonical_per(per.clone()));
                let scope = BudgetScope::of_share(budget, tenant, &per, limits.window, limits.allowance.clone());
                Ok((scope.limits(), ReceiptChain::Tenant(tenant.clone())))
            }
        }
    }
}

impl Replenishment {
    /// Makes the change, and also returns the event for its receipt.
    fn apply(&self, ledger: &mut Transaction<'_>, lineage: Option<&Lineage>) -> Result<(ReplenishResult, Event)> {
        let given = match ledger.replenish(lineage, &self.limit, self.amount)? {
            0 => return Err(ExecutorError::InvalidOperation(NOTHING_SPENT.to_owned())),
            given => self.limit.format_amount(given),
        };
        let event = self
            .attribution
            .event(EventKind::Replenished, ledger.now())
            .with_detail(format!("{given} of {}", self.name));
        let reading = ledger.readings(std::slice::from_ref(&self.limit))?.pop();
        Ok((ReplenishResult { given, reading }, event))
    }
}

/// Finds the limit that `budget` names, and parses `amount` in its unit. A budget of money has one limit for each
/// currency, and the amount says which is meant.
fn find_limit<'a>(limits: &'a [BudgetLimit], budget: &str, amount: &str) -> Result<(&'a BudgetLimit, i64)> {
    let named = Vec::from_iter(limits.iter().filter(|limit| limit.place == budget));
    if named.is_empty() {
        let names: BTreeSet<_> = limits.iter().map(|limit| limit.place.as_str()).collect();
        let names = Vec::from_iter(names).join(", ");
        return Err(ExecutorError::InvalidOperation(format!("there is no budget `{budget}` here. There are: {names}")));
    }

    for limit in &named {
        if let Some(parsed) = limit.parse(amount)
            && parsed > 0
        {
            return Ok((limit, parsed));
        }
    }
    let examples = Vec::from_iter(named.iter().map(|limit| limit.format_amount(limit.limit.unwrap_or_default())));
    let examples = examples.join(" or ");
    Err(ExecutorError::InvalidOperation(format!(
        "`{amount}` is no amount of this budget. Write it as its limit is: {examples}"
    )))
}
