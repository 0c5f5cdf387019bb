//! What is waiting, and who may see it.

use std::sync::Arc;

use remit_contract::budget::scope::BudgetScope;
use remit_identity::access::AuthorizedCaller;
use remit_ledger::Ledger;
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::documents::WaitingApproval;
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_proto::v1;
use remit_service::context::ServiceContext;
use remit_service::status::OrUnavailable;
use remit_types::approval::Approver;
use remit_types::names::{ActionId, Role};
use remit_types::people::Voter;
use tonic::Status;

use crate::pending_action::PendingAction;
use crate::{ApprovalStage, ledger_failed};

/// An action's arguments can be large, and a page must fit in one message.
const PAGE_ACTIONS: usize = 16;

impl PendingAction {
    fn is_visible_to(&self, caller: &AuthorizedCaller, context: &ServiceContext) -> bool {
        let tenant = &self.lineage.task().tenant;
        let roles = [Role::operator(), Role::auditor()];
        let oversees = matches!(caller, AuthorizedCaller::Person(person) if roles.iter().any(|role| person.member().has_role(role, tenant)));
        oversees || self.voter(caller, context).is_some()
    }

    /// The references, among those that are shown or sent, whose values a model wrote. An approver must not take them
    /// for facts.
    fn model_written_references(&self) -> Vec<String> {
        let mut quotes = Vec::new();
        for contract in self.lineage.contracts() {
            let Some(grant) = contract.terms.grants.get(&self.waiting.summary.tool) else { continue };
            // What is sent is the same for the root as for its children.
            let sent = grant.tool.call.references().into_iter().filter(|_| contract.task.parent.is_none());
            let references = grant.approvals.iter().flat_map(|tier| &tier.show).chain(sent);
            quotes.extend(
                references.filter(|reference| contract.may_hold_model_text(reference)).map(ToString::to_string),
            );
        }
        quotes
    }

    fn describe(&self, caller: &AuthorizedCaller, context: &ServiceContext) -> Result<v1::WaitingAction, Status> {
        let WaitingApproval { action, summary, approvals, why, tainted } = &*self.waiting;
        let contract = self.lineage.own();
        let tool = &contract
            .terms
            .grants
            .get(&summary.tool)
            .ok_or("its tool is not in its terms")
            .or_unavailable("show this action")?
            .tool;
        let ballot = self.ballot(context);
        let now = context.now();
        let votes = ballot.admissible(&self.votes, now);
        let voter = self.voter(caller, context);
        let has_approved = |voter: &Voter| {
            votes.iter().any(|vote| vote.voter().is_same_as(voter) && ballot.is_fully_current(vote, now))
        };
        let given = votes.iter().filter(|vote| ballot.is_current(vote, now));
        let given = given.map(|vote| v1::GivenApproval {
            voter: vote.voter().name().to_owned(),
            comment: vote.vote().comment.clone(),
        });
        Ok(v1::WaitingAction {
            action: action.to_string(),
            summary_json: serde_json::to_string(summary).or_unavailable("show this action")?,
            description: tool.description.clone(),
            effects: tool.effects.clone(),
            reversible: tool.is_reversible(),
            purpose: contract.terms.purpose.clone(),
            principal: contract.task.principal.to_string(),
            workload: contract.task.workload.to_string(),
            tenant: contract.task.tenant.to_string(),
            why: why.clone(),
            tainted: *tainted,
            needs: approvals.iter().map(ToString::to_string).collect(),
            approved_by: given.collect(),
            valid_for: approvals.iter().map(|approval| approval.valid_for).max().unwrap_or_default().to_string(),
            waits_until: contract.task.expires_at.to_string(),
            profile: contract.terms.profile.to_string(),
            sends_to: tool
                .sends_to
                .iter()
                .cloned()
                .chain(tool.sends_to_records.iter().map(ToString::to_string))
                .collect(),
            from_a_model: self.model_written_references(),
            budgets: Vec::new(),
            stopped: None,
            may_vote: voter.as_ref().is_some_and(|voter| !has_approved(voter)),
            needs_a_key: voter.as_ref().is_some_and(|voter| ballot.requires_key(voter)),
        })
    }
}

