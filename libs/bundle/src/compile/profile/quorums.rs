//! Whether there are enough people for the tiers that one action can need together.
//!
//! Tiers with one role share their votes, and tiers with different roles take different people. So some roles can all
//! be met exactly when each set of them has as many holders as its quorums add up to.

use std::collections::BTreeMap;

use remit_contract::language::condition::{ComparisonOperator, Condition};
use remit_contract::language::rule::Rule;
use remit_contract::terms::profile::{Grant, WhenTainted};
use remit_types::approval::{Approval, Approver};
use remit_types::names::Role;
use remit_types::people::People;

use crate::compile::compiled_settings::CompiledSettings;
use crate::diagnostics::{Diagnostics, SourceSpan};

/// The sets of tiers that are tried for one grant. Their number doubles with each role.
const MAX_SETS: usize = 10_000;

#[derive(Clone, Copy)]
struct Tier<'a> {
    role: &'a Role,
    quorum: u32,
    when: &'a [Condition],
}

pub(crate) fn check(span: SourceSpan, grant: &Grant, settings: &CompiledSettings, diagnostics: &mut Diagnostics) {
    let mut by_role = BTreeMap::<_, Vec<_>>::new();
    // Nobody knows how many people a group has.
    for tier in tiers(grant).filter(|tier| settings.roles_of_groups().all(|role| role != tier.role)) {
        by_role.entry(tier.role).or_default().push(tier);
    }
    let mut sets: Vec<Vec<Tier<'_>>> = vec![Vec::new()];
    for tiers in by_role.values() {
        let mut larger = Vec::new();
        for set in sets.iter().take(MAX_SETS) {
            let fitting = tiers.iter().filter(|tier| set.iter().all(|other| may_apply_together(tier, other)));
            larger.extend(fitting.map(|tier| [set.as_slice(), &[*tier]].concat()));
        }
        sets.extend(larger);
    }
    // A role that is short by itself has had its own warning.
    sets.retain(|set| {
        set.len() > 1 && set.iter().all(|tier| settings.people.count_with_role(tier.role) >= needed(&[*tier]))
    });
    let Some(set) = sets.iter().find(|set| holders(set, &settings.people) < needed(set)) else { return };
    let roles = Vec::from_iter(set.iter().map(|tier| format!("{} `{}`", tier.quorum, tier.role))).join(" and ");
    let message = format!(
        "one action can need {roles}, which is {} different people, and `people` has {}",
        needed(set),
        holders(set, &settings.people)
    );
    let hint = "tiers with different roles take different people. Until there are more, such an action waits until its task ends";
    diagnostics.warning(span, message).hint(hint);
}

fn needed(set: &[Tier<'_>]) -> usize {
    set.iter().map(|tier| tier.quorum as usize).sum()
}

fn holders(set: &[Tier<'_>], people: &People) -> usize {
    people.0.values().filter(|person| set.iter().any(|tier| person.roles.contains(tier.role))).count()
}

/// With the approvals that stand in for a rule. The principal is left out, since it can hold no other seat.
fn tiers(grant: &Grant) -> impl Iterator<Item = Tier<'_>> {
    let mut standing_in = Vec::from_iter(grant.rules().flat_map(|(_, rule)| approvals_in(rule)));
    if let WhenTainted::Approve(approval) = &grant.when_tainted {
        standing_in.push(approval);
    }
    let listed = grant.approvals.iter().map(|tier| (&tier.approval, tier.when.as_slice()));
    listed.chain(standing_in.into_iter().map(|approval| (approval, &[][..]))).filter_map(|(approval, when)| {
        let Approver::Role(role) = &approval.by else { return None };
        Some(Tier { role, quorum: approval.quorum, when })
    })
}

fn approvals_in(rule: &Rule) -> Vec<&Approval> {
    match rule {
        Rule::AnyOf { branches, otherwise } => {
            branches.iter().flatten().flat_map(approvals_in).chain(otherwise).collect()
        }
        Rule::Each(rules) => rules.iter().flat_map(approvals_in).collect(),
        Rule::Fields(fields) => fields.values().flatten().flat_map(approvals_in).collect(),
        _ => Vec::new(),
    }
}

fn may_apply_together(one: &Tier<'_>, other: &Tier<'_>) -> bool {
    !one.when.iter().any(|own| other.when.iter().any(|theirs| excludes(own, theirs) || excludes(theirs, own)))
}

/// Whether `upper` caps a value below where `lower` begins, or the two ask for different values. `false` may only mean
/// that it cannot be shown.
fn excludes(upper: &Condition, lower: &Condition) -> bool {
    use ComparisonOperator::*;
    if upper.left != lower.left {
        return false;
    }
    let is_same_bound = upper.right == lower.right;
    let bounds = upper.right.constant().zip(lower.right.constant());
    let amounts = bounds.as_ref().and_then(|(upper, lower)| upper.amount().zip(lower.amount()));
    match (upper.operator, lower.operator, amounts) {
        (_, _, Some(((_, currency), (_, other)))) if currency != other => true,
        (Equal, NotEqual, _) | (Less, Equal | AtLeast | Greater, _) | (AtMost | Equal, Greater, _) if is_same_bound => {
            true
        }
        (Less | AtMost | Equal, Greater | AtLeast | Equal, Some(((most, _), (least, _)))) => most < least,
        (Equal, Equal, None) => bounds.is_some() && !is_same_bound,
        _ => false,
    }
}
