//! The fault campaign: two replicas of every service, as processes on PostgreSQL, under load while things break.
//! `integration-tests/campaign/run` plays a long one.

mod audit;
mod bundle;
mod failover;
mod faults;
mod load;
mod report;

use remit_evidence::service::Service;

use self::load::CampaignLoad;
use self::report::CampaignReport;
use crate::support::Database;
use crate::support::database::execute_sql;
use crate::support::deployment::Deployment;
use crate::support::fleet::Fleet;
use crate::support::postgres::TestPostgres;

/// Shadows PostgreSQL's own functions. Only a reservation shares the lock on the stop switches, whose key is the
/// lowest.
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
    let actions = setting("REMIT_CAMPAIGN_ACTIONS", 1_000);
    let faults = setting("REMIT_CAMPAIGN_FAULTS", 30);
    let report = run_campaign("", actions, faults, setting("REMIT_CAMPAIGN_SEED", 1)).await;
    assert!(report.breaches.is_empty(), "{report}");
    assert!(report.actions + report.forgotten_actions >= actions, "{report}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn it_fails_without_the_reservations_lock() {
    let report = run_campaign(WITHOUT_THE_RESERVATIONS_LOCK, 1_000, 0, 1).await;
    assert!(report.breaches.contains_key(report::OVERSPENT), "{report}");
}

/// Runs until there have been both that many actions and that many faults. `sabotage` is SQL that is run first.
async fn run_campaign(sabotage: &str, actions: usize, faults: usize, seed: usize) -> CampaignReport {
    let postgres = TestPostgres::start().await;
    execute_sql(&postgres.url(), sabotage).await;
    let mut deployment = Deployment::prepare(Database::Sqlite, bundle::files()).await;
    deployment.database_url = postgres.url();
    let fleet = Fleet::start(deployment, &[Service::ALL; 2].concat()).await;
    let load = CampaignLoad::new(&fleet, seed).await;
    let injection = async {
        let injected = faults::inject(postgres, &fleet, &load, actions, faults, seed).await;
        load.stop_at(actions);
        injected
    };
    let (injected, ()) = tokio::join!(injection, load.run());
    let report = CampaignReport::compile(&fleet, &load, &injected.losses).await;
    eprintln!("faults: {:?}\n{report}", injected.counts);
    report
}
