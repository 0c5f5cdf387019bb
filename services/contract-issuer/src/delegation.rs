//! Opening a child task. Here the caller is an agent, so it is trusted with nothing.

use remit_contract::budget::{Account, Gauge, SetbackKind};
use remit_contract::{Contract, Denial, Digest, Facts, Lineage, Opening, Refusal, Stop, WorkloadId, limits};
use remit_evidence::token::VerifiedChain;
use remit_evidence::{Event, EventKind, Service};
use remit_ledger::{Lock, Plan, Query, Transaction};
use remit_proto::v1;
use remit_stage::{Admitted, Share};
use tonic::Status;

use crate::opening::{Wanted, refused};
use crate::{Issuer, NotDone, ledger_failed};

impl Issuer {
    pub(crate) async fn delegate(
        &self,
        admitted: &Admitted,
        contract: &[u8],
        wanted: Wanted,
    ) -> Result<v1::OpenedTask, Status> {
        let caller = admitted.workload()?;
        let parent = self.lineage_of(caller, contract).await?;
        admitted.assign(Share::of_tenant(&parent.task().tenant))?;
        self.require_granted(&parent, &wanted)?;
        let task = parent.task();
        let opening = Opening {
            parent: Some(&parent),
            ..self.routed(&task.router, wanted, task.tenant.clone(), task.principal.clone())?
        };
        if let Err(Stop::Refuse(refusal)) = opening.bind(&Facts::default()) {
            return Err(refused(refusal));
        }
        // Whether a child opens tells whether a record exists, so a try is counted before any lookup.
        self.pay_for_try(&parent, &opening).await?;
        let text = match self.bind(&opening).await {
            Ok(text) => text.map_err(refused_child)?,
            Err(unanswered) => {
                self.give_try_back(&parent).await?;
                return Err(unanswered);
            }
        };
        let event = Event::new(EventKind::Opened, caller, opening.now);
        self.issue(&opening, text, event).await
    }

    async fn lineage_of(&self, caller: &WorkloadId, contract: &[u8]) -> Result<Lineage, Status> {
        let invalid = || Status::permission_denied("this contract is not valid for this workload");
        let chain =
            VerifiedChain::verify(contract, &self.context.keyring, Service::ContractIssuer).map_err(|_| invalid())?;
        let authority = chain.authority();
        let lineage = self.ledger.lineage(Some(&authority.tenant), &authority.task).await.map_err(ledger_failed)?;
        lineage
            .filter(|it| it.digest() == chain.authority().contract && it.task().workload == *caller)
            .ok_or_else(invalid)
    }

    /// Delegation narrows like everything else: every ancestor must name the profile and the workload too.
    fn require_granted(&self, parent: &Lineage, wanted: &Wanted) -> Result<(), Status> {
        let domain = self.context.identity.trust_domain();
        let grants = |contract: &Contract| {
            contract.terms.delegation.as_ref().is_some_and(|delegation| {
                delegation.profiles.contains(&wanted.profile)
                    && delegation.workloads.iter().any(|listed| listed.within(domain) == wanted.workload.within(domain))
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
    async fn pay_for_try(&self, parent: &Lineage, opening: &Opening<'_>) -> Result<(), NotDone> {
        let gauges = if opening.terms.lookups.is_empty() { Vec::new() } else { Account::delegation_gauges(parent) };
        let paid = paid_for_inputs(parent, opening);
        let bytes = opening.inputs.values().map(String::len).sum::<usize>().try_into().unwrap_or(i64::MAX);
        let plan = plan_for_try(parent).reading(Query::default().readings(gauges.iter().chain([&paid])));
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

    /// A lookup has failed. An input can make it fail, so the try is still a setback.
    async fn give_try_back(&self, parent: &Lineage) -> Result<(), NotDone> {
        let (plan, parent) = (plan_for_try(parent), parent.clone());
        let given_back = self.ledger.transact(plan, move |ledger| {
            require_live(ledger, &parent)?;
            ledger.count_delegation(&parent, -1, max_children(&parent))?;
            Ok(ledger.spend_setback(&parent, SetbackKind::Delegation, 0)?)
        });
        given_back.await.map(drop)
    }
}

/// Requires a parent that may still have children.
pub(crate) fn require_live(ledger: &Transaction<'_>, parent: &Lineage) -> Result<(), NotDone> {
    let refuse = |denial: Denial| Status::failed_precondition(denial.reason.message);
    ledger.history(parent)?.require_live(parent, ledger.now()).map_err(refuse)?;
    if ledger.stop_for(parent, None).is_some() {
        return Err(refuse(Denial::stopped()).into());
    }
    Ok(())
}

fn plan_for_try(parent: &Lineage) -> Plan {
    let query = Query::default().task_status(parent).setbacks(parent, SetbackKind::Delegation);
    Plan::shared_within(&parent.task().tenant).locking([Lock::tree(parent)]).reading(query)
}

/// Counts what the parent has paid for these very inputs.
fn paid_for_inputs(parent: &Lineage, opening: &Opening<'_>) -> Gauge {
    let salt = parent.task().salt.to_string();
    let inputs = opening.inputs.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]);
    let request = Digest::of("delegation", [&salt, opening.terms.profile.as_str()].into_iter().chain(inputs));
    Account::paid_for_lookups(parent.task(), request)
}

/// The inputs came from a model, which is told of no record but that it is over a limit.
fn refused_child(refusal: Refusal) -> Status {
    let problem = match refusal {
        Refusal::Excess(_) => refusal.to_string(),
        _ => "these inputs open no task".to_owned(),
    };
    Status::failed_precondition(format!("{problem}. This try used up one child"))
}

fn max_children(parent: &Lineage) -> i64 {
    parent.own().terms.delegation.as_ref().map_or(0, |delegation| delegation.max_children)
}
