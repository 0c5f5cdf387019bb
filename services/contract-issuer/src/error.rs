//! Why the issuer did not open, show or end a task.

use remit_connectors::lookups::LookupError;
use remit_contract::task::contract::ContractError;
use remit_contract::task::opening::OpeningError;
use remit_evidence::token::ChainError;
use remit_ledger::error::LedgerError;
use remit_proto::convert::InvalidField;
use remit_service::status::{failed, unavailable};
use remit_types::limits;
use remit_types::names::{ProfileName, Role, TaskId, Tenant, WorkloadId};
use remit_types::stop_switch::StopSwitch;
use tonic::Status;

/// Turned into a gRPC status once, at the edge.
#[derive(Debug, thiserror::Error)]
pub(crate) enum IssuerError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A system did not answer a lookup that a binding needs.
    #[error(transparent)]
    Lookup(#[from] LookupError),
    /// The contract that was just written cannot be parsed.
    #[error(transparent)]
    UnreadableContract(ContractError),
    #[error(transparent)]
    Signing(ChainError),
    #[error(transparent)]
    InvalidField(#[from] InvalidField),

    #[error(
        "no route lets {router} open `{profile}` for {workload} in the tenant `{tenant}`. See `routes` in remit.yaml"
    )]
    NoRoute { router: WorkloadId, profile: ProfileName, workload: WorkloadId, tenant: Tenant },
    /// The inputs, or the records that they lead to, open no task.
    #[error(transparent)]
    Opening(OpeningError),
    #[error("an operator has stopped {0}")]
    Stopped(Box<StopSwitch>),
    /// One answer for several causes, so that it does not reveal whether the task exists.
    #[error("there is no task {0}: it is unknown or erased, or not yours to see")]
    UnknownTask(TaskId),

    #[error("this contract is not valid for this workload")]
    InvalidContract,
    #[error("this task may not delegate `{profile}` to {workload}")]
    DelegationNotGranted { profile: ProfileName, workload: WorkloadId },
    #[error("delegation goes at most {} deep", limits::DELEGATION_DEPTH)]
    DelegationTooDeep,
    /// The parent has ended, or is quarantined or stopped. This is the message that its proposals get.
    #[error("{0}")]
    ParentNotLive(String),
    #[error("Too many tries to delegate have met a system that is down. Send this again in {seconds} s")]
    TooManySetbacks { seconds: u64 },
    #[error("Too many tries to delegate have met a system that is down, and this task ends before it may try again")]
    SetbacksOutlastTask,
    #[error("this task has used up its `max_children`")]
    NoChildrenLeft,
    #[error("these inputs do not fit in what is left of `bytes_sent`")]
    InputsOverBudget,
    /// A child's inputs came from a model, so it is not told what was wrong with the records that they lead to.
    #[error("these inputs open no task. This try used up one child")]
    ChildRefused,
    /// The exception to that: its records are over a limit.
    #[error("{0}. This try used up one child")]
    ChildOverLimit(OpeningError),

    #[error("`{0}` is not an emergency profile")]
    NotAnEmergencyProfile(ProfileName),
    #[error("`{profile}` takes the role {role}, which {person} does not have in `{tenant}`")]
    LacksEmergencyRole { profile: ProfileName, role: Role, person: String, tenant: Tenant },
    #[error("{0} is an agent. Call from your own machine")]
    CalledFromAgent(WorkloadId),
}

pub(crate) type Result<T, E = IssuerError> = std::result::Result<T, E>;

impl From<IssuerError> for Status {
    fn from(error: IssuerError) -> Self {
        match error {
            IssuerError::Ledger(error) => unavailable(error.what_failed(), error),
            IssuerError::Lookup(error) => failed(&error.what_failed(), &error, error.reply.is_lasting),
            IssuerError::UnreadableContract(error) => unavailable("read the contract back", error),
            IssuerError::Signing(error) => unavailable("sign the contract", error),
            IssuerError::InvalidField(error) => error.into(),
            IssuerError::Opening(OpeningError::Input(_)) => Self::invalid_argument(error.to_string()),
            IssuerError::UnknownTask(_) => Self::not_found(error.to_string()),
            IssuerError::TooManySetbacks { .. } => Self::resource_exhausted(error.to_string()),
            IssuerError::Opening(_)
            | IssuerError::Stopped(_)
            | IssuerError::ParentNotLive(_)
            | IssuerError::SetbacksOutlastTask
            | IssuerError::ChildRefused
            | IssuerError::ChildOverLimit(_) => Self::failed_precondition(error.to_string()),
            IssuerError::NoRoute { .. }
            | IssuerError::InvalidContract
            | IssuerError::DelegationNotGranted { .. }
            | IssuerError::DelegationTooDeep
            | IssuerError::NoChildrenLeft
            | IssuerError::InputsOverBudget
            | IssuerError::NotAnEmergencyProfile(_)
            | IssuerError::LacksEmergencyRole { .. }
            | IssuerError::CalledFromAgent(_) => Self::permission_denied(error.to_string()),
        }
    }
}
