//! What the stages ask for. This is the step that receives an action: it verifies the chain, and bounds the rest.

use std::sync::Arc;

use remit_contract::{Denial, Lineage, Offer, Outcome, limits};
use remit_evidence::Service;
use remit_evidence::token::{Authority, VerifiedChain};
use remit_ledger::LedgerError;
use remit_proto::v1::conclude_request::Conclusion;
use remit_proto::v1::executor_service_server::ExecutorService;
use remit_proto::{Malformed, v1};
use remit_stage::{Admitted, Envelope, Trace, Verified};
use tonic::{Request, Response, Status};

use super::{Api, report};
use crate::ExecutorError;
use crate::action::{ActionRequest, Credential, Intent, StageClaims};

#[tonic::async_trait]
impl ExecutorService for Api {
    async fn execute(&self, request: Request<v1::ExecuteRequest>) -> Result<Response<v1::ExecuteResponse>, Status> {
        let ((admitted, message), api) = (Admitted::open(request)?, self.clone());
        let responder = self.context.responder(&admitted, tool_of(message.envelope.as_ref()));
        let outcome = self.context.detach(async move { api.run(admitted.stage()?, message).await }).await?;
        note_in_trace(&outcome);
        Ok(responder.respond(outcome.into(), |outcome| v1::ExecuteResponse { outcome }))
    }

    async fn conclude(&self, request: Request<v1::ConcludeRequest>) -> Result<Response<v1::ConcludeResponse>, Status> {
        let ((admitted, message), api) = (Admitted::open(request)?, self.clone());
        let responder = self.context.responder(&admitted, tool_of(message.envelope.as_ref()));
        let outcome = self.context.detach(async move { api.stop(admitted.stage()?, message).await }).await?;
        note_in_trace(&outcome);
        Ok(responder.respond(outcome.into(), |outcome| v1::ConcludeResponse { outcome }))
    }

    async fn charge_lookups(
        &self,
        request: Request<v1::ChargeLookupsRequest>,
    ) -> Result<Response<v1::ChargeLookupsResponse>, Status> {
        let (_admitted, v1::ChargeLookupsRequest { envelope, bytes }) = Admitted::open(request)?;
        if !(1..=limits::QUANTITY).contains(&bytes) {
            return Err(Malformed::new("bytes", "it must be from 1 to 10^15").into());
        }
        let envelope = Envelope::open(envelope, &self.context.keyring, Service::ProposerIntake)?;
        let outcome = match self.receive(&envelope, Service::StateResolver).await? {
            Some(request) => self.executor.store.charge_lookups(request, bytes).await?,
            None => Some(no_task()),
        };
        Ok(Response::new(v1::ChargeLookupsResponse { outcome: outcome.map(Into::into) }))
    }

    async fn read_outcome(
        &self,
        request: Request<v1::ReadOutcomeRequest>,
    ) -> Result<Response<v1::ReadOutcomeResponse>, Status> {
        let (_admitted, message) = Admitted::open(request)?;
        let Some(lineage) = self.own_lineage(&message.token, &message.workload).await? else {
            return Ok(Response::new(v1::ReadOutcomeResponse { outcome: Some(no_task().into()) }));
        };
        let outcome = self.executor.store.outcome(&lineage, &Malformed::parse("action", &message.action)?).await?;
        let task = lineage.task();
        self.context
            .respond_with_outcome(&task.tenant, &task.id, outcome.into(), |outcome| v1::ReadOutcomeResponse { outcome })
    }

    async fn read_tools(
        &self,
        request: Request<v1::ReadToolsRequest>,
    ) -> Result<Response<v1::ReadToolsResponse>, Status> {
        let (_admitted, message) = Admitted::open(request)?;
        let lineage = self.own_lineage(&message.token, &message.workload).await?;
        let offers = lineage.iter().flat_map(|lineage| Offer::all(lineage, &self.context.bundle.catalog));
        Ok(Response::new(v1::ReadToolsResponse { tools: offers.map(Into::into).collect() }))
    }
}

impl Api {
    async fn run(&self, caller: Service, message: v1::ExecuteRequest) -> Result<Outcome, Status> {
        let envelope = Envelope::open(message.envelope, &self.context.keyring, caller)?;
        let chain = envelope.chain();
        let credential = Envelope::require(chain.credential())?;
        Malformed::bounded("credential", credential.id.len(), limits::NAME_BYTES)?;
        if credential.expires_at > self.context.now() + limits::CREDENTIAL_LIFETIME + limits::CLOCK_SKEW {
            return Err(
                Malformed::new("credential", format!("it may last at most {}", limits::CREDENTIAL_LIFETIME)).into()
            );
        }
        let Some(request) = self.receive(&envelope, Service::Executor).await? else { return Ok(no_task()) };
        let credential =
            Credential { chain: envelope.shared_chain(), id: credential.id.clone(), expires_at: credential.expires_at };
        Ok(self.executor.carry_out(request, self.claims(&envelope, Intent::Run(credential))?).await?)
    }

