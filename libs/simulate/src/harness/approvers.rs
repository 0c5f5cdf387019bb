//! Made-up people, so that a harness can give every approval whoever the bundle lists.
//!
//! Real approvers may get their roles from a login, which no harness has.

use std::collections::BTreeMap;

use anyhow::Result;
use remit_config::bundle::Bundle;
use remit_contract::language::rule::Rule;
use remit_contract::terms::profile::{Grant, WhenTainted};
use remit_types::approval::{Approval, Approver};
use remit_types::names::{Principal, Role};
use remit_types::people::Person;

/// Adds a quorum for each role that a profile asks. Each has one role, since tiers with different roles take
/// different people.
pub(crate) fn add_approvers(bundle: &mut Bundle) -> Result<()> {
    let mut quorums = BTreeMap::<Role, u32>::new();
    for approval in approvals_in(bundle) {
        if let Approver::Role(role) = &approval.by {
            let quorum = quorums.entry(role.clone()).or_default();
            *quorum = approval.quorum.max(*quorum);
        }
    }
    let roles = quorums.iter().flat_map(|(role, quorum)| (0..*quorum).map(move |_| role));
    for (number, role) in roles.enumerate() {
        let person = Person { roles: [role.clone()].into(), ..Person::default() };
        // The digit sorts them first, so they are asked first.
        bundle.people.0.entry(format!("0-approver-{number}").parse()?).or_insert(person);
    }
    Ok(())
}

/// Lets `principal` vote, if a profile asks them and the bundle does not list them.
pub(crate) fn add_principal(bundle: &mut Bundle, principal: &Principal) -> Result<()> {
    let is_asked = approvals_in(bundle).iter().any(|approval| approval.by == Approver::Principal);
    if is_asked && bundle.people.find_by_alias(principal.as_str()).is_none() {
        bundle.people.0.insert(principal.as_str().parse()?, Person::default());
    }
    Ok(())
}

fn approvals_in(bundle: &Bundle) -> Vec<&Approval> {
    bundle.profiles.values().flat_map(|terms| terms.grants.values()).flat_map(approvals_of).collect()
}

fn approvals_of(grant: &Grant) -> Vec<&Approval> {
    let mut approvals = Vec::from_iter(grant.approvals.iter().map(|tier| &tier.approval));
    let mut rules = Vec::from_iter(grant.args.values().flatten());
    match &grant.when_tainted {
        WhenTainted::Approve(approval) => approvals.push(approval),
        WhenTainted::Narrow(further) => rules.extend(further.values().flatten()),
        WhenTainted::Deny => {}
    }
    while let Some(rule) = rules.pop() {
        match rule {
            Rule::Each(inner) => rules.extend(inner),
            Rule::Fields(fields) => rules.extend(fields.values().flatten()),
            Rule::AnyOf { branches, otherwise } => {
                rules.extend(branches.iter().flatten());
                approvals.extend(otherwise);
            }
            _ => {}
        }
    }
    approvals
}
