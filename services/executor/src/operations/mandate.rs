//! Who is changing something by hand, why, and in which tenants they may.

use remit_contract::{Tenant, Timestamp};
use remit_evidence::{Event, EventKind, VerifiedPerson};
use remit_proto::Malformed;
use remit_stage::Admitted;
use tonic::Status;

use crate::ExecutorError;
use crate::error::Result;

/// Every change by a person takes one, so none can lack a name or a reason.
pub(crate) struct Mandate<'a> {
    pub(crate) person: &'a VerifiedPerson,
    reason: String,
}

/// What a receipt says of a [`Mandate`].
pub(crate) struct Author {
    name: String,
    reason: String,
}

impl<'a> Mandate<'a> {
    pub(crate) fn new(admitted: &'a Admitted, reason: &str) -> Result<Self, Status> {
        Ok(Self { person: admitted.person()?, reason: Malformed::reason("reason", reason)? })
    }

    pub(crate) fn author(&self) -> Author {
        Author { name: self.person.name().to_string(), reason: self.reason.clone() }
    }
}

impl Author {
    pub(crate) fn event(&self, kind: EventKind, at: Timestamp) -> Event {
        Event { reason: Some(self.reason.clone()), ..Event::new(kind, &self.name, at) }
    }
}

/// `None` stands for the whole deployment.
pub(crate) fn require_cover(person: &VerifiedPerson, tenant: Option<&Tenant>) -> Result<()> {
    if person.covers(tenant) {
        return Ok(());
    }
    let wanted = tenant.map_or("every tenant".to_owned(), |tenant| format!("the tenant `{tenant}`"));
    Err(ExecutorError::Forbidden(format!("the roles of {} do not hold in {wanted}", person.name())))
}

/// The one that is `wanted`, or else all of this person's. `None` is every tenant.
pub(crate) fn tenants_of(person: &VerifiedPerson, wanted: Option<Tenant>) -> Result<Option<Vec<Tenant>>> {
    match wanted {
        Some(tenant) => require_cover(person, Some(&tenant)).map(|()| Some(vec![tenant])),
        None => Ok(person.tenants()),
    }
}
