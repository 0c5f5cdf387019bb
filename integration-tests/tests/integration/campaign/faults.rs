//! What goes wrong, spread evenly over the load.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::time::sleep;

use super::failover::FailoverLosses;
use super::load::CampaignLoad;
use crate::support::FaultRelay;
use crate::support::fleet::{Fleet, Replica};
use crate::support::postgres::TestPostgres;

/// Longer than Remit may take to give a connection up.
const SILENCE: Duration = Duration::from_secs(30);
const SLOW_SPELL: Duration = Duration::from_secs(4);

/// What the campaign does to the services, the database or the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum InjectedFault {
    KilledExecutor,
    KilledOtherService,
    RestartedDatabase,
    CutConnections,
    LostBankReply,
    LostCommitReply,
    LostServiceReply,
    SilentDatabase,
    SlowBank,
    ReadOnlyFailover,
    PromotionWithLoss,
}

/// How many of each fault are in one shuffled round. Those that stop the load for seconds are rare, or a long campaign
/// would take days.
const FAULT_MIX: [(InjectedFault, usize); 11] = [
    (InjectedFault::KilledExecutor, 18),
    (InjectedFault::KilledOtherService, 18),
    (InjectedFault::RestartedDatabase, 4),
    (InjectedFault::CutConnections, 18),
    (InjectedFault::LostBankReply, 8),
    (InjectedFault::LostCommitReply, 20),
    (InjectedFault::LostServiceReply, 8),
    (InjectedFault::SilentDatabase, 2),
    (InjectedFault::SlowBank, 2),
    (InjectedFault::ReadOnlyFailover, 1),
    (InjectedFault::PromotionWithLoss, 1),
];

/// What the faults leave behind.
pub(super) struct InjectionResult {
    /// How many of each kind took effect.
    pub(super) counts: BTreeMap<InjectedFault, usize>,
    pub(super) losses: FailoverLosses,
    /// The server that now has the ledger.
    pub(super) _primary: TestPostgres,
}

/// Injects `faults` faults, spaced evenly over `actions` actions.
pub(super) async fn inject(
    mut primary: TestPostgres,
    fleet: &Fleet,
    load: &CampaignLoad,
    actions: usize,
    faults: usize,
    seed: usize,
) -> InjectionResult {
    let mut random = Rng::with_seed(seed as u64);
    // One of each comes first, so that even a short campaign has every kind.
    let mut round = FAULT_MIX.map(|(fault, _)| fault).to_vec();
    random.shuffle(&mut round);
    let mut counts = BTreeMap::new();
    let mut losses = FailoverLosses::default();
    let started = Instant::now();
    let mut done = 0;
    while done < faults {
        while load.actions() < actions * (done + 1) / (faults + 1) {
            sleep(Duration::from_millis(20)).await;
        }
        if round.is_empty() {
            round.extend(FAULT_MIX.into_iter().flat_map(|(fault, copies)| vec![fault; copies]));
            random.shuffle(&mut round);
            eprintln!("{} actions and {done} faults after {} s", load.actions(), started.elapsed().as_secs());
        }
        let fault = round.pop().unwrap();
        let replica = fault.choose_replica(fleet, &mut random);
        let mut took_effect = true;
        match fault {
            InjectedFault::KilledExecutor | InjectedFault::KilledOtherService => {
                replica.kill();
                sleep(Duration::from_millis(random.u64(0..500))).await;
                fleet.start_replica(replica).await;
            }
            InjectedFault::RestartedDatabase => primary.crash_and_restart().await,
            InjectedFault::CutConnections => {
                random.choice([&replica.relay, &fleet.to_database, &fleet.to_system]).unwrap().cut()
            }
            InjectedFault::LostBankReply => took_effect = lose_reply(&fleet.to_system, "POST /pay").await,
            InjectedFault::LostCommitReply => took_effect = lose_reply(&fleet.to_database, "COMMIT\0").await,
            InjectedFault::LostServiceReply => took_effect = lose_reply(&replica.relay, "").await,
            InjectedFault::SilentDatabase => fleet.to_database.silence_for(SILENCE),
            InjectedFault::SlowBank => {
                // On either side of its timeout.
                fleet.to_system.set_delay(Duration::from_millis(random.u64(1_000..4_000)));
                sleep(SLOW_SPELL).await;
                fleet.to_system.set_delay(Duration::ZERO);
            }
            InjectedFault::ReadOnlyFailover => primary = losses.fail_over_without_loss(primary, fleet, load).await,
            InjectedFault::PromotionWithLoss => primary = losses.fail_over_with_loss(primary, fleet, load).await,
        }
        if took_effect {
            *counts.entry(fault).or_default() += 1;
            done += 1;
        }
    }
    InjectionResult { counts, losses, _primary: primary }
}

impl InjectedFault {
    fn choose_replica<'a>(self, fleet: &'a Fleet, random: &mut Rng) -> &'a Replica {
        let is_wanted = |replica: &&Replica| match self {
            Self::KilledExecutor => replica.is_executor(),
            Self::KilledOtherService => !replica.is_executor(),
            _ => true,
        };
        random.choice(fleet.replicas.iter().filter(is_wanted).collect::<Vec<_>>()).unwrap()
    }
}

/// False if no such request came.
async fn lose_reply(relay: &FaultRelay, request: &'static str) -> bool {
    relay.lose_reply_to(request);
    for _ in 0..200 {
        if !relay.has_lost_reply() {
            sleep(Duration::from_millis(10)).await;
        }
    }
    !relay.cancel_lost_reply()
}
