//! The reports, held against the production decision on seeded random profiles.
#![cfg(test)]

mod advice;
mod bounds;
mod changes;
mod figures;
mod ledger;
mod profiles;
mod proposals;
mod tiers;

const PROFILES: u64 = 1_000;

/// `REMIT_TEST_SEEDS` asks for more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("REMIT_TEST_SEEDS").map_or(PROFILES, |count| PROFILES.max(count.parse().unwrap()))
}
