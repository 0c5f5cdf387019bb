//! Opening a child task. Here the caller is an agent, so it is trusted with nothing.

use remit_contract::budget::limit::BudgetLimit;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::task::contract::Contract;
use remit_contract::task::facts::{Facts, Incomplete};
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::{OpeningError, TaskOpening};
use remit_evidence::receipt::{Event, EventKind};
use remit_evidence::service::Service;
use remit_evidence::token::VerifiedChain;
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_proto::v1;
use remit_service::access::AdmittedCall;
use remit_service::load::share::LoadShare;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::WorkloadId;
use remit_types::outcome::Denial;
use remit_types::setbacks::SetbackKind;
use tonic::Status;

use crate::opening::{TaskRequest, refused};
use crate::{Issuer, IssuerError, ledger_failed};

impl Issuer {
    /// Opens a child of the task whose token is `contract`.
    pub(crate) async fn delegate(
        &self,
        admitted: &AdmittedCall,
        contract: &[u8],
        wanted: TaskRequest,
    ) -> Result<v1::OpenedTask, Status> {
        let caller = admitted.workload()?;
        let parent = self.lineage_of_holder(caller, contract).await?;
        admitted.assign_share(LoadShare::of_tenant(&parent.task().tenant))?;
        self.require_granted(&parent, &wanted)?;
        let task = parent.task();
        let opening = TaskOpening {
            parent: Some(&parent),
            ..self.routed_opening(&task.router, wanted, task.tenant.clone(), task.principal.clone())?
        };
        if let Err(Incomplete::Refused(refusal)) = opening.bind(&Facts::default()) {
            return Err(refused(refusal));
        }
        // Whether a child opens tells whether a record exists, so a try is counted before any lookup.
        self.charge_attempt(&parent, &opening).await?;
        let text = match self.bind(&opening).await {
            Ok(text) => text.map_err(refused_child)?,
            Err(unanswered) => {
                self.refund_attempt(&parent).await?;
                return Err(unanswered);
            }
        };
        let event = Event::new(EventKind::Opened, caller, opening.now);
        self.issue(&opening, text, event).await
    }

    /// The lineage of a contract token, which must have been issued to `caller`.
    async fn lineage_of_holder(&self, caller: &WorkloadId, contract: &[u8]) -> Result<Lineage, Status> {
        let invalid = || Status::permission_denied("this contract is not valid for this workload");
        let chain =
            VerifiedChain::verify(contract, &self.context.keyring, Service::ContractIssuer).map_err(|_| invalid())?;
        let authority = chain.authority();
        let lineage = self.ledger.lineage(Some(&authority.tenant), &authority.task).await.map_err(ledger_failed)?;
        lineage
            .filter(|lineage| lineage.digest() == chain.authority().contract && lineage.task().workload == *caller)
            .ok_or_else(invalid)
    }

    /// Delegation narrows like everything else: every ancestor must name the profile and the workload too.
    fn require_granted(&self, parent: &Lineage, wanted: &TaskRequest) -> Result<(), Status> {
        let domain = self.context.identity.trust_domain();
        let grants = |contract: &Contract| {
            contract.terms.delegation.as_ref().is_some_and(|delegation| {
                delegation.profiles.contains(&wanted.profile)
                    && delegation
                        .workloads
                        .iter()
                        .any(|listed| listed.in_trust_domain(domain) == wanted.workload.in_trust_domain(domain))
            })
        };
        if !parent.contracts().all(grants) {
            return Err(Status::permission_denied(format!(
                "this task may not delegate `{}` to {}",
                wanted.profile, wanted.workload
            )));
        }
        if parent.contracts().count() > limits::DELEGATION_DEPTH {
            return Err(Status::permission_denied(format!(
                "delegation goes at most {} deep",
                limits::DELEGATION_DEPTH
            )));
        }
        Ok(())
    }

