//! The stage itself, and its gRPC door.

use std::sync::Arc;

use remit_contract::{ActionId, Denial, Outcome, WorkloadId};
use remit_evidence::Service;
use remit_evidence::token::{self, Authority, Proposed, VerifiedChain};
use remit_proto::v1::proposer_intake_service_server::ProposerIntakeService;
use remit_proto::{Malformed, v1};
use remit_stage::{Admitted, Cache, Context, Envelope, Share, Stage, Verdict, Verified, fresh_serial};
use tonic::{Request, Response, Status};

#[derive(Clone)]
pub(crate) struct Intake {
    pub(crate) context: Arc<Context>,
    verified: Arc<Cache<Arc<VerifiedChain>>>,
}

impl Stage for Intake {
    type Claim = Proposed;
    type Token = Verified;

    async fn examine(&self, envelope: &mut Envelope<Verified>) -> Result<Verdict<Proposed>, Status> {
        let proposal = envelope.proposal();
        let proposer = envelope.proposer().clone();
        let is_own = proposer == envelope.chain().authority().workload;
        match if is_own { proposal.require_bounded() } else { Err(Denial::invalid_contract()) } {
            Ok(()) => {
                Ok(Verdict::Narrow(Proposed { action: proposal.id.clone(), proposal: proposal.digest(), proposer }))
            }
            Err(denial) => {
                envelope.strip_proposal();
                Ok(Verdict::Deny(denial))
            }
        }
    }
}

#[tonic::async_trait]
impl ProposerIntakeService for Intake {
    async fn propose(&self, request: Request<v1::ProposeRequest>) -> Result<Response<v1::ProposeResponse>, Status> {
        let (admitted, v1::ProposeRequest { contract, tool, arguments_json, why }) = Admitted::open(request)?;
        let (action, proposer) = (ActionId::from_serial(fresh_serial()).to_string(), admitted.workload()?.to_string());
        let proposal = Some(v1::Proposal { action, proposer, tool, arguments_json, why });
        let message = v1::Envelope { token: token::from_text(&contract).into(), proposal, ..v1::Envelope::default() };
        let Ok(envelope) = Envelope::begin(message, &self.context.keyring, &self.verified) else {
            return Ok(Response::new(v1::ProposeResponse { outcome: Some(no_contract()) }));
        };
        admitted.assign(self.share_of(&envelope))?;
        let responder = self.context.responder(&admitted, &envelope.proposal().tool);
        // The executor goes on though the caller hangs up, so the caller's place stays taken too.
        let intake = self.clone();
        let run = admitted.scope(async move { intake.context.run(&intake, envelope).await });
        Ok(responder.respond(self.context.detach(run).await?, |outcome| v1::ProposeResponse { outcome }))
    }

    async fn get_action(
        &self,
        request: Request<v1::GetActionRequest>,
    ) -> Result<Response<v1::GetActionResponse>, Status> {
        let (admitted, v1::GetActionRequest { contract, action }) = Admitted::open(request)?;
        Malformed::parse::<ActionId>("action", &action)?;
        let workload = admitted.workload()?;
        let Some((token, chain)) = self.own_token(&contract, workload) else {
            return Ok(Response::new(v1::GetActionResponse { outcome: Some(no_contract()) }));
        };
        let request = v1::ReadOutcomeRequest { token, workload: workload.to_string(), action };
        let reply = self.context.executor()?.read_outcome(request).await;
        let outcome = Context::relay(Service::Executor, reply.map(|reply| reply.into_inner().outcome))?;
        let Authority { tenant, task, .. } = chain.authority();
        self.context.respond_with_outcome(tenant, task, outcome, |outcome| v1::GetActionResponse { outcome })
    }

    async fn list_tools(
        &self,
        request: Request<v1::ListToolsRequest>,
    ) -> Result<Response<v1::ListToolsResponse>, Status> {
        let (admitted, v1::ListToolsRequest { contract }) = Admitted::open(request)?;
        let (workload, refusal) =
            (admitted.workload()?, || Status::permission_denied(Denial::invalid_contract().reason.message));
        let request = v1::ReadToolsRequest {
            token: self.own_token(&contract, workload).ok_or_else(refusal)?.0,
            workload: workload.to_string(),
        };
        let reply = self.context.executor()?.read_tools(request).await;
        let tools = Context::relay(Service::Executor, reply.map(|reply| Some(reply.into_inner().tools)))?;
        Ok(Response::new(v1::ListToolsResponse { tools }))
    }
}

impl Intake {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, verified: Arc::default() }
    }

    fn share_of(&self, envelope: &Envelope<Verified>) -> Share {
        let authority = envelope.chain().authority();
        let proposal = envelope.proposal();
        let system = self.context.bundle.catalog.tools.get(proposal.tool.as_str()).map(|tool| &tool.call.system);
        Share::of_proposal(&authority.tenant, &authority.task, system, &proposal.arguments)
    }

    fn own_token(&self, contract: &str, workload: &WorkloadId) -> Option<(Vec<u8>, VerifiedChain)> {
        let token = token::from_text(contract);
        let chain = VerifiedChain::verify(&token, &self.context.keyring, Service::ContractIssuer).ok()?;
        (chain.authority().workload == *workload).then_some((token, chain))
    }
}

/// A forged token names no task, so there is nowhere to record it.
fn no_contract() -> v1::Outcome {
    Outcome::unrecorded(Denial::invalid_contract()).into()
}
