//! The reports, held against the production decision on seeded random profiles.
#![cfg(test)]

mod advice;
mod diff_soundness;
mod diff_tiers;
mod model_ledger;
mod random_bundles;
mod random_proposals;
mod worst_case_bounds;
mod worst_case_figures;

const PROFILES: u64 = 1_000;

/// `REMIT_TEST_SEEDS` asks for more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("REMIT_TEST_SEEDS").map_or(PROFILES, |count| PROFILES.max(count.parse().unwrap()))
}
