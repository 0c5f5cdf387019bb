//! A dotted path from a name or a lookup call, with every name already resolved.

use std::fmt;

use super::value::Value;
use remit_types::field_path::{FieldPath, ItemIndex, PathStep};
use remit_types::json::Json;
use remit_types::names::LookupName;
use serde::{Deserialize, Serialize};

/// A path to a value, such as `charge(charge_id).items[].sku`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    /// Where it starts.
    pub root: Root,
    /// The way from there, which is empty for the root's own value.
    pub steps: Vec<ReferenceStep>,
}

/// What a [`Reference`] starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Root {
    /// An argument of the proposal. Inside a lookup's `call`, a parameter of the lookup.
    Argument(String),
    /// A binding or an input.
    Task(String),
    /// The record that a lookup finds, given these parameters.
    Lookup(LookupName, Vec<Reference>),
    /// What the call costs.
    Cost,
    /// The action's idempotency key, which is not known until it is reserved.
    Key,
    /// In a reconcile query, what the system answered to the write.
    Result,
    /// The time of the decision. In a call, the time at which it is reserved.
    Now,
    /// Who the task acts for.
    Principal,
    /// The workload that holds the contract.
    Workload,
    /// The task's tenant.
    Tenant,
}

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceStep {
    /// `.name`: one field of a record.
    Field(String),
    /// `[]`: the remaining steps, for each item of a list.
    Each,
    /// `[0]` or `[-1]`: one item of a list in a record.
    Item(ItemIndex),
    /// `.keys`: the keys of a map.
    Keys,
}

/// Why a reference has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoValue {
    /// An optional argument or input was not given.
    Omitted,
    /// A record or field is not there, or has not been fetched yet.
    Missing,
}

impl Reference {
    /// Where its steps lead, if its root has the value `root`.
    pub fn follow(&self, root: &Json) -> Option<Json> {
        follow_untyped(root, &self.steps).ok().map(|value| value.to_json())
    }

    /// Whether its own root, or the root of anything passed to its lookups, `is_wanted`.
    pub fn depends_on(&self, is_wanted: &dyn Fn(&Root) -> bool) -> bool {
        is_wanted(&self.root)
            || matches!(&self.root, Root::Lookup(_, params) if params.iter().any(|param| param.depends_on(is_wanted)))
    }

    /// Whether a looked-up record has a part in it.
    pub fn depends_on_lookup(&self) -> bool {
        self.depends_on(&|root| matches!(root, Root::Lookup(..)))
    }

    /// Whether its steps make a list, with `[]` or `.keys`.
    pub fn yields_list(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, ReferenceStep::Each | ReferenceStep::Keys))
    }

    /// Whether an argument or the cost has a part in it, so that the model does.
    pub fn depends_on_proposal(&self) -> bool {
        self.depends_on(&|root| matches!(root, Root::Argument(_) | Root::Cost))
    }
}

impl ReferenceStep {
    /// The steps of a reference that leads the same way as `path`.
    pub fn along(path: &FieldPath) -> Vec<Self> {
        path.steps().iter().cloned().map(Self::from).collect()
    }

    /// The path that leads the same way as `steps`, up to any `.keys`.
    pub fn to_path(steps: &[Self]) -> FieldPath {
        let path_step = |step: &Self| match step {
            Self::Field(name) => Some(PathStep::Field(name.clone())),
            Self::Each => Some(PathStep::Each),
            Self::Item(index) => Some(PathStep::Item(*index)),
            Self::Keys => None,
        };
        steps.iter().map_while(path_step).collect()
    }
}

impl From<PathStep> for ReferenceStep {
    fn from(step: PathStep) -> Self {
        match step {
            PathStep::Field(name) => Self::Field(name),
            PathStep::Each => Self::Each,
            PathStep::Item(index) => Self::Item(index),
        }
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
            ReferenceStep::Field(name)
                if name != "keys" && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) =>
            {
                write!(f, ".{name}")
            }
            ReferenceStep::Field(name) => write!(f, ".{name:?}"),
            ReferenceStep::Each => f.write_str("[]"),
            ReferenceStep::Item(index) => index.fmt(f),
            ReferenceStep::Keys => f.write_str(".keys"),
        })
    }
}

/// The part of `value` that `steps` lead to.
pub(crate) fn follow(value: &Value, steps: &[ReferenceStep]) -> Result<Value, NoValue> {
    match (value, steps) {
        (Value::Untyped(json), _) => follow_untyped(json, steps),
        (_, []) => Ok(value.clone()),
        (Value::Record(fields), [ReferenceStep::Field(name), rest @ ..]) => {
            follow(fields.get(name).ok_or(NoValue::Omitted)?, rest)
        }
        (Value::List(items), [ReferenceStep::Each, rest @ ..]) => {
            flatten_items(items.iter().map(|item| follow(item, rest)), rest)
        }
        _ => Err(NoValue::Missing),
    }
}

/// The same in a record, where `null` counts as missing.
pub(crate) fn follow_untyped(json: &Json, steps: &[ReferenceStep]) -> Result<Value, NoValue> {
    match (json, steps) {
        (Json::Null, _) => Err(NoValue::Missing),
        (_, []) => Ok(Value::Untyped(json.clone())),
        (_, [ReferenceStep::Field(name), rest @ ..]) => follow_untyped(json.get(name).ok_or(NoValue::Missing)?, rest),
        (Json::Array(items), [ReferenceStep::Each, rest @ ..]) => {
            flatten_items(items.iter().map(|item| follow_untyped(item, rest)), rest)
        }
        (Json::Array(items), [ReferenceStep::Item(index), rest @ ..]) => {
            let item = index.in_list_of(items.len()).and_then(|position| items.get(position));
            follow_untyped(item.ok_or(NoValue::Missing)?, rest)
        }
        (Json::Object(entries), [ReferenceStep::Keys]) => {
            Ok(Value::List(entries.keys().cloned().map(Value::Text).collect()))
        }
        _ => Err(NoValue::Missing),
    }
}

/// One flat list. An item that lacks the field stays in it as `null`, which equals nothing.
fn flatten_items(
    items: impl Iterator<Item = Result<Value, NoValue>>,
    rest: &[ReferenceStep],
) -> Result<Value, NoValue> {
    let nested = rest.iter().any(|step| matches!(step, ReferenceStep::Each | ReferenceStep::Keys));
    let items = items.map(|item| item.unwrap_or(Value::Untyped(Json::Null)));
    Ok(Value::List(items.flat_map(|item| if nested { item.items() } else { vec![item] }).collect()))
}

/// `Some(None)` for an optional that was left out, which is no failure. `None` for a value that is missing.
pub(crate) fn allow_omitted(value: Result<Value, NoValue>) -> Option<Option<Value>> {
    match value {
        Ok(value) => Some(Some(value)),
        Err(NoValue::Omitted) => Some(None),
        Err(NoValue::Missing) => None,
    }
}
