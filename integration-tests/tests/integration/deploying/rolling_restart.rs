//! Everything that can be changed is changed, under load, and no caller notices.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use futures_util::future::join_all;
use remit_client::Client;
use remit_dev::authority::{LocalAuthority, TRUST_DOMAIN};
use remit_dev::workload_api::AuthoritySet;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_types::names::Tenant;
use remit_types::outcome::State;
use serde_json::json;

use super::subnet;
use crate::support::command::{ServerProcess, remit, run};
use crate::support::deployment::Deployment;
use crate::support::test_env::{new_task, refund_arguments};
use crate::support::{BundleFiles, Database, assert_state, eventually, wait_until};

const CERTIFICATES_LAST: Duration = Duration::from_secs(8);

/// Two replicas of each service at fixed addresses, and the callers that keep them busy.
struct RollingFixture {
    deployment: Deployment,
    addresses: Vec<ServiceAddress>,
    /// How many tasks each caller has finished.
    rounds: [AtomicUsize; 4],
    is_over: AtomicBool,
}

impl RollingFixture {
    async fn start(&self, address: &ServiceAddress) -> ServerProcess {
        let mut command = self.deployment.serve(address.service, address.service);
        command.env("REMIT_LISTEN", address.to_string().split_once('=').unwrap().1).env_remove("REMIT_LOG");
        command.args(self.addresses.iter().map(|peer| format!("--peer={peer}")));
        ServerProcess::start(command).await
    }

    async fn client(&self, name: &str) -> Client {
        Client::new(self.deployment.workload_api(name).identity().await.unwrap(), TRUST_DOMAIN, &self.addresses, None)
            .unwrap()
    }

    /// It never tries anything twice.
    async fn keep_refunding(&self, caller: usize) {
        let router = self.client("helpdesk").await;
        let agent = self.client("agent/support").await;
        while !self.is_over.load(Relaxed) {
            let name = format!("pay_{caller}_{}", self.rounds[caller].load(Relaxed));
            self.deployment
                .system
                .put(&format!("/payments/{name}"), json!({"customer": "c-1", "unrefunded": "500.00"}));
            let wanted = new_task("refund", "agent/support", &[("ticket_id", "T-1")]);
            let task = router.open_task(wanted, &name.parse().unwrap(), &Tenant::default()).await.unwrap();
            let outcome =
                agent.propose(&task.contract, "refund_payment", &refund_arguments(&name, "10").to_string(), "").await;
            assert_state(&outcome.unwrap(), State::Committed);
            self.rounds[caller].fetch_add(1, Relaxed);
        }
    }

    /// Until every task that is open now has ended.
    async fn let_rounds_pass(&self) {
        let before = self.rounds.each_ref().map(|count| count.load(Relaxed));
        let have_passed = || self.rounds.iter().zip(before).all(|(now, before)| now.load(Relaxed) > before);
        wait_until("each caller has finished a task", async || have_passed()).await;
    }

    async fn change_the_authority(&self) {
        let old = &self.deployment.authority;
        let new = &Arc::new(LocalAuthority::from_key(&LocalAuthority::new_key().unwrap()).unwrap());
        for (signer, also_trusted) in [(old, Some(new)), (new, Some(old)), (new, None)] {
            self.deployment
                .authorities
                .send_replace(AuthoritySet { signer: signer.clone(), also_trusted: also_trusted.cloned() });
            tokio::time::sleep(CERTIFICATES_LAST / 2).await;
        }
    }

    async fn rotate_keys(&self, servers: &[ServerProcess]) {
        for (done, step) in ["add", "switch", "retire"].into_iter().enumerate() {
            run(remit(self.deployment.path(), &["keys", step, "keys"])).await.exits(0);
            let has_it = |server: &ServerProcess| server.log().matches("reloaded").count() > done;
            wait_until("every replica has it", async || servers.iter().all(has_it)).await;
            self.let_rounds_pass().await;
        }
    }

    async fn restart_each(&self, servers: &mut [ServerProcess]) {
        for (server, address) in servers.iter_mut().zip(&self.addresses) {
            server.terminate().await;
            server.wait_for_exit().await;
            assert!(!server.log().contains("alert"), "{}", server.log());
            *server = self.start(address).await;
            let has_had_calls = async || (server.metric_sum(&["remit_calls_total", "Ok"]).await > 0.0).then_some(());
            eventually("the new replica gets traffic", has_had_calls).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_new_authority_new_keys_and_a_rolling_restart_lose_and_double_nothing() {
    let mut deployment = Deployment::prepare(Database::Postgres, BundleFiles::example("refund")).await;
    let subnet = subnet();
    deployment.certificate_lifetime = CERTIFICATES_LAST;
    deployment.migrate().await;
    let places = [Service::ALL; 2].concat().into_iter().zip(1..);
    let addresses = places.map(|(service, host)| format!("{service}={subnet}.{host}:7400").parse().unwrap()).collect();
    let fixture = RollingFixture { deployment, addresses, rounds: Default::default(), is_over: AtomicBool::new(false) };
    let mut servers = join_all(fixture.addresses.iter().map(|address| fixture.start(address))).await;

    let changes = async {
        fixture.let_rounds_pass().await;
        fixture.change_the_authority().await;
        fixture.rotate_keys(&servers).await;
        fixture.restart_each(&mut servers).await;
        fixture.is_over.store(true, Relaxed);
    };
    tokio::join!(changes, join_all((0..fixture.rounds.len()).map(|caller| fixture.keep_refunding(caller))));

    let total = fixture.rounds.iter().map(|count| count.load(Relaxed)).sum::<usize>();
    let mut deployment = fixture.deployment;
    let paid = Vec::from_iter(
        deployment.system.effects().into_iter().map(|effect| format!("{} {}", effect.target, effect.body)),
    );
    assert_eq!(paid.len(), total);
    assert_eq!(BTreeSet::from_iter(&paid).len(), total);
    deployment.servers = servers;
    assert_eq!(deployment.verified_states().await, vec!["committed"; total]);
    println!("{total} refunds");
}
