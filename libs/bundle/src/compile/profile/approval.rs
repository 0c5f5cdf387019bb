//! Who must approve.

use remit_contract::terms::profile::ApprovalRule;
use remit_contract::terms::tool::Risk;
use remit_types::approval::{Approval, Approver, Proof};
use remit_types::limits::{self, defaults};
use remit_types::names::Role;
use remit_types::time::Period;

use crate::compile::collect_all;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::settings::CompiledSettings;
use crate::compile::values::period;
use crate::diagnostics::{Faults, SourceSpan};
use crate::reader::typed::{Key, Spanned};
use crate::schema::{ApprovalForm, VotersForm};

pub(crate) fn compile_tier(
    form: &Spanned<ApprovalForm>,
    risk: Risk,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<ApprovalRule> {
    let proof = form.proof.cloned().unwrap_or(if risk == Risk::High { Proof::Key } else { Proof::Login });
    let approval = Approval { proof, ..tier_voters(form, names, faults) };
    if let Some(place) = form.proof.written_at.filter(|_| proof == Proof::Router) {
        if approval.by != Approver::Principal {
            faults.error(place, "a router speaks only for the principal").hint("add `by: principal`");
        } else if names.settings.routes.iter().all(|route| route.keys.is_empty()) {
            faults.warning(place, "no router has a key to sign with").hint("add `keys` to its route");
        }
    }
    let when = collect_all(form.when.items().iter().map(|text| names.condition(text, faults)));
    let show =
        collect_all(form.show.items().iter().map(|text| names.at_site(ReferenceSite::Show).reference(text, faults)));
    Some(ApprovalRule { when: when?, show: show?, approval })
}

pub(crate) fn tier_voters(form: &Spanned<ApprovalForm>, names: NameResolver<'_>, faults: &mut Faults) -> Approval {
    voters(form.place, Some((&form.by, &form.quorum, &form.valid_for)), names.settings, faults)
}

/// An approval that stands in for a rule. `form` is `None` for the bare word `approve`.
pub(crate) fn in_place_of_rule(
    place: SourceSpan,
    form: Option<&VotersForm>,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Approval {
    voters(place, form.map(|form| (&form.by, &form.quorum, &form.valid_for)), names.settings, faults)
}

fn voters(
    place: SourceSpan,
    keys: Option<(&Key<Role>, &Key<u32>, &Key<Period>)>,
    settings: &CompiledSettings,
    faults: &mut Faults,
) -> Approval {
    let role = keys.and_then(|(by, _, _)| by.spanned());
    let quorum = keys.and_then(|(_, quorum, _)| quorum.cloned()).unwrap_or(1);
    let valid_for = keys.and_then(|(_, _, valid_for)| period(valid_for, limits::LIFETIME, faults));
    let by = match role {
        Some(role) if role.as_str() == "principal" => Approver::Principal,
        _ => Approver::Role(role.map_or_else(Role::approver, |role| role.value.clone())),
    };
    let most = if by == Approver::Principal { 1 } else { limits::QUORUM };
    if !(1..=most).contains(&quorum) {
        faults
            .error(place, format!("a quorum of {quorum} cannot be used"))
            .hint(format!("here it is from 1 to {most}"));
    } else if let Approver::Role(wanted) = &by
        && settings.roles_of_groups().all(|role| role != wanted)
    {
        match (settings.people.count_with_role(wanted), role) {
            (0, Some(role)) => {
                faults.unknown(role.place, "role", role.as_str(), settings.people.roles());
            }
            (holders, _) if holders < quorum as usize => {
                let message = format!("this needs {quorum} with the role `{wanted}`, and `people` has {holders}");
                faults.warning(place, message).hint("until that changes, such an action waits until its task ends");
            }
            _ => {}
        }
    }
    Approval { by, quorum, valid_for: valid_for.unwrap_or(defaults::VOTE_VALID_FOR), proof: Proof::Key }
}
