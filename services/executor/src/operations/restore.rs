//! A ledger that has lost commits has forgotten payments, spending and revocations. It takes no writes until an
//! operator accepts that.

use remit_contract::Timestamp;
use remit_evidence::EventKind;
use remit_ledger::{Hold, LedgerError, Lock, Loss, Plan, Query};

use super::{Mandate, require_cover};
use crate::ExecutorError;
use crate::error::Result;
use crate::store::{Store, sign_outside_tasks};

pub(crate) struct HoldReport {
    pub(crate) hold: Hold,
    /// How many receipts the ledger has.
    pub(crate) size: i64,
    pub(crate) last_receipt_at: Option<Timestamp>,
}

impl Store {
    pub(crate) async fn hold(&self) -> Result<Option<HoldReport>> {
        self.survey().await?;
        let found = self.ledger.view(None, Query::default(), |view| {
            Ok::<_, LedgerError>(view.hold().map(|hold| (hold.clone(), view.position().size)))
        });
        let Some((hold, size)) = found.await? else { return Ok(None) };
        Ok(Some(HoldReport { hold, size, last_receipt_at: self.ledger.time_at(size).await? }))
    }

    /// Returns how many task trees it revoked.
    pub(crate) async fn accept_restore(&self, mandate: &Mandate<'_>) -> Result<i64> {
        require_cover(mandate.person, None)?;
        self.survey().await?;
        let plan = Plan::alone().despite_hold().locking([Lock::Log, Lock::Deployment]);
        let (context, author) = (self.context.clone(), mandate.author());
        let accepted = self.ledger.transact(plan.reading(Query::default().deployment_chain()), move |ledger| {
            let hold = ledger.hold().ok_or(ExecutorError::Inconsistent("the ledger is not on hold"))?;
            let detail = format!("{}. It goes on from {}", describe(hold), ledger.position().size);
            let revoked =
                ledger.end_live_roots(&author.event(EventKind::Revoked, ledger.now()).about("after a restore"))?;
            let event = author.event(EventKind::RestoreAccepted, ledger.now()).about(detail);
            sign_outside_tasks(&context, ledger, None, event)?;
            ledger.lift_hold()?;
            Ok::<_, ExecutorError>(revoked)
        });
        Ok(accepted.await?.into_inner().try_into().unwrap_or(i64::MAX))
    }
}

fn describe(hold: &Hold) -> String {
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
