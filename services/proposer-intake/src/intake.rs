//! The stage itself, and its gRPC service.

use std::sync::Arc;

use remit_evidence::service::Service;
use remit_evidence::token::{self, AuthorityClaim, ProposedClaim, VerifiedChain};
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::proposer_intake_service_server::ProposerIntakeService;
use remit_service::access::AuthorizedRpc;
use remit_service::context::ServiceContext;
use remit_service::load::share::LoadShare;
use remit_service::random::new_serial;
use remit_stage::envelope::{Envelope, Verified};
use remit_stage::pipeline::{self, Stage, Verdict};
use remit_types::cache::Cache;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, WorkloadId};
use remit_types::outcome::{Denial, Outcome};
use tonic::{Request, Response, Status};

/// Implements the stage and its gRPC service.
#[derive(Clone)]
pub(crate) struct Intake {
    pub(crate) context: Arc<ServiceContext>,
    verified_tokens: Arc<Cache<Digest, Arc<VerifiedChain>>>,
}

impl Stage for Intake {
    type Claim = ProposedClaim;
    type Token = Verified;

    async fn examine(&self, envelope: &mut Envelope<Verified>) -> Result<Verdict<ProposedClaim>, Status> {
        if let Err(denial) = check_proposal(envelope) {
            // What is too large, or comes from another workload, must not travel on or reach a receipt.
            envelope.strip_proposal();
            return Ok(Verdict::Deny(denial));
        }
        let proposal = envelope.proposal();
        let proposer = envelope.proposer().clone();
        Ok(Verdict::Narrow(ProposedClaim { action: proposal.id.clone(), proposal: proposal.digest(), proposer }))
    }
}

#[tonic::async_trait]
impl ProposerIntakeService for Intake {
    async fn propose(&self, request: Request<v1::ProposeRequest>) -> Result<Response<v1::ProposeResponse>, Status> {
        let (rpc, v1::ProposeRequest { contract: contract_token, tool, arguments_json, why }) =
            AuthorizedRpc::from_request(request)?;
        let action_id = ActionId::from_serial(new_serial()).to_string();
        let proposer = rpc.workload()?.to_string();
        let proposal = Some(v1::Proposal { action: action_id, proposer, tool, arguments_json, why });
        let message =
            v1::Envelope { token: token::from_text(&contract_token).into(), proposal, ..v1::Envelope::default() };
        let Ok(envelope) = Envelope::from_contract_token(message, &self.context.keyring, &self.verified_tokens) else {
            return Ok(Response::new(v1::ProposeResponse { outcome: Some(invalid_contract_outcome()) }));
        };

        rpc.assign_share(self.share_of(&envelope))?;
        let responder = self.context.responder(&rpc, &envelope.proposal().tool);
        // The executor goes on though the caller hangs up, so the caller's place stays taken too.
        let intake = self.clone();
        let run = rpc.scope(async move { pipeline::run(&intake.context, &intake, envelope).await });
        Ok(responder.respond(self.context.detach(run).await?, |outcome| v1::ProposeResponse { outcome }))
    }

    async fn get_action(
        &self,
        request: Request<v1::GetActionRequest>,
    ) -> Result<Response<v1::GetActionResponse>, Status> {
        let (rpc, v1::GetActionRequest { contract, action }) = AuthorizedRpc::from_request(request)?;
        InvalidField::parse::<ActionId>("action", &action)?;
        let workload = rpc.workload()?;
        let Some((token, chain)) = self.token_of_holder(&contract, workload) else {
            return Ok(Response::new(v1::GetActionResponse { outcome: Some(invalid_contract_outcome()) }));
        };
        let request = v1::ReadOutcomeRequest { token, workload: workload.to_string(), action };
        let reply = self.context.executor()?.read_outcome(request).await;
        let outcome = pipeline::relay(Service::Executor, reply.map(|reply| reply.into_inner().outcome))?;
        let AuthorityClaim { tenant, task, .. } = chain.authority();
        self.context.respond_with_outcome(tenant, task, outcome, |outcome| v1::GetActionResponse { outcome })
    }

    async fn list_tools(
        &self,
        request: Request<v1::ListToolsRequest>,
    ) -> Result<Response<v1::ListToolsResponse>, Status> {
        let (rpc, v1::ListToolsRequest { contract }) = AuthorizedRpc::from_request(request)?;
        let workload = rpc.workload()?;
        let Some((token, _)) = self.token_of_holder(&contract, workload) else {
            return Err(Status::permission_denied(Denial::invalid_contract().reason.message));
        };
        let request = v1::ReadToolsRequest { token, workload: workload.to_string() };
        let reply = self.context.executor()?.read_tools(request).await;
        let tools = pipeline::relay(Service::Executor, reply.map(|reply| Some(reply.into_inner().tools)))?;
        Ok(Response::new(v1::ListToolsResponse { tools }))
    }
}

impl Intake {
    pub(crate) fn new(context: Arc<ServiceContext>) -> Self {
        Self { context, verified_tokens: Arc::new(Cache::for_tasks()) }
    }

    /// Whose share of the intake's capacity the proposal counts against.
    fn share_of(&self, envelope: &Envelope<Verified>) -> LoadShare {
        let authority = envelope.chain().authority();
        let proposal = envelope.proposal();
        let system = self.context.bundle.catalog.tools.get(proposal.tool.as_str()).map(|tool| &tool.call.system);
        LoadShare::of_proposal(&authority.tenant, &authority.task, system, &proposal.arguments)
    }

    /// The contract's token and its verified chain, if it is genuine and was issued to `workload`.
    fn token_of_holder(&self, contract_token: &str, workload: &WorkloadId) -> Option<(Vec<u8>, VerifiedChain)> {
        let token = token::from_text(contract_token);
        let chain = VerifiedChain::verify(&token, &self.context.keyring, Service::ContractIssuer).ok()?;
        // A token is no use to any other workload that has got hold of it.
        if chain.authority().workload != *workload {
            return None;
        }
        Some((token, chain))
    }
}

/// Requires that the proposer is the workload that the contract was issued to, and that its proposal is within limits.
fn check_proposal(envelope: &Envelope<Verified>) -> Result<(), Denial> {
    if *envelope.proposer() != envelope.chain().authority().workload {
        return Err(Denial::invalid_contract());
    }
    envelope.proposal().check_size()
}

/// The denial for a forged token. That names no task, so there is nowhere to record it.
fn invalid_contract_outcome() -> v1::Outcome {
    Outcome::unrecorded(Denial::invalid_contract()).into()
}
