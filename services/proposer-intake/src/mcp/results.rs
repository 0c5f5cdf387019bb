//! An outcome as a model reads it. Anything but `committed` is an error, so that no model takes it for done.

use remit_types::json::Json;
use remit_types::offered_tool::WAIT_TOOL;
use remit_types::outcome::{Outcome, State};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject, object};
use serde_json::json;
use tonic::Status;

const REPLAYED: &str = "This repeats an earlier call, and was not done again. What you see is that call's outcome.";
const CANNOT_WAIT: &str = " Do not repeat it. Tell the person you act for that it has not finished.";
const CUT_SHORT: &str = "The text was cut short to fit this task's limits. Asking again gives no more.";

/// A result is text, which keeps every digit. Programs find the rest of the outcome under `_meta`.
/// `has_wait_tool` says whether the model has been given the tool that waits.
pub(super) fn from_outcome(outcome: &Outcome, has_wait_tool: bool) -> CallToolResult {
    let mut blocks = Vec::from_iter(state_text(outcome, has_wait_tool));
    blocks.extend(outcome.result.iter().flat_map(result_texts));
    if blocks.is_empty() {
        blocks.push("Done.".to_owned());
    }
    if outcome.replayed {
        blocks.push(REPLAYED.to_owned());
    }

    let content = blocks.into_iter().map(ContentBlock::text).collect();
    let result = if outcome.state == State::Committed {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    };
    result.with_meta(Some(MetaObject(object(json!({"remit/outcome": Outcome { result: None, ..outcome.clone() }})))))
}

pub(super) fn from_status(status: &Status) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(status.message())])
}

/// Whether the action is open, and moves on without an operator.
pub(super) fn is_worth_waiting_for(outcome: &Outcome) -> bool {
    !outcome.state.is_final() && !outcome.needs_operator
}

/// Tells the model why the action is not committed, and what to do next. `None` if it is.
fn state_text(outcome: &Outcome, has_wait_tool: bool) -> Option<String> {
    let Outcome { action, state, reason, .. } = outcome;
    let mut text = match (state, reason) {
        (State::Committed, _) => return None,
        (State::Denied, Some(reason)) => {
            format!("Denied ({}, by the rule {}). {}", reason.code, reason.rule, reason.message)
        }
        (_, Some(reason)) => format!("The action is {state}. {}", reason.message),
        (_, None) => format!("The action is {state}."),
    };
    if is_worth_waiting_for(outcome)
        && let Some(action) = action
    {
        if has_wait_tool {
            text += &format!(r#" To wait for it, call {WAIT_TOOL} with {{"action": "{action}"}}."#);
        } else {
            text += CANNOT_WAIT;
        }
    }
    Some(text)
}

/// The blocks of text for a result. A tool that returns only text gives just that, as it would without Remit.
fn result_texts(result: &Json) -> Vec<String> {
    let Json::Object(fields) = result else { return vec![result.to_string()] };
    if fields.is_empty() {
        return Vec::new();
    }

    let is_truncated = result.get("truncated") == Some(&Json::Bool(true));
    let has_one_field = fields.len() == 1 + usize::from(is_truncated);
    if has_one_field && let Some(Json::String(text)) = result.get("text") {
        let mut texts = vec![text.clone()];
        if is_truncated {
            texts.push(CUT_SHORT.to_owned());
        }
        return texts;
    }
    vec![result.to_string()]
}

#[cfg(test)]
mod tests {
    use remit_types::names::ActionId;
    use remit_types::outcome::Denial;

    use super::*;

    #[test]
    fn the_tool_that_waits_is_named_only_if_it_is_offered_and_can_help() {
        // The state, whether it needs an operator and whether the tool is offered, then whether it is named.
        for (state, needs_operator, has_wait_tool, is_named) in [
            (State::PendingApproval, false, true, true),
            (State::PendingApproval, false, false, false),
            (State::Executing, false, false, false),
            (State::Unknown, false, true, true),
            (State::Unknown, true, true, false),
            (State::Accepted, true, true, false),
            (State::FailedBeforeEffect, false, true, false),
        ] {
            let action = Some(ActionId::from_serial(1));
            let outcome =
                Outcome { action, state, needs_operator, reason: None, ..Outcome::unrecorded(Denial::stopped()) };
            let text = state_text(&outcome, has_wait_tool).unwrap();
            assert_eq!(text.contains(WAIT_TOOL), is_named, "{text}");
        }
    }
}
