//! Who may call which RPC. A method with no row here cannot be called at all.

use std::fmt;

use remit_evidence::person::{PersonProof, SignedByPerson, VerifiedPerson};
use remit_evidence::service::Service::{self, *};
use remit_types::names::{Role, WorkloadId};
use remit_types::people::{Login, People};
use remit_types::time::Timestamp;
use tonic::Status;

use self::CallerKind::{Anyone, Auditor, Operator, Person, Router, Stage, Workload};
use crate::peer::VerifiedPeer;
use crate::svid::service_with_id;

/// Each RPC, and the kinds of caller that may call it. A caller needs to be of only one of them.
#[rustfmt::skip]
pub const CALLER_TABLE: &[(&str, &[CallerKind])] = &[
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

/// A kind of caller that a row of [`CALLER_TABLE`] can allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallerKind {
    /// Exactly this one of Remit's own services.
    Stage(Service),
    /// Any identity that is not one of Remit's services. Its contract then says what it may do.
    Workload,
    /// A workload that some route names as its router.
    Router,
    /// Anybody who is under `people` or has logged in, with their proof.
    Person,
    /// A person with the role `operator`.
    Operator,
    /// A person with the role `auditor`.
    Auditor,
    /// Any identity with a valid certificate.
    Anyone,
}

/// Who made a call that the caller table allows.
#[derive(Clone, Debug)]
pub enum AuthorizedCaller {
    /// One of Remit's own services.
    Stage(Service),
    /// Any other workload, such as an agent or a router, acting for itself.
    Workload(WorkloadId),
    /// A person, whose proof was made for this method and for the workload that sent it.
    Person(VerifiedPerson),
}

/// What a person sent with a call, and the login in it once that has been verified.
#[derive(Clone, Copy, Debug)]
pub struct PersonCredentials<'a> {
    /// As it was sent. [`CallerDirectory::authorize`] verifies it.
    pub proof: &'a SignedByPerson,
    /// `None` if the proof came with no login.
    pub login: Option<&'a Login>,
}

/// Everybody that a deployment knows.
#[derive(Clone, Copy, Debug)]
pub struct CallerDirectory<'a> {
    /// The SPIFFE trust domain of Remit's own services.
    pub trust_domain: &'a str,
    /// The deployment's name, which a person's proof must carry so that it is of no use at another.
    pub deployment: &'a str,
    /// The router of each route, as the bundle writes it.
    pub routers: &'a [WorkloadId],
    /// The people, with their keys and roles.
    pub people: &'a People,
}

impl CallerDirectory<'_> {
    /// Checks a call against the caller table. It is done for each call, because a connection outlives the certificate
    /// that opened it.
    pub fn authorize(
        &self,
        method: &str,
        peer: &VerifiedPeer,
        proof: Option<PersonCredentials<'_>>,
        now: Timestamp,
    ) -> Result<AuthorizedCaller, Status> {
        let id = peer
            .id_at(now)
            .ok_or_else(|| Status::unauthenticated("your certificate has expired. Renew it, and connect again"))?;
        self.authorize_id(method, id, proof, now)
    }

    /// As [`Self::authorize`], for a workload whose `id` has already been authenticated.
    pub fn authorize_id(
        &self,
        method: &str,
        id: &WorkloadId,
        proof: Option<PersonCredentials<'_>>,
        now: Timestamp,
    ) -> Result<AuthorizedCaller, Status> {
        let allowed = callers_of(method);
        let caller = self.identify(method, id, proof, now)?;
        if allowed.iter().any(|kind| self.includes(*kind, &caller)) {
            return Ok(caller);
        }
        let listed: Vec<_> = allowed.iter().map(|kind| kind.describe()).collect();
        Err(Status::permission_denied(format!("{caller} may not call {method}. It is for: {}", listed.join(", "))))
    }

    /// Who is calling, whether or not they may.
    fn identify(
        &self,
        method: &str,
        id: &WorkloadId,
        proof: Option<PersonCredentials<'_>>,
        now: Timestamp,
    ) -> Result<AuthorizedCaller, Status> {
        // A service is only ever itself. It cannot borrow a person's rights by passing on their proof.
        if let Some(service) = service_with_id(self.trust_domain, id.as_str()) {
            return Ok(AuthorizedCaller::Stage(service));
        }
        if let Some(proof) = proof
            && accepts_people(method)
        {
            let person = self.verify(proof, method, id, now)?;
            let roles: Vec<_> = callers_of(method).iter().filter_map(|kind| kind.role()).collect();
            return Ok(AuthorizedCaller::Person(if roles.is_empty() { person } else { person.acting_as(&roles) }));
        }
        Ok(AuthorizedCaller::Workload(id.clone()))
    }

    fn includes(&self, kind: CallerKind, caller: &AuthorizedCaller) -> bool {
        match (kind, caller) {
            (Anyone, _) | (Workload, AuthorizedCaller::Workload(_)) | (Person, AuthorizedCaller::Person(_)) => true,
            (Stage(listed), AuthorizedCaller::Stage(service)) => listed == *service,
            (Router, AuthorizedCaller::Workload(id)) => {
                self.routers.iter().any(|router| router.in_trust_domain(self.trust_domain) == *id)
            }
            (_, AuthorizedCaller::Person(person)) => kind.role().is_some_and(|role| person.has_role(&role)),
            _ => false,
        }
    }

    fn verify(
        &self,
        sent: PersonCredentials<'_>,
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

/// Whether a person may call `method`. For any other method, a person's proof is ignored.
pub fn accepts_people(method: &str) -> bool {
    callers_of(method).iter().any(|kind| matches!(kind, Person | Operator | Auditor))
}

fn callers_of(method: &str) -> &'static [CallerKind] {
    CALLER_TABLE.iter().find(|(listed, _)| *listed == method).map_or(&[], |(_, callers)| callers)
}

/// The status for a person's proof, or a login, that cannot be accepted.
pub fn refuse_proof(problem: impl fmt::Display) -> Status {
    Status::unauthenticated(format!("your proof of identity was refused: {problem}"))
}

impl fmt::Display for AuthorizedCaller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stage(service) => service.fmt(f),
            Self::Workload(id) => id.fmt(f),
            Self::Person(person) => person.name().fmt(f),
        }
    }
}

impl CallerKind {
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
