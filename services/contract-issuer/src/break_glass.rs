//! Breaking glass: a person opens a task for themselves. It passes the same stages as any other.

use std::collections::BTreeMap;

use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::{Event, EventKind};
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_types::names::{ProfileName, Tenant};
use tonic::Status;

use crate::Issuer;
use crate::opening::TaskRequest;

impl Issuer {
    pub(crate) async fn open_emergency_task(
        &self,
        person: &VerifiedPerson,
        profile: ProfileName,
        tenant: Tenant,
        inputs: BTreeMap<String, String>,
        reason: String,
    ) -> Result<v1::OpenedTask, Status> {
        let bundle = &self.context.bundle;
        let domain = self.context.identity.trust_domain();
        let name = person.name();
        let machine = person.via();
        let terms = bundle
            .profiles
            .get(&profile)
            .filter(|terms| terms.emergency.as_ref().is_some_and(|role| person.member().has_role(role, &tenant)));
        let terms = terms.ok_or_else(|| {
            Status::permission_denied(match bundle.profiles.get(&profile).and_then(|terms| terms.emergency.as_ref()) {
                Some(role) => format!("`{profile}` takes the role {role}, which {name} does not have in `{tenant}`"),
                None => format!("`{profile}` is not an emergency profile"),
            })
        })?;
        if bundle
            .routes
            .iter()
            .flat_map(|route| &route.workloads)
            .any(|agent| agent.in_trust_domain(domain) == *machine)
        {
            return Err(Status::permission_denied(format!("{machine} is an agent. Call from your own machine")));
        }
        let wanted = TaskRequest { profile, workload: machine.clone(), inputs };
        let opening =
            self.new_opening(terms, machine, wanted, tenant, InvalidField::parse("principal", name.as_str())?);
        let event = Event { reason: Some(reason), ..Event::new(EventKind::BrokeGlass, name, opening.now) };
        self.open_root(opening, event).await
    }
}
