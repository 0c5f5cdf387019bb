//! Who is changing something by hand, why, and in which tenants they may.

use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::{Event, EventKind};
use remit_proto::convert::InvalidField;
use remit_service::access::AuthorizedRpc;
use remit_types::names::Tenant;
use remit_types::time::Timestamp;
use tonic::Status;

use crate::error::{ExecutorError, Result};

/// The person who asks for a change, and their reason. Every change by a person takes one, so no receipt can lack
/// either.
pub(crate) struct OperatorRequest<'a> {
    pub(crate) person: &'a VerifiedPerson,
    reason: String,
}

/// What a receipt says of an [`OperatorRequest`]. It is owned, so that it can move into a transaction.
pub(crate) struct Attribution {
    name: String,
    reason: String,
}

impl<'a> OperatorRequest<'a> {
    pub(crate) fn new(rpc: &'a AuthorizedRpc, reason: &str) -> Result<Self, Status> {
        Ok(Self { person: rpc.person()?, reason: InvalidField::parse_reason("reason", reason)? })
    }

    pub(crate) fn attribution(&self) -> Attribution {
        Attribution { name: self.person.name().to_string(), reason: self.reason.clone() }
    }
}

impl Attribution {
    pub(crate) fn event(&self, kind: EventKind, at: Timestamp) -> Event {
        Event { reason: Some(self.reason.clone()), ..Event::new(kind, &self.name, at) }
    }
}

/// Requires that the person's roles hold in `tenant`. `None` stands for the whole deployment.
pub(crate) fn require_role_in(person: &VerifiedPerson, tenant: Option<&Tenant>) -> Result<()> {
    if person.covers(tenant) {
        return Ok(());
    }
    let wanted = tenant.map_or("every tenant".to_owned(), |tenant| format!("the tenant `{tenant}`"));
    Err(ExecutorError::Forbidden(format!("the roles of {} do not hold in {wanted}", person.name())))
}

/// The tenant that is `wanted`, or else all of this person's. A result of `None` means every tenant.
pub(crate) fn visible_tenants(person: &VerifiedPerson, wanted: Option<Tenant>) -> Result<Option<Vec<Tenant>>> {
    let Some(tenant) = wanted else { return Ok(person.tenants()) };
    require_role_in(person, Some(&tenant))?;
    Ok(Some(vec![tenant]))
}
