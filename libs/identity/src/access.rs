//! Who may call which RPC. A method with no row here cannot be called at all.

use std::fmt;

use remit_contract::{Login, People, Role, Route, Timestamp, WorkloadId};
use remit_evidence::Service::{self, *};
use remit_evidence::{PersonProof, SignedByPerson, VerifiedPerson};
use tonic::Status;

use self::Callers::{Anyone, Auditor, Operator, Person, Router, Stage, Workload};
use crate::VerifiedPeer;
use crate::svid::service_with_id;

#[rustfmt::skip]
pub const ACCESS: &[(&str, &[Callers])] = &[
    // An action: each stage, from the one before it only.
    ("/remit.v1.ProposerIntakeService/Propose",           &[Workload]),
    ("/remit.v1.StateResolverService/Resolve",            &[Stage(ProposerIntake)]),
    ("/remit.v1.PolicyEvaluatorService/Evaluate",         &[Stage(StateResolver)]),
    ("/remit.v1.ApprovalService/Review",                  &[Stage(PolicyEvaluator)]),
    ("/remit.v1.CredentialBrokerService/IssueCredential", &[Stage(Approval)]),
    ("/remit.v1.ExecutorService/Execute",                 &[Stage(CredentialBroker)]),
    ("/remit.v1.ExecutorService/ChargeLookups",           &[Stage(StateResolver)]),
    // A denial, a parked action or a repeat.
    ("/remit.v1.ExecutorService/Conclude",                &[Stage(ProposerIntake), Stage(StateResolver),
                                                            Stage(PolicyEvaluator), Stage(Approval),
                                                            Stage(CredentialBroker)]),
    // An outcome.
    ("/remit.v1.ProposerIntakeService/GetAction",         &[Workload]),
    ("/remit.v1.ExecutorService/ReadOutcome",             &[Stage(ProposerIntake)]),
    // A task's tools.
    ("/remit.v1.ProposerIntakeService/ListTools",         &[Workload]),
    ("/remit.v1.ExecutorService/ReadTools",               &[Stage(ProposerIntake)]),
    // The waiting list, and votes.
    ("/remit.v1.ApprovalService/DescribeCaller",          &[Person]),
    ("/remit.v1.ApprovalService/ListWaiting",             &[Person, Router]),
    ("/remit.v1.ApprovalService/GetWaiting",              &[Person, Router]),
    ("/remit.v1.ApprovalService/CastVote",                &[Person, Router]),
    // Tasks.
    ("/remit.v1.ContractIssuerService/OpenTask",          &[Router]),
    ("/remit.v1.ContractIssuerService/DelegateTask",      &[Workload]),
    ("/remit.v1.ContractIssuerService/BreakGlass",        &[Person]),
    ("/remit.v1.ContractIssuerService/GetTask",           &[Operator, Auditor, Router]),
    ("/remit.v1.ContractIssuerService/ListTasks",         &[Operator, Auditor]),
    ("/remit.v1.ContractIssuerService/EndTask",           &[Operator, Router]),
    // Receipts.
    ("/remit.v1.ReceiptsService/ExportReceipts",          &[Auditor]),
    ("/remit.v1.ReceiptsService/GetCheckpoint",           &[Operator, Auditor]),
    ("/remit.v1.ReceiptsService/ExplainAction",           &[Operator, Auditor]),
    ("/remit.v1.ReceiptsService/SearchReceipts",          &[Operator, Auditor]),
    ("/remit.v1.ReceiptsService/ProveAction",             &[Auditor]),
    ("/remit.v1.ReceiptsService/ErasePayloads",           &[Operator]),
    ("/remit.v1.ReceiptsService/RecordArchive",           &[Operator]),
    // Operations.
    ("/remit.v1.OperationsService/ListActions",           &[Operator, Auditor]),
    ("/remit.v1.OperationsService/ResolveAction",         &[Operator]),
    ("/remit.v1.OperationsService/ReleaseTask",           &[Operator]),
    ("/remit.v1.OperationsService/GetBudgets",            &[Operator, Auditor]),
    ("/remit.v1.OperationsService/ReplenishBudget",       &[Operator]),
    ("/remit.v1.OperationsService/SetStop",               &[Operator]),
    ("/remit.v1.OperationsService/ListStops",             &[Operator, Auditor]),
    ("/remit.v1.OperationsService/ListReviews",           &[Operator, Auditor]),
    ("/remit.v1.OperationsService/CloseReview",           &[Operator, Auditor]),
    ("/remit.v1.OperationsService/GetHold",               &[Operator, Auditor]),
    ("/remit.v1.OperationsService/AcceptRestore",         &[Operator]),
    // What every service offers.
    ("/grpc.health.v1.Health/Check",                      &[Anyone]),
    ("/grpc.health.v1.Health/Watch",                      &[Anyone]),
    ("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",      &[Anyone]),
    ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", &[Anyone]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callers {
    Stage(Service),
    /// Any identity that is not one of Remit's services. Its contract then says what it may do.
    Workload,
    /// A workload that some route names as its router.
    Router,
    /// Anybody who is under `people` or has logged in, with their proof.
    Person,
    Operator,
    Auditor,
    /// Any identity with a valid certificate.
    Anyone,
}

