//! What makes two proposals one action, and which objects an action changes.

use std::collections::BTreeMap;

use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::judgement::RuleEvaluator;
use crate::language::uuid_spelling::UuidSpelling;
use crate::language::value::Value;
use crate::task::limit_exceeded::LimitExceeded;
use crate::task::scope::ProposalValues;
use crate::terms::tool::OncePer;

/// The digests that something has under the other spellings of its UUIDs. They are looked for, and never stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct OtherSpellings([Option<Digest>; UuidSpelling::OTHERS.len()]);

/// What makes two proposals one action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OnceKey {
    /// The key under which the ledger stores it.
    pub digest: Digest,
    /// How long it stays taken after the action has had its effect. `None` is for ever.
    pub held_for: Option<Period>,
    #[serde(skip)]
    other_spellings: OtherSpellings,
}

/// Something that an action changes. It has one writer at a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// A digest of its tenant, system, kind and id, under which the ledger locks it.
    pub key: Digest,
    /// Such as `charge/ch_81`.
    pub name: String,
    #[serde(skip)]
    other_spellings: OtherSpellings,
}

impl OnceKey {
    /// As the ledger keeps it, without its other spellings.
    pub fn new(digest: Digest, held_for: Option<Period>) -> Self {
        Self { digest, held_for, other_spellings: OtherSpellings::default() }
    }

    /// Every digest under which the ledger may hold it.
    pub fn digests(&self) -> impl Iterator<Item = Digest> + use<> {
        self.other_spellings.with_canonical(self.digest)
    }
}

impl Object {
    /// Every key under which the ledger may hold it.
    pub fn keys(&self) -> impl Iterator<Item = Digest> + use<> {
        self.other_spellings.with_canonical(self.key)
    }
}

impl OtherSpellings {
    fn with_canonical(self, canonical: Digest) -> impl Iterator<Item = Digest> {
        std::iter::once(canonical).chain(self.0.into_iter().flatten())
    }
}

impl RuleEvaluator<'_> {
    pub(super) fn once_key(&mut self, proposed: &ProposalValues) -> Option<Option<OnceKey>> {
        let call = self.call;
        let Some(write) = &call.tool.write else { return Some(None) };
        let of_arguments = || {
            let arguments = call.arguments();
            digests(|spelling| spelling.of_json(&arguments), |json| call.digest_of(&call.lineage.root().task, json))
        };
        let ((digest, other_spellings), held_for) = match &write.once_per {
            OncePer::Task => (of_arguments(), None),
            OncePer::Call => (of_arguments(), Some(Period::default())),
            OncePer::Values { references, within } => {
                let values = self.values_of("once_per", references, proposed)?;
                let parts = |spelling: UuidSpelling| {
                    let part = |value: &Value| format!("={}", call.tool.call.canonical_text(&spelling.of_value(value)));
                    let mut parts = vec![call.lineage.task().tenant.to_string(), call.tool.name.to_string()];
                    parts.extend(values.iter().map(|(_, value)| value.as_ref().map(part).unwrap_or_default()));
                    parts
                };
                (digests(parts, |parts| Digest::of("identity", parts)), *within)
            }
        };
        Some(Some(OnceKey { digest, held_for, other_spellings }))
    }

    pub(super) fn objects(&mut self, proposed: &ProposalValues) -> Option<Vec<Object>> {
        let tool = self.call.tool;
        let tenant = &self.call.lineage.task().tenant;
        let declared = tool.write.as_ref().map_or(&[][..], |write| &write.objects);
        let values = self.values_of("object", declared.iter().map(|object| &object.id), proposed)?;
        let mut objects = BTreeMap::new();
        for (object, (_, value)) in declared.iter().zip(values) {
            for id in value.iter().flat_map(Value::items) {
                let (key, other_spellings) = digests(
                    |spelling| tool.call.canonical_text(&spelling.of_value(&id)),
                    |id| Digest::of("object", [tenant.as_str(), tool.call.system.as_str(), &object.kind, id]),
                );
                let name = format!("{}/{}", object.kind, tool.call.canonical_text(&id));
                objects.insert(key, Object { key, name, other_spellings });
                if objects.len() > limits::OBJECTS_PER_ACTION {
                    self.evaluation.note_limit_exceeded(LimitExceeded::Objects);
                    return None;
                }
            }
        }
        Some(objects.into_values().collect())
    }
}

/// The digest of what `spell` gives under the canonical spelling, and under each other that makes a difference.
fn digests<T: PartialEq>(spell: impl Fn(UuidSpelling) -> T, digest: impl Fn(&T) -> Digest) -> (Digest, OtherSpellings) {
    let canonical = spell(UuidSpelling::CANONICAL);
    let others = UuidSpelling::OTHERS.map(spell).map(|other| (other != canonical).then(|| digest(&other)));
    (digest(&canonical), OtherSpellings(others))
}
