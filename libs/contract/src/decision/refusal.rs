//! What a person's refusal means for later actions with the same once key or on the same object.

use remit_types::approval::{Approval, Approver, Proof};
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits::{self, defaults};
use remit_types::names::{Role, Tenant};
use remit_types::refused_action::RefusedAction;

use super::action::Action;
use super::call::Call;
use crate::language::uuid_spelling::UuidSpelling;

impl Action {
    /// Requires an approval from each refuser's role, and adds the refusals to what a vote signs. So no stage can hide
    /// one from an approver, and a vote that was given before a refusal no longer counts.
    pub fn apply_refusals(&mut self, refusals: &[RefusedAction], call: &Call<'_>) {
        if refusals.is_empty() {
            return;
        }
        for refusal in refusals {
            self.approvals.insert(Approval { quorum: 1, ..approval_to_overrule(refusal, call) });
        }
        let mut lines = Vec::from_iter(refusals.iter().take(limits::REFUSALS_SHOWN).map(ToString::to_string));
        if refusals.len() > limits::REFUSALS_SHOWN {
            lines.push(format!("and {} earlier", refusals.len() - limits::REFUSALS_SHOWN));
        }
        let lines = Json::Array(lines.into_iter().map(Json::String).collect());
        self.summary.facts.insert(RefusedAction::FACT.to_owned(), lines);
    }
}

/// What a refusal is filed under, beside its action's once key. `name` is such as `invoice/INV-7`.
pub fn refusal_subject(tenant: &Tenant, tool: &str, name: &str) -> Digest {
    let (kind, id) = name.split_once('/').unwrap_or((name, ""));
    Digest::of("refused-object", [tenant.as_str(), tool, kind, &UuidSpelling::CANONICAL.of_text(id)])
}

/// The refuser's role, on the terms of this grant where it has a tier for that role. Where no role refused, this
/// task's principal may be no person at all, so the grant's first tier is asked.
fn approval_to_overrule(refusal: &RefusedAction, call: &Call<'_>) -> Approval {
    let mut tiers = call.grants.iter().flat_map(|(_, grant)| &grant.approvals).map(|tier| &tier.approval);
    let tier = match &refusal.approval {
        Some(Approval { by: role @ Approver::Role(_), .. }) => tiers.find(|tier| tier.by == *role),
        _ => tiers.next(),
    };
    let valid_for = defaults::VOTE_VALID_FOR;
    match (tier, &refusal.approval) {
        (Some(tier), _) => tier.clone(),
        (None, Some(refused)) => Approval { valid_for, ..refused.clone() },
        (None, None) => Approval { by: Approver::Role(Role::approver()), quorum: 1, valid_for, proof: Proof::Key },
    }
}
