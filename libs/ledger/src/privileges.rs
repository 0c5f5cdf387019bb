//! What each service's role may do on PostgreSQL.

use std::collections::BTreeSet;

use crate::database::pool::ConnectionPurpose;
use crate::database::select::Select;
use crate::database::{Step, TransactionMode};
use crate::error::Result;
use crate::ledger::Ledger;

const GRANTS: &str = include_str!("../../../deploy/grants.sql");

/// How a role's privileges differ from those that it should have. Each is written like `UPDATE ON tasks`.
#[derive(Debug, Default)]
pub struct PrivilegeDiff {
    /// The service needs these, and the role lacks them.
    pub missing: Vec<String>,
    /// The role has these, and the service does not need them.
    pub excess: Vec<String>,
}

impl Ledger {
    /// Gives the roles of `deploy/roles.sql` their privileges, and takes any others from them.
    pub async fn grant(&self) -> Result<()> {
        let mut connection = self.scheduler.pool.acquire(ConnectionPurpose::Migration, TransactionMode::Write).await?;
        let steps = vec![connection.begin(TransactionMode::Write), Step::Script(GRANTS), Step::Commit];
        connection.run(steps).await?;
        Ok(())
    }

    /// How the privileges of this connection differ from those that `role` is meant to have.
    pub async fn privilege_diff(&self, role: &str) -> Result<PrivilegeDiff> {
        let held = Select::new(
            "WITH own AS (SELECT oid, relname FROM pg_class WHERE relkind = 'r'
                          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'receipts'::regclass))
             SELECT verb || ' ON ' || relname FROM own, unnest('{DELETE,TRUNCATE}'::text[]) AS verb
                 WHERE has_table_privilege(oid, verb)
             UNION ALL SELECT verb || CASE WHEN has_table_privilege(oid, verb) THEN ''
                                           ELSE ' (' || string_agg(attname, ', ' ORDER BY attname) || ')' END || ' ON ' || relname
                 FROM own JOIN pg_attribute ON attrelid = oid AND attnum > 0, unnest('{SELECT,INSERT,UPDATE}'::text[]) AS verb
                 WHERE has_column_privilege(oid, attnum, verb) GROUP BY verb, oid, relname",
        );
        let held = BTreeSet::from_iter(self.select_column::<String>(held).await?);
        let expected = expected_privileges(role);
        let missing = expected.difference(&held).cloned().collect();
        let excess = held.difference(&expected).cloned().collect();
        Ok(PrivilegeDiff { missing, excess })
    }
}

/// The privileges that `deploy/grants.sql` gives to `role`.
fn expected_privileges(role: &str) -> BTreeSet<String> {
    let mut privileges = BTreeSet::new();
    for rest in GRANTS.split("\nGRANT ").skip(1) {
        let statement = rest.split(';').next().unwrap_or_default();
        let Some((grant, grantee)) = statement.rsplit_once("TO ") else { continue };
        let Some((verb, tables)) = grant.split_once("ON ") else { continue };
        if grantee == role {
            privileges.extend(tables.split(',').map(|table| format!("{} ON {}", verb.trim(), table.trim())));
        }
    }
    privileges
}
