//! A tool, as its owner describes it: what it takes, does and returns.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    Currency, FieldPath, Fields, Money, Outcomes, Period, Reconcile, Reference, RequestTemplate, Root, Step, ToolName,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: ToolName,
    pub version: String,
    pub owner: String,
    pub description: String,
    pub duty: Duty,
    pub risk: Risk,
    pub effects: Vec<String>,
    pub args: Fields,
    pub currency: Option<CurrencySource>,
    pub cost: Option<Cost>,
    /// The arguments that say who receives data or money.
    pub sends_to: Vec<String>,
    /// The fields of records that say so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sends_to_records: Vec<Reference>,
    /// Money that it sends and does not move, and lists that it moves nothing for the items of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_moved: Vec<Reference>,
    pub call: RequestTemplate,
    /// Its system's timeout when the terms were compiled.
    pub timeout: Period,
    pub returns: Returns,
    /// `None` for a read.
    pub write: Option<Write>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Write {
    pub reversible: bool,
    /// Its cost is charged again and again after the task has ended, as by a subscription.
    pub recurs: bool,
    pub objects: Vec<ObjectReference>,
    pub once_per: OncePer,
    pub outcomes: Option<Outcomes>,
    /// Where the reply holds the system's own id for what it did.
    pub reference: FieldPath,
    /// The first that can be asked is used.
    pub reconcile: Vec<Reconcile>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Duty {
    Read,
    Prepare,
    Commit,
    Compensate,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CurrencySource {
    Fixed(Currency),
    Reference(Reference),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    Exactly(Reference),
    /// Not known beforehand, so every call is charged this.
    AtMost(Money),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ObjectReference {
    pub kind: String,
    pub id: Reference,
}

/// When two proposals are one action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum OncePer {
    /// These values, in any task. With `within`, only for that long after the first has settled.
    Values { references: Vec<Reference>, within: Option<Period> },
    /// The same arguments in one task tree.
    Task,
    /// The same arguments in one task tree, while the first is unsettled.
    Call,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Returns {
    pub shape: Shape,
    pub fields: BTreeSet<String>,
    pub trusted: Trusted,
    pub max_bytes: i64,
    /// Whether the agent may read the system's own words when it refuses.
    pub errors: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Shape {
    Record,
    /// The items of the list at `path`.
    Rows {
        path: FieldPath,
        max_rows: i64,
    },
    /// The whole reply, as the field `text`.
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trusted {
    Everything,
    Fields(BTreeSet<String>),
}

impl Tool {
    /// A read is, since it leaves nothing to undo.
    pub fn is_reversible(&self) -> bool {
        self.write.as_ref().is_none_or(|write| write.reversible)
    }

    /// Whether it has a `sends_to`, of either kind.
    pub fn has_recipients(&self) -> bool {
        !self.sends_to.is_empty() || !self.sends_to_records.is_empty()
    }

    /// Whether the argument `name` is a recipient, or picks a record that holds one.
    pub fn takes_a_recipient_from(&self, name: &str) -> bool {
        let is_it = |root: &Root| matches!(root, Root::Argument(own) if own == name);
        self.sends_to.iter().any(|own| own == name) || self.sends_to_records.iter().any(|field| field.draws_on(&is_it))
    }

    /// What it changes. A read changes nothing, and a write with none makes something new.
    pub fn objects(&self) -> &[ObjectReference] {
        self.write.as_ref().map_or(&[], |write| &write.objects)
    }

    /// Every reference in its entry that a call gives a value to.
    pub fn references(&self) -> Vec<&Reference> {
        let mut found = self.call.references();
        found.extend(&self.sends_to_records);
        found.extend(self.objects().iter().map(|object| &object.id));
        if let Some(CurrencySource::Reference(currency)) = &self.currency {
            found.push(currency);
        }
        if let Some(Cost::Exactly(cost)) = &self.cost {
            found.push(cost);
        }
        if let Some(write) = &self.write {
            found.extend(write.reconcile.iter().flat_map(|reconcile| reconcile.query.references()));
            if let OncePer::Values { references, .. } = &write.once_per {
                found.extend(references);
            }
        }
        found
    }

    pub fn fixed_currency(&self) -> Option<Currency> {
        match self.currency {
            Some(CurrencySource::Fixed(currency)) => Some(currency),
            _ => None,
        }
    }
}

impl ObjectReference {
    /// Whether it is a record's field with the name of one id, such as `id` or `order_id`. Such a field may not hold a
    /// list, so that a report can count it as one object. Any other field of a record may hold any number.
    pub fn is_one_id_in_a_record(&self) -> bool {
        let Some(Step::Field(name)) = self.id.steps.last() else { return false };
        let is_id = name.eq_ignore_ascii_case("id") || name.ends_with("_id") || name.ends_with("Id");
        is_id && matches!(self.id.root, Root::Lookup(..)) && !self.id.gathers()
    }
}

impl Returns {
    /// Whether a result may be so large that its agent must ask for it later.
    pub fn may_wait_for_memory(&self) -> bool {
        self.max_bytes > crate::limits::RESULT_ALWAYS_GIVEN_BYTES
    }

    pub fn trusts(&self, field: &str) -> bool {
        match &self.trusted {
            Trusted::Everything => true,
            Trusted::Fields(fields) => fields.contains(field),
        }
    }
}
