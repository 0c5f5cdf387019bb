//! Work that is dropped half-way leaves nothing behind.

use std::pin::pin;
use std::time::Duration;

use remit_ledger::Ledger;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;

use crate::support::database::{execute_sql, query_column};
use crate::support::{Database, eventually};

on_both_ledgers!(no_pooled_connection_keeps_a_transaction);

async fn no_pooled_connection_keeps_a_transaction(database: Database) {
    let folder = tempfile::tempdir().unwrap();
    let url = database.create(folder.path()).await;
    let ledger = Ledger::migrate(&url.parse().unwrap()).await.unwrap();
    for polls in (1..12).cycle().take(110) {
        let mut beginning = pin!(ledger.transact(Plan::alone().locking([Lock::Log]), |transaction| transaction.log()));
        for _ in 0..polls {
            if let std::task::Poll::Ready(locked) = futures_util::poll!(&mut beginning) {
                drop(locked.unwrap());
                break;
            }
            tokio::time::sleep(Duration::from_micros(200)).await;
        }
    }
    if database == Database::Postgres {
        let kept = "SELECT CAST(now() - state_change > '3 s' AS TEXT) FROM pg_stat_activity
                    WHERE datname = current_database() AND state LIKE 'idle in%'";
        eventually("every transaction has ended", async || {
            let is_old = query_column(&url, kept).await;
            assert!(!is_old.contains(&"true".to_owned()), "one is left for the server to end");
            is_old.is_empty().then_some(())
        })
        .await;
    }
    execute_sql(&url, "UPDATE log SET era = 7").await;
    let log = ledger.transact(Plan::alone().locking([Lock::Log]), |transaction| transaction.log()).await;
    assert_eq!(log.unwrap().into_inner().era, 7);
}
