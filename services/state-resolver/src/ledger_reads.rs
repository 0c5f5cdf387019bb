//! What the resolver reads in the ledger. For most calls it is one round trip, before any lookup.

use std::sync::Arc;

use remit_contract::decision::{Call, History, LedgerKeys, LedgerState, Proposal};
use remit_contract::task::lineage::Lineage;
use remit_ledger::error::{LedgerError, Result};
use remit_ledger::ledger::ReadOnlyLedger;
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::context::ServiceContext;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, Outcome};
use remit_types::setbacks::SetbackKind;
use remit_types::time::{Period, Timestamp};

/// What the ledger says of a proposal before any rule is applied.
pub(crate) enum Precheck {
    Denied(Denial),
    RepeatOf(ActionId),
    /// Its tool has had too many setbacks, and has room again after this.
    SlowDown(Period),
    /// It gets this answer, which tells nothing of its arguments and has no receipt.
    TurnedAway(Outcome),
    Passed(Box<TaskSnapshot>),
}

/// What the first read of the ledger found for a proposal that goes on to the rules.
pub(crate) struct TaskSnapshot {
    /// The ledger's time.
    pub(crate) now: Timestamp,
    pub(crate) history: History,
    /// The ledger's state for the keys that the call seemed to have before its records were read.
    prefetched: Option<(Arc<LedgerKeys>, LedgerState)>,
}

/// Reads what can end a proposal before any lookup is sent. `call` is `proposal` parsed, if it can be.
pub(crate) async fn precheck(
    context: &Arc<ServiceContext>,
    ledger: &ReadOnlyLedger,
    lineage: &Lineage,
    proposal: &Arc<Proposal>,
    call: Option<&Call<'_>>,
) -> Result<Precheck> {
    let mut reads = ReadSet::default().task_status(lineage);
    let likely_keys = call.map(|call| Arc::new(call.likely_keys(context.now())));
    if let Some((call, keys)) = call.zip(likely_keys.as_ref()) {
        reads = reads
            .history_for(call)
            .setbacks(lineage, SetbackKind::of_tool(&call.tool().name))
            .pause(lineage, &call.tool().name)
            .ledger_state(lineage, keys);
    }
    let context = context.clone();
    let own = lineage.clone();
    let proposal = proposal.clone();
    let found = ledger.view(&lineage.task().tenant, reads, move |view| {
        view.require_clock(context.now())?;
        precheck_in_view(view, &own, &proposal, likely_keys.clone())
    });
    found.await
}

/// What the ledger says of an action that has these `keys`. It is asked again only if records have changed them.
pub(crate) async fn ledger_state(
    ledger: &ReadOnlyLedger,
    lineage: &Lineage,
    proposal: &Arc<Proposal>,
    keys: LedgerKeys,
    snapshot: &mut TaskSnapshot,
) -> Result<LedgerState> {
    if let Some((likely_keys, state)) = snapshot.prefetched.take()
        && *likely_keys == keys
    {
        return Ok(state);
    }
    let reads = ReadSet::default().ledger_state(lineage, &keys);
    let own = lineage.clone();
    let proposal = proposal.clone();
    let state = ledger.view(&lineage.task().tenant, reads, move |view| {
        let call =
            Call::read(&own, &proposal, None).map_err(|denial| LedgerError::Unreadable(denial.reason.message))?;
        view.ledger_state(&call, &keys)
    });
    state.await
}

fn precheck_in_view(
    view: &Transaction<'_>,
    lineage: &Lineage,
    proposal: &Proposal,
    keys: Option<Arc<LedgerKeys>>,
) -> Result<Precheck> {
    let now = view.now();
    if let Err(denial) = view.history(lineage)?.require_live(lineage, now) {
        return Ok(Precheck::Denied(denial));
    }
    let call = match Call::read(lineage, proposal, None) {
        Ok(call) => call,
        Err(denial) => return Ok(Precheck::Denied(denial)),
    };
    if let Some(first) = view.repeated_action(&call)? {
        return Ok(Precheck::RepeatOf(first));
    }
    // Before any rule, so that these answers tell nothing of the arguments.
    let tool = &call.tool().name;
    let time_left = lineage.task().expires_at.since(now);
    let wait_for_room = view.setbacks(lineage, SetbackKind::of_tool(tool))?.wait(now);
    if let Some(pause) = view.pause_left(lineage, tool)? {
        let wait = pause.max(wait_for_room.unwrap_or_default());
        return Ok(Precheck::TurnedAway(Outcome::paused(tool, wait, time_left)));
    }
    if let Some(wait) = wait_for_room {
        if wait >= time_left {
            return Ok(Precheck::TurnedAway(Outcome::unrecorded(Denial::setbacks_outlast_task())));
        }
        return Ok(Precheck::SlowDown(wait));
    }

    let prefetched = match keys {
        Some(keys) => {
            let state = view.ledger_state(&call, &keys)?;
            Some((keys, state))
        }
        None => None,
    };
    Ok(Precheck::Passed(Box::new(TaskSnapshot { now, history: view.history_for(&call)?, prefetched })))
}
