//! Whose load a call is, and how much memory it will take. The intake works that out, and each stage tells the next.
//!
//! It decides only what is shed first, and no decision rests on it.

use std::hash::{DefaultHasher, Hash, Hasher};

use http::{HeaderName, HeaderValue};
use remit_types::json::Json;
use remit_types::names::{SystemName, TaskId, Tenant};

pub(crate) const SHARE_HEADER: HeaderName = HeaderName::from_static("remit-share");

/// How often the busiest stage holds the text of a call's arguments, and their parsed values.
const TEXT_COPIES: usize = 12;
const VALUE_COPIES: usize = 8;

/// Whose load a call is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoadShare {
    pub(crate) tenant: Option<LoadOwner>,
    pub(crate) task: Option<LoadOwner>,
    pub(crate) system: Option<LoadOwner>,
    /// About how much memory the call takes.
    pub(crate) bytes: usize,
}

/// A tenant, task, system or caller, by a hash of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LoadOwner(u64);

impl LoadShare {
    /// For a call that a tenant's router or agent makes.
    pub fn of_tenant(tenant: &Tenant) -> Self {
        Self { tenant: Some(LoadOwner::named("tenant", tenant.as_str())), ..Self::default() }
    }

    pub(crate) fn of_task(tenant: &Tenant, task: &TaskId) -> Self {
        Self { task: Some(LoadOwner::named("task", task.as_str())), ..Self::of_tenant(tenant) }
    }

    /// For a proposal. `system` is that of its tool, if the bundle has such a tool.
    pub fn of_proposal(tenant: &Tenant, task: &TaskId, system: Option<&SystemName>, arguments: &str) -> Self {
        let values_bytes = Json::parsed_bytes(arguments) - arguments.len();
        Self {
            system: system.map(|system| LoadOwner::named("system", system.as_str())),
            bytes: TEXT_COPIES * arguments.len() + VALUE_COPIES * values_bytes,
            ..Self::of_task(tenant, task)
        }
    }

    /// Until a call's tenant is known, its caller stands for one.
    pub(crate) fn of_caller(caller: &str) -> Self {
        Self { tenant: Some(LoadOwner::named("caller", caller)), ..Self::default() }
    }

    pub(crate) fn owners(&self) -> impl Iterator<Item = LoadOwner> + use<> {
        [self.tenant, self.task, self.system].into_iter().flatten()
    }

    pub(crate) fn to_header(self) -> Option<HeaderValue> {
        let hex = |owner: Option<LoadOwner>| owner.map(|LoadOwner(hash)| format!("{hash:x}")).unwrap_or_default();
        format!("{},{},{},{}", hex(self.tenant), hex(self.task), hex(self.system), self.bytes).try_into().ok()
    }

    pub(crate) fn from_header(header: &HeaderValue) -> Option<Self> {
        let [tenant, task, system, bytes] = Vec::from_iter(header.to_str().ok()?.splitn(4, ',')).try_into().ok()?;
        let owner = |hash| u64::from_str_radix(hash, 16).ok().map(LoadOwner);
        Some(Self {
            tenant: Some(owner(tenant)?),
            task: owner(task),
            system: owner(system),
            bytes: bytes.parse().ok()?,
        })
    }
}

impl LoadOwner {
    fn named(kind: &str, name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (kind, name).hash(&mut hasher);
        Self(hasher.finish())
    }
}
