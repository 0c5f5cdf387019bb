use futures_util::TryStreamExt;
use remit_client::{BudgetHolder, Trees};
use remit_contract::{Period, State, StopSwitch, Tenant, limits};
use remit_evidence::Audit;
use remit_evidence::Verdict::Approve;

use super::assert_refused;
use crate::support::world::new_task;
use crate::support::{Database, Fault, Files, World};

on_both_ledgers!(roles_hold_only_in_their_tenants);

async fn roles_hold_only_in_their_tenants(database: Database) {
    let files = Files::refunds()
        .replace("    profiles: [refund]\n", "    profiles: [refund]\n    tenants: [north, south]\n")
        .replace("intern: {}", "local: {roles: [operator, auditor, refund_approver], tenants: [north]}");
    let world = World::start(database, &files).await;
    world.desk.books().down = Some("/refunds");
    let play = async |tenant: &Tenant| {
        let wanted = new_task("refund", "agent/support", &[("ticket_id", "T-1")]);
        let task = world.router.open_task(wanted, &"queue".parse().unwrap(), tenant).await.unwrap();
        world.desk.fail_next(Fault::after_applying(504));
        (world.refund(&task, "40").await.action.unwrap(), world.refund(&task, "230").await, task.task)
    };
    let ([north, south], local) =
        (["north", "south"].map(|it| it.parse::<Tenant>().unwrap()), world.client("local").await);
    let ((own, own_waiting, _), (unknown, waiting, task)) = (play(&north).await, play(&south).await);
    let switch = |tenant: Option<&Tenant>| StopSwitch { tenant: tenant.cloned(), ..StopSwitch::default() };
    let share = BudgetHolder::Share {
        budget: "refunds_per_day".parse().unwrap(),
        tenant: south.clone(),
        per: vec!["queue".into()],
    };

    assert_refused(local.task(&task).await, "there is no");
    assert_refused(local.end_task(&task, true, Some("why".into())).await, "there is no");
    assert_refused(local.release_task(&task, "why").await, "there is no");
    assert_refused(local.resolve(&unknown, State::Committed, "why", None).await, "there is no");
    assert_refused(local.receipts_of(&unknown).await, "there is no");
    assert_refused(local.prove(&unknown, None).await, "there is no");
    assert_refused(local.erase(&Trees::Of(task.clone()), "why", drop).await, "there is no");
    assert_refused(local.budgets(&BudgetHolder::Task(task)).await, "there is no");
    assert_refused(local.budgets(&share).await, "do not hold");
    assert_refused(
        local.erase(&Trees::OlderThan(Period::default(), Some(south.clone())), "why", drop).await,
        "do not hold",
    );
    assert_refused(local.export_receipts(Some(&south), None).await.map(drop), "do not hold");
    assert_refused(local.set_stop(switch(Some(&south)), true, "why").await, "do not hold");
    assert_refused(local.set_stop(switch(None), true, "why").await, "every tenant");
    assert_refused(local.accept_restore("why").await, "every tenant");
    assert_refused(world.vote("local", &waiting, Approve).await, "is not waiting for you");

    assert_eq!(world.listed("local", State::Unknown).await, [own.to_string()]);
    assert_eq!(local.waiting_actions().await.unwrap().len(), 1);
    assert!(world.vote("local", &own_waiting, Approve).await.unwrap());
    local.resolve(&own, State::Committed, "seen", None).await.unwrap();
    local.set_stop(switch(Some(&north)), true, "incident").await.unwrap();

    let lines: Vec<_> = local.export_receipts(None, None).await.unwrap().try_collect().await.unwrap();
    let mut audit = Audit::of_excerpt(&world.state.keyring);
    lines.iter().for_each(|line| audit.check_line(line).unwrap());
    assert!(audit.finish().unwrap().receipts >= 5 && !lines.concat().contains("south") && !world.verifies(&lines));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_tenants_operator_cannot_use_up_the_stop_switches() {
    let files = Files::refunds().replace("intern: {}", "local: {roles: [operator], tenants: [default]}");
    let world = World::start(Database::Sqlite, &files).await;
    let local = world.client("local").await;
    let switch = |number: usize| StopSwitch {
        tenant: Some(Tenant::default()),
        tool: format!("tool_{number}").parse().ok(),
        ..StopSwitch::default()
    };
    for number in 0..limits::STOP_SWITCHES {
        local.set_stop(switch(number), true, "why").await.unwrap();
    }
    assert_refused(local.set_stop(switch(limits::STOP_SWITCHES), true, "why").await, "too many switches");
    world.client("operator").await.set_stop(StopSwitch::default(), true, "an incident").await.unwrap();
}
