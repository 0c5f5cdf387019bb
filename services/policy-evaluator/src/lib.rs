//! Stage 3. Applies the contract's rules and budgets and the organisation's policies, and decides who must approve.
//! It has no database and reaches no system.

use std::sync::Arc;

use remit_contract::decision::{Action, decide};
use remit_contract::{Denial, Lineage, OutsideDecision, Provisos, Stop, limits};
use remit_evidence::token::Decided;
use remit_policy::{Cedar, NoAnswer, Outside};
use remit_proto::v1;
use remit_proto::v1::policy_evaluator_service_server::{PolicyEvaluatorService, PolicyEvaluatorServiceServer};
use remit_stage::{
    Admitted, Context, ContractCache, Envelope, Stage, Unverified, Verdict, Verification, Verified, unavailable,
};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

/// The policy stage's gRPC service. It consults `outside` on each action that its own rules allow.
pub fn routes(context: Arc<Context>, cedar: Cedar, outside: Option<Outside>) -> Routes {
    let policy = Policy { context, cedar, outside, contracts: ContractCache::default() };
    Routes::new(PolicyEvaluatorServiceServer::new(policy).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}

struct Policy {
    context: Arc<Context>,
    cedar: Cedar,
    outside: Option<Outside>,
    contracts: ContractCache,
}

/// The stage for one task, where no decision point is set.
struct Rules<'a> {
    cedar: &'a Cedar,
    lineage: &'a Lineage,
}

/// The same, with a decision point. That hears of the action, so the token is verified first.
struct RulesAndDecisionPoint<'a> {
    rules: Rules<'a>,
    point: &'a Outside,
    context: &'a Context,
}

#[tonic::async_trait]
impl PolicyEvaluatorService for Policy {
    async fn evaluate(&self, request: Request<v1::EvaluateRequest>) -> Result<Response<v1::EvaluateResponse>, Status> {
        let (admitted, message) = Admitted::open(request)?;
        let mut envelope = Envelope::read(message.envelope)?;
        let Some(lineage) = envelope.take_contracts(&self.contracts)? else {
            return Ok(Response::new(v1::EvaluateResponse { outcome: None, needs_terms: true }));
        };
        let context = &*self.context;
        let rules = Rules { cedar: &self.cedar, lineage: &lineage };
        let responder = context.responder(&admitted, &envelope.proposal().tool);
        let outcome = match &self.outside {
            None => context.run(&rules, envelope).await?,
            Some(point) => {
                let envelope = envelope.verify(&context.keyring, admitted.stage()?)?;
                context.run(&RulesAndDecisionPoint { rules, point, context }, envelope).await?
            }
        };
        Ok(responder.respond(outcome, |outcome| v1::EvaluateResponse { outcome, needs_terms: false }))
    }
}

impl Stage for Rules<'_> {
    type Claim = Decided;
    type Token = Unverified;

    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<Decided>, Status> {
        match self.decide(envelope)? {
            Ok(action) => self.allow(envelope, action, None),
            Err(denial) => Ok(Verdict::Deny(denial)),
        }
    }
}

impl Stage for RulesAndDecisionPoint<'_> {
    type Claim = Decided;
    type Token = Verified;

    async fn examine(&self, envelope: &mut Envelope<Verified>) -> Result<Verdict<Decided>, Status> {
        envelope.require_own_contract()?;
        let action = match self.rules.decide(envelope)? {
            Ok(action) => action,
            Err(denial) => return Ok(Verdict::Deny(denial)),
        };
        match self.point.consult(&envelope.proposal().id, self.rules.lineage, &action, self.context.now()).await {
            Ok(Ok(decision)) => self.rules.allow(envelope, action, Some(decision)),
            Ok(Err(denial)) => Ok(Verdict::Deny(denial)),
            Err(error) => {
                let denial = Denial::unanswered("decision_point", NoAnswer::WHAT_FAILED);
                Ok(Verdict::Unanswered(denial, unavailable(NoAnswer::WHAT_FAILED, error)))
            }
        }
    }
}

impl Rules<'_> {
    fn decide(&self, envelope: &mut Envelope<impl Verification>) -> Result<Result<Action, Denial>, Status> {
        let known = envelope.take_knowledge()?;
        match decide(self.lineage, envelope.proposal(), &known, Some(self.cedar)) {
            Ok(action) => Ok(Ok(action)),
            Err(Stop::Refuse(denial)) => Ok(Err(denial)),
            Err(Stop::Ask(_)) => Err(unavailable("decide on this action", "the resolver left out a record")),
        }
    }

    fn allow(
        &self,
        envelope: &mut Envelope<impl Verification>,
        action: Action,
        outside: Option<OutsideDecision>,
    ) -> Result<Verdict<Decided>, Status> {
        envelope.attach_access(self.lineage)?;
        let provisos = envelope.attach_provisos(Provisos { approvals: action.approvals, outside });
        Ok(Verdict::Narrow(Decided { action: action.summary.digest(), cost: action.summary.cost, provisos }))
    }
}
