//! Breaking glass: a person opens a task for themselves. It passes the same stages as any other.

use std::collections::BTreeMap;

use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::{Event, EventKind};
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_types::names::{ProfileName, Tenant};

use crate::error::{IssuerError, Result};
use crate::issuer::Issuer;
use crate::opening::TaskRequest;

impl Issuer {
    /// Opens a task of an emergency profile. The person is its principal, and their machine its router and workload.
    pub(crate) async fn open_emergency_task(
        &self,
        person: &VerifiedPerson,
        profile: ProfileName,
        tenant: Tenant,
        inputs: BTreeMap<String, String>,
        reason: String,
    ) -> Result<v1::OpenedTask> {
        let bundle = &self.context.bundle;
        let domain = self.context.identity.trust_domain();
        let name = person.name();
        let machine = person.via();

        let Some(terms) = bundle.profiles.get(&profile) else {
            return Err(IssuerError::NotAnEmergencyProfile(profile));
        };
        let Some(role) = &terms.emergency else { return Err(IssuerError::NotAnEmergencyProfile(profile)) };
        if !person.member().has_role(role, &tenant) {
            let role = role.clone();
            return Err(IssuerError::LacksEmergencyRole { profile, role, person: name.to_string(), tenant });
        }
        // The contract is issued to the calling machine, so calling from an agent's would hand it to that agent.
        let mut agents = bundle.routes.iter().flat_map(|route| &route.workloads);
        if agents.any(|agent| agent.in_trust_domain(domain) == *machine) {
            return Err(IssuerError::CalledFromAgent(machine.clone()));
        }

        let request = TaskRequest { profile, workload: machine.clone(), inputs };
        let principal = InvalidField::parse("principal", name.as_str())?;
        let opening = self.new_opening(terms, machine, request, tenant, principal);
        let event = Event { reason: Some(reason), ..Event::new(EventKind::BrokeGlass, name, opening.now) };
        self.open_root(opening, event).await
    }
}