    /// Takes one of the parent's `max_children`. The inputs came from a model, and count as sent if lookups may get them.
    async fn charge_attempt(&self, parent: &Lineage, opening: &TaskOpening<'_>) -> Result<(), IssuerError> {
        let gauges = if opening.terms.lookups.is_empty() { Vec::new() } else { BudgetScope::delegation_limits(parent) };
        let paid = inputs_counter(parent, opening);
        let bytes = opening.inputs.values().map(String::len).sum::<usize>().try_into().unwrap_or(i64::MAX);
        let plan = attempt_plan(parent).reading(ReadSet::default().readings(gauges.iter().chain([&paid])));
        let parent = parent.clone();
        let paid_for = self.ledger.transact(plan, move |ledger| {
            require_live(ledger, &parent)?;
            if let Some(wait) = ledger.setbacks(&parent, SetbackKind::Delegation)?.wait(ledger.now()) {
                let seconds = wait.duration().as_secs() + 1;
                let advice = format!(
                    "Too many tries to delegate have met a system that is down. Send this again in {seconds} s"
                );
                return Err(Status::resource_exhausted(advice).into());
            }
            if !ledger.count_delegation(&parent, 1, max_children(&parent))? {
                return Err(Status::permission_denied("this task has used up its `max_children`").into());
            }
            if ledger.charge_lookups(&parent, &gauges, &paid, bytes)?.is_err() {
                return Err(Status::permission_denied("these inputs do not fit in what is left of `bytes_sent`").into());
            }
            Ok(())
        });
        paid_for.await.map(drop)
    }

    /// Gives the child back after a lookup has failed. An input can make it fail, so the attempt is still charged as a
    /// setback.
    async fn refund_attempt(&self, parent: &Lineage) -> Result<(), IssuerError> {
        let plan = attempt_plan(parent);
        let parent = parent.clone();
        let given_back = self.ledger.transact(plan, move |ledger| {
            require_live(ledger, &parent)?;
            ledger.count_delegation(&parent, -1, max_children(&parent))?;
            Ok(ledger.spend_setback(&parent, SetbackKind::Delegation, 0)?)
        });
        given_back.await.map(drop)
    }
}

/// Requires a parent that may still have children.
pub(crate) fn require_live(ledger: &Transaction<'_>, parent: &Lineage) -> Result<(), IssuerError> {
    let refuse = |denial: Denial| Status::failed_precondition(denial.reason.message);
    ledger.history(parent)?.require_live(parent, ledger.now()).map_err(refuse)?;
    if ledger.stop_for(parent, None).is_some() {
        return Err(refuse(Denial::stopped()).into());
    }
    Ok(())
}

fn attempt_plan(parent: &Lineage) -> Plan {
    let query = ReadSet::default().task_status(parent).setbacks(parent, SetbackKind::Delegation);
    Plan::shared_within(&parent.task().tenant).locking([Lock::tree(parent)]).reading(query)
}

/// Counts what the parent has paid for these very inputs.
fn inputs_counter(parent: &Lineage, opening: &TaskOpening<'_>) -> BudgetLimit {
    let salt = parent.task().salt.to_string();
    let inputs = opening.inputs.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]);
    let request = Digest::of("delegation", [&salt, opening.terms.profile.as_str()].into_iter().chain(inputs));
    BudgetScope::paid_for_lookups(parent.task(), request)
}

/// Says why a child was not opened. The inputs came from a model, so it learns nothing about a record except that it is
/// over a limit.
fn refused_child(refusal: OpeningError) -> Status {
    let problem = match refusal {
        OpeningError::LimitExceeded(_) => refusal.to_string(),
        _ => "these inputs open no task".to_owned(),
    };
    Status::failed_precondition(format!("{problem}. This try used up one child"))
}

fn max_children(parent: &Lineage) -> i64 {
    parent.own().terms.delegation.as_ref().map_or(0, |delegation| delegation.max_children)
}
