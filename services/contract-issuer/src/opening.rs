//! Opening a task.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use remit_contract::{
    ActionId, ContractText, Digest, Lineage, Opening, Precedent, Principal, ProfileName, Refusal, Route, TaskId,
    Tenant, Terms, WorkloadId,
};
use remit_evidence::token::{self, Authority};
use remit_evidence::{Event, EventKind};
use remit_ledger::{Lock, Plan, Query};
use remit_proto::{Malformed, v1};
use remit_stage::{OrUnavailable, fresh_bytes, fresh_serial, unavailable};
use tonic::Status;

use crate::delegation::require_live;
use crate::{Issuer, NotDone, ledger_failed};

/// What a router, or a parent task, asks for.
pub(crate) struct Wanted {
    pub(crate) profile: ProfileName,
    pub(crate) workload: WorkloadId,
    pub(crate) inputs: BTreeMap<String, String>,
}

impl Wanted {
    pub(crate) fn parse(profile: &str, workload: &str, inputs: HashMap<String, String>) -> Result<Self, Malformed> {
        let (profile, workload) = (Malformed::parse("profile", profile)?, Malformed::parse("workload", workload)?);
        Ok(Self { profile, workload, inputs: inputs.into_iter().collect() })
    }
}

impl Issuer {
    pub(crate) async fn open(
        &self,
        router: &WorkloadId,
        wanted: Wanted,
        tenant: Tenant,
        principal: Principal,
    ) -> Result<v1::OpenedTask, Status> {
        let opening = self.routed(router, wanted, tenant, principal)?;
        let event = Event::new(EventKind::Opened, router, opening.now);
        self.open_root(opening, event).await
    }

    pub(crate) async fn open_root(&self, mut opening: Opening<'_>, event: Event) -> Result<v1::OpenedTask, Status> {
        opening.precedents = self.precedents(opening.actions_named().collect()).await.map_err(ledger_failed)?;
        let text = self.bind(&opening).await?.map_err(refused)?;
        self.issue(&opening, text, event).await
    }

    async fn precedents(&self, named: Vec<ActionId>) -> remit_ledger::Result<Vec<Precedent>> {
        let mut found = Vec::new();
        for id in named {
            let Some(record) = self.ledger.action(&id).await? else { continue };
            let lineage = self.ledger.lineage(Some(&record.tenant), &record.task).await?;
            found.extend(lineage.and_then(|lineage| record.as_precedent(&lineage)));
        }
        Ok(found)
    }

    /// Requires a route by which `router` may open this profile, for this workload, in this tenant.
    pub(crate) fn routed(
        &self,
        router: &WorkloadId,
        wanted: Wanted,
        tenant: Tenant,
        principal: Principal,
    ) -> Result<Opening<'static>, Status> {
        let (bundle, domain) = (&self.context.bundle, self.context.identity.trust_domain());
        let (profile, workload) = (&wanted.profile, wanted.workload.within(domain));
        let allows = |route: &Route| {
            route.router.within(domain) == *router
                && route.profiles.contains(profile)
                && route.tenants.contains(&tenant)
                && route.workloads.iter().any(|listed| listed.within(domain) == workload)
        };
        let terms = bundle.profiles.get(profile).filter(|_| workload != *router && bundle.routes.iter().any(allows));
        let message = format!(
            "no route lets {router} open `{profile}` for {workload} in the tenant `{tenant}`. See `routes` in remit.yaml"
        );
        Ok(self.opening(terms.ok_or_else(|| Status::permission_denied(message))?, router, wanted, tenant, principal))
    }

    pub(crate) fn opening(
        &self,
        terms: &Arc<Terms>,
        router: &WorkloadId,
        wanted: Wanted,
        tenant: Tenant,
        principal: Principal,
    ) -> Opening<'static> {
        Opening {
            id: TaskId::from_serial(fresh_serial()),
            salt: Digest(fresh_bytes()),
            terms: terms.clone(),
            parent: None,
            router: router.clone(),
            tenant,
            workload: wanted.workload.within(self.context.identity.trust_domain()),
            principal,
            inputs: wanted.inputs,
            precedents: Vec::new(),
            now: self.context.now(),
        }
    }

    pub(crate) async fn bind(&self, opening: &Opening<'_>) -> Result<Result<ContractText, Refusal>, Status> {
        let settled = self.lookups.settle(|facts| opening.bind(facts)).await;
        settled.map(|(_, text)| text).map_err(|error| unavailable(&error.what_failed(), error))
    }

    /// Stores the task, and only then hands out its contract.
    pub(crate) async fn issue(
        &self,
        opening: &Opening<'_>,
        text: ContractText,
        event: Event,
    ) -> Result<v1::OpenedTask, Status> {
        let lineage = Lineage::of_new(&text, opening.parent).or_unavailable("read the contract back")?;
        let id = &opening.id;
        let authority = Authority {
            task: id.clone(),
            tenant: opening.tenant.clone(),
            workload: opening.workload.clone(),
            principal: opening.principal.clone(),
            expires_at: opening.expires_at(),
            contract: text.digest(),
        };
        let contract = token::issue(&self.context.key, &authority, opening.terms.grants.keys())
            .or_unavailable("sign the contract")?;
        self.store_task(lineage, opening.parent.cloned(), text, event).await?;
        Ok(v1::OpenedTask {
            task: id.to_string(),
            contract: token::to_text(&contract),
            expires_at: authority.expires_at.to_string(),
        })
    }

    async fn store_task(
        &self,
        lineage: Lineage,
        parent: Option<Lineage>,
        text: ContractText,
        event: Event,
    ) -> Result<(), NotDone> {
        let plan = Plan::shared_within(&lineage.task().tenant)
            .locking([Lock::tree(&lineage), Lock::TermsAsTheyAre])
            .reading(parent.iter().fold(Query::default().add_task(&lineage), Query::task_status));
        let context = self.context.clone();
        let stored = self.ledger.transact(plan, move |ledger| {
            // The contract is dated by this replica's clock.
            ledger.require_clock(context.now())?;
            if let Some(parent) = &parent {
                require_live(ledger, parent)?;
            }
            if let Some(switch) = ledger.stop_for(&lineage, None) {
                return Err(Status::failed_precondition(format!("an operator has stopped {switch}")).into());
            }
            ledger.add_task(&lineage, &text)?;
            Ok(ledger.add_event(&lineage, &event)?)
        });
        stored.await.map(drop)
    }
}

pub(crate) fn refused(refusal: Refusal) -> Status {
    match refusal {
        Refusal::Input(_) => Status::invalid_argument(refusal.to_string()),
        _ => Status::failed_precondition(refusal.to_string()),
    }
}
