//! What is waiting, and who may see it.

use remit_contract::budget::Account;
use remit_contract::{ActionId, Approver, Role, Voter};
use remit_identity::Caller;
use remit_ledger::{Connection, Session, Waiting};
use remit_proto::v1;
use remit_stage::{Context, OrUnavailable};
use tonic::Status;

use crate::question::Question;
use crate::{Approval, ledger_failed};

/// An action's arguments can be large, and a page must fit in one message.
const PAGE_ACTIONS: usize = 16;
/// How many are read from the ledger at a time.
const BATCH_ACTIONS: usize = 32;

impl Question {
    fn is_visible_to(&self, caller: &Caller, context: &Context) -> bool {
        let (tenant, roles) = (&self.lineage.task().tenant, [Role::operator(), Role::auditor()]);
        let oversees = matches!(caller, Caller::Person(it) if roles.iter().any(|role| it.member().holds(role, tenant)));
        oversees || self.voter(caller, context).is_some()
    }

    fn quotes_of_a_model(&self) -> Vec<String> {
        let mut quotes = Vec::new();
        for contract in self.lineage.contracts() {
            let Some(grant) = contract.terms.grants.get(&self.waiting.summary.tool) else { continue };
            // What is sent is the same for the root as for its children.
            let sent = grant.tool.call.references().into_iter().filter(|_| contract.task.parent.is_none());
            let references = grant.approvals.iter().flat_map(|tier| &tier.show).chain(sent);
            quotes.extend(references.filter(|it| contract.quotes_a_model(it)).map(ToString::to_string));
        }
        quotes
    }

    fn describe(&self, caller: &Caller, context: &Context) -> Result<v1::WaitingAction, Status> {
        let (Waiting { action, summary, approvals, why, tainted }, contract) = (&self.waiting, self.lineage.own());
        let tool = &contract
            .terms
            .grants
            .get(&summary.tool)
            .ok_or("its tool is not in its terms")
            .or_unavailable("show this action")?
            .tool;
        let (ballot, now) = (self.ballot(context), context.now());
        let (votes, voter) = (ballot.admissible(&self.votes, now), self.voter(caller, context));
        let has_approved =
            |voter: &Voter| votes.iter().any(|it| it.voter().is_same_as(voter) && ballot.is_fully_current(it, now));
        let given = votes.iter().filter(|vote| ballot.is_current(vote, now));
        let given = given
            .map(|it| v1::GivenApproval { voter: it.voter().name().to_owned(), comment: it.vote().comment.clone() });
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
            from_a_model: self.quotes_of_a_model(),
            budgets: Vec::new(),
            stopped: None,
            may_vote: voter.as_ref().is_some_and(|voter| !has_approved(voter)),
            needs_a_key: voter.as_ref().is_some_and(|voter| ballot.needs_a_key(voter)),
        })
    }
}

impl Approval {
    /// It reads on past what the caller may not see, since a short page or its token would tell of that.
    pub(crate) async fn page_for(
        &self,
        caller: &Caller,
        after: Option<&ActionId>,
    ) -> Result<v1::ListWaitingResponse, Status> {
        let mut after = after.cloned();
        let mut actions = Vec::new();
        loop {
            // Taken anew for each batch, so that a long list keeps no connection from a vote.
            let mut ledger = self.ledger.read().await.map_err(ledger_failed)?;
            let batch = ledger.waiting_after(after.as_ref(), BATCH_ACTIONS).await.map_err(ledger_failed)?;
            after = batch.get(BATCH_ACTIONS - 1).map(|last| last.action.clone());
            for waiting in within_reach(batch, caller, &mut ledger).await.map_err(ledger_failed)? {
                let question = Question::of(&mut ledger, waiting, &self.context).await.map_err(ledger_failed)?;
                if let Some(question) = question.filter(|question| question.is_visible_to(caller, &self.context)) {
                    actions.push(question.describe(caller, &self.context)?);
                }
                if let Some(last) = actions.get(PAGE_ACTIONS - 1) {
                    let next_page_token = Some(last.action.clone());
                    return Ok(v1::ListWaitingResponse { actions, next_page_token });
                }
            }
            if after.is_none() {
                return Ok(v1::ListWaitingResponse { actions, next_page_token: None });
            }
        }
    }

    pub(crate) async fn show_to(&self, caller: &Caller, action: &ActionId) -> Result<v1::WaitingAction, Status> {
        let (mut ledger, context) = (self.ledger.read().await.map_err(ledger_failed)?, &self.context);
        let question = Question::find(&mut ledger, action, context).await?;
        if !question.is_visible_to(caller, context) {
            return Err(question.no_say(caller));
        }
        let tool = question.waiting.summary.tool.as_str();
        let gauges = Account::gauges_of(&question.lineage, Some(tool), &context.bundle.catalog);
        let budgets = ledger.readings(gauges, context.now()).await.map_err(ledger_failed)?;
        let stopped = ledger.stop_for(&question.lineage, Some(&question.waiting.summary.tool)).await;
        Ok(v1::WaitingAction {
            stopped: stopped.map_err(ledger_failed)?.map(|switch| switch.to_string()),
            budgets: budgets.into_iter().map(Into::into).collect(),
            ..question.describe(caller, context)?
        })
    }
}

/// Leaves out, in one query, what is plainly another tenant's. A principal confirms in any tenant.
async fn within_reach(
    mut batch: Vec<Waiting>,
    caller: &Caller,
    ledger: &mut Session<impl Connection>,
) -> remit_ledger::Result<Vec<Waiting>> {
    let Caller::Person(person) = caller else { return Ok(batch) };
    let Some(tenants) = person.tenants() else { return Ok(batch) };
    let tasks = Vec::from_iter(batch.iter().map(|waiting| &waiting.summary.task));
    let own = ledger.tasks_within(&tasks, &tenants).await?;
    let asks_its_principal = |waiting: &Waiting| waiting.approvals.iter().any(|tier| tier.by == Approver::Principal);
    batch.retain(|waiting| own.contains(&waiting.summary.task) || asks_its_principal(waiting));
    Ok(batch)
}
