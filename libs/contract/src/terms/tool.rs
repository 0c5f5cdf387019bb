//! A tool, as its owner describes it: what it takes, does and returns.

use std::collections::BTreeMap;

use remit_types::money::{Currency, Money};
use remit_types::names::ToolName;
use remit_types::outcome::State;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::key_form::KeyForm;
use super::reconcile::{OutcomeMapping, Reconcile};
use super::reply::ReplyValue;
use super::returns::Returns;
use crate::language::reference::{Reference, ReferenceStep, Root};
use crate::language::request::RequestTemplate;
use crate::language::value_type::Fields;

/// One entry in a bundle's tools: a request that an agent may propose, and what its owner declares of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The name that agents propose it by.
    pub name: ToolName,
    /// A new version withdraws the tool from tasks that are already open.
    pub version: String,
    /// Who answers for this entry.
    pub owner: String,
    /// What the model is told that it does.
    pub description: String,
    /// Which step of a piece of work it is.
    pub duty: Duty,
    /// Its owner's rating, which sets defaults and which policies can test.
    pub risk: Risk,
    /// Everything that it causes, in words for reviewers and approvers.
    pub effects: Vec<String>,
    /// The arguments that it takes.
    pub args: Fields,
    /// The currency of its amounts and cost. `None` if it has no money.
    pub currency: Option<CurrencySource>,
    /// What one call is charged to `sum_amount`.
    pub cost: Option<Cost>,
    /// The arguments that say who receives data or money.
    pub sends_to: Vec<String>,
    /// The fields of records that say so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sends_to_records: Vec<Reference>,
    /// Money that it sends and does not move, and lists that it moves nothing for the items of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_moved: Vec<Reference>,
    /// The request that is sent.
    pub call: RequestTemplate,
    /// Its system's timeout when the terms were compiled.
    pub timeout: Period,
    /// What an agent may be given of the reply.
    pub returns: Returns,
    /// `None` for a read.
    pub write: Option<WriteSpec>,
    /// Set if a read's reply says in its body whether it worked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_outcomes: Option<OutcomeMapping>,
    /// What HTTP statuses or gRPC codes mean for this tool, by their numbers. The body is then not asked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub statuses: BTreeMap<u16, State>,
}

/// What a tool that is not a read must also declare.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteSpec {
    /// Whether all its effects can be undone.
    pub reversible: bool,
    /// Its cost is charged again and again after the task has ended, as by a subscription.
    pub recurs: bool,
    /// What it changes. Each object has one unsettled action at a time.
    pub objects: Vec<ObjectReference>,
    /// When two proposals are the same action, which happens at most once.
    pub once_per: OncePer,
    /// Set if the reply's body says how the write ended.
    pub outcomes: Option<OutcomeMapping>,
    /// Where the reply holds the system's own id for what it did.
    pub reference: ReplyValue,
    /// The first that can be asked is used.
    pub reconcile: Vec<Reconcile>,
    /// The form in which its system takes the idempotency key.
    #[serde(default, skip_serializing_if = "KeyForm::is_default")]
    pub key_form: KeyForm,
}

/// The step that a tool takes. One workload does not take several steps of one series, unless its profile says so.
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
    /// Changes nothing.
    Read,
    /// Sets something up for a later commit.
    Prepare,
    /// Has the effect.
    Commit,
    /// Undoes, or makes up for, an earlier action.
    Compensate,
}

/// How much harm a tool's owner says that a wrong call could do.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    /// The only class whose reads may run on a cached decision.
    Low,
    /// Between the other two.
    Medium,
    /// Its approvals need a key, unless the profile says otherwise.
    High,
}

/// Where the currency of a tool's amounts comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CurrencySource {
    /// It is always this one.
    Fixed(Currency),
    /// An argument, binding or record holds its code.
    Reference(Reference),
}

/// What a call is charged to `sum_amount`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    /// The amount that this leads to.
    Exactly(Reference),
    /// Not known beforehand, so every call is charged this.
    AtMost(Money),
}

/// Names an object, or a list of objects, that a write changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ObjectReference {
    /// Such as `charge`. Tools of one system that use the same kind and id change the same object.
    pub kind: String,
    /// The id, or a list of ids.
    pub id: Reference,
}

/// When two proposals are one action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum OncePer {
    /// The same values, in any task of the tenant.
    Values {
        /// The values that must be the same.
        references: Vec<Reference>,
        /// How long after the first has settled. `None` is for ever.
        within: Option<Period>,
    },
    /// The same arguments in one task tree.
    Task,
    /// The same arguments in one task tree, while the first is unsettled.
    Call,
}

impl Tool {
    /// A read is, since it leaves nothing to undo.
    pub fn is_reversible(&self) -> bool {
        self.write.as_ref().is_none_or(|write| write.reversible)
    }

    /// Set if the reply's body says how a call ended.
    pub fn outcomes(&self) -> Option<&OutcomeMapping> {
        self.write.as_ref().map_or(self.read_outcomes.as_ref(), |write| write.outcomes.as_ref())
    }

    /// Whether it has a `sends_to`, of either kind.
    pub fn has_recipients(&self) -> bool {
        !self.sends_to.is_empty() || !self.sends_to_records.is_empty()
    }

    /// Whether the argument `name` is a recipient, or picks a record that holds one.
    pub fn takes_a_recipient_from(&self, name: &str) -> bool {
        let is_the_argument = |root: &Root| matches!(root, Root::Argument(own) if own == name);
        self.sends_to.iter().any(|own| own == name)
            || self.sends_to_records.iter().any(|field| field.depends_on(&is_the_argument))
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

    /// Its currency, unless it has none or takes it from a reference.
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
        let Some(ReferenceStep::Field(name)) = self.id.steps.last() else { return false };
        let is_id = name.eq_ignore_ascii_case("id") || name.ends_with("_id") || name.ends_with("Id");
        is_id && matches!(self.id.root, Root::Lookup(..)) && !self.id.yields_list()
    }
}
