//! What `diff` calls not wider allows nothing new.

use std::collections::BTreeMap;

use fastrand::Rng;
use remit_analysis::diff::{BundleVersion, Change, ChangeEffect, between};
use remit_config::bundle::Bundle;
use remit_contract::decision::FilteredResult;
use remit_contract::decision::{Action, Admission};
use remit_contract::terms::reply::Reply;
use remit_types::approval::Approval;
use remit_types::time::Timestamp;

use crate::model_ledger::ModelLedger;
use crate::random_bundles::RandomBundle;
use crate::random_proposals::{reply, series};

pub(crate) fn changes(old: &Bundle, new: &Bundle) -> Vec<Change> {
    let policies = &BTreeMap::new();
    between(BundleVersion { bundle: old, policies }, BundleVersion { bundle: new, policies })
}

fn is_within((new, granted): &(Action, Admission), (old, before): &(Action, Admission)) -> bool {
    let is_asked =
        |approval: &Approval| new.approvals.iter().any(|own| own.by == approval.by && own.quorum >= approval.quorum);
    let result_limits = &granted.result_limits;
    let before = &before.result_limits;
    (new.request("key", Timestamp::from_millis(0)), new.summary.cost)
        == (old.request("key", Timestamp::from_millis(0)), old.summary.cost)
        && old.approvals.iter().all(is_asked)
        && result_limits.fields.is_subset(&before.fields)
        && (result_limits.rows <= before.rows && result_limits.bytes <= before.bytes)
}

/// Both ledgers are told of just what the new bundle let happen. Gives the first call that only the new one allows,
/// or else how many only the old one does.
fn compare(old: &Bundle, new: &Bundle, rng: &mut Rng) -> Result<usize, String> {
    let mut before = ModelLedger::default();
    let mut after = ModelLedger::default();
    let mut lost = 0;
    for _ in 0..2 {
        let old_task = before.open(old, None);
        let new_task = after.open(new, None);
        for proposal in series(rng, 6) {
            let was = before.allows(&old_task, &proposal);
            let is = after.allows(&new_task, &proposal);
            match (&was, &is) {
                (Some(was), Some(is @ (action, admission))) if is_within(is, was) => {
                    let filtered_result = FilteredResult::of(
                        Reply::of_body(&reply(&proposal.tool)),
                        &action.tool.returns,
                        &admission.result_limits,
                    );
                    let filtered_result = filtered_result.filter(|_| rng.u8(..8) > 0);
                    before.settle(&old_task, was, filtered_result.as_ref());
                    after.settle(&new_task, is, filtered_result.as_ref());
                }
                (_, Some(_)) => return Err(format!("{} {}", proposal.tool, proposal.arguments)),
                (_, None) => lost += usize::from(was.is_some()),
            }
            before.millis += rng.i64(0..2_000);
            after.millis = before.millis;
        }
        before.millis += rng.choice([0, 700_000, 30_000_000]).unwrap();
        after.millis = before.millis;
    }
    Ok(lost)
}

#[test]
fn what_is_not_wider_allows_nothing_new() {
    let mut felt = 0;
    let mut caught = 0;
    for seed in crate::seeds() {
        let rng = &mut Rng::with_seed(seed);
        let first = RandomBundle::random(rng);
        let one = first.compile();
        assert_eq!(changes(&one, &one), []);
        // Goes on until it has a change that is called narrower, in one direction or the other.
        loop {
            let second = (0..rng.usize(1..3)).fold(first.clone(), |draft, _| draft.with_a_change(rng));
            if second.text() == first.text() {
                continue;
            }
            let other = second.compile();
            let is_safe = |old, new| changes(old, new).iter().all(|change| change.effect == ChangeEffect::Narrows);
            let directions = [(&one, &other, &first, &second), (&other, &one, &second, &first)];
            let Some((old, new, was, is)) = directions.into_iter().find(|(old, new, ..)| is_safe(*old, *new)) else {
                continue;
            };
            let same_series = &mut rng.clone();
            let lost = compare(old, new, rng).unwrap_or_else(|call| {
                panic!(
                    "seed {seed}: {call} is new, after {:#?} from {} to {}",
                    changes(old, new),
                    was.text(),
                    is.text()
                )
            });
            felt += usize::from(lost > 0);
            caught += usize::from(lost > 0 && compare(new, old, same_series).is_err());
            break;
        }
    }
    // The same comparison, the wrong way round, does find what is new.
    assert!(felt > 100 && caught > 100, "{felt} changes were felt, and {caught} caught in reverse");
}
