//! Checkpoints and proofs of the receipt log.

use futures_util::TryStreamExt;
use remit_evidence::audit::Audit;

use super::assert_refused;
use crate::support::database::execute_sql;
use crate::support::{Database, TestEnv};

on_both_ledgers!(a_log_that_was_cut_short_fails_against_a_kept_checkpoint, one_action_is_proved_without_the_others);

async fn a_log_that_was_cut_short_fails_against_a_kept_checkpoint(database: Database) {
    let env = TestEnv::refunds(database).await;
    let auditor = env.client("auditor").await;
    let keyring = &env.state.keyring;
    let mut kept = Vec::new();
    for _ in 0..3 {
        env.refund(&env.open_task().await, "10").await;
        kept.extend(keyring.read_checkpoints(&auditor.checkpoint().await.unwrap()).unwrap());
    }
    for (size, checkpoints, verifies) in [(6, 3, true), (4, 2, true), (4, 3, false), (0, 1, false)] {
        let lines: Vec<_> = auditor.export_receipts(None, Some(size)).await.unwrap().try_collect().await.unwrap();
        let mut audit = Audit::new(keyring).against(kept[..checkpoints].to_vec());
        assert_eq!(lines.iter().all(|line| audit.check_line(line).is_ok()) && audit.finish().is_ok(), verifies);
    }
    let prefix: Vec<_> = auditor.export_receipts(None, Some(2)).await.unwrap().try_collect().await.unwrap();
    assert!(
        keyring.read_checkpoints(&prefix[2]).unwrap()[0].at <= kept[0].at,
        "a prefix passes for the log as it is now"
    );
    kept[0].root = kept[1].root;
    let mut audit = Audit::new(keyring).against(kept);
    assert!(env.export().await.iter().any(|line| audit.check_line(line).is_err()), "another history verifies");
    assert_refused(auditor.export_receipts(None, Some(7)).await.map(drop), "the log has 6 receipts");
}

async fn one_action_is_proved_without_the_others(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let auditor = env.client("auditor").await;
    let mut actions = Vec::new();
    for amount in ["1", "2", "900", "3", "4", "230"] {
        actions.push(env.refund(&task, amount).await.action.unwrap());
    }
    let verifies = |lines: &[String]| {
        let mut audit = Audit::of_excerpt(&env.state.keyring);
        lines.iter().all(|line| audit.check_line(line).is_ok()) && audit.finish().is_ok()
    };
    for (leaf, action) in (1..).zip(&actions) {
        let [receipt, checkpoint] = <[_; 2]>::try_from(auditor.prove(action, None).await.unwrap()).unwrap();
        let moved = receipt.replace(&format!(r#""leaf":{leaf}"#), r#""leaf":0"#);
        assert!(!verifies(&[moved, checkpoint.clone()]));
        assert!(verifies(&[receipt, checkpoint]));
        assert!(verifies(&auditor.prove(action, Some(leaf + 1)).await.unwrap()));
        assert_refused(auditor.prove(action, Some(leaf)).await, "is older than");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_checkpoint_comes_though_receipts_arrive_as_fast_as_they_are_folded() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let endless = "
        CREATE TRIGGER another AFTER INSERT ON log_nodes WHEN new.node % 2 = 1 BEGIN
            INSERT INTO receipts (chain, sequence, at, body, signature, leaf)
                VALUES ('busy', new.node / 2 + 4500, 0, '', '', new.node / 2 + 4500);
        END;
        WITH RECURSIVE numbers (n) AS (SELECT 0 UNION SELECT n + 1 FROM numbers LIMIT 4500)
            INSERT INTO receipts (chain, sequence, at, body, signature, leaf) SELECT 'busy', n, n, '', '', n FROM numbers";
    execute_sql(&env.ledger_url, endless).await;
    let line = env.client("auditor").await.checkpoint().await.unwrap();
    let size = env.state.keyring.read_checkpoints(&line).unwrap()[0].size;
    assert!(size >= 4_500, "it covers only {size}");
}
