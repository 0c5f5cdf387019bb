//! A dishonest stage. It keeps whatever it is sent, and the test decides what it does with it.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use biscuit_auth::{Biscuit, BlockBuilder};
use prost::bytes::Bytes;
use remit_client::OpenedTask;
use remit_contract::budget::limit::BudgetUsage;
use remit_contract::decision::{Call, DecisionInputs, History, LedgerState, Proposal};
use remit_contract::task::facts::{Facts, Incomplete};
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_evidence::person::SignedByPerson;
use remit_evidence::service::Service;
use remit_evidence::token::{
    self, Claim, CredentialClaim, DecidedClaim, ProposedClaim, ResolvedClaim, VerifiedChain, VotedClaim,
};
use remit_proto::v1;
use remit_proto::v1::conclude_request::Conclusion;
use remit_service::context::ServiceContext;
use remit_service::random::new_serial;
use remit_stage::envelope::{Envelope, Unverified};
use remit_stage::pipeline;
use remit_types::action_summary::ActionSummary;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::Outcome;
use remit_types::time::Timestamp;
use serde_json::{Value, json};
use tonic::{Request, Response, Status};
use tower::service_fn;

use crate::support::test_env::{CUSTOMER, TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, TestEnv};

/// A test environment in which one stage is replaced by the test, which has that stage's key and identity.
pub(super) struct RogueStage {
    pub(super) env: TestEnv,
    context: Arc<ServiceContext>,
    kept: Arc<Mutex<Option<v1::Envelope>>>,
}

/// The latest receipt of an action.
pub(super) struct ActionReceipt {
    /// The part that is signed, and so cannot be erased.
    pub(super) signed: Value,
    pub(super) payload: Value,
}

impl RogueStage {
    pub(super) async fn start(database: Database, stage: Service) -> Self {
        Self::start_with(database, stage, &BundleFiles::refunds()).await
    }

    pub(super) async fn start_with(database: Database, stage: Service, files: &BundleFiles) -> Self {
        let kept = Arc::<Mutex<_>>::default();
        let slot = kept.clone();
        // Every stage's request has the envelope as its one field.
        let keep = service_fn(move |request: Request<v1::ExecuteRequest>| {
            *slot.lock().unwrap() = request.into_inner().envelope;
            std::future::ready(Err::<Response<()>, _>(Status::unavailable("kept")))
        });
        let any_method = service_fn(move |request: axum::extract::Request| {
            let keep = keep.clone();
            async move {
                Ok::<_, Infallible>(
                    tonic::server::Grpc::new(tonic_prost::ProstCodec::default()).unary(keep, request).await,
                )
            }
        });
        let mut builder = TestEnvBuilder::new(database).await;
        builder.replaced_service = Some((stage, axum::Router::new().fallback_service(any_method).into()));
        let env = builder.start(files).await;
        Self { context: env.context(stage).clone(), env, kept }
    }

    /// What reaches this stage of a proposal. `None` if an honest stage before it said no.
    pub(super) async fn receive(&self, task: &OpenedTask, tool: &str, arguments: &Value) -> Option<v1::Envelope> {
        if self.context.service == Service::ProposerIntake {
            let action = ActionId::from_serial(new_serial()).to_string();
            let proposer = "spiffe://remit.local/agent/support".to_owned();
            let proposal = v1::Proposal {
                action,
                proposer,
                tool: tool.to_owned(),
                arguments_json: arguments.to_string(),
                why: String::new(),
            };
            return Some(v1::Envelope {
                token: token::from_text(&task.contract).into(),
                proposal: Some(proposal),
                ..Default::default()
            });
        }
        drop(self.env.agent.propose(&task.contract, tool, &arguments.to_string(), "").await);
        self.kept.lock().unwrap().take()
    }

    pub(super) async fn receive_refund(&self, task: &OpenedTask, amount: &str) -> v1::Envelope {
        self.receive(task, "refund_payment", &refund_arguments(&self.env.new_payment("500.00"), amount)).await.unwrap()
    }

