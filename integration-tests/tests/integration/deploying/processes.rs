//! Seven services as separate `remit serve` processes, with two executors.

use std::time::Duration;

use futures_util::future::join_all;
use remit_evidence::service::Service;

use crate::support::command::run;
use crate::support::database::execute_sql;
use crate::support::deployment::Deployment;
use crate::support::{BundleFiles, Database, eventually, wait_until};

on_both_ledgers!(
    twenty_refunds_at_once_against_a_cap_of_100_cause_three_effects,
    an_executor_killed_in_mid_call_causes_no_second_refund,
    a_service_that_is_set_up_wrongly_says_how,
);

async fn twenty_refunds_at_once_against_a_cap_of_100_cause_three_effects(database: Database) {
    let files = BundleFiles::refunds()
        .remove("budgets.refunds_per_day.calls")
        .set("budgets.refunds_per_day.sum_amount", "100 GBP")
        .set("profiles.refund.tools.refund_payment.budget.calls", "50");
    let deployment = Deployment::prepare(database, files).await.start().await;
    let earlier_actions = read_until_both_executors_take_calls(&deployment).await;
    // In twenty tasks, only the shared budget's own lock stands between them. In one, the task's lock does too.
    let apart = join_all((0..20).map(|_| deployment.open_task("apart"))).await;
    let together = vec![deployment.open_task("together").await; 20];
    // Slow lookups let every refund pass the policy stage before the first is reserved.
    deployment.system.state().read_delay = Duration::from_millis(700);
    for (round, contracts) in [apart, together].into_iter().enumerate() {
        let recorded_before = recorded_by_each_executor(&deployment);
        let payments: Vec<_> = (0..20).map(|index| format!("pay_{round}_{index}")).collect();
        let output = join_all(
            contracts.iter().zip(&payments).map(|(contract, payment)| deployment.refund(contract, payment, "30.00")),
        )
        .await;
        let denied = output
            .iter()
            .filter(|refund| refund.code == 3 && refund.json()["reason"]["code"] == "budget_exhausted")
            .count();
        assert_eq!(output.iter().filter(|refund| refund.code == 0).count(), 3, "{output:#?}");
        assert_eq!(denied, 17, "{output:#?}");
        assert_eq!(deployment.system.refunded(), vec![3_000; 3 * (round + 1)]);
        for (before, after) in recorded_before.into_iter().zip(recorded_by_each_executor(&deployment)) {
            assert!(after > before, "one executor had no part in round {round}");
        }
    }
    assert_eq!(deployment.verified_states().await.len(), earlier_actions + 40);
}

/// A service connects at its first call, and every call goes to whichever replica answers first until the other has.
/// So a first burst may not race between replicas at all. Gives how many reads it took.
async fn read_until_both_executors_take_calls(deployment: &Deployment) -> usize {
    let mut reads = 0;
    wait_until("both executors take calls", async || {
        let contract = deployment.open_task("reader").await;
        let args = ["propose", "read_ticket", "--contract", &contract, "--args", r#"{"ticket_id": "T-1"}"#];
        run(deployment.command("agent/support", &args)).await.exits(0);
        reads += 1;
        !recorded_by_each_executor(deployment).contains(&0)
    })
    .await;
    reads
}

fn recorded_by_each_executor(deployment: &Deployment) -> [usize; 2] {
    [0, 1].map(|place| deployment.servers[place].log().matches("recorded").count())
}

async fn an_executor_killed_in_mid_call_causes_no_second_refund(database: Database) {
    let files = BundleFiles::refunds().set("systems.desk.timeout", "3s");
    let mut deployment = Deployment::prepare(database, files).await.start().await;
    let contract = deployment.open_task("queue").await;
    let mut executors: Vec<_> = deployment.servers.drain(..2).collect();
    deployment.system.hold_write_replies();
    let kill = async {
        eventually("the refund is paid", async || deployment.system.effects().pop()).await;
        let sender = executors.iter().position(|executor| executor.log().contains("sending")).unwrap();
        drop(executors.remove(sender));
    };
    let (lost, ()) = tokio::join!(deployment.refund(&contract, "pay_1", "40.00"), kill);
    lost.exits(1);
    deployment.system.release_write_replies();
    deployment.servers.extend(executors);

    let again = async || Some(deployment.refund(&contract, "pay_1", "40.00").await).filter(|output| output.code == 0);
    assert_eq!(eventually("the other executor reconciles it", again).await.json()["replayed"], true);
    assert_eq!(deployment.system.refunded(), [4_000]);
    assert_eq!(deployment.verified_states().await, ["unknown", "committed"]);
}

async fn a_service_that_is_set_up_wrongly_says_how(database: Database) {
    let deployment = Deployment::prepare(database, BundleFiles::refunds()).await;
    let executor = || deployment.serve(Service::Executor, Service::Executor);
    run(executor()).await.exits(1).says("Run `remit migrate`");
    run(deployment.serve(Service::Executor, Service::Approval))
        .await
        .exits(1)
        .says("must have spiffe://remit.local/remit/executor");
    run(deployment.serve(Service::Approval, Service::Approval))
        .await
        .exits(1)
        .says("--peer credential-broker=HOST:PORT");
    deployment.migrate().await;
    let mut without_folder = executor();
    without_folder.env_remove("REMIT_CHECKPOINTS");
    run(without_folder).await.exits(1).says("--checkpoints DIR");
    let mut without_token = executor();
    without_token.env_remove("DESK_TOKEN");
    run(without_token).await.exits(1).says("set the environment variable DESK_TOKEN");
    execute_sql(&deployment.database_url, "UPDATE _sqlx_migrations SET version = version + 900").await;
    run(executor()).await.exits(1).says("newer version of Remit");
    std::fs::copy(deployment.path().join("keys/approval.pem"), deployment.path().join("keys/executor.pem")).unwrap();
    run(executor()).await.exits(1).says("does not list this key for executor");
}
