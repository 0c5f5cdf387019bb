//! Showing and replenishing budgets, and releasing a task that has used up its denials.

use std::collections::BTreeSet;

use remit_contract::budget::{Account, Charge, Dimension, Gauge, Reading};
use remit_contract::{BudgetName, Lineage, TaskId, Tenant};
use remit_evidence::{EventKind, VerifiedPerson};
use remit_ledger::{Lock, Locked};

use super::Books;
use crate::ExecutorError;
use crate::error::Result;
use crate::mandate::{Mandate, require_cover};

const NOTHING_SPENT: &str = "nothing is spent that can be given back. What an open action has reserved stays with it";

pub(crate) enum Holder {
    Task(TaskId),
    Share { budget: BudgetName, tenant: Tenant, per: Vec<String> },
}

/// Whose chain a receipt goes in.
enum Owner {
    Task(Box<Lineage>),
    Tenant(Tenant),
}

impl Books {
    pub(crate) async fn budgets(&self, person: &VerifiedPerson, holder: &Holder) -> Result<Vec<Reading>> {
        let (gauges, _) = self.gauges(person, holder).await?;
        Ok(self.ledger.read().await?.readings(gauges, self.now()).await?)
    }

    /// Gives how much was given back, and the budget afterwards.
    pub(crate) async fn replenish(
        &self,
        mandate: &Mandate<'_>,
        holder: &Holder,
        budget: &str,
        amount: &str,
    ) -> Result<(String, Option<Reading>)> {
        let (gauges, owner) = self.gauges(mandate.person, holder).await?;
        let (gauge, amount) = pick(&gauges, budget, amount)?;
        let locks: Vec<_> = Lock::shared_meters(&[Charge::of(gauge.clone(), 0)]).collect();
        let share =
            if let Holder::Share { per, .. } = holder { format!(" for [{}]", per.join(", ")) } else { String::new() };
        let event = |given: &str| {
            mandate.event(EventKind::Replenished, self.now()).about(format!("{given} of {budget}{share}"))
        };
        let given;
        let mut ledger = match &owner {
            Owner::Task(lineage) => {
                let mut page = self.page(lineage, locks).await?;
                given = self.give_back(&mut page.ledger, gauge, amount).await?;
                page.note(event(&given)).await?;
                page.ledger
            }
            Owner::Tenant(tenant) => {
                let mut ledger = self.begin([locks, vec![Lock::Deployment]].concat()).await?;
                given = self.give_back(&mut ledger, gauge, amount).await?;
                self.record_outside_tasks(&mut ledger, Some(tenant.clone()), event(&given)).await?;
                ledger
            }
        };
        let reading = ledger.readings(vec![gauge.clone()], self.now()).await?.pop();
        ledger.commit().await?;
        Ok((given, reading))
    }

    /// Returns whether an ancestor's quarantine still holds the task.
    pub(crate) async fn release(&self, mandate: &Mandate<'_>, task: &TaskId) -> Result<bool> {
        let lineage = self.lineage_for(mandate.person, task).await?;
        let mut page = self.page(&lineage, []).await?;
        let was_own = page.ledger.lift_quarantine(task).await?;
        let history = page.ledger.history(&lineage).await?;
        let ancestors: Vec<_> = lineage.contracts().skip(1).map(|it| it.task.id.as_str()).collect();
        let problem = match (history.has_ended(&lineage, page.now), was_own, history.quarantined) {
            (true, ..) => "has ended".to_owned(),
            (_, false, true) => {
                format!("is held by the quarantine of an ancestor. Release that: {}", ancestors.join(", "))
            }
            (_, false, false) => "is not quarantined".to_owned(),
            (false, true, is_still_held) => {
                let denials = Account::of_task(lineage.task()).gauge(Dimension::Denials, None);
                page.ledger.give_back(&denials, i64::MAX, page.now).await?;
                page.note(mandate.event(EventKind::Released, page.now)).await?;
                return page.commit().await.map(|()| is_still_held);
            }
        };
        Err(ExecutorError::Refused(format!("{task} {problem}")))
    }

    async fn gauges(&self, person: &VerifiedPerson, holder: &Holder) -> Result<(Vec<Gauge>, Owner)> {
        let catalog = &self.context.bundle.catalog;
        match holder {
            Holder::Task(task) => {
                let lineage = self.lineage_for(person, task).await?;
                Ok((Account::gauges_of(&lineage, None, catalog), Owner::Task(Box::new(lineage))))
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

    async fn give_back(&self, ledger: &mut Locked, gauge: &Gauge, amount: i64) -> Result<String> {
        match ledger.give_back(gauge, amount, self.now()).await? {
            0 => Err(ExecutorError::Refused(NOTHING_SPENT.to_owned())),
            given => Ok(gauge.show(given)),
        }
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
