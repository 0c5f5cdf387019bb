//! A stage is one function from an action to a verdict. This is everything around it.

use std::error::Error;

use remit_contract::task::lineage::Lineage;
use remit_evidence::service::Service;
use remit_evidence::token::{self, Claim};
use remit_identity::channel::Channel;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::approval_service_client::ApprovalServiceClient;
use remit_proto::v1::conclude_request::Conclusion;
use remit_proto::v1::credential_broker_service_client::CredentialBrokerServiceClient;
use remit_proto::v1::executor_service_client::ExecutorServiceClient;
use remit_proto::v1::policy_evaluator_service_client::PolicyEvaluatorServiceClient;
use remit_proto::v1::state_resolver_service_client::StateResolverServiceClient;
use remit_service::access::AuthorizedRpc;
use remit_service::context::ServiceContext;
use remit_service::status::{OrUnavailable, no_answer};
use remit_service::trace::Trace;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, ReasonCode};
use tonic::{Code, Request, Response, Status};

use crate::envelope::{Envelope, Verification, Verified, text_bytes};

/// The one decision of a stage.
pub trait Stage: Sync {
    /// What it signs when it passes an action on.
    type Claim: Claim + Send;
    /// [`Verified`] if it reads a record or tells anybody of an action.
    type Token: Verification;

    /// Decides, and attaches what the later stages need.
    fn examine(
        &self,
        envelope: &mut Envelope<Self::Token>,
    ) -> impl Future<Output = Result<Verdict<Self::Claim>, Status>> + Send;
}

/// What a stage makes of an action.
#[derive(Debug)]
pub enum Verdict<C> {
    /// Sign this claim, and pass the action on.
    Narrow(C),
    /// Have the executor record this denial.
    Deny(Denial),
    /// Have the executor park the action, which needs votes that it does not have yet.
    Park,
    /// Have the executor answer with the outcome of this earlier action, which it repeats.
    Repeat(ActionId),
    /// A system did not answer. Have the denial recorded, and then fail with this status, so that the agent tries
    /// again.
    DenyAndFail(Denial, Status),
    /// The executor has already given this outcome.
    Concluded(v1::Outcome),
}

/// Handles the RPC by which the stage before hands over an action.
pub async fn receive<S: Stage, R, T>(
    context: &ServiceContext,
    stage: &S,
    request: Request<R>,
    into_envelope: fn(R) -> Option<v1::Envelope>,
    into_response: fn(Option<v1::Outcome>) -> T,
) -> Result<Response<T>, Status> {
    let (rpc, message) = AuthorizedRpc::from_request(request)?;
    let envelope = S::Token::open(Envelope::read(into_envelope(message))?, &context.keyring, rpc.stage()?)?;
    let responder = context.responder(&rpc, &envelope.proposal().tool);
    Ok(responder.respond(run(context, stage, envelope).await?, into_response))
}

/// Has `stage` examine an action, and acts on its verdict.
pub async fn run<S: Stage>(
    context: &ServiceContext,
    stage: &S,
    mut envelope: Envelope<S::Token>,
) -> Result<v1::Outcome, Status> {
    let verdict = stage.examine(&mut envelope).await?;
    act_on(context, verdict, envelope).await
}

/// Signs an action and passes it on, or hands it to the executor to record.
pub async fn act_on<C: Claim, V: Verification>(
    context: &ServiceContext,
    verdict: Verdict<C>,
    envelope: Envelope<V>,
) -> Result<v1::Outcome, Status> {
    let stage = context.service;
    let action = &envelope.proposal().id;
    Trace::set_attribute("remit.action", action);
    let mut failure = None;
    let conclusion = match verdict {
        Verdict::Narrow(claim) => {
            // A claim may hold a cost, so it is for the demo, and no server's log lets it through.
            tracing::debug!(target: "claims", %stage, %action, to = %claim, "narrowed");
            tracing::debug!(%stage, %action, "narrowed");
            let token =
                token::narrow(&envelope.message.token, &context.key, &claim).or_unavailable("sign this action")?;
            let message = v1::Envelope { token: token.into(), ..envelope.message };
            return forward(context, message, envelope.attached_lineage.as_ref()).await;
        }
        Verdict::Concluded(outcome) => return Ok(outcome),
        Verdict::DenyAndFail(denial, status) => {
            tracing::debug!(%stage, %action, to = %denial.reason.rule, "denied");
            failure = Some(status);
            Conclusion::Denial(denial.into())
        }
        Verdict::Deny(denial) => {
            tracing::debug!(%stage, %action, to = %denial.reason.rule, "denied");
            Conclusion::Denial(denial.into())
        }
        Verdict::Park => {
            tracing::debug!(%stage, %action, to = %"wait for approval", "held");
            Conclusion::Park(v1::Park {})
        }
        Verdict::Repeat(first) => {
            tracing::debug!(%stage, %action, to = %"answer as a repeat", "held");
            Conclusion::Repeats(first.to_string())
        }
    };

    let request = v1::ConcludeRequest { envelope: Some(envelope.message), conclusion: Some(conclusion) };
    let reply = context.executor()?.conclude(request).await;
    let outcome = relay(Service::Executor, reply.map(|reply| reply.into_inner().outcome))?;

    // The executor may have found an earlier outcome, or another reason to deny. The agent then gets that.
    let is_unavailable = |reason: &v1::Reason| reason.code.parse() == Ok(ReasonCode::SystemUnavailable);
    if let Some(status) = failure
        && !outcome.replayed
        && outcome.reason.as_ref().is_some_and(is_unavailable)
    {
        return Err(status);
    }
    Ok(outcome)
}

