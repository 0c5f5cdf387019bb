//! Stage 2. Types the arguments, and fetches the records, history and budget use that the decision needs.

mod ledger_reads;

use std::sync::Arc;

use remit_connectors::lookups::LookupClient;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::decision::{Call, DecisionInputs, LedgerState};
use remit_contract::task::facts::Incomplete;
use remit_contract::task::lineage::Lineage;
use remit_evidence::token::ResolvedClaim;
use remit_ledger::error::LedgerError;
use remit_ledger::ledger::ReadOnlyLedger;
use remit_proto::v1;
use remit_proto::v1::state_resolver_service_server::{StateResolverService, StateResolverServiceServer};
use remit_service::access::AuthorizedRpc;
use remit_service::context::ServiceContext;
use remit_service::contract_cache::ContractCache;
use remit_service::status::{failed, unavailable};
use remit_stage::envelope::{Envelope, Verified};
use remit_stage::pipeline;
use remit_stage::pipeline::{Stage, Verdict};
use remit_types::limits;
use remit_types::outcome::Denial;
use remit_types::time::Period;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use self::ledger_reads::Precheck;

/// Builds the resolver's gRPC service.
pub fn routes(context: Arc<ServiceContext>, ledger: ReadOnlyLedger, lookups: LookupClient) -> Routes {
    let resolver = Resolver { context, ledger, lookups, contracts: ContractCache::default() };
    Routes::new(StateResolverServiceServer::new(resolver).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}

/// Implements the stage and its gRPC service. It can only read, both the ledger and the systems.
struct Resolver {
    context: Arc<ServiceContext>,
    ledger: ReadOnlyLedger,
    lookups: LookupClient,
    contracts: ContractCache,
}

impl Resolver {
    /// `None` if the ledger has no task with the token's digest.
    async fn lineage_of(&self, envelope: &Envelope<Verified>) -> Result<Option<Lineage>, Status> {
        let authority = envelope.chain().authority();
        if let Some(known) = self.contracts.get(&authority.contract) {
            return Ok(Some(known));
        }
        let texts = self.ledger.contract_texts(&authority.tenant, &authority.task).await.map_err(ledger_unavailable)?;
        if texts.first().is_none_or(|own| own.digest() != authority.contract) {
            return Ok(None);
        }
        self.contracts.insert(&texts).map(Some).map_err(|error| ledger_unavailable(error.into()))
    }
}

impl Stage for Resolver {
    type Claim = ResolvedClaim;
    type Token = Verified;

    async fn examine(&self, envelope: &mut Envelope<Verified>) -> Result<Verdict<ResolvedClaim>, Status> {
        let proposal = Arc::new(envelope.proposal().clone());
        let Some(lineage) = &self.lineage_of(envelope).await? else {
            return Ok(Verdict::Deny(Denial::invalid_contract()));
        };

        // The ledger's denials, such as for a task that has ended, come before any about the call itself.
        let call = Call::read(lineage, &proposal, None);
        let precheck = ledger_reads::precheck(&self.context, &self.ledger, lineage, &proposal, call.as_ref().ok());
        let mut snapshot = match precheck.await.map_err(ledger_unavailable)? {
            Precheck::Denied(denial) => return Ok(Verdict::Deny(denial)),
            Precheck::RepeatOf(first) => return Ok(Verdict::Repeat(first)),
            Precheck::SlowDown(wait) => return Err(slow_down(&proposal.tool, wait)),
            Precheck::TurnedAway(outcome) => return Ok(Verdict::Concluded(outcome.into())),
            Precheck::Passed(snapshot) => snapshot,
        };
        let call = match call {
            Ok(call) => call,
            Err(denial) => return Ok(Verdict::Deny(denial)),
        };
        let now = snapshot.now;
        let history = std::mem::take(&mut snapshot.history);

        // The rules run here only to learn what they ask for. Judging is the next stage's job.
        let is_metered = !BudgetScope::lookup_limits(lineage, &proposal.tool, &self.context.bundle.catalog).is_empty();
        let mut answers = self.lookups.empty_answers();
        let mut charged = 0;
        let action = loop {
            let questions = match call.judge(&history, answers.facts(), now) {
                Ok(action) => break Some(action),
                Err(Incomplete::Denied(_)) => break None,
                Err(Incomplete::NeedsFacts(questions)) => questions,
            };
            // Charged before they are sent, so that proposals which race cannot send more than is left.
            let bytes = if is_metered { call.lookup_bytes(&history, answers.facts(), now) } else { 0 };
            if bytes > charged
                && let Some(outcome) = pipeline::charge_lookups(&self.context, envelope, bytes).await?
            {
                return Ok(Verdict::Concluded(outcome));
            }
            charged = bytes;
            if let Err(error) = self.lookups.answer_all(questions, &mut answers).await {
                let denial = Denial::system_unavailable("lookups", &error.what_failed());
                return Ok(Verdict::DenyAndFail(denial, failed(&error.what_failed(), &error, error.reply.is_lasting)));
            }
        };

        let ledger_state = match action {
            Some(action) => {
                let state =
                    ledger_reads::ledger_state(&self.ledger, lineage, &proposal, call.keys_of(&action), &mut snapshot);
                state.await.map_err(ledger_unavailable)?
            }
            // The next stage will deny it before it looks at any budget.
            None => LedgerState::default(),
        };

        envelope.attach_lineage(lineage);
        // The executor reads the same records, and holds them and what the rules made of them until the action ends.
        AuthorizedRpc::add_downstream_bytes(2 * answers.parsed_bytes());
        let inputs = DecisionInputs { at: now, history, facts: answers.take_facts(), ledger_state };
        let resolution = envelope.attach_decision_inputs(inputs);
        Ok(Verdict::Narrow(ResolvedClaim { call: call.fingerprint(), resolution }))
    }
}

#[tonic::async_trait]
impl StateResolverService for Resolver {
    async fn resolve(&self, request: Request<v1::ResolveRequest>) -> Result<Response<v1::ResolveResponse>, Status> {
        pipeline::receive(
            &self.context,
            self,
            request,
            |request| request.envelope,
            |outcome| v1::ResolveResponse { outcome },
        )
        .await
    }
}

fn ledger_unavailable(error: LedgerError) -> Status {
    unavailable(error.what_failed(), error)
}

fn slow_down(tool: &str, wait: Period) -> Status {
    let seconds = wait.duration().as_secs() + 1;
    Status::resource_exhausted(format!(
        "Too many calls of `{tool}` have met a system that is down or an object that is busy. Nothing was done. Send \
         this again in {seconds} s"
    ))
}