    async fn stop(&self, caller: Service, message: v1::ConcludeRequest) -> Result<Outcome, Status> {
        let envelope =
            Envelope::open(message.envelope, &self.context.keyring, Malformed::require("caller", caller.previous())?)?;
        if caller >= Service::PolicyEvaluator {
            // It took the resolver's word for the contracts that it judged by.
            envelope.require_own_contract()?;
        }
        let Some(request) = self.receive(&envelope, caller).await? else { return Ok(no_task()) };
        Ok(match Malformed::require("conclusion", message.conclusion)? {
            Conclusion::Denial(sent) => {
                let reported = self.policies.denial(caller, sent, self.context.now())?;
                self.executor.deny_on_report(request, reported).await?
            }
            Conclusion::Repeats(first) if caller == Service::StateResolver => {
                self.executor.answer_as_repeat(request, Malformed::parse("repeats", &first)?).await?
            }
            Conclusion::Repeats(_) => return Err(Status::permission_denied("only the resolver finds a repeat")),
            Conclusion::Park(_) if caller == Service::Approval => {
                self.executor.carry_out(request, self.claims(&envelope, Intent::Wait(envelope.to_parked()?))?).await?
            }
            Conclusion::Park(_) => return Err(Status::permission_denied("only the approval stage parks an action")),
        })
    }

    async fn receive(
        &self,
        envelope: &Envelope<Verified>,
        stage: Service,
    ) -> Result<Option<Arc<ActionRequest>>, Status> {
        report::require_bounded(envelope.proposal())?;
        let proposal = envelope.proposal().clone();
        let proposer = envelope.proposer().clone();
        let votes = if matches!(stage, Service::Approval | Service::Executor) { envelope.votes()? } else { Vec::new() };
        let (logins, chain) = (self.context.logins(&votes).await?, envelope.chain());
        let lineage = match self.lineages.get(&chain.authority().contract) {
            None => self.lineage(chain).await?,
            known => known,
        };
        Ok(lineage.map(|lineage| Arc::new(ActionRequest { lineage, proposal, proposer, stage, votes, logins })))
    }

    fn claims(&self, envelope: &Envelope<Verified>, intent: Intent) -> Result<Arc<StageClaims>, Status> {
        let digest = Envelope::require(envelope.chain().decided())?.action;
        let provisos = self.policies.provisos(envelope.provisos()?, self.context.now())?;
        Ok(Arc::new(StageClaims { digest, provisos, intent }))
    }

    async fn own_lineage(&self, token: &[u8], workload: &str) -> Result<Option<Lineage>, Status> {
        let chain = VerifiedChain::verify(token, &self.context.keyring, Service::ContractIssuer);
        let chain = chain.map_err(|error| Malformed::new("token", error))?;
        Ok(self.lineage(&chain).await?.filter(|lineage| lineage.task().workload.as_str() == workload))
    }

    /// From the ledger, never from the envelope.
    async fn lineage(&self, chain: &VerifiedChain) -> Result<Option<Lineage>, ExecutorError> {
        let Authority { task, tenant, contract, .. } = chain.authority();
        let texts = self.executor.store.ledger.contract_texts(Some(tenant), task).await?;
        if texts.first().is_none_or(|own| own.digest() != *contract) {
            return Ok(None);
        }
        Ok(Some(self.lineages.insert(&texts).map_err(LedgerError::from)?))
    }
}

/// As the caller gave it, and so only for how the outcome goes back.
fn tool_of(envelope: Option<&v1::Envelope>) -> &str {
    envelope.and_then(|envelope| envelope.proposal.as_ref()).map_or("", |proposal| &proposal.tool)
}

fn note_in_trace(outcome: &Outcome) {
    // A search for an action should find its own trace, and not those of its repeats.
    if let Some(action) = outcome.action.as_ref().filter(|_| !outcome.replayed) {
        Trace::note("remit.action", action);
    }
    Trace::note("remit.state", &outcome.state);
}

/// The token is genuine and this ledger has no such task for its caller, as after a restore from an older backup.
fn no_task() -> Outcome {
    Outcome::unrecorded(Denial::invalid_contract())
}
