//! Stage 2. Types the arguments, and fetches the records, history and budget use that the decision needs.

mod ledger_state;

use std::sync::Arc;

use remit_connectors::Lookups;
use remit_contract::budget::Account;
use remit_contract::decision::{Call, Knowledge, Standing};
use remit_contract::{Denial, Lineage, Period, Stop, limits};
use remit_evidence::token::Resolved;
use remit_ledger::{LedgerError, ReadOnlyLedger};
use remit_proto::v1;
use remit_proto::v1::state_resolver_service_server::{StateResolverService, StateResolverServiceServer};
use remit_stage::{Admitted, Context, ContractCache, Envelope, Hold, Stage, Verdict, Verified, unavailable};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use self::ledger_state::Screened;

pub fn routes(context: Arc<Context>, ledger: ReadOnlyLedger, lookups: Lookups) -> Routes {
    let resolver = Resolver { context, ledger, lookups, contracts: ContractCache::default() };
    Routes::new(StateResolverServiceServer::new(resolver).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}

struct Resolver {
    context: Arc<Context>,
    ledger: ReadOnlyLedger,
    lookups: Lookups,
    contracts: ContractCache,
}

impl Resolver {
    /// `None` if the ledger has no task with the token's digest.
    async fn lineage_of(&self, envelope: &Envelope<Verified>) -> Result<Option<Lineage>, Status> {
        let authority = envelope.chain().authority();
        if let Some(known) = self.contracts.get(&authority.contract) {
            return Ok(Some(known));
        }
        let texts = self.ledger.contract_texts(&authority.tenant, &authority.task).await.map_err(unreadable)?;
        if texts.first().is_none_or(|own| own.digest() != authority.contract) {
            return Ok(None);
        }
        self.contracts.insert(&texts).map(Some).map_err(|error| unreadable(error.into()))
    }
}

impl Stage for Resolver {
    type Claim = Resolved;
    type Token = Verified;

    async fn examine(&self, envelope: &mut Envelope<Verified>) -> Result<Verdict<Resolved>, Status> {
        let proposal = Arc::new(envelope.proposal().clone());
        let Some(lineage) = &self.lineage_of(envelope).await? else {
            return Ok(Verdict::Deny(Denial::invalid_contract()));
        };
        let call = Call::read(lineage, &proposal, None);
        let (mut open, call) =
            match (self.screen(lineage, &proposal, call.as_ref().ok()).await.map_err(unreadable)?, call) {
                (Screened::Open(open), Ok(call)) => (open, call),
                (Screened::Denied(denial), _) | (_, Err(denial)) => return Ok(Verdict::Deny(denial)),
                (Screened::RepeatOf(first), _) => return Ok(Verdict::Hold(Hold::AsRepeatOf(first))),
                (Screened::SlowDown(wait), _) => return Err(slow_down(&proposal.tool, wait)),
            };
        let (now, history) = (open.now, std::mem::take(&mut open.history));

        // The rules run here only to learn what they ask for. Judging is the next stage's job.
        let is_metered = !Account::lookup_gauges(lineage, &proposal.tool, &self.context.bundle.catalog).is_empty();
        let mut answers = self.lookups.no_answers();
        let mut charged = 0;
        let action = loop {
            let questions = match call.judge(&history, answers.facts(), now) {
                Ok(action) => break Some(action),
                Err(Stop::Refuse(_)) => break None,
                Err(Stop::Ask(questions)) => questions,
            };
            // Charged before they are sent, so that proposals which race cannot send more than is left.
            let bytes = if is_metered { call.lookup_bytes(&history, answers.facts(), now) } else { 0 };
            if bytes > charged
                && let Some(outcome) = self.context.charge_lookups(envelope, bytes).await?
            {
                return Ok(Verdict::Concluded(outcome));
            }
            charged = bytes;
            if let Err(error) = self.lookups.answer_all(questions, &mut answers).await {
                let denial = Denial::unanswered("lookups", &error.what_failed());
                return Ok(Verdict::Unanswered(denial, unavailable(&error.what_failed(), error)));
            }
        };
        let standing = match action {
            Some(action) => {
                self.standing(lineage, &proposal, call.keys_of(&action), &mut open).await.map_err(unreadable)?
            }
            None => Standing::default(),
        };
        envelope.attach_contracts(lineage);
        // The executor reads the same records, and holds them and what the rules made of them until the action ends.
        Admitted::pass_on_bytes(2 * answers.parsed_bytes());
        let facts = answers.take_facts();
        let resolution = envelope.attach_knowledge(Knowledge { at: now, history, facts, standing });
        Ok(Verdict::Narrow(Resolved { call: call.fingerprint(), resolution }))
    }
}

#[tonic::async_trait]
impl StateResolverService for Resolver {
    async fn resolve(&self, request: Request<v1::ResolveRequest>) -> Result<Response<v1::ResolveResponse>, Status> {
        self.context.receive(self, request, |request| request.envelope, |outcome| v1::ResolveResponse { outcome }).await
    }
}

fn unreadable(error: LedgerError) -> Status {
    unavailable(error.what_failed(), error)
}

fn slow_down(tool: &str, wait: Period) -> Status {
    let seconds = wait.duration().as_secs() + 1;
    Status::resource_exhausted(format!(
        "Too many calls of `{tool}` have met a system that is down or an object that is busy. Nothing was done. Send \
         this again in {seconds} s"
    ))
}
