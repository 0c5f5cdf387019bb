//! A dotted path from a name or a lookup call, with every name already resolved.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::scope::follow_untyped;
use crate::{Json, LookupName};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Root {
    Argument(String),
    /// A binding or an input.
    Task(String),
    Lookup(LookupName, Vec<Reference>),
    Cost,
    Key,
    /// In a reconcile query, what the system answered to the write.
    Result,
    Now,
    Principal,
    Workload,
    Tenant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Field(String),
    /// `[]`: the remaining steps, for each item of a list.
    Each,
    /// `.keys`: the keys of a map.
    Keys,
}

impl Reference {
    /// Where its steps lead, if its root has the value `root`.
    pub fn follow(&self, root: &Json) -> Option<Json> {
        follow_untyped(root, &self.steps).ok().map(|value| value.to_json())
    }

    /// Whether its own root, or the root of anything passed to its lookups, `is_wanted`.
    pub fn draws_on(&self, is_wanted: &dyn Fn(&Root) -> bool) -> bool {
        is_wanted(&self.root)
            || matches!(&self.root, Root::Lookup(_, params) if params.iter().any(|param| param.draws_on(is_wanted)))
    }

    /// Whether its steps make a list, with `[]` or `.keys`.
    pub fn gathers(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Each | Step::Keys))
    }

    /// Whether an argument or the cost has a part in it, so that the model does.
    pub fn draws_on_proposal(&self) -> bool {
        self.draws_on(&|root| matches!(root, Root::Argument(_) | Root::Cost))
    }
}

impl From<Root> for Reference {
    fn from(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.root {
            Root::Argument(name) => f.write_str(name)?,
            Root::Task(name) => write!(f, "task.{name}")?,
            Root::Lookup(name, params) => {
                write!(f, "{name}({})", params.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))?;
            }
            Root::Cost => f.write_str("cost")?,
            Root::Key => f.write_str("key")?,
            Root::Result => f.write_str("result")?,
            Root::Now => f.write_str("now")?,
            Root::Principal => f.write_str("principal")?,
            Root::Workload => f.write_str("workload")?,
            Root::Tenant => f.write_str("tenant")?,
        }
        self.steps.iter().try_for_each(|step| match step {
            Step::Field(name) if name != "keys" && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) => {
                write!(f, ".{name}")
            }
            Step::Field(name) => write!(f, ".{name:?}"),
            Step::Each => f.write_str("[]"),
            Step::Keys => f.write_str(".keys"),
        })
    }
}
