//! Finding tasks and receipts for people. No page reads the text of more than a bounded part of the ledger.

use remit_contract::{ActionId, TaskId, Tenant, Timestamp, limits};

use crate::sql::Sql;
use crate::{Connection, Result, Session};

#[derive(Debug, Default)]
pub struct ReceiptFilter {
    pub tenants: Option<Vec<Tenant>>,
    /// With the rest of its tree.
    pub task: Option<TaskId>,
    pub action: Option<ActionId>,
    /// The signed bytes must hold each, in any letter case.
    pub texts: Vec<String>,
}

#[derive(Debug)]
pub struct TaskFilter {
    pub tenants: Option<Vec<Tenant>>,
    /// Only those that are quarantined, and still live at this time.
    pub quarantined_at: Option<Timestamp>,
    pub before: Option<TaskId>,
}

impl<C: Connection> Session<C> {
    /// The signed bytes of the newest that come `before` a place in a log of `size`, and the place to go on from, if any.
    ///
    /// Places count only the receipts of the filter's tenants, so that none tells how many the others have.
    pub async fn search_receipts(
        &mut self,
        filter: &ReceiptFilter,
        before: Option<i64>,
        size: i64,
        most: usize,
    ) -> Result<(Vec<String>, Option<i64>)> {
        let tenants = filter.tenants.as_deref();
        let is_indexed = filter.task.is_some() || filter.action.is_some();
        let count = self.place_of_leaf(size, tenants).await?;
        let before = before.unwrap_or(count).min(count).max(0);
        let floor = if is_indexed { 0 } else { before.saturating_sub(limits::RECEIPTS_SEARCHED).max(0) };
        let first_leaf = if floor == 0 { 0 } else { self.leaf_at_place(floor, tenants).await?.unwrap_or(size) };
        let end_leaf = if before == count { size } else { self.leaf_at_place(before, tenants).await?.unwrap_or(size) };
        // Adding zero keeps the database from walking the whole log in order, where an id leads straight there.
        let (range, order) = match is_indexed {
            true => ("leaf + 0 >= $1 AND leaf + 0 < $2", "ORDER BY leaf + 0 DESC"),
            false => ("leaf >= $1 AND leaf < $2", "ORDER BY leaf DESC"),
        };
        let find = (Sql::new("SELECT body, leaf FROM receipts WHERE").then(range).bind(first_leaf).bind(end_leaf))
            .and("tenant IN ({list})", filter.tenants.as_ref())
            .and("action = {list}", filter.action.as_ref().map(Some))
            .and(
                "chain = COALESCE((SELECT root FROM tasks WHERE id = {list}), {list})",
                filter.task.as_ref().map(Some),
            );
        let pattern = |text: &String| format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        let find = (filter.texts.iter().map(pattern))
            .fold(find, |find, it| find.and("LOWER(body) LIKE LOWER({list}) ESCAPE '!'", Some([it])));
        let rows = find.then(order).limit(most).all::<(String, i64)>(self.connection()).await?;
        let next = match rows.last() {
            Some((_, leaf)) if rows.len() == most => self.place_of_leaf(*leaf, tenants).await?,
            _ => floor,
        };
        Ok((rows.into_iter().map(|(body, _)| body).collect(), (next > 0).then_some(next)))
    }

    /// How many receipts of `tenants` come before `leaf` in the log.
    async fn place_of_leaf(&mut self, leaf: i64, tenants: Option<&[Tenant]>) -> Result<i64> {
        if tenants.is_none() {
            return Ok(leaf);
        }
        let count = Sql::new("SELECT COUNT(*) FROM receipts WHERE leaf < $1").bind(leaf);
        let (count,) = count.and("tenant IN ({list})", tenants).one::<(i64,)>(self.connection()).await?;
        Ok(count)
    }

    /// The leaf of the receipt of `tenants` that has `place` of theirs before it.
    async fn leaf_at_place(&mut self, place: i64, tenants: Option<&[Tenant]>) -> Result<Option<i64>> {
        if tenants.is_none() {
            return Ok(Some(place));
        }
        let find = Sql::new("SELECT leaf FROM receipts WHERE leaf IS NOT NULL").and("tenant IN ({list})", tenants);
        let find = find.then("ORDER BY leaf LIMIT 1 OFFSET {list}").list([place]);
        Ok(find.optional::<(i64,)>(self.connection()).await?.map(|(leaf,)| leaf))
    }

    /// Newest first.
    pub async fn tasks(&mut self, filter: &TaskFilter, most: usize) -> Result<Vec<TaskId>> {
        let quarantined = "id IN (SELECT task FROM labels WHERE label = 'quarantined') AND ends_at > {list}";
        Sql::new("SELECT id FROM tasks WHERE 1 = 1")
            .and("tenant IN ({list})", filter.tenants.as_ref())
            .and(quarantined, filter.quarantined_at.map(Some))
            .and("id < {list}", filter.before.as_ref().map(Some))
            .then("ORDER BY id DESC")
            .limit(most)
            .column(self.connection())
            .await
    }
}
