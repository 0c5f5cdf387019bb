//! `diff` ranks tiers as votes are counted: different roles take different people, and one role shares its votes.

use remit_analysis::diff::ChangeEffect;

use crate::diff_soundness::changes;
use crate::worst_case_figures::bundle;

#[test]
fn tiers_are_ranked_by_the_people_that_they_take() {
    let with = |tiers: &str| bundle("object: []", "any: true", &format!("budget: {{calls: 1}}, approval: [{tiers}]"));
    for (old, new, expected) in [
        ("{by: manager}", "{by: manager}, {by: manager}", None),
        ("{by: manager, quorum: 2}", "{by: manager, quorum: 2}, {by: manager}", None),
        ("{by: manager, quorum: 2}", "{by: manager}, {by: manager}", Some(ChangeEffect::Widens)),
        ("{by: manager}, {by: controller}", "{by: manager}, {by: manager}", Some(ChangeEffect::Widens)),
        ("{by: manager}, {by: controller}", "{by: manager, quorum: 2}", Some(ChangeEffect::CannotTell)),
        ("{by: manager}, {by: controller}", "{by: manager}, {by: controller, quorum: 2}", Some(ChangeEffect::Narrows)),
    ] {
        let effects = Vec::from_iter(changes(&with(old), &with(new)).into_iter().map(|change| change.effect));
        assert_eq!(effects, Vec::from_iter(expected), "{old} to {new}");
    }
}
