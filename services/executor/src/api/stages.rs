//! What the stages ask for. This is the step that receives an action: it verifies the chain, and bounds the rest.

use std::sync::Arc;

use remit_contract::task::lineage::Lineage;
use remit_evidence::service::Service;
use remit_evidence::token::{AuthorityClaim, VerifiedChain};
use remit_ledger::error::LedgerError;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::conclude_request::Conclusion;
use remit_proto::v1::executor_service_server::ExecutorService;
use remit_service::access::AuthorizedRpc;
use remit_service::trace::Trace;
use remit_stage::envelope::{Envelope, Verified};
use remit_types::limits;
use remit_types::outcome::{Denial, Outcome};
use tonic::{Request, Response, Status};

use super::{ExecutorApi, report_validator};
use crate::action::{ActionRequest, Intent, StageClaims, VerifiedCredential};
use crate::error::ExecutorError;

#[tonic::async_trait]
impl ExecutorService for ExecutorApi {
    async fn execute(&self, request: Request<v1::ExecuteRequest>) -> Result<Response<v1::ExecuteResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let api = self.clone();
        let responder = self.context.responder(&rpc, tool_of(message.envelope.as_ref()));
        let outcome = self.context.detach(async move { api.handle_execute(rpc.stage()?, message).await }).await?;
        note_in_trace(&outcome);
        Ok(responder.respond(outcome.into(), |outcome| v1::ExecuteResponse { outcome }))
    }

    async fn conclude(&self, request: Request<v1::ConcludeRequest>) -> Result<Response<v1::ConcludeResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let api = self.clone();
        let responder = self.context.responder(&rpc, tool_of(message.envelope.as_ref()));
        let outcome = self.context.detach(async move { api.handle_conclude(rpc.stage()?, message).await }).await?;
        note_in_trace(&outcome);
        Ok(responder.respond(outcome.into(), |outcome| v1::ConcludeResponse { outcome }))
    }

    async fn charge_lookups(
        &self,
        request: Request<v1::ChargeLookupsRequest>,
    ) -> Result<Response<v1::ChargeLookupsResponse>, Status> {
        let (_admitted, v1::ChargeLookupsRequest { envelope, bytes }) = AuthorizedRpc::from_request(request)?;
        if !(1..=limits::QUANTITY).contains(&bytes) {
            return Err(InvalidField::new("bytes", "it must be from 1 to 10^15").into());
        }
        let envelope = Envelope::open(envelope, &self.context.keyring, Service::ProposerIntake)?;
        let outcome = match self.receive(&envelope, Service::StateResolver).await? {
            Some(request) => self.executor.store.charge_lookups(request, bytes).await?,
            None => Some(unknown_task_outcome()),
        };
        Ok(Response::new(v1::ChargeLookupsResponse { outcome: outcome.map(Into::into) }))
    }

    async fn read_outcome(
        &self,
        request: Request<v1::ReadOutcomeRequest>,
    ) -> Result<Response<v1::ReadOutcomeResponse>, Status> {
        let (_admitted, message) = AuthorizedRpc::from_request(request)?;
        let Some(lineage) = self.lineage_of_holder(&message.token, &message.workload).await? else {
            return Ok(Response::new(v1::ReadOutcomeResponse { outcome: Some(unknown_task_outcome().into()) }));
        };
        let outcome = self.executor.store.outcome(&lineage, &InvalidField::parse("action", &message.action)?).await?;
        let task = lineage.task();
        self.context
            .respond_with_outcome(&task.tenant, &task.id, outcome.into(), |outcome| v1::ReadOutcomeResponse { outcome })
    }

    async fn read_tools(
        &self,
        request: Request<v1::ReadToolsRequest>,
    ) -> Result<Response<v1::ReadToolsResponse>, Status> {
        let (_admitted, message) = AuthorizedRpc::from_request(request)?;
        let lineage = self.lineage_of_holder(&message.token, &message.workload).await?;
        let offers = lineage.iter().flat_map(|lineage| lineage.offered_tools(&self.context.bundle.catalog));
        Ok(Response::new(v1::ReadToolsResponse { tools: offers.map(Into::into).collect() }))
    }
}

impl ExecutorApi {
    /// Receives an action that has passed every stage, and runs it.
    async fn handle_execute(&self, caller: Service, message: v1::ExecuteRequest) -> Result<Outcome, Status> {
        let envelope = Envelope::open(message.envelope, &self.context.keyring, caller)?;
        let chain = envelope.chain();
        let credential = Envelope::require_claim(chain.credential())?;
        InvalidField::check_size("credential", credential.id.len(), limits::NAME_BYTES)?;
        if credential.expires_at > self.context.now() + limits::CREDENTIAL_LIFETIME + limits::CLOCK_SKEW {
            let problem = format!("it may last at most {}", limits::CREDENTIAL_LIFETIME);
            return Err(InvalidField::new("credential", problem).into());
        }

        let Some(request) = self.receive(&envelope, Service::Executor).await? else {
            return Ok(unknown_task_outcome());
        };
        let credential = VerifiedCredential {
            chain: envelope.shared_chain(),
            id: credential.id.clone(),
            expires_at: credential.expires_at,
        };
        let claims = self.stage_claims(&envelope, Intent::Run(credential))?;
        Ok(self.executor.execute(request, claims).await?)
    }

