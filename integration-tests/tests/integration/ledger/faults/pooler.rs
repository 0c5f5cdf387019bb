//! The ledger behind PgBouncer.
//!
//! In transaction mode it gives each transaction to any of its sessions, so Remit can keep nothing in one.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use futures_util::future::join_all;
use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::BudgetExhausted;
use remit_types::outcome::State;
use url::Url;

use super::fixture::{FaultFixture, files, new_invoice};
use crate::support::command::ServerProcess;
use crate::support::deployment::Deployment;
use crate::support::test_env::{TestEnvBuilder, final_outcome};
use crate::support::{
    BundleFiles, Database, ScriptedReply, assert_denied, assert_state, free_address, wait_until, with_retries,
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PgBouncer 1.21 or later, and PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn every_kind_of_write_works_through_pgbouncer_in_transaction_mode() {
    let deployment = Deployment::prepare(Database::Postgres, files().set("budgets.team.sum_amount", "1000 GBP")).await;
    let (_pooler, address) =
        start_in_transaction_mode(deployment.path(), &deployment.database_url.parse().unwrap()).await;
    let fixture =
        FaultFixture::with_services(deployment, &[Service::ALL.as_slice(), &[Service::Executor]].concat()).await;
    fixture.fleet.switch_database(address);
    let task = fixture.open_task("north").await;

    let large = fixture.pay(&task, &new_invoice(), 600).await;
    let waiting =
        with_retries(async || fixture.operator.waiting_action(large.action.as_ref().unwrap()).await).await.unwrap();
    fixture.operator.vote(&waiting, VoteVerdict::Approve).await.unwrap();
    assert_state(&final_outcome(&fixture.agent, &task, &large).await, State::Committed);

    fixture.bank.queue_reply(ScriptedReply::after_applying(504));
    let unknown = fixture.pay(&task, &new_invoice(), 100).await;
    assert_state(&final_outcome(&fixture.agent, &task, &unknown).await, State::Committed);

    // Twenty tasks race for the 300 that is left. No call is sent twice, so an error of the pooler's would show.
    let race = join_all((0..20).map(async |_| {
        let task = fixture.try_open_task("north").await.unwrap();
        fixture.try_pay(&task, &new_invoice(), 100).await.unwrap()
    }));
    let (paid, denied): (Vec<_>, Vec<_>) = race.await.into_iter().partition(|paid| paid.state == State::Committed);
    for outcome in &denied {
        assert_denied(outcome, BudgetExhausted);
    }
    assert_eq!(paid.len(), 3);
    assert_eq!(fixture.bank.effects().len(), 5);

    fixture.try_stop().await.unwrap();
    fixture.router.end_task(&task.task, false, None).await.unwrap();
    assert_eq!(fixture.verified_states().await.iter().filter(|state| *state == "committed").count(), 5);
}

/// It has far fewer sessions than Remit has connections, and takes them in turn.
async fn start_in_transaction_mode(folder: &Path, server: &Url) -> (ServerProcess, SocketAddr) {
    let address = free_address();
    let settings = format!(
        "[databases]
* = host={} port={}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
max_prepared_statements = 200
default_pool_size = 3
server_round_robin = 1
",
        server.host_str().unwrap(),
        server.port().unwrap(),
        address.port()
    );

    let users = ["executor", "issuer", "resolver", "approval"].map(|role| format!("\"remit_{role}\" \"\"\n"));
    fs::write(folder.join("users.txt"), users.concat()).unwrap();
    (start_pgbouncer(folder, &settings).await, address)
}

async fn start_pgbouncer(folder: &Path, settings: &str) -> ServerProcess {
    fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    // It refuses to run as root.
    let script = r#"echo 'ready soon'; exec pgbouncer $([ "$(id -u)" = 0 ] && echo --user=nobody) pgbouncer.ini"#;
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(folder);
    let pooler = ServerProcess::start(command).await;
    wait_until("it listens", async || pooler.log().contains("process up")).await;
    pooler
}

/// PgBouncer resets a server's connection each time that a client gives it back.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs pgbouncer, and PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn the_ledger_works_through_pgbouncer() {
    let mut builder = TestEnvBuilder::new(Database::Postgres).await;
    let direct: sqlx::postgres::PgConnectOptions = builder.ledger_url.parse().unwrap();
    let host = direct.get_host();
    let port = direct.get_port();
    let user = direct.get_username();
    let name = direct.get_database().unwrap();
    let own_port = free_address().port();
    let settings = format!(
        "[databases]\nremit = host={host} port={port} user={user} dbname={name}\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {own_port}\nunix_socket_dir =\nauth_type = any\n\
         ignore_startup_parameters = extra_float_digits\ndefault_pool_size = 60\n"
    );
    let _pooler = start_pgbouncer(builder.folder.path(), &settings).await;

    builder.ledger_url = format!("postgres://remit@127.0.0.1:{own_port}/remit");
    let env = builder.start(&BundleFiles::refunds()).await;
    let task = env.open_task().await;
    env.refund(&task, "200").await;
    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    join_all((0..8).map(|_| env.refund(&task, "200"))).await;
    assert_eq!(env.system.refunded(), [20_000; 3]);
    assert_eq!(env.receipt_states().await.len(), 9);
}
