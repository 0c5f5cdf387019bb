//! The least authority that will do a job. It chooses a design, and gives no score.

use remit_contract::language::reference::Root;
use remit_contract::language::value_type::{Field, Type};
use remit_contract::terms::tool::{Cost, Duty, Risk, Tool};
use serde::Serialize;

use crate::text::join;

/// The answers to the five questions from which a design is chosen.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ToolAssessment {
    /// The furthest that the task must go.
    pub needs: Duty,
    /// Its inputs are typed values, and no query, command or address of the caller's own making.
    pub closed: bool,
    /// Its owner can list everything that a call causes or discloses.
    pub effects_known: bool,
    /// Records can bound each call, a budget the total, and something says when two calls are one.
    pub boundable: bool,
    /// The worst inside those bounds is a loss that one party may risk alone.
    pub tolerable: bool,
}

/// How a tool should be granted, from the least authority to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    /// No grant would be safe.
    #[strum(serialize = "Do not expose this tool")]
    DoNotExpose,
    /// A read that returns only the fields that the task uses.
    #[strum(serialize = "Grant a field-minimised read")]
    FieldMinimisedRead,
    /// The agent drafts, and somebody else commits.
    #[strum(serialize = "Grant prepare only")]
    PrepareOnly,
    /// Preparing, approving and committing go to different parties.
    #[strum(serialize = "Split the duties")]
    SplitDuties,
    /// The agent commits, within rules and a budget.
    #[strum(serialize = "Grant bounded execution")]
    BoundedExecution,
}

/// A design, the reason for it, and how to begin.
#[derive(Debug, Serialize)]
pub struct Advice {
    /// The least authority that does the job.
    pub design: Design,
    /// Why anything broader is refused.
    pub because: &'static str,
    /// What to do next.
    pub next: &'static str,
    /// YAML for a profile. `remit check` refuses it until each TODO is filled in. `None` if the tool is not to be
    /// exposed.
    pub grant: Option<String>,
}

impl ToolAssessment {
    /// What a tool's entry suggests. Its owner may know better.
    pub fn from_tool(tool: &Tool) -> Self {
        let is_final = tool.risk == Risk::High && !tool.is_reversible();
        Self {
            needs: tool.duty,
            closed: !remit_config::open_ended::is_open_ended(tool),
            effects_known: tool.duty == Duty::Read || !tool.effects.is_empty(),
            boundable: tool.write.as_ref().is_none_or(|write| !write.recurs),
            tolerable: !(is_final && tool.currency.is_some() && tool.has_recipients()),
        }
    }

    /// Chooses the design. With a `tool`, the drafted grant names its arguments and fields.
    pub fn advise(self, tool: Option<&Tool>) -> Advice {
        let (design, because, next) = match self {
            Self { closed: false, .. } => (
                Design::DoNotExpose,
                "No rule can bound a query, a command or an address that the model writes. Even a read could take out everything.",
                "Put the job behind a view or a service with closed inputs. Until then, a person does it.",
            ),
            Self { effects_known: false, .. } => (
                Design::DoNotExpose,
                "What nobody can list, nobody can bound, approve or undo.",
                "Have its owner list every effect, indirect ones too. Until then, a person does it.",
            ),
            Self { needs: Duty::Read, .. } => (
                Design::FieldMinimisedRead,
                "The task changes nothing. Any write, any other record and any other field would add only to the worst case.",
                "Bind the case, and return only the fields that the task uses. Give a helper the same or less.",
            ),
            Self { needs: Duty::Prepare, .. } => (
                Design::PrepareOnly,
                "A draft does the job, and a bad draft reaches nobody. Committing would let the model act on its own mistakes.",
                "Leave the commit to a person, or to another workload's task.",
            ),
            Self { needs: Duty::Compensate, .. } => (
                Design::SplitDuties,
                "Whoever can both act and undo can hide what they did, and undoing leaves harm behind.",
                "Give this a profile and a workload of its own, which follows the action that it undoes.",
            ),
            Self { boundable: false, .. } => (
                Design::PrepareOnly,
                "Nothing would limit a call, its repeats or their total, so there is no worst case to accept.",
                "Give the agent a tool that only drafts this, and let a person commit it.",
            ),
            Self { tolerable: false, .. } => (
                Design::SplitDuties,
                "Even inside its limits, one compromised party could cause a loss that you would not accept.",
                "Have one workload prepare it, a person approve it, and another workload commit it unchanged.",
            ),
            _ => (
                Design::BoundedExecution,
                "Calls that each pass their rules still add up, so nothing is granted without a budget and an identity.",
                "Check the result with `remit blast-radius`, and lower it until you would accept that loss.",
            ),
        };
        Advice { design, because, next, grant: (design != Design::DoNotExpose).then(|| draft_grant(design, tool)) }
    }
}