    /// Receives a proposal that stops at the stage `caller`: it is denied, is a repeat, or must wait for votes.
    async fn handle_conclude(&self, caller: Service, message: v1::ConcludeRequest) -> Result<Outcome, Status> {
        // The caller has added no block, so the token must end with that of the stage before it.
        let last_signer = InvalidField::require("caller", caller.previous())?;
        let envelope = Envelope::open(message.envelope, &self.context.keyring, last_signer)?;
        if caller >= Service::PolicyEvaluator {
            // These stages judged by the contracts that the resolver attached, which must be the token's own.
            envelope.require_own_contract()?;
        }
        let Some(request) = self.receive(&envelope, caller).await? else { return Ok(unknown_task_outcome()) };

        let outcome = match InvalidField::require("conclusion", message.conclusion)? {
            Conclusion::Denial(sent) => {
                let reported = self.validator.validate_denial(caller, sent, self.context.now())?;
                self.executor.store.deny_on_report(request, reported).await?
            }
            Conclusion::Repeats(first) => {
                if caller != Service::StateResolver {
                    return Err(Status::permission_denied("only the resolver finds a repeat"));
                }
                self.executor.store.answer_as_repeat(request, InvalidField::parse("repeats", &first)?).await?
            }
            Conclusion::Park(_) => {
                if caller != Service::Approval {
                    return Err(Status::permission_denied("only the approval stage parks an action"));
                }
                let claims = self.stage_claims(&envelope, Intent::Park(envelope.to_parked()?))?;
                self.executor.execute(request, claims).await?
            }
        };
        Ok(outcome)
    }

    /// Builds the request from a verified envelope. `None` if the ledger has no task with the token's contract.
    async fn receive(
        &self,
        envelope: &Envelope<Verified>,
        stage: Service,
    ) -> Result<Option<Arc<ActionRequest>>, Status> {
        report_validator::require_bounded(envelope.proposal())?;
        let proposal = envelope.proposal().clone();
        let proposer = envelope.proposer().clone();
        let votes = if matches!(stage, Service::Approval | Service::Executor) { envelope.votes()? } else { Vec::new() };
        let logins = self.context.verify_logins(&votes).await?;
        let chain = envelope.chain();
        let lineage = match self.lineages.get(&chain.authority().contract) {
            None => self.load_lineage(chain).await?,
            known => known,
        };
        Ok(lineage.map(|lineage| Arc::new(ActionRequest { lineage, proposal, proposer, stage, votes, logins })))
    }

    fn stage_claims(&self, envelope: &Envelope<Verified>, intent: Intent) -> Result<Arc<StageClaims>, Status> {
        let digest = Envelope::require_claim(envelope.chain().decided())?.action;
        let obligations = self.validator.validate_obligations(envelope.obligations()?, self.context.now())?;
        Ok(Arc::new(StageClaims { digest, obligations, intent }))
    }

    /// The lineage of a contract token, if it was issued to `workload`.
    async fn lineage_of_holder(&self, token: &[u8], workload: &str) -> Result<Option<Lineage>, Status> {
        let chain = VerifiedChain::verify(token, &self.context.keyring, Service::ContractIssuer);
        let chain = chain.map_err(|error| InvalidField::new("token", error))?;
        let Some(lineage) = self.load_lineage(&chain).await? else { return Ok(None) };
        // A token is no use to any other workload that has got hold of it.
        if lineage.task().workload.as_str() != workload {
            return Ok(None);
        }
        Ok(Some(lineage))
    }

    /// Loads the token's contracts from the ledger, never from the envelope, which a stage could have changed.
    async fn load_lineage(&self, chain: &VerifiedChain) -> Result<Option<Lineage>, ExecutorError> {
        let AuthorityClaim { task, tenant, contract, .. } = chain.authority();
        let texts = self.executor.store.ledger.contract_texts(Some(tenant), task).await?;
        if texts.first().is_none_or(|own| own.digest() != *contract) {
            return Ok(None);
        }
        Ok(Some(self.lineages.insert(&texts).map_err(LedgerError::from)?))
    }
}

/// The tool's name, unverified. It is used only to choose how the outcome is sent back.
fn tool_of(envelope: Option<&v1::Envelope>) -> &str {
    envelope.and_then(|envelope| envelope.proposal.as_ref()).map_or("", |proposal| &proposal.tool)
}

fn note_in_trace(outcome: &Outcome) {
    // A search for an action should find its own trace, and not those of its repeats.
    if !outcome.replayed
        && let Some(action) = &outcome.action
    {
        Trace::set_attribute("remit.action", action);
    }
    Trace::set_attribute("remit.state", &outcome.state);
}

/// The answer when a token is genuine but this ledger has no such task for its caller, as after a restore from an older
/// backup.
fn unknown_task_outcome() -> Outcome {
    Outcome::unrecorded(Denial::invalid_contract())
}
