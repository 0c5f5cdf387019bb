//! Stage 3. Applies the contract's rules and budgets and the organisation's policies, and decides who must approve.
//! It has no database and reaches no system.

use std::sync::Arc;

use remit_contract::decision::{Action, decide};
use remit_contract::task::facts::Incomplete;
use remit_contract::task::lineage::Lineage;
use remit_evidence::token::DecidedClaim;
use remit_policy::cedar::CedarPolicies;
use remit_policy::decision_point::{DecisionPointClient, DecisionPointError};
use remit_proto::v1;
use remit_proto::v1::policy_evaluator_service_server::{PolicyEvaluatorService, PolicyEvaluatorServiceServer};
use remit_service::access::AuthorizedRpc;
use remit_service::context::ServiceContext;
use remit_service::contract_cache::ContractCache;
use remit_service::status::unavailable;
use remit_stage::envelope::{Envelope, Unverified, Verification, Verified};
use remit_stage::pipeline;
use remit_stage::pipeline::{Stage, Verdict};
use remit_types::limits;
use remit_types::outcome::Denial;
use remit_types::policy_decision::{ExternalDecision, Obligations};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

/// Builds the policy stage's gRPC service. It consults `decision_point` on each action that its own rules allow.
pub fn routes(
    context: Arc<ServiceContext>,
    cedar: CedarPolicies,
    decision_point: Option<DecisionPointClient>,
) -> Routes {
    let policy = PolicyEvaluator { context, cedar, decision_point, contracts: ContractCache::default() };
    Routes::new(PolicyEvaluatorServiceServer::new(policy).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}

/// Implements the gRPC service, which runs one of the two stages below.
struct PolicyEvaluator {
    context: Arc<ServiceContext>,
    cedar: CedarPolicies,
    decision_point: Option<DecisionPointClient>,
    contracts: ContractCache,
}

/// The stage for one task, where no decision point is set.
struct RulesStage<'a> {
    cedar: &'a CedarPolicies,
    lineage: &'a Lineage,
}

/// The stage for one task, where a decision point is set. That hears of the action, so the token is verified first.
struct DecisionPointStage<'a> {
    rules: RulesStage<'a>,
    decision_point: &'a DecisionPointClient,
    context: &'a ServiceContext,
}

#[tonic::async_trait]
impl PolicyEvaluatorService for PolicyEvaluator {
    async fn evaluate(&self, request: Request<v1::EvaluateRequest>) -> Result<Response<v1::EvaluateResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let mut envelope = Envelope::read(message.envelope)?;
        let Some(lineage) = envelope.take_lineage(&self.contracts)? else {
            // The envelope has only the digest of terms that this replica has not seen, so the resolver is asked for
            // them.
            return Ok(Response::new(v1::EvaluateResponse { outcome: None, needs_terms: true }));
        };

        let context = &*self.context;
        let rules = RulesStage { cedar: &self.cedar, lineage: &lineage };
        let responder = context.responder(&rpc, &envelope.proposal().tool);
        let outcome = match &self.decision_point {
            None => pipeline::run(context, &rules, envelope).await?,
            Some(decision_point) => {
                let envelope = envelope.verify(&context.keyring, rpc.stage()?)?;
                pipeline::run(context, &DecisionPointStage { rules, decision_point, context }, envelope).await?
            }
        };
        Ok(responder.respond(outcome, |outcome| v1::EvaluateResponse { outcome, needs_terms: false }))
    }
}

impl Stage for RulesStage<'_> {
    type Claim = DecidedClaim;
    type Token = Unverified;

    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<DecidedClaim>, Status> {
        match self.decide(envelope)? {
            Ok(action) => self.allow(envelope, action, None),
            Err(denial) => Ok(Verdict::Deny(denial)),
        }
    }
}

impl Stage for DecisionPointStage<'_> {
    type Claim = DecidedClaim;
    type Token = Verified;

    async fn examine(&self, envelope: &mut Envelope<Verified>) -> Result<Verdict<DecidedClaim>, Status> {
        envelope.require_own_contract()?;
        let action = match self.rules.decide(envelope)? {
            Ok(action) => action,
            Err(denial) => return Ok(Verdict::Deny(denial)),
        };

        let id = &envelope.proposal().id;
        match self.decision_point.decide(id, self.rules.lineage, &action, self.context.now()).await {
            Ok(Ok(decision)) => self.rules.allow(envelope, action, Some(decision)),
            Ok(Err(denial)) => Ok(Verdict::Deny(denial)),
            Err(error) => {
                let denial = Denial::system_unavailable("decision_point", DecisionPointError::WHAT_FAILED);
                Ok(Verdict::DenyAndFail(denial, unavailable(DecisionPointError::WHAT_FAILED, error)))
            }
        }
    }
}

impl RulesStage<'_> {
    /// Runs the rules and Cedar on what the resolver attached. The inner error is a denial.
    fn decide(&self, envelope: &mut Envelope<impl Verification>) -> Result<Result<Action, Denial>, Status> {
        let inputs = envelope.take_decision_inputs()?;
        match decide(self.lineage, envelope.proposal(), &inputs, Some(self.cedar)) {
            Ok(action) => Ok(Ok(action)),
            Err(Incomplete::Denied(denial)) => Ok(Err(denial)),
            Err(Incomplete::NeedsFacts(_)) => {
                Err(unavailable("decide on this action", "the resolver left out a record"))
            }
        }
    }

    /// Attaches what the later stages need, and binds the token to this very action.
    fn allow(
        &self,
        envelope: &mut Envelope<impl Verification>,
        action: Action,
        decision_point_answer: Option<ExternalDecision>,
    ) -> Result<Verdict<DecidedClaim>, Status> {
        envelope.attach_access(self.lineage)?;
        let obligations =
            envelope.attach_obligations(Obligations { approvals: action.approvals, external: decision_point_answer });
        Ok(Verdict::Narrow(DecidedClaim { action: action.summary.digest(), cost: action.summary.cost, obligations }))
    }
}
