//! What an approver does.

use remit_contract::budget::Reading;
use remit_contract::decision::Summary;
use remit_contract::{ActionId, Membership, Period, PersonName, Timestamp, limits};
use remit_evidence::{Service, SignedByPerson, Verdict, Vote};
use remit_identity::Channel;
use remit_proto::v1::approval_service_client::ApprovalServiceClient;
use remit_proto::{Malformed, v1};
use serde::Serialize;

use crate::{Client, ClientError, Result, now};

/// A vote signs `summary`, so show all of it. The rest is context, which only the approval service vouches for.
#[derive(Clone, Debug, Serialize)]
pub struct WaitingAction {
    pub action: ActionId,
    pub summary: Summary,
    pub description: String,
    pub effects: Vec<String>,
    pub reversible: bool,
    pub purpose: String,
    pub principal: String,
    pub workload: String,
    pub tenant: String,
    /// Written by a model.
    pub why: String,
    pub tainted: bool,
    pub needs: Vec<String>,
    pub approved_by: Vec<v1::GivenApproval>,
    pub valid_for: Period,
    pub waits_until: Timestamp,
    pub profile: String,
    /// The arguments and facts that say who receives data or money.
    pub sends_to: Vec<String>,
    /// Before it runs. A list of actions has none.
    pub budgets: Vec<Reading>,
    pub may_vote: bool,
    pub needs_a_key: bool,
    /// Those of the summary's facts and sent values that a model wrote.
    pub from_a_model: Vec<String>,
    /// The stop switch that keeps it from being approved. A list of actions has none.
    pub stopped: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Caller {
    pub name: PersonName,
    pub memberships: Vec<Membership>,
}

impl Client {
    /// Whom Remit takes this client's person for.
    pub async fn caller(&self) -> Result<Caller> {
        let request = self.request("/remit.v1.ApprovalService/DescribeCaller", v1::DescribeCallerRequest {})?;
        let v1::DescribeCallerResponse { name, memberships } =
            self.approval()?.describe_caller(request).await?.into_inner();
        let read = |v1::Membership { roles, everywhere, tenants }| {
            let roles = roles.iter().map(|role| Malformed::parse("roles", role)).collect::<Result<_, _>>()?;
            let tenants = tenants.iter().map(|tenant| Malformed::parse("tenants", tenant)).collect::<Result<_, _>>()?;
            Ok(Membership { roles, tenants: (!everywhere).then_some(tenants) })
        };
        Ok(Caller {
            name: Malformed::parse("name", &name)?,
            memberships: memberships.into_iter().map(read).collect::<Result<_>>()?,
        })
    }

    pub async fn waiting_actions(&self) -> Result<Vec<WaitingAction>> {
        let (mut actions, mut next) = self.waiting_page(None).await?;
        while next.is_some() {
            let page = self.waiting_page(next).await?;
            actions.extend(page.0);
            next = page.1;
        }
        Ok(actions)
    }

    /// Oldest first, and the token of the next page. One may be empty and still have a next.
    pub async fn waiting_page(&self, page_token: Option<String>) -> Result<(Vec<WaitingAction>, Option<String>)> {
        let request = self.request("/remit.v1.ApprovalService/ListWaiting", v1::ListWaitingRequest { page_token })?;
        let page = self.approval()?.list_waiting(request).await?.into_inner();
        Ok((page.actions.into_iter().map(WaitingAction::read).collect::<Result<_>>()?, page.next_page_token))
    }

    pub async fn waiting_action(&self, action: &ActionId) -> Result<WaitingAction> {
        let request =
            self.request("/remit.v1.ApprovalService/GetWaiting", v1::GetWaitingRequest { action: action.to_string() })?;
        let waiting = WaitingAction::read(Malformed::require(
            "action",
            self.approval()?.get_waiting(request).await?.into_inner().action,
        )?)?;
        // Somebody who votes without looking must still vote on the action that they named.
        if waiting.action == *action {
            Ok(waiting)
        } else {
            Err(Malformed::new("action", "it is another action").into())
        }
    }

    /// Signs the digest of the summary that is in `waiting`. Returns whether the action is now decided.
    pub async fn vote(&self, waiting: &WaitingAction, verdict: Verdict) -> Result<bool> {
        self.cast(&self.draft_vote(waiting, verdict)?).await
    }

    /// To be given a comment, or another time, before it is cast.
    pub fn draft_vote(&self, waiting: &WaitingAction, verdict: Verdict) -> Result<Vote> {
        let (signer, cast_at) = (self.signer.as_ref().ok_or(ClientError::NoKey)?, now());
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
    pub async fn vote_at(&self, waiting: &WaitingAction, verdict: Verdict, cast_at: Timestamp) -> Result<bool> {
        self.cast(&Vote { cast_at, expires_at: cast_at + waiting.valid_for, ..self.draft_vote(waiting, verdict)? })
            .await
    }

    pub async fn cast(&self, vote: &Vote) -> Result<bool> {
        let SignedByPerson { statement, signature, .. } =
            vote.sign(&self.signer.as_ref().ok_or(ClientError::NoKey)?.key)?;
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
    fn read(message: v1::WaitingAction) -> Result<Self> {
        Ok(Self {
            action: Malformed::parse("action", &message.action)?,
            summary: serde_json::from_str(&message.summary_json)
                .map_err(|error| Malformed::new("summary_json", error))?,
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
            valid_for: Malformed::parse("valid_for", &message.valid_for)?,
            waits_until: Malformed::parse("waits_until", &message.waits_until)?,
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
