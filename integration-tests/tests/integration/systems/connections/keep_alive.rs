//! Connections that a real server closes once they have been idle for 1 s.

use std::time::Duration;

use futures_util::future::join_all;
use remit_config::system::Backend;
use remit_connectors::reply::RawReply;
use remit_contract::language::request::Method;
use remit_types::json::Json;
use remit_types::outcome::State;
use tokio::time::sleep;

use super::{TestConnector, WRITE, http, http_system};
use crate::support::FaultRelay;
use crate::support::clients::client_script;
use crate::support::command::ServerProcess;

async fn write(connector: &TestConnector) -> RawReply {
    connector.send(http(Method::Post, "/", Some(Json::Null)), WRITE).await
}

fn count(reply: &RawReply, name: &str) -> usize {
    reply.body.as_ref().unwrap().get(name).unwrap().as_text().unwrap().parse().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22"]
async fn no_write_meets_a_closing_connection_and_a_busy_one_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let server = ServerProcess::start(client_script("closing_server.cjs", &[], folder.path())).await;
    let connect = |address| TestConnector::to(Backend::Http(http_system(format!("http://{address}"))));
    // The close and the write can only cross on a network that takes some time.
    let relay = FaultRelay::to(server.address()).await;
    relay.set_delay(Duration::from_millis(25));

    let after_a_pause = async |pause_ms| {
        let connector = connect(relay.address);
        assert_eq!(write(&connector).await.state, State::Committed);
        sleep(Duration::from_millis(pause_ms)).await;
        write(&connector).await.state
    };
    assert_eq!(join_all((900..1_020).step_by(3).map(after_a_pause)).await, [State::Committed; 40]);

    let connector = connect(server.address());
    let before = write(&connector).await;
    assert_eq!(count(&before, "requests"), 81);
    for _ in 0..100 {
        write(&connector).await;
    }
    let opened = count(&write(&connector).await, "connections") - count(&before, "connections");
    assert!(opened < 10, "{opened}");
}
