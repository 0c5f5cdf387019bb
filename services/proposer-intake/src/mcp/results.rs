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
    blocks.extend(outcome.replayed.then(|| REPLAYED.to_owned()));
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
    if let Some(action) = action.as_ref().filter(|_| !state.is_final()) {
        text += &format!(r#" To wait for it, call {WAIT_TOOL} with {{"action": "{action}"}}."#);
    }
    Some(text)
}

/// A tool that returns text gives just that, as it would with no Remit between.
fn result_texts(result: &Json) -> Vec<String> {
    let is_cut = result.get("truncated") == Some(&Json::Bool(true));
    match (result, result.get("text")) {
        (Json::Object(fields), _) if fields.is_empty() => Vec::new(),
        (Json::Object(fields), Some(Json::String(text))) if fields.len() == 1 + usize::from(is_cut) => {
            [text.clone()].into_iter().chain(is_cut.then(|| CUT_SHORT.to_owned())).collect()
        }
        _ => vec![result.to_string()],
    }
}
