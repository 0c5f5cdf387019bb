//! The fourteen fields of a contract, in words.

use remit_contract::budget::limit::BudgetUsage;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::language::rule::Rule;
use remit_contract::task::contract::Contract;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::profile::{ApprovalRule, Catalog, Grant, WhenTainted};
use remit_contract::terms::tool::{Cost, OncePer};
use remit_types::limits;

use crate::report::join;

pub(super) fn contract_fields(lineage: &Lineage) -> [(&'static str, Vec<String>); 14] {
    let Contract { terms, task } = lineage.own();
    let per_tool = |describe: fn(&Grant) -> Vec<String>| -> Vec<String> {
        terms
            .grants
            .iter()
            .flat_map(|(tool, grant)| describe(grant).into_iter().map(move |line| format!("{tool}: {line}")))
            .collect()
    };
    let inputs = task.inputs.iter().map(|(name, value)| format!("input {name} = {value}"));
    let bindings = task.bindings.iter().map(|(name, value)| format!("binding {name} = {value}"));
    let lifetime = format!("from {} until {}", task.opened_at, task.expires_at);
    let fields = [
        ("purpose", [terms.purpose.clone()].into_iter().filter(|purpose| !purpose.is_empty()).chain(inputs).collect()),
        ("workload", vec![task.workload.to_string()]),
        ("principal", vec![task.principal.to_string()]),
        (
            "tool and method",
            per_tool(|grant| {
                vec![format!("version {}, {}, {} risk", grant.tool.version, grant.tool.duty, grant.tool.risk)]
            }),
        ),
        (
            "resource",
            [
                vec![format!("tenant {}", task.tenant)],
                per_tool(|grant| vec![format!("system {}", grant.tool.call.system)]),
            ]
            .concat(),
        ),
        ("object", bindings.chain(per_tool(objects)).collect()),
        ("parameter bounds", per_tool(|grant| grant.args.iter().map(|(name, rules)| bounds(name, rules)).collect())),
        ("data exposure", per_tool(exposure)),
        ("side effects", per_tool(effects)),
        ("transaction envelope", envelope(lineage)),
        (
            "time",
            [vec![lifetime, format!("a credential lasts {}", limits::CREDENTIAL_LIFETIME)], per_tool(vote_times)]
                .concat(),
        ),
        ("delegation", delegation(lineage)),
        ("state and approval", per_tool(conditions)),
        ("recovery and evidence", [per_tool(recovery), vec!["every outcome has a signed receipt".to_owned()]].concat()),
    ];
    fields.map(|(name, lines)| (name, if lines.is_empty() { vec!["none".to_owned()] } else { lines }))
}

fn bounds(name: &str, rules: &[Rule]) -> String {
    format!("{name} {{{}}}", join(rules))
}

fn objects(grant: &Grant) -> Vec<String> {
    grant
        .tool
        .write
        .iter()
        .flat_map(|write| &write.objects)
        .map(|object| format!("changes the {} {}", object.kind, object.id))
        .collect()
}

fn exposure(grant: &Grant) -> Vec<String> {
    let returns = &grant.tool.returns;
    let mark = |field: &String| if returns.trusts(field) { field.clone() } else { format!("{field} (untrusted)") };
    let rows = returns.max_rows().map(|max_rows| format!("{max_rows} rows and ")).unwrap_or_default();
    let fields = (!grant.fields.is_empty())
        .then(|| format!("{}; at most {rows}{} bytes a call", join(grant.fields.iter().map(mark)), returns.max_bytes));
    let errors = returns.errors.then(|| "the system's error text (untrusted)".to_owned());
    fields.into_iter().chain(errors).collect()
}

fn effects(grant: &Grant) -> Vec<String> {
    let tool = &grant.tool;
    let mut parts = Vec::from_iter(tool.effects.iter().cloned());
    if tool.has_recipients() {
        let recipients = tool.sends_to.iter().cloned().chain(tool.sends_to_records.iter().map(ToString::to_string));
        parts.push(format!("sends to {}", join(recipients)));
    }
    if !tool.not_moved.is_empty() {
        parts.push(format!("moves no money for {}", join(&tool.not_moved)));
    }
    if let Some(write) = &tool.write {
        if write.recurs {
            parts.push("its cost recurs after the task".to_owned());
        }
        parts.push(if write.reversible { "can be undone" } else { "cannot be undone" }.to_owned());
    }
    if parts.is_empty() { Vec::new() } else { vec![parts.join("; ")] }
}

fn envelope(lineage: &Lineage) -> Vec<String> {
    let limits = BudgetScope::limits_of(lineage, None, &Catalog::default()).into_iter();
    let limits =
        limits.filter(|limit| limit.window.is_none()).filter_map(|limit| limit.reading(&BudgetUsage::default()));
    let shared = lineage.own().terms.grants.iter().flat_map(|(tool, grant)| {
        grant.draws_on.iter().map(move |shared| {
            format!("{tool}: draws on {}, over {}, per [{}]", shared.name, shared.window, join(&shared.per))
        })
    });
    limits.map(|reading| format!("{} at most {}", reading.budget, reading.left)).chain(shared).collect()
}

fn vote_times(grant: &Grant) -> Vec<String> {
    grant.approvals.iter().map(|rule| format!("a vote counts for {}", rule.approval.valid_for)).collect()
}

fn delegation(lineage: &Lineage) -> Vec<String> {
    let ancestors = lineage
        .contracts()
        .skip(1)
        .map(|ancestor| format!("also bound by {} ({})", ancestor.task.id, ancestor.terms.profile));
    let own = lineage.own().terms.delegation.as_ref().map(|delegation| {
        format!(
            "at most {} children, of [{}], for [{}]",
            delegation.max_children,
            join(&delegation.profiles),
            join(&delegation.workloads)
        )
    });
    ancestors.chain([own.unwrap_or_else(|| "may not delegate".to_owned())]).collect()
}

fn conditions(grant: &Grant) -> Vec<String> {
    let approval = |ApprovalRule { when, approval, .. }: &ApprovalRule| match when.as_slice() {
        [] => format!("needs {approval}, by {} vote", approval.proof),
        when => format!("needs {approval}, by {} vote, when {}", approval.proof, join(when)),
    };
    let mut lines: Vec<_> = grant.conditions.iter().map(|condition| format!("where {condition}")).collect();
    if let Some(Cost::AtMost(ceiling)) = &grant.cost
        && !grant.money_sent.is_empty()
    {
        lines.push(format!("{} must fit {ceiling}", grant.money_sent));
    }
    lines.extend(grant.after.iter().map(|tool| format!("after {tool}")));
    lines.extend(grant.until.iter().map(|tool| format!("until {tool}")));
    lines.extend(grant.follows.iter().map(|binding| format!("follows {binding}, once")));
    lines.extend(grant.approvals.iter().map(approval));
    match &grant.when_tainted {
        WhenTainted::Deny => lines.push("denied once tainted".to_owned()),
        WhenTainted::Approve(approval) => lines.push(format!("once tainted, needs {approval}")),
        WhenTainted::Narrow(further) => {
            lines.extend(further.iter().map(|(name, rules)| format!("once tainted, {}", bounds(name, rules))));
            lines.extend(grant.tool.sends_to.iter().map(|name| format!("once tainted, {name} must be pinned")));
            let records = grant.tool.sends_to_records.iter();
            lines.extend(records.map(|field| format!("once tainted, the record of {field} must be pinned")));
        }
    }
    lines
}

fn recovery(grant: &Grant) -> Vec<String> {
    let Some(write) = &grant.tool.write else { return Vec::new() };
    let once = match &write.once_per {
        OncePer::Values { references, within: None } => format!("once per {}", join(references)),
        OncePer::Values { references, within: Some(period) } => {
            format!("once per {} within {period}", join(references))
        }
        OncePer::Task => "once per task for the same arguments".to_owned(),
        OncePer::Call => "once per call".to_owned(),
    };
    let unknown = match write.reconcile.iter().find_map(|reconcile| reconcile.settles_within) {
        Some(period) => format!("reconciled, settling within {period}"),
        None => "a lost reply is for an operator to resolve".to_owned(),
    };
    let outcomes = write.outcomes.as_ref().map(|outcomes| format!("; its outcome is in `{}`", outcomes.field));
    vec![format!("{once}{}; {unknown}", outcomes.unwrap_or_default())]
}