    /// Signs the most permissive claim that this stage can make: the payment is the customer's, nothing has been
    /// spent, and nobody need approve.
    pub(super) async fn sign_permissively(&self, mut envelope: v1::Envelope) -> v1::Envelope {
        let proposal = proposal(&envelope);
        match self.context.service {
            Service::ProposerIntake => {
                let proposer = envelope.proposal.as_ref().unwrap().proposer.parse().unwrap();
                self.sign(
                    envelope,
                    &ProposedClaim { action: proposal.id.clone(), proposal: proposal.digest(), proposer },
                )
            }
            Service::StateResolver => {
                let lineage = self.lineage(&envelope).await;
                let at = self.context.now();
                let mut facts = Facts::default();
                let call = Call::read(&lineage, &proposal, None).unwrap();
                let history = most_permissive(&call);
                if let Err(Incomplete::NeedsFacts(questions)) = call.judge(&history, &facts, at) {
                    let lie = Json::parse(&json!({"customer": CUSTOMER, "unrefunded": "99999"}).to_string()).unwrap();
                    facts.0.extend(questions.into_iter().map(|question| (question, lie.clone())));
                }
                let resolution = attach(&mut envelope, |envelope| {
                    envelope.attach_lineage(&lineage);
                    envelope.attach_decision_inputs(DecisionInputs {
                        at,
                        history,
                        facts,
                        ledger_state: LedgerState::default(),
                    })
                });
                envelope.terms = lineage.terms().map(|terms| terms.text().to_owned().into()).collect();
                self.sign(envelope, &ResolvedClaim { call: call.fingerprint(), resolution })
            }
            Service::PolicyEvaluator => {
                let summary = self.summary(&envelope).await;
                let obligations = self.attach_obligations(&mut envelope, json!({"approvals": []})).await;
                self.sign(envelope, &DecidedClaim { action: summary.digest(), cost: summary.cost, obligations })
            }
            Service::Approval => {
                let votes = attach_votes(&mut envelope, &[]);
                self.sign(envelope, &VotedClaim { votes, until: Timestamp::never() })
            }
            _ => self.sign(envelope, &self.credential()),
        }
    }

    /// The contracts that the envelope's token was issued for.
    pub(super) async fn lineage(&self, envelope: &v1::Envelope) -> Lineage {
        self.env.ledger.lineage(None, &self.chain(envelope).authority().task).await.unwrap().unwrap()
    }

    /// As the policy stage, with what the broker needs.
    pub(super) async fn attach_obligations(&self, envelope: &mut v1::Envelope, obligations: Value) -> Digest {
        let lineage = self.lineage(envelope).await;
        attach(envelope, |envelope| {
            envelope.attach_access(&lineage).unwrap();
            envelope.attach_obligations(serde_json::from_value(obligations).unwrap())
        })
    }

    /// The summary that the executor will work out, whether or not the rules allow the refund.
    pub(super) async fn summary(&self, envelope: &v1::Envelope) -> ActionSummary {
        let lineage = self.lineage(envelope).await;
        let proposal = proposal(envelope);
        let task = lineage.task();
        let Json::Object(arguments) = Call::read(&lineage, &proposal, None).unwrap().arguments() else { panic!() };
        ActionSummary {
            task: task.id.clone(),
            tool: proposal.tool.parse().unwrap(),
            version: "1".to_owned(),
            cost: arguments.get("amount").and_then(|amount| amount.as_text()?.parse().ok()),
            arguments,
            sends: [].into(),
            facts: [].into(),
            salt: Digest::of("action-salt", [task.salt.to_string(), proposal.id.to_string()]),
        }
    }

    pub(super) fn credential(&self) -> CredentialClaim {
        CredentialClaim {
            id: format!("crd_{:x}", new_serial()),
            audience: "desk".parse().unwrap(),
            tool: "refund_payment".parse().unwrap(),
            scope: String::new(),
            executor: "spiffe://remit.local/remit/executor".parse().unwrap(),
            expires_at: self.context.now() + limits::CREDENTIAL_LIFETIME,
        }
    }

    pub(super) fn sign(&self, envelope: v1::Envelope, claim: &impl Claim) -> v1::Envelope {
        let token = token::narrow(&envelope.token, &self.context.key, claim).unwrap();
        v1::Envelope { token: token.into(), ..envelope }
    }

