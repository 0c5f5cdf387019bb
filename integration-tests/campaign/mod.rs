//! The fault campaign: two replicas of every service, as processes on PostgreSQL, under load while things break.
//! `run`, beside this file, plays a long one.

mod audit;
mod failover;
mod faults;
mod load;
mod verdict;

use load::Load;
use remit_evidence::Service;
use verdict::Verdict;

use crate::support::database::tamper;
use crate::support::deployment::Deployment;
use crate::support::fleet::Fleet;
use crate::support::postgres::Postgres;
use crate::support::{Database, Files};

/// In pounds. A team asks for more than its budget, so that every team runs into it.
const TEAM_BUDGET: i64 = 600;
const TASK_BUDGET: i64 = 250;

const SETTINGS: &str = "
format: 1
systems:
  bank: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}, timeout: 3s}
lookups: {invoice: {params: [invoice_id], system: bank, get: '/invoices/{invoice_id}'}}
routes: [{router: router, profiles: [pay], workloads: [agent]}]
people:
  compliance: {roles: [approver, operator, auditor]}

budgets: {team: {per: [principal], window: 7d, sum_amount: TEAM_BUDGET GBP}}";

const TOOL: &str = "
pay:
  version: 1
  owner: treasury
  description: Pay an invoice.
  duty: commit
  risk: high
  effects: [moves money]
  reversible: false
  object: [invoice_id]
  once_per: [invoice_id]
  args: {invoice_id: id, amount: money}
  currency: GBP
  cost: amount
  call:
    system: bank
    post: /pay
    json: {invoice: $invoice_id, pence: $amount, team: $principal, payer: $task.payer, key: $key}
    money: minor_units
  reconcile: {system: bank, get: '/by-key/{key}', settles_within: 5s}";

const PROFILE: &str = "
profile: pay
lifetime_s: 86400
inputs: {payer: id}
budget: {denials: 1000, failures: 1000, pending: 100}
tools:
  pay:
    args: {invoice_id: {any: true}, amount: {where: amount <= invoice(invoice_id).owed}}
    budget: {calls: 100, sum_amount: TASK_BUDGET}
    draws_on: [team]
    approval: {when: cost > 42, valid_for: 24h}";

/// Shadows PostgreSQL's own functions. Only a reservation shares the lock on the stop switches, whose key is the lowest.
const WITHOUT_THE_RESERVATIONS_LOCK: &str = "
CREATE FUNCTION pg_advisory_xact_lock_shared(bigint) RETURNS void LANGUAGE sql
    AS $$ SELECT set_config('campaign.reserving', 'yes', true) WHERE $1 = -9223372036854775808 $$;
CREATE FUNCTION pg_advisory_xact_lock(bigint) RETURNS void LANGUAGE sql
    AS $$ SELECT pg_catalog.pg_advisory_xact_lock($1)
          WHERE current_setting('campaign.reserving', true) IS DISTINCT FROM 'yes' $$;
ALTER DATABASE postgres SET search_path = public, pg_catalog";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn no_fault_breaks_a_promise() {
    let setting = |name, short| std::env::var(name).map_or(short, |text| text.parse().unwrap());
    let (actions, faults) = (setting("REMIT_CAMPAIGN_ACTIONS", 1_000), setting("REMIT_CAMPAIGN_FAULTS", 30));
    let verdict = play("", actions, faults, setting("REMIT_CAMPAIGN_SEED", 1)).await;
    assert!(verdict.breaches.is_empty() && verdict.actions + verdict.forgotten_actions >= actions, "{verdict}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn it_fails_without_the_reservations_lock() {
    let verdict = play(WITHOUT_THE_RESERVATIONS_LOCK, 1_000, 0, 1).await;
    assert!(verdict.breaches.contains_key(verdict::OVERSPENT), "{verdict}");
}

/// Goes on until it has had both that many actions and that many faults.
async fn play(sabotage: &str, actions: usize, faults: usize, seed: usize) -> Verdict {
    let files = Files::of([("remit.yaml", SETTINGS), ("tools/pay.yaml", TOOL), ("profiles/pay.yaml", PROFILE)])
        .replace("TEAM_BUDGET", &TEAM_BUDGET.to_string())
        .replace("TASK_BUDGET", &TASK_BUDGET.to_string());
    let postgres = Postgres::start().await;
    tamper(&postgres.url(), sabotage).await;
    let mut deployment = Deployment::prepare(Database::Sqlite, files).await;
    deployment.database = postgres.url();
    let fleet = Fleet::start(deployment, &[Service::ALL; 2].concat()).await;
    let load = Load::new(&fleet, seed).await;
    let trouble = async {
        let aftermath = faults::inflict(postgres, &fleet, &load, actions, faults, seed).await;
        load.stop_at(actions);
        aftermath
    };
    let (aftermath, ()) = tokio::join!(trouble, load.run());
    let verdict = Verdict::reach(&fleet, &load, &aftermath.losses).await;
    eprintln!("faults: {:?}\n{verdict}", aftermath.counts);
    verdict
}
