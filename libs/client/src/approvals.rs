//! What an approver does.

use remit_evidence::person::SignedByPerson;
use remit_evidence::service::Service;
use remit_evidence::vote::{Vote, VoteVerdict};
use remit_identity::channel::Channel;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::approval_service_client::ApprovalServiceClient;
use remit_types::action_summary::ActionSummary;
use remit_types::budget_reading::BudgetReading;
use remit_types::clock::Clock;
use remit_types::limits;
use remit_types::names::{ActionId, PersonName};
use remit_types::people::Membership;
use remit_types::time::{Period, Timestamp};
use serde::Serialize;

use crate::client::Client;
use crate::error::{ClientError, Result};

/// A vote signs `summary`, so show all of it. The rest is context, which only the approval service vouches for.
#[derive(Clone, Debug, Serialize)]
pub struct WaitingAction {
    /// The action's id.
    pub action: ActionId,
    /// Exactly what would be done. A vote signs its digest.
    pub summary: ActionSummary,
    /// The tool's description.
    pub description: String,
    /// What the tool causes.
    pub effects: Vec<String>,
    /// Whether all of its effects can be undone.
    pub reversible: bool,
    /// The task's purpose.
    pub purpose: String,
    /// For whom the agent acts.
    pub principal: String,
    /// The agent's SPIFFE ID.
    pub workload: String,
    /// The task's tenant.
    pub tenant: String,
    /// Written by a model.
    pub why: String,
    /// Whether the task had read untrusted content when it proposed this.
    pub tainted: bool,
    /// Whose votes it needs, in words.
    pub needs: Vec<String>,
    /// The approvals that count at present.
    pub approved_by: Vec<v1::GivenApproval>,
    /// The longest that a vote can count.
    pub valid_for: Period,
    /// When its task ends, and it can no longer be approved.
    pub waits_until: Timestamp,
    /// The task's profile.
    pub profile: String,
    /// The arguments and facts that say who receives data or money.
    pub sends_to: Vec<String>,
    /// Before it runs. A list of actions has none.
    pub budgets: Vec<BudgetReading>,
    /// Whether the caller has a say, and has no approval that still counts in full.
    pub may_vote: bool,
    /// Whether the caller must approve with a key of their own, because a login is not enough.
    pub needs_a_key: bool,
    /// Those of the summary's facts and sent values that a model wrote.
    pub from_a_model: Vec<String>,
    /// The stop switch that keeps it from being approved. A list of actions has none.
    pub stopped: Option<String>,
}

/// A person, as Remit knows them.
#[derive(Clone, Debug, Serialize)]
pub struct Caller {
    /// The name under which their votes and operations are recorded.
    pub name: PersonName,
    /// Their roles, and the tenants in which each holds.
    pub memberships: Vec<Membership>,
}

impl Client {
    /// Whom Remit takes this client's person for.
    pub async fn caller(&self) -> Result<Caller> {
        let request = self.request("/remit.v1.ApprovalService/DescribeCaller", v1::DescribeCallerRequest {})?;
        let v1::DescribeCallerResponse { name, memberships } =
            self.approval()?.describe_caller(request).await?.into_inner();
        let read = |v1::Membership { roles, everywhere, tenants }| {
            let roles = roles.iter().map(|role| InvalidField::parse("roles", role)).collect::<Result<_, _>>()?;
            let tenants =
                tenants.iter().map(|tenant| InvalidField::parse("tenants", tenant)).collect::<Result<_, _>>()?;
            Ok(Membership { roles, tenants: if everywhere { None } else { Some(tenants) } })
        };
        Ok(Caller {
            name: InvalidField::parse("name", &name)?,
            memberships: memberships.into_iter().map(read).collect::<Result<_>>()?,
        })
    }

    /// Every page of [`Self::waiting_page`], oldest first.
    pub async fn waiting_actions(&self) -> Result<Vec<WaitingAction>> {
        let mut actions = Vec::new();
        let mut page_token = None;
        loop {
            let (page, next_page_token) = self.waiting_page(page_token).await?;
            actions.extend(page);
            if next_page_token.is_none() {
                return Ok(actions);
            }
            page_token = next_page_token;
        }
    }

