//! Who must approve.

use remit_contract::terms::profile::ApprovalRule;
use remit_contract::terms::tool::Risk;
use remit_types::approval::{Approval, Approver, Proof};
use remit_types::limits::{self, defaults};
use remit_types::names::Role;
use remit_types::time::Period;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::values::{collect_all, period};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::{Property, Spanned};
use crate::schema::{ApprovalForm, VotersForm};

pub(crate) fn compile_tier(
    form: &Spanned<ApprovalForm>,
    risk: Risk,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<ApprovalRule> {
    let proof = form.proof.cloned().unwrap_or(if risk == Risk::High { Proof::Key } else { Proof::Login });
    let approval = Approval { proof, ..tier_voters(form, resolver, diagnostics) };
    if let Some(span) = form.proof.key_span
        && proof == Proof::Router
    {
        if approval.by != Approver::Principal {
            diagnostics.error(span, "a router speaks only for the principal").hint("add `by: principal`");
        } else if resolver.settings.routes.iter().all(|route| route.keys.is_empty()) {
            diagnostics.warning(span, "no router has a key to sign with").hint("add `keys` to its route");
        }
    }
    let when = collect_all(form.when.items().iter().map(|text| resolver.condition(text, diagnostics)));
    let show = collect_all(
        form.show.items().iter().map(|text| resolver.at_site(ReferenceSite::Show).reference(text, diagnostics)),
    );
    Some(ApprovalRule { when: when?, show: show?, approval })
}

pub(crate) fn tier_voters(
    form: &Spanned<ApprovalForm>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Approval {
    voters(
        form.span,
        Some(VoterKeys { by: &form.by, quorum: &form.quorum, valid_for: &form.valid_for }),
        resolver.settings,
        diagnostics,
    )
}

/// An approval that stands in for a rule. `form` is `None` for the bare word `approve`.
pub(crate) fn in_place_of_rule(
    span: SourceSpan,
    form: Option<&VotersForm>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Approval {
    let keys = form.map(|form| VoterKeys { by: &form.by, quorum: &form.quorum, valid_for: &form.valid_for });
    voters(span, keys, resolver.settings, diagnostics)
}

/// The keys that a tier and an approval in place of a rule have in common.
#[derive(Clone, Copy)]
struct VoterKeys<'a> {
    by: &'a Property<Role>,
    quorum: &'a Property<u32>,
    valid_for: &'a Property<Period>,
}

fn voters(
    span: SourceSpan,
    keys: Option<VoterKeys<'_>>,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) -> Approval {
    let role = keys.and_then(|keys| keys.by.spanned());
    let quorum = keys.and_then(|keys| keys.quorum.cloned()).unwrap_or(1);
    let valid_for = keys.and_then(|keys| period(keys.valid_for, limits::LIFETIME, diagnostics));
    let by = match role {
        Some(role) if role.as_str() == "principal" => Approver::Principal,
        _ => Approver::Role(role.map_or_else(Role::approver, |role| role.value.clone())),
    };

    let most = if by == Approver::Principal { 1 } else { limits::QUORUM };
    if !(1..=most).contains(&quorum) {
        diagnostics
            .error(span, format!("a quorum of {quorum} cannot be used"))
            .hint(format!("here it is from 1 to {most}"));
    } else if let Approver::Role(wanted) = &by
        && settings.roles_of_groups().all(|role| role != wanted)
    {
        let holders = settings.people.count_with_role(wanted);
        if let Some(role) = role
            && holders == 0
        {
            diagnostics.unknown(role.span, "role", role.as_str(), settings.people.roles());
        } else if holders < quorum as usize {
            let message = format!("this needs {quorum} with the role `{wanted}`, and `people` has {holders}");
            diagnostics.warning(span, message).hint("until that changes, such an action waits until its task ends");
        }
    }
    Approval { by, quorum, valid_for: valid_for.unwrap_or(defaults::VOTE_VALID_FOR), proof: Proof::Key }
}
