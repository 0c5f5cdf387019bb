//! Searching receipts. No page reads the text of more than a bounded part of the log.

use std::ops::Range;

use remit_types::limits;
use remit_types::names::{ActionId, TaskId, Tenant};

use crate::database::select::Select;
use crate::error::Result;
use crate::ledger::Ledger;

/// Which receipts to find.
#[derive(Debug, Default)]
pub struct ReceiptFilter {
    /// Only those of these tenants. `None` is every tenant.
    pub tenants: Option<Vec<Tenant>>,
    /// Only those of the tree that this task is in.
    pub task: Option<TaskId>,
    /// Only those of this action.
    pub action: Option<ActionId>,
    /// The signed bytes must hold each, in any letter case.
    pub texts: Vec<String>,
}

impl Ledger {
    /// The signed bytes of the newest that come `before` a place among `leaves`, and the place to go on from, if any.
    /// An id also finds what the ledger still has from before those.
    ///
    /// Places count only the receipts of the filter's tenants, so that none tells how many the others have.
    pub async fn search_receipts(
        &self,
        filter: &ReceiptFilter,
        before: Option<i64>,
        leaves: Range<i64>,
        limit: usize,
    ) -> Result<(Vec<String>, Option<i64>)> {
        let tenants = filter.tenants.as_deref();
        let is_indexed = filter.task.is_some() || filter.action.is_some();
        let size = leaves.end;
        let start = if is_indexed { 0 } else { self.place_of_leaf(leaves.start, tenants).await? };
        let count = self.place_of_leaf(size, tenants).await?;
        let before = before.unwrap_or(count).min(count).max(0);
        let floor = if is_indexed { 0 } else { before.saturating_sub(limits::RECEIPTS_SEARCHED).max(start) };

        let first_leaf = if floor == 0 { 0 } else { self.leaf_at_place(floor, tenants).await?.unwrap_or(size) };
        let end_leaf = if before == count { size } else { self.leaf_at_place(before, tenants).await?.unwrap_or(size) };

        // Adding zero keeps the database from walking the whole log in order, where an id leads straight there.
        let leaf = if is_indexed { "leaf + 0" } else { "leaf" };
        let select =
            Select::new("SELECT CASE WHEN SUM(octet_length(body)) OVER (ORDER BY leaf DESC) - octet_length(body) <");
        let select =
            select.bind(limits::PAGE_BYTES).push("THEN body END, leaf FROM (SELECT body, leaf FROM receipts WHERE");
        let select = select.push(leaf).push(">=").bind(first_leaf).push("AND").push(leaf).push("<").bind(end_leaf);
        let select = filter.narrow(select).push("ORDER BY").push(leaf).push("DESC").limit(limit);
        let rows = self.select(select.push(") AS found ORDER BY leaf DESC")).await?;

        let mut has_more = rows.len() == limit;
        let mut bodies = Vec::new();
        let mut last_leaf = end_leaf;
        for mut row in rows {
            // The query leaves out the bodies that would take the page past its size.
            let Some(body) = row.take()? else {
                has_more = true;
                break;
            };
            bodies.push(body);
            last_leaf = row.take()?;
        }
        let next = if has_more { self.place_of_leaf(last_leaf, tenants).await? } else { floor };
        Ok((bodies, (next > start).then_some(next)))
    }

    /// How many receipts of `tenants` come before `leaf` in the log.
    async fn place_of_leaf(&self, leaf: i64, tenants: Option<&[Tenant]>) -> Result<i64> {
        if tenants.is_none() {
            return Ok(leaf);
        }
        let count = Select::new("SELECT COUNT(*) FROM receipts WHERE leaf <").bind(leaf).and_in("tenant", tenants);
        Ok(self.select_first(count).await?.unwrap_or_default())
    }

    /// The leaf of the receipt of `tenants` that has `place` of theirs before it.
    async fn leaf_at_place(&self, place: i64, tenants: Option<&[Tenant]>) -> Result<Option<i64>> {
        if tenants.is_none() {
            return Ok(Some(place));
        }
        let select = Select::new("SELECT leaf FROM receipts WHERE leaf IS NOT NULL").and_in("tenant", tenants);
        self.select_first(select.push("ORDER BY leaf LIMIT 1 OFFSET").bind(place)).await
    }
}

impl ReceiptFilter {
    fn narrow(&self, select: Select) -> Select {
        let mut select = select.and_in("tenant", self.tenants.as_ref()).and("action =", self.action.as_ref());
        if let Some(task) = &self.task {
            select = select.push("AND chain = COALESCE((SELECT root FROM tasks WHERE id =").bind(task);
            select = select.push("),").bind(task).push(")");
        }
        for text in &self.texts {
            let pattern = format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
            select = select.push("AND LOWER(body) LIKE LOWER(").bind(pattern).push(") ESCAPE '!'");
        }
        select
    }
}
