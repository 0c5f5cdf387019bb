//! Listing, showing and ending tasks, for its router and for the people who oversee it.

use remit_contract::budget::scope::BudgetScope;
use remit_contract::task::lineage::Lineage;
use remit_evidence::receipt::{Event, EventKind};
use remit_identity::access::AuthorizedCaller;
use remit_ledger::Ledger;
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::error::LedgerError;
use remit_ledger::reports::TaskFilter;
use remit_ledger::tables::tasks::{TaskLabel, TaskStatus};
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_proto::v1;
use remit_types::contract_text::ContractText;
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use crate::error::{IssuerError, Result};
use crate::issuer::Issuer;

const PAGE_TASKS: usize = 25;

impl Issuer {
    /// A task's state, contracts and budgets.
    pub(crate) async fn describe(&self, caller: &AuthorizedCaller, task: &TaskId) -> Result<v1::GetTaskResponse> {
        let (texts, lineage) = self.find_task(caller, task).await?;
        let limits = BudgetScope::limits_of(&lineage, None, &self.context.bundle.catalog);
        let reads = ReadSet::default().task_status(&lineage).readings(&limits);
        let ledger = self.ledger_for(caller, ConnectionPurpose::Reports);
        let described = ledger.view(None, reads, move |view| {
            let status = view.task_status(&lineage)?;
            Ok::<_, IssuerError>(v1::GetTaskResponse {
                state: state_name(&lineage, &status, view.now()),
                tainted: status.labels.contains(&TaskLabel::Tainted),
                contracts: Vec::new(),
                budgets: view.readings(&limits)?.into_iter().map(Into::into).collect(),
            })
        });
        let contracts =
            texts.into_iter().map(|text| v1::StoredContract { terms_json: text.terms, task_json: text.task });
        Ok(v1::GetTaskResponse { contracts: contracts.collect(), ..described.await? })
    }

    pub(crate) async fn list(&self, filter: &TaskFilter) -> Result<v1::ListTasksResponse> {
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Reports);
        let page = ledger.tasks(filter, PAGE_TASKS).await?;
        let next_page_token = page.get(PAGE_TASKS - 1).map(TaskId::to_string);
        let reads = page.iter().fold(ReadSet::default(), ReadSet::lineage);
        let tasks = ledger.view(None, reads, move |view| list_tasks(view, &page)).await?;
        Ok(v1::ListTasksResponse { tasks, next_page_token })
    }

    /// Ends a task, and returns how it ended, which is the earlier way if it had already. It takes the lock that
    /// reserving takes, so once this returns nothing more is reserved.
    pub(crate) async fn end(
        &self,
        caller: &AuthorizedCaller,
        task: &TaskId,
        how: EventKind,
        reason: Option<String>,
    ) -> Result<EventKind> {
        let (_, lineage) = self.find_task(caller, task).await?;
        // A person bypasses the tenant's queue, so that busy agents cannot delay a revocation.
        let plan = if matches!(caller, AuthorizedCaller::Person(_)) {
            Plan::alone()
        } else {
            Plan::shared_within(&lineage.task().tenant)
        };
        let plan = plan.locking([Lock::tree(&lineage)]).reading(ReadSet::default().task_status(&lineage));
        let by = caller.to_string();
        let ledger = self.ledger_for(caller, ConnectionPurpose::Operators);
        let ended = ledger.transact(plan, move |ledger| {
            if let Some(earlier) = ledger.task_status(&lineage)?.ended {
                return Ok(earlier);
            }
            ledger.end_task(&lineage, &Event { reason: reason.clone(), ..Event::new(how, &by, ledger.now()) })?;
            Ok::<_, IssuerError>(how)
        });
        Ok(ended.await?.into_inner())
    }

    /// People get the connections that are kept for `for_people`, so that agents cannot starve them.
    fn ledger_for(&self, caller: &AuthorizedCaller, for_people: ConnectionPurpose) -> Ledger {
        self.ledger.for_purpose(if matches!(caller, AuthorizedCaller::Person(_)) {
            for_people
        } else {
            ConnectionPurpose::Actions
        })
    }

    /// A router finds only its own tasks, and a person only those of their tenants.
    async fn find_task(&self, caller: &AuthorizedCaller, id: &TaskId) -> Result<(Vec<ContractText>, Lineage)> {
        let texts = self.ledger_for(caller, ConnectionPurpose::Operators).contract_texts(None, id).await?;
        if texts.is_empty() {
            return Err(IssuerError::UnknownTask(id.clone()));
        }
        let lineage = Lineage::parse(&texts).map_err(LedgerError::from)?;

        let task = lineage.task();
        let is_theirs = match caller {
            AuthorizedCaller::Person(person) => person.covers(Some(&task.tenant)),
            // An agent that is also some other task's router must not read its own bound values.
            AuthorizedCaller::Workload(workload) => *workload == task.router && *workload != task.workload,
            AuthorizedCaller::Stage(_) => false,
        };
        if is_theirs { Ok((texts, lineage)) } else { Err(IssuerError::UnknownTask(id.clone())) }
    }
}

fn list_tasks(view: &Transaction<'_>, ids: &[TaskId]) -> Result<Vec<v1::ListedTask>, LedgerError> {
    // Each is asked for before any may fail, so that one more round trip fetches all the terms that are not known.
    let lineages = Vec::from_iter(ids.iter().map(|id| view.lineage(id)));
    let lineages = lineages.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
    view.require(lineages.iter().fold(ReadSet::default(), ReadSet::task_status))?;
    let list = |lineage: &Lineage| {
        Ok(v1::ListedTask {
            task: lineage.task().id.to_string(),
            state: state_name(lineage, &view.task_status(lineage)?, view.now()),
            profile: lineage.own().terms.profile.to_string(),
            principal: lineage.task().principal.to_string(),
            tenant: lineage.task().tenant.to_string(),
            opened_at: lineage.task().opened_at.to_string(),
        })
    };
    lineages.iter().map(list).collect()
}

fn state_name(lineage: &Lineage, status: &TaskStatus, now: Timestamp) -> String {
    match status.ended {
        Some(how) => how.to_string(),
        None if now >= lineage.task().expires_at => "expired".to_owned(),
        None if status.labels.contains(&TaskLabel::Quarantined) => "quarantined".to_owned(),
        None => "open".to_owned(),
    }
}
