//! Showing and replenishing budgets, and releasing a task that has used up its denials.

use std::collections::BTreeSet;

use remit_contract::budget::{Account, Dimension, Gauge, Reading};
use remit_contract::{BudgetName, Lineage, TaskId, Tenant};
use remit_evidence::{Event, EventKind, VerifiedPerson};
use remit_ledger::{Lock, Plan, Query, Transaction};

use super::{Author, Mandate, require_cover};
use crate::ExecutorError;
use crate::error::Result;
use crate::store::{Store, sign_outside_tasks};

const NOTHING_SPENT: &str = "nothing is spent that can be given back. What an open action has reserved stays with it";

pub(crate) enum Holder {
    Task(TaskId),
    Share { budget: BudgetName, tenant: Tenant, per: Vec<String> },
}

/// Whose chain a receipt goes in.
enum Owner {
    Task(Lineage),
    Tenant(Tenant),
}

/// Giving back some of what one gauge has counted.
struct Replenishment {
    author: Author,
    gauge: Gauge,
    amount: i64,
    /// The budget, as the receipt names it.
    name: String,
}

/// How much was given back, and the budget afterwards.
type Replenished = (String, Option<Reading>);

impl Store {
    pub(crate) async fn budgets(&self, person: &VerifiedPerson, holder: &Holder) -> Result<Vec<Reading>> {
        let (gauges, _) = self.gauges(person, holder).await?;
        Ok(self.ledger.view(None, Query::default().readings(&gauges), move |view| view.readings(&gauges)).await?)
    }

    pub(crate) async fn replenish(
        &self,
        mandate: &Mandate<'_>,
        holder: &Holder,
        budget: &str,
        amount: &str,
    ) -> Result<Replenished> {
        let (gauges, owner) = self.gauges(mandate.person, holder).await?;
        let (gauge, amount) = pick(&gauges, budget, amount)?;
        let name = match holder {
            Holder::Share { per, .. } => format!("{budget} for [{}]", per.join(", ")),
            Holder::Task(_) => budget.to_owned(),
        };
        let plan = Plan::alone().locking(Lock::shared_meters([gauge])).reading(Query::default().readings([gauge]));
        let replenishment = Replenishment { author: mandate.author(), gauge: gauge.clone(), amount, name };
        let committed = match owner {
            Owner::Task(lineage) => {
                let replenished = self.transact(&lineage, plan, move |transaction| {
                    let (replenished, event) = replenishment.apply(transaction.ledger, Some(transaction.lineage))?;
                    transaction.note(event).map(|()| replenished)
                });
                replenished.await?
            }
            Owner::Tenant(tenant) => {
                let plan = plan.locking([Lock::Deployment]).reading(Query::default().deployment_chain());
                let context = self.context.clone();
                let replenished = self.ledger.transact(plan, move |ledger| {
                    let (replenished, event) = replenishment.apply(ledger, None)?;
                    sign_outside_tasks(&context, ledger, Some(tenant.clone()), event).map(|()| replenished)
                });
                replenished.await?
            }
        };
        Ok(committed.into_inner())
    }

    /// Returns whether an ancestor's quarantine still holds the task.
    pub(crate) async fn release(&self, mandate: &Mandate<'_>, task: &TaskId) -> Result<bool> {
        let lineage = self.lineage_for(mandate.person, task).await?;
        let denials = Account::of_task(lineage.task()).gauge(Dimension::Denials, None);
        let plan = Plan::alone().reading(Query::default().task_status(&lineage).readings([&denials]));
        let author = mandate.author();
        let released = self.transact(&lineage, plan, move |transaction| {
            let lineage = transaction.lineage;
            let refuse = |problem: &str| Err(ExecutorError::Refused(format!("{} {problem}", lineage.task().id)));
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
            transaction.ledger.give_back(Some(lineage), &denials, i64::MAX)?;
            transaction.note(author.event(EventKind::Released, transaction.now()))?;
            Ok(is_held_by_an_ancestor)
        });
        Ok(released.await?.into_inner())
    }

    async fn gauges(&self, person: &VerifiedPerson, holder: &Holder) -> Result<(Vec<Gauge>, Owner)> {
        let catalog = &self.context.bundle.catalog;
        match holder {
            Holder::Task(task) => {
                let lineage = self.lineage_for(person, task).await?;
                Ok((Account::gauges_of(&lineage, None, catalog), Owner::Task(lineage)))
            }
            Holder::Share { budget, tenant, per } => {
                require_cover(person, Some(tenant))?;
                let limits = catalog.budgets.get(budget);
                let limits = limits.ok_or_else(|| ExecutorError::not_found(format!("shared budget `{budget}`")))?;
                if per.len() != limits.per.len() {
                    let advice = if limits.per.is_empty() { "Leave out --per" } else { "Give one --per for each" };
                    return Err(ExecutorError::Refused(format!(
                        "`{budget}` is kept per [{}]. {advice}",
                        limits.per.join(", ")
                    )));
                }
                if self.context.bundle.routes.iter().all(|route| !route.tenants.contains(tenant)) {
                    return Err(ExecutorError::Refused(format!("no route has the tenant `{tenant}`. Check --tenant")));
                }
                let grants = self.context.bundle.profiles.values().flat_map(|terms| terms.grants.values());
                let drawn_on = grants.flat_map(|grant| &grant.draws_on).find(|shared| shared.name == *budget);
                let per = drawn_on.map_or_else(|| per.clone(), |shared| shared.canonical_per(per.clone()));
                let account = Account::of_share(budget, tenant, &per, limits.window, limits.allowance.clone());
                Ok((account.gauges(), Owner::Tenant(tenant.clone())))
            }
        }
    }
}

impl Replenishment {
    /// Also gives the event for its receipt.
    fn apply(&self, ledger: &mut Transaction<'_>, lineage: Option<&Lineage>) -> Result<(Replenished, Event)> {
        let given = match ledger.give_back(lineage, &self.gauge, self.amount)? {
            0 => return Err(ExecutorError::Refused(NOTHING_SPENT.to_owned())),
            given => self.gauge.show(given),
        };
        let event = self.author.event(EventKind::Replenished, ledger.now()).about(format!("{given} of {}", self.name));
        let reading = ledger.readings(std::slice::from_ref(&self.gauge))?.pop();
        Ok(((given, reading), event))
    }
}

/// A budget of money has one gauge for each currency, and the amount says which is meant.
fn pick<'a>(gauges: &'a [Gauge], budget: &str, amount: &str) -> Result<(&'a Gauge, i64)> {
    let named = || gauges.iter().filter(|gauge| gauge.place == budget);
    let found = named().find_map(|gauge| Some((gauge, gauge.parse(amount).filter(|amount| *amount > 0)?)));
    found.ok_or_else(|| {
        let limits: Vec<_> = named().map(|gauge| gauge.show(gauge.limit.unwrap_or_default())).collect();
        let names: BTreeSet<_> = gauges.iter().map(|gauge| gauge.place.as_str()).collect();
        ExecutorError::Refused(match limits.as_slice() {
            [] => format!("there is no budget `{budget}` here. There are: {}", Vec::from_iter(names).join(", ")),
            _ => format!("`{amount}` is no amount of this budget. Write it as its limit is: {}", limits.join(" or ")),
        })
    })
}
