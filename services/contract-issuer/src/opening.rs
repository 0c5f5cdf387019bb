//! Opening a task.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use remit_config::route::Route;
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::{OpeningError, TaskOpening};
use remit_contract::task::prior_action::PriorAction;
use remit_contract::terms::profile::Terms;
use remit_evidence::receipt::{Event, EventKind};
use remit_evidence::token::{self, AuthorityClaim};
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_service::random::{new_serial, random_bytes};
use remit_service::status::{OrUnavailable, unavailable};
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, Principal, ProfileName, TaskId, Tenant, WorkloadId};
use tonic::Status;

use crate::delegation::require_live;
use crate::{Issuer, IssuerError, ledger_failed};

/// What a router, or a parent task, asks for.
pub(crate) struct TaskRequest {
    pub(crate) profile: ProfileName,
    pub(crate) workload: WorkloadId,
    pub(crate) inputs: BTreeMap<String, String>,
}

impl TaskRequest {
    pub(crate) fn parse(profile: &str, workload: &str, inputs: HashMap<String, String>) -> Result<Self, InvalidField> {
        let profile = InvalidField::parse("profile", profile)?;
        let workload = InvalidField::parse("workload", workload)?;
        Ok(Self { profile, workload, inputs: inputs.into_iter().collect() })
    }
}

impl Issuer {
    pub(crate) async fn open_for_router(
        &self,
        router: &WorkloadId,
        wanted: TaskRequest,
        tenant: Tenant,
        principal: Principal,
    ) -> Result<v1::OpenedTask, Status> {
        let opening = self.routed_opening(router, wanted, tenant, principal)?;
        let event = Event::new(EventKind::Opened, router, opening.now);
        self.open_root(opening, event).await
    }

    /// Opens a task that has no parent. `event` says who opened it.
    pub(crate) async fn open_root(&self, mut opening: TaskOpening<'_>, event: Event) -> Result<v1::OpenedTask, Status> {
        opening.prior_actions = self.load_precedents(opening.actions_named().collect()).await.map_err(ledger_failed)?;
        let text = self.bind(&opening).await?.map_err(refused)?;
        self.issue(&opening, text, event).await
    }

    async fn load_precedents(&self, named: Vec<ActionId>) -> remit_ledger::error::Result<Vec<PriorAction>> {
        let mut found = Vec::new();
        for id in named {
            let Some(record) = self.ledger.action(&id).await? else { continue };
            let lineage = self.ledger.lineage(Some(&record.tenant), &record.task).await?;
            found.extend(lineage.and_then(|lineage| record.as_precedent(&lineage)));
        }
        Ok(found)
    }

    /// Requires a route by which `router` may open this profile, for this workload, in this tenant.
    pub(crate) fn routed_opening(
        &self,
        router: &WorkloadId,
        wanted: TaskRequest,
        tenant: Tenant,
        principal: Principal,
    ) -> Result<TaskOpening<'static>, Status> {
        let bundle = &self.context.bundle;
        let domain = self.context.identity.trust_domain();
        let profile = &wanted.profile;
        let workload = wanted.workload.in_trust_domain(domain);
        let allows = |route: &Route| {
            route.router.in_trust_domain(domain) == *router
                && route.profiles.contains(profile)
                && route.tenants.contains(&tenant)
                && route.workloads.iter().any(|listed| listed.in_trust_domain(domain) == workload)
        };
        let terms = bundle.profiles.get(profile).filter(|_| workload != *router && bundle.routes.iter().any(allows));
        let message = format!(
            "no route lets {router} open `{profile}` for {workload} in the tenant `{tenant}`. See `routes` in remit.yaml"
        );
        Ok(self.new_opening(
            terms.ok_or_else(|| Status::permission_denied(message))?,
            router,
            wanted,
            tenant,
            principal,
        ))
    }

    pub(crate) fn new_opening(
        &self,
        terms: &Arc<Terms>,
        router: &WorkloadId,
        wanted: TaskRequest,
        tenant: Tenant,
        principal: Principal,
    ) -> TaskOpening<'static> {
        TaskOpening {
            id: TaskId::from_serial(new_serial()),
            salt: Digest(random_bytes()),
            terms: terms.clone(),
            parent: None,
            router: router.clone(),
            tenant,
            workload: wanted.workload.in_trust_domain(self.context.identity.trust_domain()),
            principal,
            inputs: wanted.inputs,
            prior_actions: Vec::new(),
            now: self.context.now(),
        }
    }

    /// Resolves the task's bindings by lookups. The outer error is a system that did not answer, and the inner one a
    /// refusal of these inputs.
    pub(crate) async fn bind(&self, opening: &TaskOpening<'_>) -> Result<Result<ContractText, OpeningError>, Status> {
        let settled = self.lookups.evaluate_with_facts(|facts| opening.bind(facts)).await;
        settled.map(|(_, text)| text).map_err(|error| unavailable(&error.what_failed(), error))
    }

    /// Stores the task, and only then hands out its contract.
    pub(crate) async fn issue(
        &self,
        opening: &TaskOpening<'_>,
        text: ContractText,
        event: Event,
    ) -> Result<v1::OpenedTask, Status> {
        let lineage = Lineage::of_new(&text, opening.parent).or_unavailable("read the contract back")?;
        let id = &opening.id;
        let authority = AuthorityClaim {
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
    ) -> Result<(), IssuerError> {
        let plan = Plan::shared_within(&lineage.task().tenant)
            .locking([Lock::tree(&lineage), Lock::TermsShared])
            .reading(parent.iter().fold(ReadSet::default().add_task(&lineage), ReadSet::task_status));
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

pub(crate) fn refused(refusal: OpeningError) -> Status {
    match refusal {
        OpeningError::Input(_) => Status::invalid_argument(refusal.to_string()),
        _ => Status::failed_precondition(refusal.to_string()),
    }
}
