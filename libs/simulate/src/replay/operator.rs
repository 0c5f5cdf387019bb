//! Does in a harness what an operator or a reconcile query did.

use std::sync::Arc;

use anyhow::Result;
use remit_client::{BudgetHolder, Client};
use remit_config::bundle::Bundle;
use remit_types::budget_reading::BudgetReading;
use remit_types::limits;
use remit_types::names::{ActionId, Role, TaskId, Tenant};
use remit_types::outcome::State;
use remit_types::people::Person;

use crate::harness::{Harness, split_refusal};

const NAME: &str = "replay-operator";
const REASON: &str = "a replay";

/// Under another bundle there may be nothing to release, give back or settle, so a refusal is no error.
pub(super) struct ReplayOperator(Arc<Client>);

impl ReplayOperator {
    pub(super) fn add_to(bundle: &mut Bundle) -> Result<()> {
        bundle.people.0.insert(NAME.parse()?, Person { roles: [Role::operator()].into(), ..Person::default() });
        Ok(())
    }

    pub(super) async fn of(harness: &Harness) -> Result<Self> {
        harness.client(NAME).await.map(Self)
    }

    pub(super) async fn budgets(&self, task: &TaskId) -> Result<Vec<BudgetReading>> {
        Ok(self.0.budgets(&BudgetHolder::Task(task.clone())).await?)
    }

    /// A task that is not quarantined here gets its denials back all the same.
    pub(super) async fn release(&self, task: &TaskId) -> Result<()> {
        if split_refusal(self.0.release_task(task, REASON).await)?.is_err() {
            let holder = BudgetHolder::Task(task.clone());
            self.give_back(&holder, "budget.denials", &limits::QUANTITY.to_string()).await?;
        }
        Ok(())
    }

    /// `detail` is `AMOUNT of BUDGET`. With no `task`, it goes on ` for [VALUE, ..]`.
    pub(super) async fn replenish(&self, task: Option<&TaskId>, tenant: Tenant, detail: &str) -> Result<()> {
        let Some((amount, place)) = detail.split_once(" of ") else { return Ok(()) };
        if let Some(task) = task {
            return self.give_back(&BudgetHolder::Task(task.clone()), place, amount).await;
        }
        let Some((place, values)) = place.strip_suffix(']').and_then(|rest| rest.split_once(" for [")) else {
            return Ok(());
        };
        let Some(name) = place.split('.').nth(1) else { return Ok(()) };
        let per = values.split_terminator(", ").map(str::to_owned).collect();
        self.give_back(&BudgetHolder::Share { budget: name.parse()?, tenant, per }, place, amount).await
    }

    /// Returns whether this settled it.
    pub(super) async fn resolve(&self, action: &ActionId, state: State, reference: Option<String>) -> Result<bool> {
        let resolve = async |state, reference| split_refusal(self.0.resolve(action, state, REASON, reference).await);
        if resolve(state, None).await?.is_ok() {
            return Ok(true);
        }
        if state == State::FailedBeforeEffect {
            // An operator must wait to say that a write never arrived. A refusal frees the same, and at once.
            return Ok(resolve(State::Rejected, None).await?.is_ok());
        }
        // An action that is settled already can still be given its reference.
        resolve(state, reference).await.map(|_| false)
    }

    async fn give_back(&self, holder: &BudgetHolder, budget: &str, amount: &str) -> Result<()> {
        split_refusal(self.0.replenish(holder, budget, amount, REASON).await).map(drop)
    }
}
