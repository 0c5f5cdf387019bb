use remit_client::Hold;
use remit_contract::ReasonCode::{Stopped, TaskEnded};
use remit_contract::{State, StopSwitch};
use remit_evidence::Audit;

use super::assert_refused;
use crate::support::world::refund;
use crate::support::{Database, Files, World, assert_denied, assert_state};

on_both_ledgers!(a_restored_ledger_takes_no_writes_until_an_operator_accepts_the_loss);

async fn a_restored_ledger_takes_no_writes_until_an_operator_accepts_the_loss(database: Database) {
    let files = Files::refunds().replace("intern: {}", "local: {roles: [auditor], tenants: [default]}");
    let world = World::start(database, &files).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    world.refund(&task, "10").await;
    world.export().await;
    let ground = world.stop().await;
    let backup = database.copy(&ground.ledger_url, ground.folder.path()).await;

    let world = ground.start(&files).await;
    assert_eq!(world.client("operator").await.hold().await.unwrap(), None);
    world.refund_of(&task, &payment, "40").await;
    let kept = world.client("auditor").await.checkpoint().await.unwrap();
    let mut ground = world.stop().await;
    ground.ledger_url = backup;

    // This ledger has forgotten the refund, and would pay it again.
    let world = ground.start(&files).await;
    let arguments = refund(&payment, "40").to_string();
    assert_refused(world.agent.propose(&task.contract, "refund_payment", &arguments, "").await, "remit restore show");
    let hold = world.client("operator").await.hold().await.unwrap().unwrap();
    assert_eq!((hold.kept_size, hold.size), (3, 2));
    let limited = world.client("local").await.hold().await.unwrap().unwrap();
    assert_eq!(limited, Hold { kept_size: 0, size: 0, sizes_are_withheld: true, ..hold });

    let world = world.stop().await.start(&files).await;
    let operator = world.client("operator").await;
    assert_refused(world.try_open("refund", "agent/support", "queue", &[("ticket_id", "T-1")]).await, "restore show");
    assert_refused(world.client("auditor").await.accept_restore("checked").await, "an operator");
    let switch = StopSwitch { tool: Some("refund_payment".parse().unwrap()), ..StopSwitch::default() };
    operator.set_stop(switch.clone(), true, "until checked").await.unwrap();
    assert_eq!(operator.accept_restore("checked").await.unwrap(), 1);

    let world = world.stop().await.start(&files).await;
    assert_denied(&world.refund_of(&task, &payment, "40").await, TaskEnded);
    assert_denied(&world.refund(&world.open().await, "1").await, Stopped);
    world.client("operator").await.set_stop(switch, false, "checked").await.unwrap();
    assert_state(&world.refund(&world.open().await, "1").await, State::Committed);
    assert_eq!(world.desk.refunded(), [1_000, 4_000, 100]);
    assert!(world.events().await.contains(&"restore_accepted by operator: checked".to_owned()));

    let keyring = &world.state.keyring;
    let mut audit = Audit::new(keyring).against(keyring.read_checkpoints(&kept).unwrap());
    let verifies = world.export().await.iter().all(|line| audit.check_line(line).is_ok()) && audit.finish().is_ok();
    assert!(!verifies, "accepting the loss hides it from an auditor");
}
