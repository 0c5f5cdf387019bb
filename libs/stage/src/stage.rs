//! A stage is one function from an action to narrow, deny or hold. This is everything around it.

use std::error::Error;

use remit_contract::{ActionId, Denial, ReasonCode, limits};
use remit_evidence::Service;
use remit_evidence::token::{self, Claim};
use remit_proto::v1::approval_service_client::ApprovalServiceClient;
use remit_proto::v1::conclude_request::Conclusion;
use remit_proto::v1::credential_broker_service_client::CredentialBrokerServiceClient;
use remit_proto::v1::executor_service_client::ExecutorServiceClient;
use remit_proto::v1::policy_evaluator_service_client::PolicyEvaluatorServiceClient;
use remit_proto::v1::state_resolver_service_client::StateResolverServiceClient;
use remit_proto::{Malformed, v1};
use tonic::{Code, Request, Status};

use crate::{Admitted, Context, OrUnavailable, Passage, Trace, unanswered};

pub trait Stage: Sync {
    type Claim: Claim + Send;

    /// Whether it reads a record or tells anybody of an action, and so must verify the token first. A stage that only
    /// narrows need not: the executor verifies the whole chain before it runs, parks or records anything.
    fn looks_outside(&self) -> bool;

    fn examine(&self, passage: &mut Passage) -> impl Future<Output = Result<Verdict<Self::Claim>, Status>> + Send;
}

#[derive(Debug)]
pub enum Verdict<C> {
    /// Sign this claim, and pass the action on.
    Narrow(C),
    Deny(Denial),
    Hold(Hold),
    /// Have this recorded, and then fail with this status.
    Unanswered(Denial, Status),
    /// The executor has already given this outcome.
    Concluded(v1::Outcome),
}

#[derive(Debug)]
pub enum Hold {
    ForApproval,
    AsRepeatOf(ActionId),
}

impl Context {
    /// Handles the RPC by which the stage before hands over an action.
    pub async fn receive<S: Stage, R>(
        &self,
        stage: &S,
        request: Request<R>,
        envelope_of: fn(R) -> Option<v1::Envelope>,
    ) -> Result<Option<v1::Outcome>, Status> {
        let (admitted, message) = Admitted::open(request)?;
        let passage = match stage.looks_outside() {
            true => Passage::open(envelope_of(message), &self.keyring, admitted.stage()?)?,
            false => Passage::unverified(envelope_of(message))?,
        };
        self.run(stage, passage).await.map(Some)
    }

    pub async fn run<S: Stage>(&self, stage: &S, mut passage: Passage) -> Result<v1::Outcome, Status> {
        let verdict = stage.examine(&mut passage).await?;
        self.act_on(verdict, passage).await
    }

    pub async fn act_on<C: Claim>(&self, verdict: Verdict<C>, passage: Passage) -> Result<v1::Outcome, Status> {
        let (stage, action) = (self.service, &passage.proposal().id);
        Trace::note("remit.action", action);
        let conclusion = match verdict {
            Verdict::Narrow(claim) => {
                // A claim may hold a cost, so it is for the demo, and no server's log lets it through.
                tracing::debug!(target: "claims", %stage, %action, to = %claim, "narrowed");
                tracing::debug!(%stage, %action, "narrowed");
                let token =
                    token::narrow(&passage.envelope.token, &self.key, &claim).or_unavailable("sign this action")?;
                return self.forward(v1::Envelope { token, ..passage.envelope }).await;
            }
            Verdict::Unanswered(denial, status) => {
                let outcome = Box::pin(self.act_on(Verdict::<C>::Deny(denial), passage)).await?;
                let is_this = |reason: &v1::Reason| reason.code.parse() == Ok(ReasonCode::SystemUnavailable);
                return if !outcome.replayed && outcome.reason.as_ref().is_some_and(is_this) {
                    Err(status)
                } else {
                    Ok(outcome)
                };
            }
            Verdict::Concluded(outcome) => return Ok(outcome),
            Verdict::Deny(Denial { reason, explanation, ruling, records, is_after_failures }) => {
                tracing::debug!(%stage, %action, to = %reason.rule, "denied");
                let explanation = serde_json::to_vec(&explanation).or_unavailable("record this denial")?;
                let ruling = serde_json::to_vec(&ruling).or_unavailable("record this denial")?;
                let records = serde_json::to_vec(&records).or_unavailable("record this denial")?;
                Conclusion::Denial(v1::Denial {
                    reason: Some(reason.into()),
                    explanation,
                    ruling,
                    records,
                    is_after_failures,
                })
            }
            Verdict::Hold(Hold::ForApproval) => {
                tracing::debug!(%stage, %action, to = %"wait for approval", "held");
                Conclusion::Park(v1::Park {})
            }
            Verdict::Hold(Hold::AsRepeatOf(first)) => {
                tracing::debug!(%stage, %action, to = %"answer as a repeat", "held");
                Conclusion::Repeats(first.to_string())
            }
        };
        let request = v1::ConcludeRequest { envelope: Some(passage.envelope), conclusion: Some(conclusion) };
        Self::relay(Service::Executor, self.executor()?.conclude(request).await.map(|reply| reply.into_inner().outcome))
    }

    /// Has the executor charge an action's lookups, of `bytes` in all. Gives the action's outcome if they may not go.
    pub async fn charge_lookups(&self, passage: &Passage, bytes: i64) -> Result<Option<v1::Outcome>, Status> {
        let request = v1::ChargeLookupsRequest { envelope: Some(passage.envelope.clone()), bytes };
        let reply = self.executor()?.charge_lookups(request).await;
        Self::relay(Service::Executor, reply.map(|reply| Some(reply.into_inner().outcome)))
    }

    /// Hands an action that this stage has signed to the next.
    pub async fn forward(&self, envelope: v1::Envelope) -> Result<v1::Outcome, Status> {
        let next = self.service.next().unwrap_or(Service::Executor);
        let (channel, envelope) = (self.channel(next)?, Some(envelope));
        macro_rules! call {
            ($client:ident, $method:ident, $request:ident) => {{
                let mut client = $client::new(channel).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES);
                client.$method(v1::$request { envelope }).await.map(|reply| reply.into_inner().outcome)
            }};
        }
        let reply = match next {
            Service::StateResolver => call!(StateResolverServiceClient, resolve, ResolveRequest),
            Service::PolicyEvaluator => call!(PolicyEvaluatorServiceClient, evaluate, EvaluateRequest),
            Service::Approval => call!(ApprovalServiceClient, review, ReviewRequest),
            Service::CredentialBroker => call!(CredentialBrokerServiceClient, issue_credential, IssueCredentialRequest),
            _ => call!(ExecutorServiceClient, execute, ExecuteRequest),
        };
        Self::relay(next, reply)
    }

    /// Passes back a peer's answer. Of its errors, only those that it worded for the caller pass unchanged.
    pub fn relay<T>(peer: Service, reply: Result<Option<T>, Status>) -> Result<T, Status> {
        let is_for_caller = |status: &Status| {
            status.source().is_none()
                && matches!(status.code(), Code::Unavailable | Code::ResourceExhausted | Code::NotFound)
        };
        match reply {
            Err(status) if is_for_caller(&status) => Err(status),
            reply => reply
                .and_then(|it| Ok(Malformed::require("outcome", it)?))
                .map_err(|error| unanswered(&format!("its {peer}"), error)),
        }
    }
}