fn draft_grant(design: Design, tool: Option<&Tool>) -> String {
    // A tool that commits is not the one to grant for drafting.
    let tool = tool.filter(|tool| design != Design::PrepareOnly || tool.duty == Duty::Prepare);
    let is_split = design == Design::SplitDuties;

    let mut lines = Vec::new();
    if is_split {
        lines.push("bindings:\n  earlier: {action: earlier_id, tool: TODO}".to_owned());
    }
    lines.push(format!("tools:\n  {}:", tool.map_or("TODO", |tool| tool.name.as_str())));
    if is_split {
        lines.push("    follows: earlier".to_owned());
    }

    let required = Vec::from_iter(tool.iter().flat_map(|tool| &tool.args.0).filter(|(_, field)| !field.optional));
    if !required.is_empty() {
        lines.push("    args:".to_owned());
    }
    for (name, field) in required {
        lines.push(format!("      {name}: {}", draft_rule(field, is_split)));
    }

    let declared_cost = tool.and_then(|tool| tool.cost.as_ref());
    let moves_money = tool.is_some_and(|tool| tool.currency.is_some() && tool.duty >= Duty::Commit);
    if moves_money && declared_cost.is_none() {
        lines.push("    cost: TODO".to_owned());
    }
    let mut limits = vec![if design == Design::FieldMinimisedRead { "calls: 3, rows: TODO" } else { "calls: 1" }];
    if moves_money || declared_cost.is_some() {
        limits.push("sum_amount: TODO");
    }
    if tool.is_some_and(Tool::has_recipients) {
        limits.push("contacts: TODO");
    }
    lines.push(format!("    budget: {{{}}}", join(limits)));

    match design {
        Design::FieldMinimisedRead => {
            let fields = tool.map(|tool| format!("    # of: {}", join(&tool.returns.fields))).unwrap_or_default();
            lines.push(format!("    fields: [TODO]{fields}"));
        }
        Design::SplitDuties => lines.push("    approval: {by: TODO}".to_owned()),
        Design::BoundedExecution => {
            lines.push("    draws_on: [TODO]    # a budget across tasks".to_owned());
            // The model chooses what such a call costs.
            if let Some(Cost::Exactly(cost)) = declared_cost
                && matches!(cost.root, Root::Argument(_))
            {
                lines.push("    approval: {when: cost > TODO}".to_owned());
            }
        }
        Design::PrepareOnly | Design::DoNotExpose => {}
    }
    lines.join("\n")
}

fn draft_rule(field: &Field, follows: bool) -> String {
    if follows {
        return "{equals: earlier.TODO}".to_owned();
    }
    match &field.kind {
        Type::Money | Type::Integer | Type::Decimal => "{max: TODO}".to_owned(),
        Type::Text => "{max_chars: TODO, no_urls_except: []}".to_owned(),
        Type::Enum(values) => format!("{{one_of: [TODO]}}    # of: {}", join(values)),
        Type::Boolean => "{one_of: [TODO]}".to_owned(),
        Type::Path => "{under: TODO}".to_owned(),
        Type::Date | Type::Datetime => "{within_days_of: TODO, days: 1}".to_owned(),
        Type::List { .. } => "{max_items: TODO, each: {in: TODO}}".to_owned(),
        Type::Id | Type::Uuid | Type::Email | Type::Url { .. } | Type::Record(_) | Type::Map { .. } | Type::Json => {
            "{equals: TODO}".to_owned()
        }
    }
}
