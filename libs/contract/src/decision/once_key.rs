//! What makes two proposals one action, and which objects an action changes.

use remit_types::digest::Digest;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use crate::language::uuid_spelling::UuidSpelling;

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
    /// The key of whatever `spell` writes, under each spelling of the UUIDs in it.
    pub(super) fn spelled<T: PartialEq>(
        spell: impl Fn(UuidSpelling) -> T,
        digest: impl Fn(&T) -> Digest,
        held_for: Option<Period>,
    ) -> Self {
        let (digest, other_spellings) = digests(spell, digest);
        Self { digest, held_for, other_spellings }
    }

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
    /// The object whose id `spell` writes, under each spelling of the UUIDs in it.
    pub(super) fn spelled(
        name: String,
        spell: impl Fn(UuidSpelling) -> String,
        digest: impl Fn(&String) -> Digest,
    ) -> Self {
        let (key, other_spellings) = digests(spell, digest);
        Self { key, name, other_spellings }
    }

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

/// The digest of what `spell` gives under the canonical spelling, and under each other that makes a difference.
fn digests<T: PartialEq>(spell: impl Fn(UuidSpelling) -> T, digest: impl Fn(&T) -> Digest) -> (Digest, OtherSpellings) {
    let canonical = spell(UuidSpelling::CANONICAL);
    let others = UuidSpelling::OTHERS.map(spell).map(|other| (other != canonical).then(|| digest(&other)));
    (digest(&canonical), OtherSpellings(others))
}