impl ApprovalStage {
    /// One page of the actions that the caller may see. It reads on past the others, since a short page or its token
    /// would reveal them.
    pub(crate) async fn list_pending(
        &self,
        caller: &AuthorizedCaller,
        after: Option<&ActionId>,
    ) -> Result<v1::ListWaitingResponse, Status> {
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Reports);
        let mut after = after.cloned();
        let mut actions = Vec::new();
        loop {
            let batch = ledger.waiting_after(after.as_ref()).await.map_err(ledger_failed)?;
            let Some(last) = batch.last() else {
                return Ok(v1::ListWaitingResponse { actions, next_page_token: None });
            };
            after = Some(last.action.clone());
            for question in load_candidates(batch, caller, &ledger).await.map_err(ledger_failed)? {
                let question = question.with_logins(&self.context).await;
                if question.is_visible_to(caller, &self.context) {
                    actions.push(question.describe(caller, &self.context)?);
                }
                if let Some(last) = actions.get(PAGE_ACTIONS - 1) {
                    let next_page_token = Some(last.action.clone());
                    return Ok(v1::ListWaitingResponse { actions, next_page_token });
                }
            }
        }
    }

    pub(crate) async fn get_pending(
        &self,
        caller: &AuthorizedCaller,
        action: &ActionId,
    ) -> Result<v1::WaitingAction, Status> {
        let question = self.find_pending(action).await?;
        let context = &self.context;
        if !question.is_visible_to(caller, context) {
            return Err(question.no_say_error(caller));
        }
        let lineage = question.lineage.clone();
        let tool = question.waiting.summary.tool.clone();
        let gauges = BudgetScope::limits_of(&lineage, Some(tool.as_str()), &context.bundle.catalog);
        let found = self.ledger.view(None, ReadSet::default().readings(&gauges), move |view| {
            Ok((view.readings(&gauges)?, view.stop_for(&lineage, Some(&tool))))
        });
        let (budgets, stopped) = found.await.map_err(ledger_failed)?;
        Ok(v1::WaitingAction {
            stopped: stopped.map(|switch| switch.to_string()),
            budgets: budgets.into_iter().map(Into::into).collect(),
            ..question.describe(caller, context)?
        })
    }
}

/// Loads the pending actions of `batch`, but first leaves out, in one query, what is plainly another tenant's. A
/// principal may confirm in any tenant.
async fn load_candidates(
    mut batch: Vec<WaitingApproval>,
    caller: &AuthorizedCaller,
    ledger: &Ledger,
) -> remit_ledger::error::Result<Vec<PendingAction>> {
    if let AuthorizedCaller::Person(person) = caller
        && let Some(tenants) = person.tenants()
    {
        let tasks = Vec::from_iter(batch.iter().map(|waiting| &waiting.summary.task));
        let own = ledger.tasks_within(&tasks, &tenants).await?;
        let asks_its_principal =
            |waiting: &WaitingApproval| waiting.approvals.iter().any(|tier| tier.by == Approver::Principal);
        batch.retain(|waiting| own.contains(&waiting.summary.task) || asks_its_principal(waiting));
    }
    let query = batch
        .iter()
        .fold(ReadSet::default(), |query, waiting| query.lineage(&waiting.summary.task).votes(&waiting.action));
    let batch = Vec::from_iter(batch.into_iter().map(Arc::new));
    ledger.view(None, query, move |view| load_all(view, &batch)).await
}

/// It goes on past the first that lacks a row, so that one more round trip fetches the rows of them all.
fn load_all(view: &Transaction<'_>, batch: &[Arc<WaitingApproval>]) -> remit_ledger::error::Result<Vec<PendingAction>> {
    let each = Vec::from_iter(batch.iter().map(|waiting| PendingAction::load(view, waiting.clone())));
    each.into_iter().filter_map(Result::transpose).collect()
}
