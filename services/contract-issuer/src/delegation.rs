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
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_proto::v1;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::WorkloadId;
use remit_types::setbacks::SetbackKind;

use crate::error::{IssuerError, Result};
use crate::issuer::Issuer;
use crate::opening::{TaskRequest, require_live_parent};

impl Issuer {
    /// Opens a child of `parent`, whose contract `caller` holds.
    pub(crate) async fn delegate(
        &self,
        caller: &WorkloadId,
        parent: &Lineage,
        request: TaskRequest,
    ) -> Result<v1::OpenedTask> {
        self.require_granted(parent, &request)?;
        let task = parent.task();
        let routed = self.routed_opening(&task.router, request, task.tenant.clone(), task.principal.clone())?;
        let opening = TaskOpening { parent: Some(parent), ..routed };

        // A refusal that needs no record reveals none, so it is given in full and costs nothing.
        if let Err(Incomplete::Denied(refusal)) = opening.bind(&Facts::default()) {
            return Err(IssuerError::Opening(refusal));
        }

        // Whether a child opens tells whether a record exists, so the attempt is charged before any lookup.
        self.charge_attempt(parent, &opening).await?;
        let text = match self.bind(&opening).await {
            Ok(Ok(text)) => text,
            Ok(Err(refusal @ OpeningError::LimitExceeded(_))) => return Err(IssuerError::ChildOverLimit(refusal)),
            Ok(Err(_)) => return Err(IssuerError::ChildRefused),
            Err(lookup_error) => {
                self.refund_attempt(parent).await?;
                return Err(lookup_error.into());
            }
        };

        let event = Event::new(EventKind::Opened, caller, opening.now);
        self.issue(&opening, text, event).await
    }

    /// The lineage of a contract token, which must have been issued to `caller`.
    pub(crate) async fn lineage_of_holder(&self, caller: &WorkloadId, contract: &[u8]) -> Result<Lineage> {
        let chain = VerifiedChain::verify(contract, &self.context.keyring, Service::ContractIssuer);
        let chain = chain.map_err(|_| IssuerError::InvalidContract)?;
        let authority = chain.authority();
        let lineage = self.ledger.lineage(Some(&authority.tenant), &authority.task).await?;
        let lineage = lineage.ok_or(IssuerError::InvalidContract)?;
        // The ledger's contract must be the one that the token names, and a token is no use to another workload.
        if lineage.digest() != authority.contract || lineage.task().workload != *caller {
            return Err(IssuerError::InvalidContract);
        }
        Ok(lineage)
    }

    /// Delegation narrows like everything else: every ancestor must name the profile and the workload too.
    fn require_granted(&self, parent: &Lineage, request: &TaskRequest) -> Result<()> {
        let domain = self.context.identity.trust_domain();
        let workload = request.workload.in_trust_domain(domain);
        let grants = |contract: &Contract| {
            let Some(delegation) = &contract.terms.delegation else { return false };
            delegation.profiles.contains(&request.profile)
                && delegation.workloads.iter().any(|listed| listed.in_trust_domain(domain) == workload)
        };
        if !parent.contracts().all(grants) {
            return Err(IssuerError::DelegationNotGranted {
                profile: request.profile.clone(),
                workload: request.workload.clone(),
            });
        }
        if parent.contracts().count() > limits::DELEGATION_DEPTH {
            return Err(IssuerError::DelegationTooDeep);
        }
        Ok(())
    }

    /// Takes one of the parent's `max_children`. The inputs came from a model, so they are also charged as sent if a
    /// lookup may get them.
    async fn charge_attempt(&self, parent: &Lineage, opening: &TaskOpening<'_>) -> Result<()> {
        let limits = if opening.terms.lookups.is_empty() { Vec::new() } else { BudgetScope::delegation_limits(parent) };
        let paid = inputs_counter(parent, opening);
        let bytes = opening.inputs.values().map(String::len).sum::<usize>().try_into().unwrap_or(i64::MAX);
        let plan = attempt_plan(parent).reading(ReadSet::default().readings(limits.iter().chain([&paid])));
        let parent = parent.clone();
        let charged = self.ledger.transact(plan, move |ledger| {
            require_live_parent(ledger, &parent)?;
            if let Some(wait) = ledger.setbacks(&parent, SetbackKind::Delegation)?.wait(ledger.now()) {
                if ledger.now() + wait >= parent.task().expires_at {
                    return Err(IssuerError::SetbacksOutlastTask);
                }
                return Err(IssuerError::TooManySetbacks { seconds: wait.duration().as_secs() + 1 });
            }
            if !ledger.count_delegation(&parent, 1, max_children(&parent))? {
                return Err(IssuerError::NoChildrenLeft);
            }
            if ledger.charge_lookups(&parent, &limits, &paid, bytes)?.is_err() {
                return Err(IssuerError::InputsOverBudget);
            }
            Ok(())
        });
        charged.await.map(drop)
    }

    /// Gives the child back after a lookup has failed. An input can make it fail, so the attempt is still charged as a
    /// setback.
    async fn refund_attempt(&self, parent: &Lineage) -> Result<()> {
        let plan = attempt_plan(parent);
        let parent = parent.clone();
        let refunded = self.ledger.transact(plan, move |ledger| {
            require_live_parent(ledger, &parent)?;
            ledger.count_delegation(&parent, -1, max_children(&parent))?;
            Ok(ledger.spend_setback(&parent, SetbackKind::Delegation, 0)?)
        });
        refunded.await.map(drop)
    }
}

fn attempt_plan(parent: &Lineage) -> Plan {
    let reads = ReadSet::default().task_status(parent).setbacks(parent, SetbackKind::Delegation);
    Plan::shared_within(&parent.task().tenant).locking([Lock::tree(parent)]).reading(reads)
}

/// Counts what the parent has paid for these very inputs.
fn inputs_counter(parent: &Lineage, opening: &TaskOpening<'_>) -> BudgetLimit {
    let salt = parent.task().salt.to_string();
    let inputs = opening.inputs.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()]);
    let request = Digest::of("delegation", [&salt, opening.terms.profile.as_str()].into_iter().chain(inputs));
    BudgetScope::paid_for_lookups(parent.task(), request)
}

fn max_children(parent: &Lineage) -> i64 {
    parent.own().terms.delegation.as_ref().map_or(0, |delegation| delegation.max_children)
}
