//! A person's refusal, and what it means for later actions with the same identity or on the same object.

use std::fmt;

use remit_types::approval::{Approval, Approver, Proof};
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits::{self, defaults};
use remit_types::money::Money;
use remit_types::names::{ActionId, Role, Tenant};
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::action::{Action, ActionSummary};
use super::call::Call;
use crate::language::uuid_spelling::UuidSpelling;

/// An action that a person refused. The ledger keeps it for good, and it holds only what a signed receipt does.
///
/// Of one that was refused under ledger schema 1, only the id is known.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedAction {
    /// The action that was refused.
    pub action: ActionId,
    /// What it would have cost.
    pub cost: Option<Money>,
    /// The name of the voter who refused it.
    pub by: Option<String>,
    /// When they refused it.
    pub at: Option<Timestamp>,
    /// The reason that they gave.
    pub comment: Option<String>,
    /// The approval that gave them their say.
    pub approval: Option<Approval>,
}

impl RefusedAction {
    /// The name under which refusals stand among the facts that an approver signs. No reference is written so.
    pub const FACT: &str = "refused before";

    /// What a refusal is filed under, beside its action's identity. `name` is such as `invoice/INV-7`.
    pub fn object_subject(tenant: &Tenant, tool: &str, name: &str) -> Digest {
        let (kind, id) = name.split_once('/').unwrap_or((name, ""));
        Digest::of("refused-object", [tenant.as_str(), tool, kind, &UuidSpelling::CANONICAL.of_text(id)])
    }

    /// The refuser's role, on the terms of this grant where it has a tier for that role. Where no role refused, this
    /// task's principal may be no person at all, so the grant's first tier is asked.
    fn approval_to_overrule(&self, call: &Call<'_>) -> Approval {
        let mut tiers = call.grants.iter().flat_map(|(_, grant)| &grant.approvals).map(|tier| &tier.approval);
        let tier = match &self.approval {
            Some(Approval { by: role @ Approver::Role(_), .. }) => tiers.find(|tier| tier.by == *role),
            _ => tiers.next(),
        };
        let valid_for = defaults::VOTE_VALID_FOR;
        match (tier, &self.approval) {
            (Some(tier), _) => tier.clone(),
            (None, Some(refused)) => Approval { valid_for, ..refused.clone() },
            (None, None) => Approval { by: Approver::Role(Role::approver()), quorum: 1, valid_for, proof: Proof::Key },
        }
    }
}

impl ActionSummary {
    /// The earlier refusals that a vote on this action overrules, a line each.
    pub fn refusals(&self) -> Vec<&str> {
        match self.facts.get(RefusedAction::FACT) {
            Some(Json::Array(lines)) => lines.iter().filter_map(Json::as_text).collect(),
            _ => Vec::new(),
        }
    }

    /// Its `facts`, but for those refusals.
    pub fn record_facts(&self) -> impl Iterator<Item = (&String, &Json)> {
        self.facts.iter().filter(|(name, _)| *name != RefusedAction::FACT)
    }
}

impl Action {
    /// Requires an approval from each refuser's role, and adds the refusals to what a vote signs. So no stage can hide
    /// one from an approver, and a vote that was given before a refusal no longer counts.
    pub fn apply_refusals(&mut self, refusals: &[RefusedAction], call: &Call<'_>) {
        if refusals.is_empty() {
            return;
        }
        for refusal in refusals {
            self.approvals.insert(Approval { quorum: 1, ..refusal.approval_to_overrule(call) });
        }
        let mut lines = Vec::from_iter(refusals.iter().take(limits::REFUSALS_SHOWN).map(ToString::to_string));
        if refusals.len() > limits::REFUSALS_SHOWN {
            lines.push(format!("and {} earlier", refusals.len() - limits::REFUSALS_SHOWN));
        }
        let lines = Json::Array(lines.into_iter().map(Json::String).collect());
        self.summary.facts.insert(RefusedAction::FACT.to_owned(), lines);
    }
}

impl fmt::Display for RefusedAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.action)?;
        self.cost.iter().try_for_each(|cost| write!(f, ", for {cost},"))?;
        f.write_str(" was refused")?;
        self.by.iter().try_for_each(|person| write!(f, " by {person}"))?;
        self.at.iter().try_for_each(|time| write!(f, " at {time}"))?;
        self.comment.iter().try_for_each(|comment| write!(f, ": {comment}"))
    }
}
