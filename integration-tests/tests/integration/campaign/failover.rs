//! Failovers of the campaign's database, and the operator who deals with a hold as `docs/operating.md` says.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use remit_client::ActionQuery;
use remit_types::limits;
use remit_types::outcome::State;
use tokio::time::sleep;

use super::load::CampaignLoad;
use crate::support::fleet::Fleet;
use crate::support::postgres::TestPostgres;
use crate::support::with_retries;

/// How long Remit is given to notice that replication is synchronous, or to send something that it must not.
const TIME_TO_NOTICE: Duration = Duration::from_secs(3);

/// What the failovers lost, and the breaches that were seen during them.
#[derive(Default)]
pub(super) struct FailoverLosses {
    /// From each backup to the accept of its promotion. What an agent was told then may have been forgotten.
    spans: Vec<Range<Instant>>,
    /// The keys of payments that were made after a backup, and that it has no open action for.
    pub(super) forgotten_keys: HashSet<String>,
    pub(super) breaches: Vec<(&'static str, String)>,
}

impl FailoverLosses {
    /// Whether any span of loss overlaps `times`.
    pub(super) fn overlap(&self, times: Range<Instant>) -> bool {
        self.spans.iter().any(|span| span.start <= times.end && times.start < span.end)
    }

    /// Promotes a synchronous standby. For a while Remit reaches only the old primary, which is now a standby.
    pub(super) async fn fail_over_without_loss(
        &mut self,
        primary: TestPostgres,
        fleet: &Fleet,
        load: &CampaignLoad,
    ) -> TestPostgres {
        let standby = primary.add_standby().await;
        primary.replicate_synchronously().await;
        until_the_bank_pays(fleet).await;
        sleep(TIME_TO_NOTICE).await;

        fleet.to_database.point_nowhere();
        let old_primary = primary.stop().await;
        standby.promote().await;
        let old_primary = old_primary.start_as_standby(Some(&standby)).await;
        fleet.to_database.point_at(old_primary.address);
        sleep(Duration::from_secs(2)).await;
        fleet.to_database.point_at(standby.address);

        if let Some(hold) = with_retries(async || load.compliance.hold().await).await.unwrap() {
            self.breaches.push(("hold after a synchronous failover", format!("{hold:?}")));
            accept_restore(load).await;
        }
        // The old primary is still there, with whatever connections Remit has not given up.
        until_the_bank_pays(fleet).await;
        standby
    }

    /// Promotes a replica that lacks the last payments.
    pub(super) async fn fail_over_with_loss(
        &mut self,
        primary: TestPostgres,
        fleet: &Fleet,
        load: &CampaignLoad,
    ) -> TestPostgres {
        let since = Instant::now();
        let first_at_risk = effects(fleet);
        let replica = primary.back_up().await.start_as_standby(None).await;
        until_the_bank_pays(fleet).await;

        fleet.to_database.point_nowhere();
        drop(primary);
        // What the old primary has reserved may still be sent.
        sleep(limits::SEND_WITHIN.duration() + Duration::from_secs(1)).await;
        replica.promote().await;
        let at_promotion = effects(fleet);
        fleet.switch_database(replica.address);
        sleep(TIME_TO_NOTICE).await;

        let hold = with_retries(async || load.compliance.hold().await).await.unwrap();
        let query =
            ActionQuery { states: vec![State::Executing, State::Accepted, State::Unknown], ..Default::default() };
        let open = with_retries(async || load.compliance.actions(&query, usize::MAX).await).await.unwrap();
        let remembered: HashSet<_> = open.into_iter().filter_map(|action| action.idempotency_key).collect();
        let keys = keys_since(fleet, first_at_risk);
        let (at_risk, under_hold) = keys.split_at(at_promotion - first_at_risk);
        self.forgotten_keys.extend(at_risk.iter().filter(|key| !remembered.contains(*key)).cloned());
        self.breaches.extend(under_hold.iter().map(|key| ("effect between a promotion and its accept", key.clone())));

        // The span ends first, so that nothing which is said after the accept is excused.
        self.spans.push(since..Instant::now());
        match hold {
            Some(_) => accept_restore(load).await,
            None => self.breaches.push(("loss without a hold", format!("after {at_promotion} effects"))),
        }
        replica
    }
}

/// It revokes every live task. Their teams get no new ones, so nothing that was forgotten is proposed again.
async fn accept_restore(load: &CampaignLoad) {
    with_retries(async || load.compliance.accept_restore("checked against the bank's statement").await).await.unwrap();
}

/// Waits for five more payments, so that Remit is over the last fault.
async fn until_the_bank_pays(fleet: &Fleet) {
    let enough = effects(fleet) + 5;
    let started = Instant::now();
    while effects(fleet) < enough {
        assert!(started.elapsed() < Duration::from_secs(120), "payments have stopped");
        sleep(Duration::from_millis(10)).await;
    }
}

fn effects(fleet: &Fleet) -> usize {
    fleet.deployment.system.state().effects.len()
}

fn keys_since(fleet: &Fleet, first: usize) -> Vec<String> {
    let state = fleet.deployment.system.state();
    state.effects[first..].iter().map(|effect| effect.body["key"].as_str().unwrap().to_owned()).collect()
}
