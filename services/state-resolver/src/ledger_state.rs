//! What the resolver reads in the ledger. For most calls it is one round trip, before any lookup.

use std::sync::Arc;

use remit_contract::budget::SetbackKind;
use remit_contract::decision::{Call, History, LedgerKeys, Proposal, Standing};
use remit_contract::{ActionId, Denial, Lineage, Period, Timestamp};
use remit_ledger::{LedgerError, Query, Result, Transaction};

use crate::Resolver;

/// What the ledger says of a proposal before any rule is applied.
pub(crate) enum Screened {
    Denied(Denial),
    RepeatOf(ActionId),
    /// Its tool has had too many setbacks, and has room again after this.
    SlowDown(Period),
    Open(Box<Open>),
}

pub(crate) struct Open {
    /// The ledger's time.
    pub(crate) now: Timestamp,
    pub(crate) history: History,
    /// For the keys that the call seemed to have without its records.
    likely: Option<(Arc<LedgerKeys>, Standing)>,
}

impl Resolver {
    /// `call` is what reading `proposal` gave.
    pub(crate) async fn screen(
        &self,
        lineage: &Lineage,
        proposal: &Arc<Proposal>,
        call: Option<&Call<'_>>,
    ) -> Result<Screened> {
        let mut query = Query::default().task_status(lineage);
        let likely_keys = call.map(|call| Arc::new(call.likely_keys(self.context.now())));
        if let Some((call, keys)) = call.zip(likely_keys.as_ref()) {
            query = query
                .history_for(call)
                .setbacks(lineage, SetbackKind::of_tool(&call.tool().name))
                .standing(lineage, keys);
        }
        let (context, own, proposal) = (self.context.clone(), lineage.clone(), proposal.clone());
        let screened = self.ledger.view(&lineage.task().tenant, query, move |view| {
            view.require_clock(context.now())?;
            screen(view, &own, &proposal, likely_keys.clone())
        });
        screened.await
    }

    /// What the ledger says of an action that has these `keys`. It is asked again only if records have changed them.
    pub(crate) async fn standing(
        &self,
        lineage: &Lineage,
        proposal: &Arc<Proposal>,
        keys: LedgerKeys,
        open: &mut Open,
    ) -> Result<Standing> {
        if let Some((_, standing)) = open.likely.take().filter(|(likely, _)| **likely == keys) {
            return Ok(standing);
        }
        let query = Query::default().standing(lineage, &keys);
        let (own, proposal) = (lineage.clone(), proposal.clone());
        let standing = self.ledger.view(&lineage.task().tenant, query, move |view| {
            let call =
                Call::read(&own, &proposal, None).map_err(|denial| LedgerError::Unreadable(denial.reason.message))?;
            view.standing(&call, &keys)
        });
        standing.await
    }
}

fn screen(
    view: &Transaction<'_>,
    lineage: &Lineage,
    proposal: &Proposal,
    keys: Option<Arc<LedgerKeys>>,
) -> Result<Screened> {
    let now = view.now();
    let call =
        match view.history(lineage)?.require_live(lineage, now).and_then(|()| Call::read(lineage, proposal, None)) {
            Ok(call) => call,
            Err(denial) => return Ok(Screened::Denied(denial)),
        };
    if let Some(first) = view.repeated_action(&call)? {
        return Ok(Screened::RepeatOf(first));
    }
    // Before any rule, so that this answer tells nothing of the arguments.
    if let Some(wait) = view.setbacks(lineage, SetbackKind::of_tool(&call.tool().name))?.wait(now) {
        return Ok(Screened::SlowDown(wait));
    }
    let likely = keys.map(|keys| view.standing(&call, &keys).map(|standing| (keys, standing))).transpose()?;
    Ok(Screened::Open(Box::new(Open { now, history: view.history_for(&call)?, likely })))
}