    /// Oldest first, and the token of the next page. One may be empty and still have a next.
    pub async fn waiting_page(&self, page_token: Option<String>) -> Result<(Vec<WaitingAction>, Option<String>)> {
        let request = self.request("/remit.v1.ApprovalService/ListWaiting", v1::ListWaitingRequest { page_token })?;
        let page = self.approval()?.list_waiting(request).await?.into_inner();
        Ok((page.actions.into_iter().map(WaitingAction::from_proto).collect::<Result<_>>()?, page.next_page_token))
    }

    /// One action that waits for approval, with its budgets and any stop switch that holds it.
    pub async fn waiting_action(&self, action: &ActionId) -> Result<WaitingAction> {
        let request =
            self.request("/remit.v1.ApprovalService/GetWaiting", v1::GetWaitingRequest { action: action.to_string() })?;
        let reply = self.approval()?.get_waiting(request).await?.into_inner();
        let waiting = WaitingAction::from_proto(InvalidField::require("action", reply.action)?)?;
        // Somebody who votes without looking must still vote on the action that they named.
        if waiting.action != *action {
            return Err(InvalidField::new("action", "it is another action").into());
        }
        Ok(waiting)
    }

    /// Signs the digest of the summary that is in `waiting`. Returns whether the action is now decided.
    pub async fn vote(&self, waiting: &WaitingAction, verdict: VoteVerdict) -> Result<bool> {
        self.cast(&self.draft_vote(waiting, verdict)?).await
    }

    /// To be given a comment, or another time, before it is cast.
    pub fn draft_vote(&self, waiting: &WaitingAction, verdict: VoteVerdict) -> Result<Vote> {
        let signer = self.signer.as_ref().ok_or(ClientError::NoKey)?;
        let cast_at = Clock::system_now();
        Ok(Vote {
            deployment: signer.deployment.clone(),
            action: waiting.action.clone(),
            digest: waiting.summary.digest(),
            verdict,
            cast_at,
            expires_at: cast_at + waiting.valid_for,
            comment: None,
        })
    }

    /// For services whose clock is not this machine's.
    pub async fn vote_at(&self, waiting: &WaitingAction, verdict: VoteVerdict, cast_at: Timestamp) -> Result<bool> {
        self.cast(&Vote { cast_at, expires_at: cast_at + waiting.valid_for, ..self.draft_vote(waiting, verdict)? })
            .await
    }

    /// Signs `vote` with this client's key and sends it. Returns whether the action is now decided.
    pub async fn cast(&self, vote: &Vote) -> Result<bool> {
        let signer = self.signer.as_ref().ok_or(ClientError::NoKey)?;
        let SignedByPerson { statement, signature, .. } = vote.sign(&signer.key)?;
        self.cast_signed(&vote.action, statement, signature).await
    }

    /// For a vote that something else has signed, such as a passkey.
    pub async fn cast_signed(&self, action: &ActionId, statement: String, signature: String) -> Result<bool> {
        let login = self.signer.as_ref().and_then(|signer| signer.login.clone());
        let vote = Some(v1::SignedStatement { statement, signature, login });
        let message = v1::CastVoteRequest { action: action.to_string(), vote };
        let request = self.request("/remit.v1.ApprovalService/CastVote", message)?;
        Ok(self.approval()?.cast_vote(request).await?.into_inner().decided)
    }

    fn approval(&self) -> Result<ApprovalServiceClient<Channel>> {
        Ok(ApprovalServiceClient::new(self.channel(Service::Approval)?)
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
    }
}

impl WaitingAction {
    fn from_proto(message: v1::WaitingAction) -> Result<Self> {
        Ok(Self {
            action: InvalidField::parse("action", &message.action)?,
            summary: serde_json::from_str(&message.summary_json)
                .map_err(|error| InvalidField::new("summary_json", error))?,
            description: message.description,
            effects: message.effects,
            reversible: message.reversible,
            purpose: message.purpose,
            principal: message.principal,
            workload: message.workload,
            tenant: message.tenant,
            why: message.why,
            tainted: message.tainted,
            needs: message.needs,
            approved_by: message.approved_by,
            valid_for: InvalidField::parse("valid_for", &message.valid_for)?,
            waits_until: InvalidField::parse("waits_until", &message.waits_until)?,
            profile: message.profile,
            sends_to: message.sends_to,
            budgets: message.budgets.into_iter().map(Into::into).collect(),
            may_vote: message.may_vote,
            needs_a_key: message.needs_a_key,
            stopped: message.stopped,
            from_a_model: message.from_a_model,
        })
    }
}
