//! One method of one path.

use serde_json::Value;

use crate::import::schema::{Schema, items};
use crate::import::types::Encoding;
use crate::import::types::drafter::TypeDrafter;

/// Where a parameter is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Debug)]
pub(super) struct Operation<'a> {
    pub(super) document: &'a Value,
    pub(super) method: &'static str,
    pub(super) path: &'a str,
    /// What is written under the method.
    pub(super) own: &'a Value,
    /// What is written under the path, and what that refers to.
    pub(super) items: [&'a Value; 2],
}

impl<'a> Operation<'a> {
    /// Such as `POST /refunds`.
    pub(super) fn title(&self) -> String {
        format!("{} {}", self.method.to_uppercase(), self.path)
    }

    /// For one that has no `operationId`.
    pub(super) fn fallback_name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub(super) fn may_write(&self) -> bool {
        self.method != "get"
    }

    /// Its own list under `key`, and then its path's.
    pub(super) fn inherited(&self, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        let [written, referred] = self.items;
        let of_path = if written.get(key).is_some() { written } else { referred };
        items(self.own, key).iter().chain(items(of_path, key))
    }

    /// The ways to authenticate, of which one is enough.
    pub(super) fn security(&self) -> &'a [Value] {
        items(if self.own.get("security").is_some() { self.own } else { self.document }, "security")
    }

    /// The `schema` of a parameter or a media type.
    pub(super) fn schema_of(&self, holder: &'a Value) -> Schema<'a> {
        Schema::new(self.document, holder.get("schema"))
    }

    pub(super) fn drafter(&self, encoding: Encoding) -> TypeDrafter<'a> {
        TypeDrafter::new(encoding, self.may_write())
    }
}
