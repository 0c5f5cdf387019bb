//! Keeping prepare, commit and compensate apart, and tying them together with `follows`.

use std::collections::BTreeMap;

use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::{Duty, Tool};
use remit_types::names::ToolName;

use crate::compile::resolve::{NameResolver, TaskScope};
use crate::diagnostics::Diagnostics;
use crate::schema::{GrantForm, ProfileFile};

/// Refuses a profile that holds two duties of one action. Nothing declares which tools belong to one action, so any two
/// on one system, or in a fixed order, are taken to.
pub(crate) fn check_separation(
    file: &ProfileFile,
    grants: &BTreeMap<ToolName, Grant>,
    task: &TaskScope,
    diagnostics: &mut Diagnostics,
) {
    if file.combines_duties.cloned() == Some(true) {
        return;
    }
    let comes_after = |later: &Grant, earlier: &Tool| {
        let followed = later.follows.as_ref().and_then(|name| task.prior_actions.get(name)?.as_ref());
        later.after.contains(&earlier.name) || followed.is_some_and(|tool| tool.name == earlier.name)
    };
    let mut writes: Vec<&Grant> = Vec::new();
    for (name, grant) in file.tools.all().filter_map(|(name, _)| Some((name, grants.get(&name.value)?))) {
        if grant.tool.duty == Duty::Read {
            continue;
        }
        let is_combined = |other: &&&Grant| {
            let in_order = comes_after(grant, &other.tool) || comes_after(other, &grant.tool);
            other.tool.duty != grant.tool.duty && (other.tool.call.system == grant.tool.call.system || in_order)
        };

        if let Some(other) = writes.iter().find(is_combined) {
            let first = &other.tool;
            let second = &grant.tool;
            let message = format!(
                "one agent could both {} (`{}`) and {} (`{}`)",
                first.duty, first.name, second.duty, second.name
            );
            diagnostics
                .error(name.span, message)
                .hint("split them over two profiles, or declare `combines_duties: true`");
        }
        writes.push(grant);
    }
}

pub(crate) fn follows(
    form: &GrantForm,
    tool: &Tool,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<String> {
    let name = form.follows.spanned()?;
    let prior_actions = &resolver.task?.prior_actions;
    match prior_actions.get(&name.value) {
        None => {
            let diagnostic = diagnostics.unknown(name.span, "earlier action", name, prior_actions.keys());
            diagnostic.append_hint("Bind one as `{action: INPUT, tool: TOOL}`");
        }
        Some(Some(earlier)) if earlier.duty >= tool.duty => {
            let message = format!("a {} cannot follow a {}", tool.duty, earlier.duty);
            diagnostics.error(name.span, message).hint("the order is prepare, commit, compensate");
        }
        Some(_) => {}
    }
    Some(name.value.clone())
}
