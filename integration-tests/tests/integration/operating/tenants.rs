//! Roles that hold in only some tenants.

use futures_util::TryStreamExt;
use remit_client::{BudgetHolder, Trees};
use remit_evidence::audit::Audit;
use remit_evidence::vote::VoteVerdict::Approve;
use remit_types::limits;
use remit_types::names::Tenant;
use remit_types::outcome::State;
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;

use super::assert_refused;
use crate::support::test_env::new_task;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv};

on_both_ledgers!(roles_hold_only_in_their_tenants);

async fn roles_hold_only_in_their_tenants(database: Database) {
    let files = BundleFiles::refunds()
        .add("routes.0.tenants", "[north, south]")
        .add("people.local", "{roles: [operator, auditor, refund_approver], tenants: [north]}");
    let env = TestEnv::start(database, &files).await;
    env.system.state().outage = Some("/refunds");
    let make_work = async |tenant: &Tenant| {
        let wanted = new_task("refund", "agent/support", &[("ticket_id", "T-1")]);
        let task = env.router.open_task(wanted, &"queue".parse().unwrap(), tenant).await.unwrap();
        env.system.queue_reply(ScriptedReply::after_applying(504));
        (env.refund(&task, "40").await.action.unwrap(), env.refund(&task, "230").await, task.task)
    };
    let north: Tenant = "north".parse().unwrap();
    let south: Tenant = "south".parse().unwrap();
    let local = env.client("local").await;
    let (own, own_waiting, _) = make_work(&north).await;
    let (unknown, waiting, task) = make_work(&south).await;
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
    assert_refused(env.vote("local", &waiting, Approve).await, "is not waiting for you");

    assert_eq!(env.actions_in_state("local", State::Unknown).await, [own.to_string()]);
    assert_eq!(local.waiting_actions().await.unwrap().len(), 1);
    assert!(env.vote("local", &own_waiting, Approve).await.unwrap());
    local.resolve(&own, State::Committed, "seen", None).await.unwrap();
    local.set_stop(switch(Some(&north)), true, "incident").await.unwrap();

    let lines: Vec<_> = local.export_receipts(None, None).await.unwrap().try_collect().await.unwrap();
    let mut audit = Audit::of_excerpt(&env.state.keyring);
    for line in &lines {
        audit.check_line(line).unwrap();
    }
    assert!(audit.finish().unwrap().receipts >= 5);
    assert!(!lines.concat().contains("south"));
    assert!(!env.verifies(&lines));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_tenants_operator_cannot_use_up_the_stop_switches() {
    let files = BundleFiles::refunds().add("people.local", "{roles: [operator], tenants: [default]}");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let local = env.client("local").await;
    let switch = |number: usize| StopSwitch {
        tenant: Some(Tenant::default()),
        tool: format!("tool_{number}").parse().ok(),
        ..StopSwitch::default()
    };
    for number in 0..limits::STOP_SWITCHES {
        local.set_stop(switch(number), true, "why").await.unwrap();
    }
    assert_refused(local.set_stop(switch(limits::STOP_SWITCHES), true, "why").await, "too many switches");
    env.client("operator").await.set_stop(StopSwitch::default(), true, "an incident").await.unwrap();
}
