//! A ledger of the first release, once migrated, has the tables of a new one.

use remit_ledger::Ledger;

use crate::released::stored_ledger;
use crate::support::Database;
use crate::support::database::{execute_sql, query_column};

on_both_ledgers!(a_migrated_schema_equals_a_fresh_one, a_migration_that_has_been_changed_is_refused);

const ON_SQLITE: &str = "SELECT name || ': ' || COALESCE(sql, '') FROM sqlite_schema WHERE name <> '_sqlx_migrations'
    UNION ALL SELECT name || ' ' || type || ' ' || \"notnull\" FROM pragma_table_info('_sqlx_migrations')
    UNION ALL SELECT version || ' ' || hex(checksum) FROM _sqlx_migrations ORDER BY 1";

const ON_POSTGRES: &str = "
    SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable, column_default)
        FROM information_schema.columns WHERE table_schema = 'public'
    UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
    UNION ALL SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
    UNION ALL SELECT version || ' ' || checksum FROM _sqlx_migrations ORDER BY 1";

async fn migrated_schema(database: Database, url: &str) -> Vec<String> {
    Ledger::migrate(&url.parse().unwrap()).await.unwrap().close().await;
    query_column(url, if database == Database::Sqlite { ON_SQLITE } else { ON_POSTGRES }).await
}

async fn a_migrated_schema_equals_a_fresh_one(database: Database) {
    let folder = tempfile::tempdir().unwrap();
    let fresh = migrated_schema(database, &database.create(folder.path()).await).await;
    let released = stored_ledger(database, folder.path()).await;
    assert!(fresh.iter().any(|line| line.contains("actions_by_call")), "{fresh:#?}");
    assert_eq!(migrated_schema(database, &released).await, fresh);
    assert_eq!(migrated_schema(database, &released).await, fresh, "migrating again changed it");
}

async fn a_migration_that_has_been_changed_is_refused(database: Database) {
    let folder = tempfile::tempdir().unwrap();
    let url = stored_ledger(database, folder.path()).await;
    execute_sql(&url, "UPDATE _sqlx_migrations SET checksum = substr(checksum, 2)").await;
    let error = Ledger::migrate(&url.parse().unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("migration 1 is not the one that made its tables"), "{error}");
}
