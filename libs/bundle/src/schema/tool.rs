//! `tools/*.yaml`.

use remit_contract::terms::tool::{Duty, Risk};
use remit_types::names::ToolName;
use remit_types::outcome::State;
use remit_types::time::Period;

use super::reply::{MoreForm, NextPageForm, RowsForm, ValueForm};
use super::request::request_record;
use crate::reader::typed::records::record;
use crate::reader::typed::{List, Map, ShortOrLong};

pub(crate) type ToolsFile = Map<ToolName, ToolForm>;

record! {
    ToolForm {
        /// Changing it withdraws the tool from tasks that are already open.
        [required] version: String,
        /// The team that answers for this tool.
        [required] owner: String,
        /// What it does, for the agent and for approvers.
        [required] description: String,
        /// `read`, `prepare`, `commit` or `compensate`, by the worst that a hostile caller could do.
        [required] duty: Duty,
        /// `low`, `medium` or `high`.
        [required] risk: Risk,
        /// Everything that it causes, indirect effects too.
        effects: List<String>,
        /// Whether all of that can be undone.
        reversible: bool,
        /// Whether its cost is charged again after the task has ended.
        recurs: bool,
        /// References to what it changes, or `{KIND: reference}`. `[]` for something new.
        object: List<ShortOrLong<String, Map<String, String>>>,
        /// When two proposals are one action: references, `task` or `call`.
        once_per: ShortOrLong<List<String>, LapsingForm>,
        /// Each argument's type.
        args: Map<String, TypeForm>,
        /// An ISO 4217 code, or a reference to one.
        currency: String,
        /// A reference to the money that one call moves.
        cost: CostForm,
        /// Money that the call sends and does not move, such as a list price.
        not_moved: List<String>,
        /// The arguments, and fields of records, that say who receives data or money.
        sends_to: List<String>,
        /// The request that it sends.
        [required] call: CallForm,
        /// What the reply's status, or a field of its body, says of how a call ended.
        outcome: OutcomeForm,
        /// The field or header of the reply that holds the system's own id for what it did. The default is `id`.
        reference: ValueForm,
        /// How to learn what became of a write whose outcome is open.
        reconcile: List<ReconcileForm>,
        /// What the agent is given. Without this, nothing.
        returns: ReturnsForm,
    }
}

record! {
    LapsingForm {
        /// One action for these values.
        [required] refs: List<String>,
        /// How long after one has settled the same values make a new action.
        within: Period,
    }
}

pub(crate) type CostForm = ShortOrLong<String, CeilingForm>;

record! {
    CeilingForm {
        /// What every call is charged, where its cost is not known beforehand. The amounts that it sends must fit this together.
        [required] at_most: String,
    }
}

pub(crate) type TypeForm = ShortOrLong<TypeName, Box<LongTypeForm>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum TypeName {
    Id,
    Text,
    Integer,
    Decimal,
    Boolean,
    Enum,
    Money,
    Email,
    Url,
    Path,
    Date,
    Datetime,
    List,
    Record,
    Uuid,
    Map,
    Json,
}

record! {
    LongTypeForm {
        /// The type.
        [required] r#type: TypeName,
        /// Whether it may be left out.
        optional: bool,
        /// What the model is told that it is for.
        description: String,
        /// A regular expression that the whole of its text must match.
        pattern: String,
        /// The values of an `enum`.
        values: List<String>,
        /// The type of a `list`'s items, or of a `map`'s values.
        of: TypeForm,
        /// The most items in a `list` or a `map`.
        max_items: u32,
        /// The fields of a `record`.
        fields: Map<String, TypeForm>,
        /// `https`, to read a `url` that has no scheme.
        assume_scheme: String,
    }
}

request_record!(CallForm {
    /// The form and the header in which the system takes a write's idempotency key.
    key: IdempotencyKeyForm,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum KeyWord {
    Uuid,
}

record! {
    IdempotencyKeyForm {
        /// `uuid`, in place of 64 hexadecimal digits.
        form: KeyWord,
        /// The most characters that the system takes.
        max_chars: u32,
        /// The header that takes it, in place of `Idempotency-Key`.
        header: String,
    }
}

request_record!(ReconcileForm {
    /// The longest that the system may take to show a write that it has received.
    settles_within: Period,
    /// For a query that answers with a list.
    search: SearchForm,
    /// How the record says what became of the write. The default is the tool's `outcome`.
    outcome: OutcomeForm,
});

record! {
    OutcomeForm {
        /// What HTTP statuses or gRPC errors mean, such as `{409: rejected}`.
        status: Map<String, State>,
        /// The field that says it. Any value that is not listed here is `unknown`.
        field: String,
        /// Values for a write that has happened.
        committed: List<String>,
        /// Values for one that has been taken and is not finished.
        accepted: List<String>,
        /// Values for one of which only part has happened, and no more will.
        partial: List<String>,
        /// Values for one that has not happened, and never will.
        rejected: List<String>,
    }
}

record! {
    SearchForm {
        /// The field that holds the list, or `.` if the reply is the list.
        [required] rows: RowsForm,
        /// The field of a row that holds the idempotency key.
        [required] key: String,
        /// The field that is true, or a cursor, while the list goes on. `false` if the list is always whole.
        [required] more: MoreForm,
        /// How to ask for the next page. Without it, only the first is read.
        next: NextPageForm,
    }
}

record! {
    ReturnsForm {
        /// The only fields that leave the executor, such as `id`, `metadata.name` or `lines[].sku`.
        fields: List<String>,
        /// The field that holds the list of rows, or `.` if the reply is the list.
        rows: RowsForm,
        /// Single values outside the rows that are returned too, such as a cursor.
        beside: List<ValueForm>,
        /// What is true, or a cursor, while the system has more pages. It sets `truncated`.
        more: MoreForm,
        /// The most rows for one call, with the items of nested lists. The default is 100.
        max_rows: u32,
        /// The most bytes for one call. The default is 262144.
        max_bytes: u32,
        /// `true` to return the whole reply as the field `text`.
        text: bool,
        /// `true`, or the fields that no outsider can write. Any other field taints the task.
        trusted: List<crate::reader::yaml::YamlScalar>,
        /// `true` to let the agent read the system's words when it refuses. They taint the task.
        errors: bool,
    }
}
