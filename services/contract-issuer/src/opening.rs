//! Opening a task: its route, its bindings, and its signed contract.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use remit_config::route::Route;
use remit_connectors::lookups::LookupError;
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::{OpeningError, TaskOpening};
use remit_contract::task::prior_action::PriorAction;
use remit_contract::terms::profile::Terms;
use remit_evidence::receipt::{Event, EventKind};
use remit_evidence::token::{self, AuthorityClaim};
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_service::random::{new_serial, random_bytes};
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, Principal, ProfileName, TaskId, Tenant, WorkloadId};
use remit_types::outcome::Denial;

use crate::error::{IssuerError, Result};
use crate::issuer::Issuer;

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
        request: TaskRequest,
        tenant: Tenant,
        principal: Principal,
    ) -> Result<v1::OpenedTask> {
        let opening = self.routed_opening(router, request, tenant, principal)?;
        let event = Event::new(EventKind::Opened, router, opening.now);
        self.open_root(opening, event).await
    }

    /// Opens a task that has no parent. `event` says who opened it.
    pub(crate) async fn open_root(&self, mut opening: TaskOpening<'_>, event: Event) -> Result<v1::OpenedTask> {
        opening.prior_actions = self.load_prior_actions(opening.actions_named().collect()).await?;
        let text = self.bind(&opening).await?.map_err(IssuerError::Opening)?;
        self.issue(&opening, text, event).await
    }

    /// The actions that the task would follow. Those that are unknown, or are no write that was sent, are left out.
    async fn load_prior_actions(&self, named: Vec<ActionId>) -> Result<Vec<PriorAction>> {
        let mut found = Vec::new();
        for id in named {
            let Some(record) = self.ledger.action(&id).await? else { continue };
            let lineage = self.ledger.lineage(Some(&record.tenant), &record.task).await?;
            if let Some(lineage) = lineage
                && let Some(prior) = record.as_prior_action(&lineage)
            {
                found.push(prior);
            }
        }
        Ok(found)
    }

    /// Requires a route by which `router` may open this profile, for this workload, in this tenant.
    pub(crate) fn routed_opening(
        &self,
        router: &WorkloadId,
        request: TaskRequest,
        tenant: Tenant,
        principal: Principal,
    ) -> Result<TaskOpening<'static>> {
        let bundle = &self.context.bundle;
        let domain = self.context.identity.trust_domain();
        let profile = &request.profile;
        let workload = request.workload.in_trust_domain(domain);
        let allows = |route: &Route| {
            route.router.in_trust_domain(domain) == *router
                && route.profiles.contains(profile)
                && route.tenants.contains(&tenant)
                && route.workloads.iter().any(|listed| listed.in_trust_domain(domain) == workload)
        };

        // A workload that opened its own task could choose its own inputs and principal.
        let is_allowed = workload != *router && bundle.routes.iter().any(allows);
        if is_allowed && let Some(terms) = bundle.profiles.get(profile) {
            return Ok(self.new_opening(terms, router, request, tenant, principal));
        }
        Err(IssuerError::NoRoute { router: router.clone(), profile: request.profile, workload, tenant })
    }

    /// Starts a task with a new id. The caller must have checked that it may be opened.
    pub(crate) fn new_opening(
        &self,
        terms: &Arc<Terms>,
        router: &WorkloadId,
        request: TaskRequest,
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
            workload: request.workload.in_trust_domain(self.context.identity.trust_domain()),
            principal,
            inputs: request.inputs,
            prior_actions: Vec::new(),
            now: self.context.now(),
        }
    }

    /// Resolves the task's bindings by lookups. The outer error is a system that did not answer, and the inner one a
    /// refusal of these inputs.
    pub(crate) async fn bind(
        &self,
        opening: &TaskOpening<'_>,
    ) -> Result<Result<ContractText, OpeningError>, LookupError> {
        let (_facts, bound) = self.lookups.evaluate_with_facts(|facts| opening.bind(facts)).await?;
        Ok(bound)
    }

    /// Stores the task, and only then hands out its contract.
    pub(crate) async fn issue(
        &self,
        opening: &TaskOpening<'_>,
        text: ContractText,
        event: Event,
    ) -> Result<v1::OpenedTask> {
        let lineage = Lineage::of_new(&text, opening.parent).map_err(IssuerError::UnreadableContract)?;
        let id = &opening.id;
        let authority = AuthorityClaim {
            task: id.clone(),
            tenant: opening.tenant.clone(),
            workload: opening.workload.clone(),
            principal: opening.principal.clone(),
            expires_at: opening.expires_at(),
            contract: text.digest(),
        };
        let contract =
            token::issue(&self.context.key, &authority, opening.terms.grants.keys()).map_err(IssuerError::Signing)?;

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
    ) -> Result<()> {
        let mut reads = ReadSet::default().add_task(&lineage);
        if let Some(parent) = &parent {
            reads = reads.task_status(parent);
        }
        let plan = Plan::shared_within(&lineage.task().tenant)
            .locking([Lock::tree(&lineage), Lock::TermsShared])
            .reading(reads);
        let context = self.context.clone();
        let stored = self.ledger.transact(plan, move |ledger| {
            // The contract is dated by this replica's clock.
            ledger.require_clock(context.now())?;
            if let Some(parent) = &parent {
                require_live_parent(ledger, parent)?;
            }
            if let Some(switch) = ledger.stop_for(&lineage, None) {
                return Err(IssuerError::Stopped(Box::new(switch)));
            }
            ledger.add_task(&lineage, &text)?;
            Ok(ledger.add_event(&lineage, &event)?)
        });
        stored.await.map(drop)
    }
}

/// Requires a parent that may still have children: one that has not ended, and is neither quarantined nor stopped.
pub(crate) fn require_live_parent(ledger: &Transaction<'_>, parent: &Lineage) -> Result<()> {
    if let Err(denial) = ledger.history(parent)?.require_live(parent, ledger.now()) {
        return Err(IssuerError::ParentNotLive(denial.reason.message));
    }
    if ledger.stop_for(parent, None).is_some() {
        return Err(IssuerError::ParentNotLive(Denial::stopped().reason.message));
    }
    Ok(())
}
