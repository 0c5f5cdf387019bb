//! Stage 2. Types the arguments, and fetches the records, history and budget use that the decision needs.

use std::sync::Arc;

use remit_connectors::Lookups;
use remit_contract::budget::{Account, SetbackKind};
use remit_contract::decision::{Call, Knowledge, Standing};
use remit_contract::{Denial, Lineage, Period, Stop, ToolName, limits};
use remit_evidence::token::Resolved;
use remit_ledger::{Ahead, LedgerError, ReadOnlyLedger};
use remit_proto::v1;
use remit_proto::v1::state_resolver_service_server::{StateResolverService, StateResolverServiceServer};
use remit_stage::{Admitted, Context, ContractCache, Envelope, Hold, Stage, Verdict, Verified, unavailable};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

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
        let texts =
            self.ledger.read().await.map_err(unreadable)?.contract_texts(&authority.task).await.map_err(unreadable)?;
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
        let (now, proposal) = (self.context.now(), envelope.proposal().clone());
        let Some(lineage) = &self.lineage_of(envelope).await? else {
            return Ok(Verdict::Deny(Denial::invalid_contract()));
        };
        let mut ledger = self.ledger.read().await.map_err(unreadable)?;
        let call = Call::read(lineage, &proposal, None);
        if let Ok(call) = &call {
            let ahead = Ahead::default().history(lineage).repeated_action(call, now).history_for(call, now);
            let ahead = ahead.setbacks(lineage, SetbackKind::of_tool(&call.tool().name));
            ledger.read_ahead(ahead).await.map_err(unreadable)?;
        }
        let history = ledger.history(lineage).await.map_err(unreadable)?;
        let call = match history.require_live(lineage, now).and(call) {
            Ok(call) => call,
            Err(denial) => return Ok(Verdict::Deny(denial)),
        };
        if let Some(first) = ledger.repeated_action(&call, now).await.map_err(unreadable)? {
            return Ok(Verdict::Hold(Hold::AsRepeatOf(first)));
        }
        // Before any rule, so that this answer tells nothing of the arguments.
        let tool = &call.tool().name;
        if let Some(wait) = ledger.setbacks(lineage, SetbackKind::of_tool(tool)).await.map_err(unreadable)?.wait(now) {
            return Err(slow_down(tool, wait));
        }
        let history = ledger.history_for(history, &call, now).await.map_err(unreadable)?;
        // A slow system must not keep a connection from others.
        drop(ledger);

        // The rules run here only to learn what they ask for. Judging is the next stage's job.
        let is_metered = !Account::lookup_gauges(lineage, tool.as_str(), &self.context.bundle.catalog).is_empty();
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
                let mut ledger = self.ledger.read().await.map_err(unreadable)?;
                ledger.read_ahead(Ahead::default().standing(&call, &action, now)).await.map_err(unreadable)?;
                ledger.standing(&call, &action, now).await.map_err(unreadable)?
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
        let outcome = self.context.receive(self, request, |request| request.envelope).await?;
        Ok(Response::new(v1::ResolveResponse { outcome }))
    }
}

fn unreadable(error: LedgerError) -> Status {
    unavailable("read its ledger", error)
}

fn slow_down(tool: &ToolName, wait: Period) -> Status {
    let seconds = wait.duration().as_secs() + 1;
    Status::resource_exhausted(format!(
        "Too many calls of `{tool}` have met a system that is down or an object that is busy. Nothing was done. Send \
         this again in {seconds} s"
    ))
}
