//! Deleting rows that no decision will read again.

use std::collections::BTreeMap;

use remit_contract::budget::limit::CounterKey;
use remit_contract::terms::profile::{Catalog, Terms};
use remit_types::names::BudgetName;
use remit_types::time::{Period, Timestamp};

use crate::continuity::LogPosition;
use crate::database::select::Select;
use crate::database::value::Row;
use crate::error::{LedgerError, Result};
use crate::ledger::Ledger;
use crate::tables::writes::{WriteRow, row};
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::plan::Plan;
use crate::transaction::snapshot::ReadSet;

/// Rows deleted in one transaction. Each row's counter is locked while it is deleted.
const PAGE_COUNTER_ROWS: usize = 200;
const PAGE_PROVENANCE: usize = 20_000;

/// The longest window that each shared budget has, in the bundle or in the terms of any task.
type Windows = BTreeMap<BudgetName, Period>;

impl Ledger {
    /// Deletes shared use whose window has passed, terms that no task has, and objects that have been free since
    /// `objects_up_to`. `catalog` is that of the current bundle.
    ///
    /// A clock that has jumped ahead would delete use that still counts, so `own_clock` must agree with the ledger's.
    pub async fn prune(
        &self,
        catalog: &Catalog,
        objects_up_to: LogPosition,
        own_clock: impl Fn() -> Timestamp + Send + 'static,
    ) -> Result<()> {
        let now = self.view(None, ReadSet::default(), move |view| view.require_clock(own_clock()).map(|()| view.now()));
        let now = now.await?;
        self.prune_objects(objects_up_to).await?;
        let provenance = row!(PruneRootlessProvenance { now, most: PAGE_PROVENANCE });
        self.write_rows(Vec::new(), vec![provenance.into()]).await?;
        self.prune_terms().await?;

        let windows = self.windows(catalog).await?;
        let members = "SELECT meter, member, COALESCE(bucket, 0) FROM members
                       WHERE root IS NULL AND reserved = 0 AND (bucket IS NULL OR";
        while self.prune_page(past_window(members, &windows, now), member_to_prune).await? {}
        let usage = "SELECT meter, bucket, used FROM usage WHERE root IS NULL AND (used = 0 OR";
        while self.prune_page(past_window(usage, &windows, now), usage_to_prune).await? {}
        Ok(())
    }

    /// Deletes free objects, one page in each transaction.
    async fn prune_objects(&self, up_to: LogPosition) -> Result<()> {
        let any_left = Select::new("SELECT 1 FROM objects WHERE holder IS NULL AND version <=").bind(up_to.size);
        while !self.select(any_left.clone().limit(1)).await?.is_empty() {
            let page = move |transaction: &mut Transaction<'_>| Ok::<_, LedgerError>(transaction.prune_objects(up_to));
            if !self.transact(Plan::alone(), page).await?.into_inner() {
                break;
            }
        }
        Ok(())
    }

    /// Looking first keeps the opening of tasks from waiting for a lock that is taken for nothing.
    async fn prune_terms(&self) -> Result<()> {
        let unused =
            "SELECT 1 FROM terms WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.terms = terms.digest) LIMIT 1";
        if !self.select(Select::new(unused)).await?.is_empty() {
            self.write_rows(vec![Lock::Terms], vec![row!(PruneTerms {}).into()]).await?;
        }
        Ok(())
    }

    async fn windows(&self, catalog: &Catalog) -> Result<Windows> {
        let mut windows =
            Windows::from_iter(catalog.budgets.iter().map(|(name, limits)| (name.clone(), limits.window)));
        let mut after = String::new();
        // One at a time, since terms can be large.
        while let Some(mut row) = self.select(terms_after(after)).await?.pop() {
            after = row.take()?;
            let terms: Option<Terms> = row.take_json()?;
            for budget in terms.iter().flat_map(|terms| terms.grants.values()).flat_map(|grant| &grant.draws_on) {
                let longest = windows.entry(budget.name.clone()).or_default();
                *longest = budget.window.max(*longest);
            }
        }
        Ok(windows)
    }

    /// Deletes a page of what `find` gives. Its first column is the counter, and `to_deletion` reads the others.
    /// Returns whether there may be more.
    async fn prune_page(&self, find: Select, to_deletion: fn(&CounterKey, Row) -> Result<WriteRow>) -> Result<bool> {
        let mut locks = Vec::new();
        let mut rows = Vec::new();
        for mut found in self.select(find.limit(PAGE_COUNTER_ROWS)).await? {
            let counter = CounterKey(found.take()?);
            rows.push(to_deletion(&counter, found)?);
            locks.push(Lock::SharedCounter(counter));
        }
        let is_full = rows.len() == PAGE_COUNTER_ROWS;
        if !rows.is_empty() {
            self.write_rows(locks, rows).await?;
        }
        Ok(is_full)
    }
}

fn member_to_prune(counter: &CounterKey, mut found: Row) -> Result<WriteRow> {
    let member: String = found.take()?;
    let last_bucket: i64 = found.take()?;
    Ok(row!(PruneMembers { meter: counter, member, last_bucket }).into())
}

fn usage_to_prune(counter: &CounterKey, mut found: Row) -> Result<WriteRow> {
    let bucket: i64 = found.take()?;
    let used: i64 = found.take()?;
    Ok(row!(PruneUsage { meter: counter, bucket, used }).into())
}

fn terms_after(digest: String) -> Select {
    Select::new("SELECT digest, body FROM terms WHERE digest >").bind(digest).push("ORDER BY digest LIMIT 1")
}

/// Finishes `start`, which ends inside a bracket. A row from the first release names no budget, so every window keeps
/// it.
fn past_window(start: &'static str, windows: &Windows, now: Timestamp) -> Select {
    let mut select = Select::new(start).push("bucket <=").bind(now).push("- window_ms");
    for (budget, window) in windows {
        select = select.push("AND (bucket <=").bind(now - *window).push("OR budget <>").bind(budget.as_str()).push(")");
    }
    select.push(")")
}
