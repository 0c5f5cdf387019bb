//! What goes wrong, spread evenly over the load.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::time::sleep;

use super::failover::Losses;
use super::load::Load;
use crate::support::Relay;
use crate::support::fleet::{Fleet, Replica};
use crate::support::postgres::Postgres;

/// Longer than Remit may take to give a connection up.
const SILENCE: Duration = Duration::from_secs(30);
const SLOW_SPELL: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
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

/// Dealt again and again, shuffled. Those that stop the load for seconds are rare, or a long campaign would take days.
const DECK: [(Fault, usize); 11] = [
    (Fault::KilledExecutor, 18),
    (Fault::KilledOtherService, 18),
    (Fault::RestartedDatabase, 4),
    (Fault::CutConnections, 18),
    (Fault::LostBankReply, 8),
    (Fault::LostCommitReply, 20),
    (Fault::LostServiceReply, 8),
    (Fault::SilentDatabase, 2),
    (Fault::SlowBank, 2),
    (Fault::ReadOnlyFailover, 1),
    (Fault::PromotionWithLoss, 1),
];

/// What the faults leave behind.
pub(super) struct Aftermath {
    /// How many of each kind took effect.
    pub(super) counts: BTreeMap<Fault, usize>,
    pub(super) losses: Losses,
    /// The server that now has the ledger.
    pub(super) _primary: Postgres,
}

pub(super) async fn inflict(
    mut primary: Postgres,
    fleet: &Fleet,
    load: &Load,
    actions: usize,
    faults: usize,
    seed: usize,
) -> Aftermath {
    let mut random = Rng::with_seed(seed as u64);
    // One of each comes first, so that even a short campaign has every kind.
    let mut deck = DECK.map(|(fault, _)| fault).to_vec();
    random.shuffle(&mut deck);
    let mut counts = BTreeMap::new();
    let mut losses = Losses::default();
    let started = Instant::now();
    let mut done = 0;
    while done < faults {
        while load.actions() < actions * (done + 1) / (faults + 1) {
            sleep(Duration::from_millis(20)).await;
        }
        if deck.is_empty() {
            deck.extend(DECK.into_iter().flat_map(|(fault, copies)| vec![fault; copies]));
            random.shuffle(&mut deck);
            eprintln!("{} actions and {done} faults after {} s", load.actions(), started.elapsed().as_secs());
        }
        let fault = deck.pop().unwrap();
        let replica = fault.victim(fleet, &mut random);
        let mut took_effect = true;
        match fault {
            Fault::KilledExecutor | Fault::KilledOtherService => {
                replica.kill();
                sleep(Duration::from_millis(random.u64(0..500))).await;
                fleet.revive(replica).await;
            }
            Fault::RestartedDatabase => primary.crash_and_restart().await,
            Fault::CutConnections => random.choice([&replica.relay, &fleet.to_database, &fleet.to_bank]).unwrap().cut(),
            Fault::LostBankReply => took_effect = lose_reply(&fleet.to_bank, "POST /pay").await,
            Fault::LostCommitReply => took_effect = lose_reply(&fleet.to_database, "COMMIT\0").await,
            Fault::LostServiceReply => took_effect = lose_reply(&replica.relay, "").await,
            Fault::SilentDatabase => fleet.to_database.silence_for(SILENCE),
            Fault::SlowBank => {
                // On either side of its timeout.
                fleet.to_bank.set_delay(Duration::from_millis(random.u64(1_000..4_000)));
                sleep(SLOW_SPELL).await;
                fleet.to_bank.set_delay(Duration::ZERO);
            }
            Fault::ReadOnlyFailover => primary = losses.fail_over_without_loss(primary, fleet, load).await,
            Fault::PromotionWithLoss => primary = losses.fail_over_with_loss(primary, fleet, load).await,
        }
        if took_effect {
            *counts.entry(fault).or_default() += 1;
            done += 1;
        }
    }
    Aftermath { counts, losses, _primary: primary }
}

impl Fault {
    fn victim<'a>(self, fleet: &'a Fleet, random: &mut Rng) -> &'a Replica {
        let is_wanted = |replica: &&Replica| match self {
            Self::KilledExecutor => replica.is_executor(),
            Self::KilledOtherService => !replica.is_executor(),
            _ => true,
        };
        random.choice(fleet.replicas.iter().filter(is_wanted).collect::<Vec<_>>()).unwrap()
    }
}

/// False if no such request came.
async fn lose_reply(relay: &Relay, request: &'static str) -> bool {
    relay.lose_reply_to(request);
    for _ in 0..200 {
        if !relay.has_lost_it() {
            sleep(Duration::from_millis(10)).await;
        }
    }
    !relay.stop_losing()
}