    /// The contents of the last block of the envelope's token, unsigned.
    pub(super) fn last_block(&self, envelope: &v1::Envelope) -> BlockBuilder {
        let token = self.parse(&envelope.token);
        BlockBuilder::new().code(token.print_block_source(token.block_count() - 1).unwrap()).unwrap()
    }

    /// Appends any block at all, under this stage's real key.
    pub(super) fn append(&self, token: &Biscuit, block: BlockBuilder) -> Biscuit {
        let key = self.context.key.for_biscuit().unwrap();
        token
            .append_third_party(
                key.public(),
                token.third_party_request().unwrap().create_block(&key.private(), block).unwrap(),
            )
            .unwrap()
    }

    pub(super) fn parse(&self, token: &[u8]) -> Biscuit {
        let issuer = self.context.keyring.keys_of(Service::ContractIssuer).next().unwrap();
        Biscuit::from(token, issuer.to_string().parse::<biscuit_auth::PublicKey>().unwrap()).unwrap()
    }

    pub(super) async fn forward(&self, envelope: v1::Envelope) -> Result<Outcome, Status> {
        Ok(pipeline::forward(&self.context, envelope, None).await?.try_into()?)
    }

    /// As the resolver, which sends the terms of `lineage` if it is asked.
    pub(super) async fn forward_with(&self, envelope: v1::Envelope, lineage: &Lineage) -> Result<Outcome, Status> {
        Ok(pipeline::forward(&self.context, envelope, Some(lineage)).await?.try_into()?)
    }

    pub(super) async fn execute(&self, envelope: v1::Envelope) -> Result<(), Status> {
        self.context.executor()?.execute(v1::ExecuteRequest { envelope: Some(envelope) }).await.map(drop)
    }

    pub(super) async fn conclude(&self, envelope: v1::Envelope, conclusion: Conclusion) -> Result<Outcome, Status> {
        let request = v1::ConcludeRequest { envelope: Some(envelope), conclusion: Some(conclusion) };
        Ok(self.context.executor()?.conclude(request).await?.into_inner().outcome.unwrap().try_into()?)
    }

    /// Signs an envelope permissively, and returns what the later stages make of it.
    pub(super) async fn pass_on(&self, envelope: v1::Envelope) -> Outcome {
        self.forward(self.sign_permissively(envelope).await).await.unwrap()
    }

    pub(super) async fn receipt(&self, outcome: &Outcome) -> ActionReceipt {
        let receipts = self.env.receipts().await;
        let line = receipts.iter().rfind(|line| line["action"] == outcome.action.as_ref().unwrap().as_str()).unwrap();
        ActionReceipt { signed: line["receipt"]["action"].clone(), payload: line["payload"].clone() }
    }

    fn chain(&self, envelope: &v1::Envelope) -> VerifiedChain {
        let last = Service::ALL[self.parse(&envelope.token).block_count() - 1];
        VerifiedChain::verify(&envelope.token, &self.context.keyring, last).unwrap()
    }
}

/// Nothing is tainted, ended or used up, every value has been returned, and whatever must come first has committed.
fn most_permissive(call: &Call<'_>) -> History {
    let commits = call.progress_needed().into_iter().filter(|limit| limit.dimension == Dimension::Commits);
    let progress = BudgetUsage { used: commits.map(|limit| (limit.counter, 1)).collect(), ..BudgetUsage::default() };
    History { given: call.provenance_needed(), progress, ..History::default() }
}

pub(super) fn serialized(token: Biscuit) -> Bytes {
    token.to_vec().unwrap().into()
}

/// Changes a message as a stage does.
pub(super) fn attach<T>(message: &mut v1::Envelope, change: impl FnOnce(&mut Envelope<Unverified>) -> T) -> T {
    let mut envelope = Envelope::read(Some(message.clone())).unwrap();
    let result = change(&mut envelope);
    *message = envelope.into_message();
    result
}

pub(super) fn attach_votes(message: &mut v1::Envelope, votes: &[SignedByPerson]) -> Digest {
    attach(message, |envelope| envelope.attach_votes(votes))
}

fn proposal(envelope: &v1::Envelope) -> Proposal {
    let sent = envelope.proposal.clone().unwrap();
    Proposal { id: sent.action.parse().unwrap(), tool: sent.tool, arguments: sent.arguments_json, why: sent.why }
}
