//! A ledger that has lost commits has forgotten payments, spending and revocations. It takes no writes until an
//! operator accepts that.

use remit_evidence::receipt::EventKind;
use remit_ledger::continuity::Loss;
use remit_ledger::documents::LedgerHold;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::time::Timestamp;

use crate::error::{ExecutorError, Result};
use crate::operator_request::{OperatorRequest, require_role_in};
use crate::store::{ExecutorStore, sign_deployment_event};

/// Why the ledger is on hold, and how far its log reaches.
pub(crate) struct HoldReport {
    pub(crate) hold: LedgerHold,
    /// How many receipts the ledger has.
    pub(crate) size: i64,
    pub(crate) last_receipt_at: Option<Timestamp>,
}

impl ExecutorStore {
    pub(crate) async fn hold_report(&self) -> Result<Option<HoldReport>> {
        // This puts the ledger on hold if a loss has not been written down yet.
        self.log_status().await?;
        let found = self.ledger.view(None, ReadSet::default(), |view| {
            Ok::<_, LedgerError>(view.hold().map(|hold| (hold.clone(), view.position().size)))
        });
        let Some((hold, size)) = found.await? else { return Ok(None) };
        Ok(Some(HoldReport { hold, size, last_receipt_at: self.ledger.time_at(size).await? }))
    }

    /// Ends the hold, and revokes every live task, since the ledger may have forgotten what they did. Returns how many
    /// task trees it revoked.
    pub(crate) async fn accept_restore(&self, operator: &OperatorRequest<'_>) -> Result<i64> {
        require_role_in(operator.person, None)?;
        self.log_status().await?;
        let plan = Plan::alone().despite_hold().locking([Lock::Log, Lock::Deployment]);
        let context = self.context.clone();
        let attribution = operator.attribution();
        let accepted = self.ledger.transact(plan.reading(ReadSet::default().deployment_chain()), move |ledger| {
            let hold = ledger.hold().ok_or(ExecutorError::Inconsistent("the ledger is not on hold"))?;
            let detail = format!("{}. It goes on from {}", describe_hold(hold), ledger.position().size);
            let revoked = ledger
                .end_live_roots(&attribution.event(EventKind::Revoked, ledger.now()).with_detail("after a restore"))?;
            let event = attribution.event(EventKind::RestoreAccepted, ledger.now()).with_detail(detail);
            sign_deployment_event(&context, ledger, None, event)?;
            ledger.lift_hold()?;
            Ok::<_, ExecutorError>(revoked)
        });
        Ok(accepted.await?.into_inner().try_into().unwrap_or(i64::MAX))
    }
}

fn describe_hold(hold: &LedgerHold) -> String {
    let cause = match hold.cause {
        Loss::Receipts => "",
        Loss::SentAction => "an action that was sent is missing, and ",
        Loss::Promotion => "a standby was promoted without synchronous replication, and ",
    };
    match &hold.kept {
        Some(kept) => format!("{cause}the log had {} receipts, with the root {}", kept.size, kept.root),
        None => format!("{cause}the log had no checkpoint"),
    }
}
