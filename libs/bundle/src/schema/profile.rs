//! `profiles/*.yaml`.

use remit_contract::language::address::Host;
use remit_contract::language::day::Zone;
use remit_types::approval::Proof;
use remit_types::names::{BudgetName, ProfileName, Role, ToolName, WorkloadId};
use remit_types::time::Period;

use super::budget::BudgetForm;
use super::tool::{CostForm, TypeForm};
use crate::reader::typed::records::record;
use crate::reader::typed::text::FixedText;
use crate::reader::typed::{List, Map, NonEmpty, ShortOrLong};

record! {
    ProfileFile {
        /// Its name, which routes use.
        [required] profile: ProfileName,
        /// What a task of this kind is for.
        purpose: FixedText,
        /// How many seconds a task lasts.
        [required] lifetime_s: u32,
        /// What the router passes in, beside the parameters of lookups that bindings name.
        inputs: Map<String, TypeForm>,
        /// Values fixed from systems of record when the task opens.
        bindings: Map<String, ShortOrLong<String, PrecedentForm>>,
        /// The tools that it grants, each with its rules and budget.
        [required] tools: Map<ToolName, GrantForm>,
        /// Limits on the whole task.
        budget: BudgetForm,
        /// Which child tasks the workload may open. Without this, none.
        delegation: DelegationForm,
        /// `true` to hold two of prepare, commit and compensate for one action.
        combines_duties: bool,
        /// Makes this a profile that people open themselves, by breaking glass, and no router can.
        emergency: EmergencyForm,
        /// Always `true`.
        denied_by_default: bool,
    }
}

record! {
    PrecedentForm {
        /// The input that holds the id of an earlier action.
        [required] action: String,
        /// The tool that it must be a call of.
        [required] tool: ToolName,
    }
}

record! {
    EmergencyForm {
        /// The role of the people who may.
        [required] by: Role,
    }
}

record! {
    DelegationForm {
        /// The profiles that a child may have.
        [required] profiles: List<ProfileName>,
        /// The workloads that a child may be for.
        [required] workloads: List<WorkloadId>,
        /// The most children. The default is 1.
        max_children: u32,
    }
}

record! {
    GrantForm {
        /// Each argument's rules. An optional argument that is not listed must be absent.
        args: Map<String, NonEmpty<RulesForm>>,
        /// Conditions on the whole call.
        r#where: List<String>,
        /// A reference to the money that one call moves, if the tool has none.
        cost: CostForm,
        /// Limits on this tool, such as `{calls: 3}`.
        [required] budget: BudgetForm,
        /// Shared budgets from remit.yaml.
        draws_on: List<BudgetName>,
        /// Who must approve, and when.
        approval: List<ApprovalForm>,
        /// Tools that must have committed first.
        after: List<ToolName>,
        /// Tools whose use ends this grant.
        until: List<ToolName>,
        /// The binding of the action that this one commits or compensates. Only one action can follow it.
        follows: String,
        /// What changes once the task has read untrusted content.
        when_tainted: ShortOrLong<TaintWord, TaintForm>,
        /// Fewer returned fields than the tool has.
        fields: List<String>,
        /// One of its system's `credentials`, to send in place of `bearer`.
        credential: String,
        /// The OAuth scopes to ask for, where its system has `oauth`.
        scopes: List<String>,
        /// For a low-risk read: what it may still return while the decision point gives no answer.
        cached_decision: FallbackForm,
    }
}

record! {
    FallbackForm {
        /// How long after the same call was last allowed. At most `5m`.
        [required] lasts: Period,
        /// Fewer returned fields.
        fields: List<String>,
        /// Fewer rows.
        max_rows: u32,
        /// Fewer bytes.
        max_bytes: u32,
    }
}

#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum TaintWord {
    Deny,
    Approve,
}

#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ApproveWord {
    Approve,
}

record! {
    TaintForm {
        /// Further rules.
        args: Map<String, NonEmpty<RulesForm>>,
        /// Who must then approve.
        approve: VotersForm,
    }
}

record! {
    ApprovalForm {
        /// Conditions, all of which must hold. Without them, always.
        when: List<String>,
        /// References to facts that the approver sees and signs.
        show: List<String>,
        /// A role, or `principal`. The default is `approver`.
        by: Role,
        /// How many different people. The default is 1.
        quorum: u32,
        /// How long a vote counts. The default is `10m`.
        valid_for: Period,
        /// The weakest evidence of a vote. The default is `key` for high risk, and otherwise `login`.
        proof: Proof,
    }
}

record! {
    /// An approval that stands in for a rule. It always takes a `key` vote.
    VotersForm {
        /// A role, or `principal`. The default is `approver`.
        by: Role,
        /// How many different people. The default is 1.
        quorum: u32,
        /// How long a vote counts. The default is `10m`.
        valid_for: Period,
    }
}

record! {
    RulesForm {
        /// `true` for any value of its type.
        any: bool,
        /// A reference that it must equal.
        equals: String,
        /// A reference to a list that it must be in.
        r#in: String,
        /// The fixed values that it may have.
        one_of: List<FixedText>,
        /// The least that it may be: numbers or references.
        min: List<String>,
        /// The most that it may be: numbers or references.
        max: List<String>,
        /// A reference to a date that it must be within `days` of.
        within_days_of: String,
        /// Goes with `within_days_of`.
        days: u32,
        /// The time zone in which a time's day is taken, such as `Europe/London`. It goes with `within_days_of`, or else
        /// has `equals`, `min` and `max` compare days.
        zone: Zone,
        /// `TOOL` or `TOOL.FIELD`, which must have returned this value to this task.
        from_results_of: String,
        /// The most characters.
        max_chars: u32,
        /// The only hosts that its text may link to.
        no_urls_except: List<Host>,
        /// The only hosts that this HTTPS URL may be on.
        hosts: List<Host>,
        /// An absolute path, or a reference to one, that it must be inside.
        under: FixedText,
        /// Goes with `under`: `true` to allow names that start with a dot.
        hidden: bool,
        /// Fixed text that it must start with.
        prefix: FixedText,
        /// The rules for each item of a list.
        each: NonEmpty<RulesForm>,
        /// The most items in a list.
        max_items: u32,
        /// The rules for each field of a record.
        fields: Map<String, NonEmpty<RulesForm>>,
        /// Conditions that must hold.
        r#where: List<String>,
        /// Sets of rules, one of which must pass.
        any_of: List<NonEmpty<RulesForm>>,
        /// Goes with `any_of`: `approve`, or who must approve, when none passes.
        r#else: ShortOrLong<ApproveWord, VotersForm>,
    }
}