/// Who was let in.
#[derive(Clone, Debug)]
pub enum Caller {
    Stage(Service),
    Workload(WorkloadId),
    Person(VerifiedPerson),
}

/// What a person sent with a call, and the login in it once that has been verified.
#[derive(Clone, Copy, Debug)]
pub struct Credentials<'a> {
    pub proof: &'a SignedByPerson,
    pub login: Option<&'a Login>,
}

/// Everybody that a deployment knows.
#[derive(Clone, Copy, Debug)]
pub struct Directory<'a> {
    pub trust_domain: &'a str,
    pub deployment: &'a str,
    pub routes: &'a [Route],
    pub people: &'a People,
}

impl Directory<'_> {
    pub fn admit(
        &self,
        method: &str,
        peer: &VerifiedPeer,
        proof: Option<Credentials<'_>>,
        now: Timestamp,
    ) -> Result<Caller, Status> {
        let id = peer
            .id_at(now)
            .ok_or_else(|| Status::unauthenticated("your certificate has expired. Renew it, and connect again"))?;
        self.admit_as(method, id, proof, now)
    }

    /// `id` has been authenticated.
    pub fn admit_as(
        &self,
        method: &str,
        id: &WorkloadId,
        proof: Option<Credentials<'_>>,
        now: Timestamp,
    ) -> Result<Caller, Status> {
        let allowed = callers_of(method);
        let caller = match (service_with_id(self.trust_domain, id.as_str()), proof) {
            (Some(service), _) => Caller::Stage(service),
            (None, Some(proof)) if takes_people(method) => {
                let person = self.verify(proof, method, id, now)?;
                let roles = Vec::from_iter(allowed.iter().filter_map(|callers| callers.role()));
                Caller::Person(if roles.is_empty() { person } else { person.acting_as(&roles) })
            }
            (None, _) => Caller::Workload(id.clone()),
        };
        if allowed.iter().any(|callers| self.includes(*callers, &caller)) {
            return Ok(caller);
        }
        let listed: Vec<_> = allowed.iter().map(|callers| callers.describe()).collect();
        Err(Status::permission_denied(format!("{caller} may not call {method}. It is for: {}", listed.join(", "))))
    }

    fn includes(&self, callers: Callers, caller: &Caller) -> bool {
        match (callers, caller) {
            (Anyone, _) | (Workload, Caller::Workload(_)) | (Person, Caller::Person(_)) => true,
            (Stage(listed), Caller::Stage(service)) => listed == *service,
            (Router, Caller::Workload(id)) => {
                self.routes.iter().any(|route| route.router.within(self.trust_domain) == *id)
            }
            (_, Caller::Person(person)) => callers.role().is_some_and(|role| person.has_role(&role)),
            _ => false,
        }
    }

    fn verify(
        &self,
        sent: Credentials<'_>,
        method: &str,
        via: &WorkloadId,
        now: Timestamp,
    ) -> Result<VerifiedPerson, Status> {
        let expected = PersonProof {
            deployment: self.deployment.to_owned(),
            method: method.to_owned(),
            via: via.clone(),
            made_at: now,
        };
        expected.verify(sent.proof, self.people, sent.login).map_err(refuse_proof)
    }
}

pub fn takes_people(method: &str) -> bool {
    callers_of(method).iter().any(|callers| matches!(callers, Person | Operator | Auditor))
}

fn callers_of(method: &str) -> &'static [Callers] {
    ACCESS.iter().find(|(listed, _)| *listed == method).map_or(&[], |(_, callers)| callers)
}

pub fn refuse_proof(problem: impl fmt::Display) -> Status {
    Status::unauthenticated(format!("your proof of identity was refused: {problem}"))
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stage(service) => service.fmt(f),
            Self::Workload(id) => id.fmt(f),
            Self::Person(person) => person.name().fmt(f),
        }
    }
}

impl Callers {
    fn role(self) -> Option<Role> {
        match self {
            Operator => Some(Role::operator()),
            Auditor => Some(Role::auditor()),
            _ => None,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Stage(service) => service.into(),
            Workload => "a workload",
            Router => "a router under `routes`",
            Person => "a person",
            Operator => "an operator",
            Auditor => "an auditor",
            Anyone => "anyone",
        }
    }
}