/// Has the executor charge an action's lookups, of `bytes` in all. Gives the action's outcome if they may not go.
pub async fn charge_lookups(
    context: &ServiceContext,
    envelope: &Envelope<Verified>,
    bytes: i64,
) -> Result<Option<v1::Outcome>, Status> {
    let request = v1::ChargeLookupsRequest { envelope: Some(envelope.message.clone()), bytes };
    let reply = context.executor()?.charge_lookups(request).await;
    relay(Service::Executor, reply.map(|reply| Some(reply.into_inner().outcome)))
}

/// Hands an action that this stage has signed to the next. If that asks for terms, it gets those of `attached_lineage`.
pub async fn forward(
    context: &ServiceContext,
    envelope: v1::Envelope,
    attached_lineage: Option<&Lineage>,
) -> Result<v1::Outcome, Status> {
    let next = context.service.next().unwrap_or(Service::Executor);
    let channel = context.channel(next)?;
    macro_rules! call {
        ($client:ident, $method:ident, $request:ident) => {{
            let mut client = $client::new(channel).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES);
            client.$method(v1::$request { envelope: Some(envelope) }).await.map(|reply| reply.into_inner().outcome)
        }};
    }
    let reply = match next {
        Service::StateResolver => call!(StateResolverServiceClient, resolve, ResolveRequest),
        Service::PolicyEvaluator => evaluate(channel, envelope, attached_lineage).await,
        Service::Approval => call!(ApprovalServiceClient, review, ReviewRequest),
        Service::CredentialBroker => call!(CredentialBrokerServiceClient, issue_credential, IssueCredentialRequest),
        _ => call!(ExecutorServiceClient, execute, ExecuteRequest),
    };
    relay(next, reply)
}

/// Passes back a peer's answer. Of its errors, only those that it worded for the caller pass unchanged.
pub fn relay<T>(peer: Service, reply: Result<Option<T>, Status>) -> Result<T, Status> {
    let status = match reply.and_then(|outcome| Ok(InvalidField::require("outcome", outcome)?)) {
        Ok(outcome) => return Ok(outcome),
        Err(status) => status,
    };
    // A status with a source was made by the transport, and not by the peer.
    let is_for_caller = status.source().is_none()
        && matches!(status.code(), Code::Unavailable | Code::ResourceExhausted | Code::NotFound);
    if is_for_caller {
        return Err(status);
    }
    Err(no_answer(&format!("its {peer}"), status))
}

/// Calls the policy stage, and once more with the terms if it lacks them. The second call may reach another replica.
async fn evaluate(
    channel: Channel,
    mut envelope: v1::Envelope,
    attached_lineage: Option<&Lineage>,
) -> Result<Option<v1::Outcome>, Status> {
    let mut client =
        PolicyEvaluatorServiceClient::new(channel).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES);
    let mut reply = client.evaluate(v1::EvaluateRequest { envelope: Some(envelope.clone()) }).await?.into_inner();
    if reply.needs_terms
        && let Some(lineage) = attached_lineage
    {
        envelope.terms = lineage.terms().map(|terms| text_bytes(terms.text())).collect();
        reply = client.evaluate(v1::EvaluateRequest { envelope: Some(envelope) }).await?.into_inner();
    }
    Ok(reply.outcome)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn only_what_a_peer_worded_for_the_caller_is_passed_back() {
        let mut from_transport = Status::unavailable("its words");
        from_transport.set_source(Arc::new(std::io::Error::other("reset")));
        for (status, code, keeps_its_words) in [
            (Status::unavailable("its words"), Code::Unavailable, true),
            (Status::resource_exhausted("its words"), Code::ResourceExhausted, true),
            (Status::not_found("its words"), Code::NotFound, true),
            (Status::failed_precondition("its words"), Code::Unavailable, false),
            (Status::internal("its words"), Code::Unavailable, false),
            (from_transport, Code::Unavailable, false),
        ] {
            let relayed = relay::<()>(Service::Executor, Err(status)).unwrap_err();
            assert_eq!((relayed.code(), relayed.message().contains("its words")), (code, keeps_its_words), "{relayed}");
        }
        assert_eq!(relay::<()>(Service::Executor, Ok(None)).unwrap_err().code(), Code::Unavailable);
    }
}
