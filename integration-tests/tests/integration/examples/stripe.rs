//! The Stripe example against two emulators that others wrote. One of them ignores idempotency keys and allows
//! over-refunds, so there only Remit keeps a refund from happening twice.

use std::net::SocketAddr;
use std::process::Command;

use futures_util::future::join_all;
use remit_types::outcome::ReasonCode::{DuplicateAction, RuleFailed};
use remit_types::outcome::State;
use serde_json::{Value, json};

use super::TaskAgent;
use crate::support::command::{ServerProcess, run};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, FaultRelay, assert_denied, assert_state};

const KEY: &str = "sk_test_remit";

/// It leaves a charge's `customer` empty, which Stripe does not, so that is filled in from the card.
const STATEFUL_MOCK: &str = "
const server = require('stripe-stateful-mock').createExpressApp()
    .set('json replacer', (_, it) => it?.object === 'charge' ? {...it, customer: it.source.customer} : it)
    .listen(0, '127.0.0.1', () => console.log(`ready 127.0.0.1:${server.address().port}`))";

/// Its own command binds every interface, and keeps its state in one file for the whole machine.
const LOCALSTRIPE: &str = "
import socket, aiohttp.web, localstripe.resources, localstripe.server
localstripe.resources.Store.dump_to_disk = lambda self: None
listener = socket.create_server(('127.0.0.1', 0))
print(f'ready 127.0.0.1:{listener.getsockname()[1]}', flush=True)
aiohttp.web.run_app(localstripe.server.app, sock=listener)";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node, with stripe-stateful-mock, and curl"]
async fn stripe_refunds_once_against_an_emulator_that_honours_keys() {
    let api = async |stripe: &Emulator| stripe.post("customers", "source=tok_visa").await;
    refunds_once(["node", "-e", STATEFUL_MOCK], api).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3, with localstripe, and curl"]
async fn stripe_refunds_once_against_an_emulator_that_ignores_keys() {
    let api = async |stripe: &Emulator| {
        let card = "card[number]=4242424242424242&card[exp_month]=1&card[exp_year]=2099&card[cvc]=123";
        stripe.post("customers", &format!("source={}", stripe.post("tokens", card).await)).await
    };
    refunds_once(["python3", "-c", LOCALSTRIPE], api).await;
}

/// The address of a Stripe emulator, for calls that bypass Remit.
struct Emulator(SocketAddr);

impl Emulator {
    async fn call(&self, path: &str, more: &[&str]) -> Value {
        let mut curl = Command::new("curl");
        let url = format!("http://{}/v1/{path}", self.0);
        curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--oauth2-bearer", KEY, &url]).args(more);
        run(curl).await.exits(0).json()
    }

    /// Returns the new object's id.
    async fn post(&self, path: &str, form: &str) -> String {
        self.call(path, &["--data", form]).await["id"].as_str().unwrap().to_owned()
    }

    async fn refunded(&self, charge: &str) -> Vec<Value> {
        let refunds = self.call(&format!("refunds?charge={charge}"), &[]).await;
        refunds["data"].as_array().unwrap().iter().map(|refund| refund["amount"].clone()).collect()
    }
}

async fn refunds_once([program, flag, script]: [&str; 3], new_customer: impl AsyncFn(&Emulator) -> String) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let mut command = Command::new(program);
    command.args([flag, script]).current_dir(builder.folder.path());
    let server = ServerProcess::start(command).await;
    let stripe = Emulator(server.address());
    let relay = FaultRelay::to(stripe.0).await;
    let customer = new_customer(&stripe).await;
    builder.variables = vec![("STRIPE_URL", format!("http://{}", relay.address))];
    builder.variables.extend(["STRIPE_TOKEN", "STRIPE_READ_TOKEN"].map(|name| (name, KEY.to_owned())));
    let variables = builder.variables.clone();
    let env = builder.start(&BundleFiles::example("stripe")).await;
    let open = async || TaskAgent::open(&env, "refund", "agent/support", "queue", &[("customer_id", &customer)]).await;
    let charge = async |customer: &str, currency| {
        stripe.post("charges", &format!("amount=4000&currency={currency}&customer={customer}")).await
    };
    let refund = async |agent: &TaskAgent, charge: &str, amount| {
        agent.propose("refund_charge", json!({"charge_id": charge, "amount": amount})).await
    };

    let agent = open().await;
    let yen = charge(&customer, "jpy").await;
    assert_denied(&refund(&agent, &charge(&new_customer(&stripe).await, "usd").await, "1").await, RuleFailed);
    assert_denied(&refund(&agent, &yen, "4001").await, RuleFailed);
    assert_state(&refund(&agent, &yen, "700").await, State::Committed);
    assert_eq!(stripe.refunded(&yen).await, [700]);

    let dollars = charge(&customer, "usd").await;
    relay.lose_reply_to("POST /v1/refunds");
    let lost = refund(&agent, &dollars, "12.50").await;
    assert_state(&lost, State::Unknown);
    let other = open().await;
    let repeats = [(&agent, "12.5"), (&agent, "12.50"), (&agent, "13"), (&other, "12.50")];
    let repeats = join_all(repeats.map(|(agent, amount)| refund(agent, &dollars, amount))).await;
    assert_eq!(
        Vec::from_iter(repeats.iter().map(|repeat| repeat.replayed && repeat.action == lost.action)),
        [true, true, false, false]
    );
    assert_state(&agent.final_outcome(&lost).await, State::Committed);
    assert_eq!(stripe.refunded(&dollars).await, [1_250]);

    let raced = charge(&customer, "gbp").await;
    let agents = join_all((0..6).map(|_| open())).await;
    join_all(agents.iter().map(|agent| refund(agent, &raced, "40"))).await;
    assert_eq!(stripe.refunded(&raced).await, [4_000]);

    // Without the rule that asks Stripe what has been refunded, `once_per` alone must hold.
    let mut builder = env.stop().await;
    builder.variables = variables;
    let files = BundleFiles::example("stripe").remove("profiles.refund.tools.refund_charge.args.charge_id.where.1");
    let env = builder.start(&files).await;
    let agent = TaskAgent::open(&env, "refund", "agent/support", "queue", &[("customer_id", &customer)]).await;
    assert_denied(&refund(&agent, &dollars, "12.50").await, DuplicateAction);
    assert_eq!(stripe.refunded(&dollars).await, [1_250]);
}
