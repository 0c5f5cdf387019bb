//! Turning stop switches. It works while the ledger is on hold, since a restore may have lost some.

use remit_config::route::Route;
use remit_contract::terms::profile::Terms;
use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::EventKind;
use remit_ledger::documents::ActiveStop;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::limits;
use remit_types::names::Tenant;
use remit_types::stop_switch::StopSwitch;

use crate::error::{ExecutorError, Result};
use crate::operator_request::{OperatorRequest, require_role_in};
use crate::store::{ExecutorStore, sign_deployment_event};

impl ExecutorStore {
    /// The stop switches that affect this person's tenants.
    pub(crate) async fn stops(&self, person: &VerifiedPerson) -> Result<Vec<ActiveStop>> {
        let mut stops =
            self.ledger.view(None, ReadSet::default(), |view| Ok::<_, LedgerError>(view.stops().to_vec())).await?;
        let Some(tenants) = person.tenants() else { return Ok(stops) };
        stops.retain(|stop| tenants.iter().any(|tenant| self.affects_tenant(&stop.switch, tenant)));
        // The reason for stopping every tenant may speak of any of them.
        for stop in stops.iter_mut().filter(|stop| stop.switch.tenant.is_none()) {
            stop.event.reason = None;
        }
        Ok(stops)
    }

    /// Turns a stop switch on or off. It waits for the reservations that are under way, so none comes after it.
    /// Returns the names in it that look mistyped.
    pub(crate) async fn set_stop(
        &self,
        operator: &OperatorRequest<'_>,
        mut switch: StopSwitch,
        on: bool,
    ) -> Result<Vec<String>> {
        require_role_in(operator.person, switch.tenant.as_ref())?;
        switch.workload =
            switch.workload.map(|workload| workload.in_trust_domain(self.context.identity.trust_domain()));
        let plan =
            Plan::alone().despite_hold().locking([Lock::Deployment]).reading(ReadSet::default().deployment_chain());
        let context = self.context.clone();
        let attribution = operator.attribution();
        let turned = switch.clone();
        let committed = self.ledger.transact(plan, move |ledger| {
            let kind = if on { EventKind::Stopped } else { EventKind::Resumed };
            let event = attribution.event(kind, ledger.now()).with_detail(&turned);
            let was_on = ledger.stops().iter().any(|stop| stop.switch == turned);
            if on {
                if was_on {
                    return Ok(());
                }
                // Counted for each tenant apart, so that one tenant's operator can neither use up nor count another's.
                let in_same_tenant = ledger.stops().iter().filter(|stop| stop.switch.tenant == turned.tenant).count();
                if in_same_tenant >= limits::STOP_SWITCHES {
                    return Err(ExecutorError::Inconsistent("too many switches are on. Replace some with a wider one"));
                }
                ledger.add_stop(&ActiveStop { switch: turned.clone(), event: event.clone() })?;
            } else {
                if !was_on {
                    return Err(ExecutorError::InvalidOperation(format!(
                        "no switch stops exactly {turned}. See `remit stop list`"
                    )));
                }
                ledger.remove_stop(&turned)?;
            }
            sign_deployment_event(&context, ledger, turned.tenant.clone(), event)
        });
        committed.await?;
        tracing::warn!(%switch, on, by = %operator.person.name(), "a stop switch was turned");

        // Names are looked for only in the operator's own tenant, or the answer would reveal those that others use.
        let within = if operator.person.covers(None) { None } else { switch.tenant.as_ref() };
        Ok(if on { self.unlisted_names(&switch, within) } else { Vec::new() })
    }

    /// A switch that names no tenant affects each tenant that has everything it does name.
    fn affects_tenant(&self, switch: &StopSwitch, tenant: &Tenant) -> bool {
        match &switch.tenant {
            Some(named) => named == tenant,
            None => self.unknown_names(switch, Some(tenant)).is_empty(),
        }
    }

    /// What `switch` names that the bundle lacks. This is only a warning, since a live task may come from an earlier
    /// bundle.
    fn unlisted_names(&self, switch: &StopSwitch, within: Option<&Tenant>) -> Vec<String> {
        let bundle = &self.context.bundle;
        let place = within.map(|tenant| format!(" in the tenant {tenant}")).unwrap_or_default();
        let mut unlisted = Vec::from_iter(self.unknown_names(switch, within).into_iter().map(|name| name + &place));
        if let Some((tool, profile)) = switch.tool.as_ref().zip(switch.profile.as_ref())
            && self.profiles(within).iter().any(|terms| terms.profile == *profile && !terms.grants.contains_key(tool))
        {
            unlisted.push(format!("grant of {tool} in {profile}"));
        }
        if let Some(tenant) = &switch.tenant
            && bundle.routes_in(tenant).next().is_none()
        {
            unlisted.push(format!("tenant {tenant}"));
        }
        unlisted
    }

    /// The tool, profile and workload of `switch` that the bundle lacks, or lacks `within` one tenant.
    fn unknown_names(&self, switch: &StopSwitch, within: Option<&Tenant>) -> Vec<String> {
        let bundle = &self.context.bundle;
        let profiles = self.profiles(within);
        let mut unknown = Vec::new();
        if let Some(tool) = &switch.tool {
            let is_known = match within {
                Some(_) => profiles.iter().any(|terms| terms.grants.contains_key(tool)),
                None => bundle.catalog.tools.contains_key(tool),
            };
            if !is_known {
                unknown.push(format!("tool {tool}"));
            }
        }
        if let Some(profile) = &switch.profile {
            let is_known = profiles.iter().any(|terms| terms.profile == *profile);
            if !is_known {
                unknown.push(format!("profile {profile}"));
            }
        }
        if let Some(workload) = &switch.workload {
            let is_there = |route: &&Route| within.is_none_or(|tenant| route.tenants.contains(tenant));
            let mut agents = bundle.routes.iter().filter(is_there).flat_map(|route| &route.workloads);
            let is_known = agents.any(|agent| agent.in_trust_domain(self.context.identity.trust_domain()) == *workload);
            if !is_known {
                unknown.push(format!("workload {workload}"));
            }
        }
        unknown
    }

    fn profiles<'a>(&'a self, within: Option<&'a Tenant>) -> Vec<&'a Terms> {
        match within {
            Some(tenant) => self.context.bundle.profiles_in(tenant).collect(),
            None => self.context.bundle.profiles.values().map(|terms| &**terms).collect(),
        }
    }
}
