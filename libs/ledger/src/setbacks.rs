//! Each task tree's allowances for answers that are not its agent's fault.

use remit_contract::budget::{SetbackKind, Setbacks};
use remit_contract::{Lineage, Timestamp};

use crate::sql::Sql;
use crate::{Connection, Locked, Result, Session};

impl<C: Connection> Session<C> {
    pub async fn setbacks(&mut self, lineage: &Lineage, kind: SetbackKind<'_>) -> Result<Setbacks> {
        let row = of_tree(lineage, kind).optional::<(i64, i64)>(self.connection()).await?;
        let read = |(spent, refilled_at)| Setbacks { spent, refilled_at: Timestamp::from_millis(refilled_at) };
        Ok(row.map(read).unwrap_or_default())
    }
}

impl Locked {
    pub async fn save_setbacks(&mut self, lineage: &Lineage, kind: SetbackKind<'_>, setbacks: Setbacks) -> Result<()> {
        let save = Sql::new(
            "INSERT INTO setbacks (root, kind, spent, refilled_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (root, kind) DO UPDATE SET spent = $3, refilled_at = $4",
        );
        let save = save.bind(&lineage.root().task.id).bind(kind.key()).bind(setbacks.spent).bind(setbacks.refilled_at);
        save.queue(self.connection()).await
    }
}

pub(crate) fn of_tree(lineage: &Lineage, kind: SetbackKind<'_>) -> Sql {
    let find = Sql::new("SELECT spent, refilled_at FROM setbacks WHERE root = $1 AND kind = $2");
    find.bind(&lineage.root().task.id).bind(kind.key())
}
