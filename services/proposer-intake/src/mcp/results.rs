//! An outcome as a model reads it. Anything but `committed` is an error, so that no model takes it for done.

use remit_types::json::Json;
use remit_types::offered_tool::WAIT_TOOL;
use remit_types::outcome::{Outcome, State};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject, object};
use serde_json::json;
use tonic::Status;

const REPLAYED: &str = "This repeats an earlier call, and was not done again. What you see is that call's outcome.";
const CUT_SHORT: &str = "The text was cut short to fit this task's limits. Asking again gives no more.";

/// A result is text, which keeps every digit. Programs find the rest of the outcome under `_meta`.
pub(super) fn from_outcome(outcome: &Outcome) -> CallToolResult {
    let mut blocks = Vec::from_iter(state_text(outcome));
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

/// Tells the model why the action is not committed, and what to do next. `None` if it is.
fn state_text(Outcome { action, state, reason, .. }: &Outcome) -> Option<String> {
    let mut text = match (state, reason) {
        (State::Committed, _) => return None,
        (State::Denied, Some(reason)) => {
            format!("Denied ({}, by the rule {}). {}", reason.code, reason.rule, reason.message)
        }
        (_, Some(reason)) => format!("The action is {state}. {}", reason.message),
        (_, None) => format!("The action is {state}."),
    };
    if !state.is_final()
        && let Some(action) = action
    {
        text += &format!(r#" To wait for it, call {WAIT_TOOL} with {{"action": "{action}"}}."#);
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
