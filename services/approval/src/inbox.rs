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
use remit_types::approval::Approver;
use remit_types::names::{ActionId, Role};
use remit_types::people::Voter;

use crate::error::{ApprovalError, Result};
use crate::pending_action::PendingAction;
use crate::stage::ApprovalStage;

/// An action's arguments can be large, and a page must fit in one message.
const PAGE_ACTIONS: usize = 16;

impl PendingAction {
    /// Operators and auditors of its tenant may see it, and so may whoever can vote on it.
    fn is_visible_to(&self, caller: &AuthorizedCaller, context: &ServiceContext) -> bool {
        if let AuthorizedCaller::Person(person) = caller {
            let tenant = &self.lineage.task().tenant;
            if [Role::operator(), Role::auditor()].iter().any(|role| person.member().has_role(role, tenant)) {
                return true;
            }
        }
        self.voter(caller, context).is_some()
    }

    /// The references, among those that are shown or sent, whose values a model wrote. An approver must not take them
    /// for facts.
    fn model_written_references(&self) -> Vec<String> {
        let mut found = Vec::new();
        for contract in self.lineage.contracts() {
            let Some(grant) = contract.terms.grants.get(&self.waiting.summary.tool) else { continue };
            let mut references = Vec::from_iter(grant.approvals.iter().flat_map(|tier| &tier.show));
            // What is sent is the same for the root as for its children, so it is looked at once.
            if contract.task.parent.is_none() {
                references.extend(grant.tool.call.references());
            }
            references.retain(|reference| contract.may_hold_model_text(reference));
            found.extend(references.iter().map(ToString::to_string));
        }
        found
    }

    /// What an approver is shown, except for the budgets and stop switches, which take another read.
    fn describe(&self, caller: &AuthorizedCaller, context: &ServiceContext) -> Result<v1::WaitingAction> {
        let WaitingApproval { action, summary, approvals, why, tainted } = &*self.waiting;
        let contract = self.lineage.own();
        let tool = &contract.terms.grants.get(&summary.tool).ok_or(ApprovalError::ToolNotInTerms)?.tool;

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
        let sends_to = tool.sends_to.iter().cloned().chain(tool.sends_to_records.iter().map(ToString::to_string));

        Ok(v1::WaitingAction {
            action: action.to_string(),
            summary_json: serde_json::to_string(summary)?,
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
            sends_to: sends_to.collect(),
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
    ) -> Result<v1::ListWaitingResponse> {
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Reports);
        let mut after = after.cloned();
        let mut actions = Vec::new();
        loop {
            let batch = ledger.waiting_after(after.as_ref()).await?;
            let Some(last) = batch.last() else {
                return Ok(v1::ListWaitingResponse { actions, next_page_token: None });
            };
            after = Some(last.action.clone());
            for pending in load_candidates(batch, caller, &ledger).await? {
                let pending = pending.with_logins(&self.context).await;
                if pending.is_visible_to(caller, &self.context) {
                    actions.push(pending.describe(caller, &self.context)?);
                }
                if let Some(last) = actions.get(PAGE_ACTIONS - 1) {
                    let next_page_token = Some(last.action.clone());
                    return Ok(v1::ListWaitingResponse { actions, next_page_token });
                }
            }
        }
    }

    /// One action, with the state of its budgets and any stop switch that holds it.
    pub(crate) async fn get_pending(&self, caller: &AuthorizedCaller, action: &ActionId) -> Result<v1::WaitingAction> {
        let pending = self.find_pending(action).await?;
        let context = &self.context;
        if !pending.is_visible_to(caller, context) {
            return Err(pending.no_say_error(caller));
        }
        let lineage = pending.lineage.clone();
        let tool = pending.waiting.summary.tool.clone();
        let limits = BudgetScope::limits_of(&lineage, Some(tool.as_str()), &context.bundle.catalog);
        let found = self.ledger.view(None, ReadSet::default().readings(&limits), move |view| {
            Ok::<_, ApprovalError>((view.readings(&limits)?, view.stop_for(&lineage, Some(&tool))))
        });
        let (budgets, stopped) = found.await?;
        Ok(v1::WaitingAction {
            stopped: stopped.map(|switch| switch.to_string()),
            budgets: budgets.into_iter().map(Into::into).collect(),
            ..pending.describe(caller, context)?
        })
    }
}

/// Loads the pending actions of `batch`, but first leaves out, in one query, what is plainly another tenant's. A
/// principal may confirm in any tenant.
async fn load_candidates(
    mut batch: Vec<WaitingApproval>,
    caller: &AuthorizedCaller,
    ledger: &Ledger,
) -> Result<Vec<PendingAction>> {
    if let AuthorizedCaller::Person(person) = caller
        && let Some(tenants) = person.tenants()
    {
        let tasks = Vec::from_iter(batch.iter().map(|waiting| &waiting.summary.task));
        let own = ledger.tasks_within(&tasks, &tenants).await?;
        let asks_its_principal =
            |waiting: &WaitingApproval| waiting.approvals.iter().any(|tier| tier.by == Approver::Principal);
        batch.retain(|waiting| own.contains(&waiting.summary.task) || asks_its_principal(waiting));
    }
    let reads = batch
        .iter()
        .fold(ReadSet::default(), |reads, waiting| reads.lineage(&waiting.summary.task).votes(&waiting.action));
    let batch = Vec::from_iter(batch.into_iter().map(Arc::new));
    ledger.view(None, reads, move |view| load_all(view, &batch)).await
}

/// Loads each action. It tries them all before it fails for a row that has not been read, so that one more round
/// trip fetches the rows of them all.
fn load_all(view: &Transaction<'_>, batch: &[Arc<WaitingApproval>]) -> Result<Vec<PendingAction>> {
    let each = Vec::from_iter(batch.iter().map(|waiting| PendingAction::load(view, waiting.clone())));
    each.into_iter().filter_map(Result::transpose).collect()
}
