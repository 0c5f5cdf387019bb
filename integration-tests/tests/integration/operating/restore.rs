//! A ledger that is restored from a backup.

use remit_evidence::audit::Audit;
use remit_proto::v1::Hold;
use remit_types::outcome::ReasonCode::{Stopped, TaskEnded};
use remit_types::outcome::State;
use remit_types::stop_switch::StopSwitch;

use super::assert_refused;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(a_restored_ledger_takes_no_writes_until_an_operator_accepts_the_loss);

async fn a_restored_ledger_takes_no_writes_until_an_operator_accepts_the_loss(database: Database) {
    let files = BundleFiles::refunds().add("people.local", "{roles: [auditor], tenants: [default]}");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    env.refund(&task, "10").await;
    env.export().await;
    let builder = env.stop().await;
    let backup = database.copy(&builder.ledger_url, builder.folder.path()).await;

    let env = builder.start(&files).await;
    assert_eq!(env.client("operator").await.hold().await.unwrap(), None);
    env.refund_of(&task, &payment, "40").await;
    let kept = env.client("auditor").await.checkpoint().await.unwrap();
    let mut builder = env.stop().await;
    builder.ledger_url = backup;

    // This ledger has forgotten the refund, and would pay it again.
    let env = builder.start(&files).await;
    let arguments = refund_arguments(&payment, "40").to_string();
    assert_refused(env.agent.propose(&task.contract, "refund_payment", &arguments, "").await, "remit restore show");
    let hold = env.client("operator").await.hold().await.unwrap().unwrap();
    assert_eq!(hold.kept_size, 3);
    assert_eq!(hold.size, 2);
    let limited = env.client("local").await.hold().await.unwrap().unwrap();
    assert_eq!(limited, Hold { kept_size: 0, size: 0, sizes_are_withheld: true, ..hold });

    let env = env.stop().await.start(&files).await;
    let operator = env.client("operator").await;
    assert_refused(
        env.try_open_task("refund", "agent/support", "queue", &[("ticket_id", "T-1")]).await,
        "restore show",
    );
    assert_refused(env.client("auditor").await.accept_restore("checked").await, "an operator");
    let switch = StopSwitch { tool: Some("refund_payment".parse().unwrap()), ..StopSwitch::default() };
    operator.set_stop(switch.clone(), true, "until checked").await.unwrap();
    assert_eq!(operator.accept_restore("checked").await.unwrap(), 1);

    let env = env.stop().await.start(&files).await;
    assert_denied(&env.refund_of(&task, &payment, "40").await, TaskEnded);
    assert_denied(&env.refund(&env.open_task().await, "1").await, Stopped);
    env.client("operator").await.set_stop(switch, false, "checked").await.unwrap();
    assert_state(&env.refund(&env.open_task().await, "1").await, State::Committed);
    assert_eq!(env.system.refunded(), [1_000, 4_000, 100]);
    assert!(env.receipt_events().await.contains(&"restore_accepted by operator: checked".to_owned()));

    let keyring = &env.state.keyring;
    let mut audit = Audit::new(keyring).against(keyring.read_checkpoints(&kept).unwrap());
    let verifies = env.export().await.iter().all(|line| audit.check_line(line).is_ok()) && audit.finish().is_ok();
    assert!(!verifies, "accepting the loss hides it from an auditor");
}
