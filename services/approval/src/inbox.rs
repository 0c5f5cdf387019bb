//! What is waiting, and who may see it.

use std::sync::Arc;

use remit_contract::budget::Account;
use remit_contract::{ActionId, Approver, Role, Voter};
use remit_identity::Caller;
use remit_ledger::{Ledger, Purpose, Query, Transaction, Waiting};
use remit_proto::v1;
use remit_stage::{Context, OrUnavailable};
use tonic::Status;

use crate::question::Question;
use crate::{Approval, ledger_failed};

/// An action's arguments can be large, and a page must fit in one message.
const PAGE_ACTIONS: usize = 16;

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
        let (Waiting { action, summary, approvals, why, tainted }, contract) = (&*self.waiting, self.lineage.own());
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
        let ledger = self.ledger.for_purpose(Purpose::Reports);
        let mut after = after.cloned();
        let mut actions = Vec::new();
        loop {
            let batch = ledger.waiting_after(after.as_ref()).await.map_err(ledger_failed)?;
            let Some(last) = batch.last() else {
                return Ok(v1::ListWaitingResponse { actions, next_page_token: None });
            };
            after = Some(last.action.clone());
            for question in questions_within_reach(batch, caller, &ledger).await.map_err(ledger_failed)? {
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

    pub(crate) async fn show_to(&self, caller: &Caller, action: &ActionId) -> Result<v1::WaitingAction, Status> {
        let (question, context) = (self.find(action).await?, &self.context);
        if !question.is_visible_to(caller, context) {
            return Err(question.no_say(caller));
        }
        let (lineage, tool) = (question.lineage.clone(), question.waiting.summary.tool.clone());
        let gauges = Account::gauges_of(&lineage, Some(tool.as_str()), &context.bundle.catalog);
        let found = self.ledger.view(None, Query::default().readings(&gauges), move |view| {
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

/// It first leaves out, in one query, what is plainly another tenant's. A principal confirms in any tenant.
async fn questions_within_reach(
    mut batch: Vec<Waiting>,
    caller: &Caller,
    ledger: &Ledger,
) -> remit_ledger::Result<Vec<Question>> {
    if let Caller::Person(person) = caller
        && let Some(tenants) = person.tenants()
    {
        let tasks = Vec::from_iter(batch.iter().map(|waiting| &waiting.summary.task));
        let own = ledger.tasks_within(&tasks, &tenants).await?;
        let asks_its_principal =
            |waiting: &Waiting| waiting.approvals.iter().any(|tier| tier.by == Approver::Principal);
        batch.retain(|waiting| own.contains(&waiting.summary.task) || asks_its_principal(waiting));
    }
    let query = batch
        .iter()
        .fold(Query::default(), |query, waiting| query.lineage(&waiting.summary.task).votes(&waiting.action));
    let batch = Vec::from_iter(batch.into_iter().map(Arc::new));
    ledger.view(None, query, move |view| questions(view, &batch)).await
}

/// It goes on past the first that lacks a row, so that one more round trip fetches the rows of them all.
fn questions(view: &Transaction<'_>, batch: &[Arc<Waiting>]) -> remit_ledger::Result<Vec<Question>> {
    let each = Vec::from_iter(batch.iter().map(|waiting| Question::of(view, waiting.clone())));
    each.into_iter().filter_map(Result::transpose).collect()
}
