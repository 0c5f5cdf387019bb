//! Who a call reaches: the values of its tool's `sends_to`, from arguments and from records.

use remit_types::json::Json;

use super::checks::FailureReport;
use super::evaluator::RuleEvaluator;
use crate::language::reference::{Reference, allow_omitted};
use crate::language::value::Value;
use crate::language::value_type::Type;
use crate::task::scope::ProposalValues;

impl RuleEvaluator<'_> {
    /// Every recipient, counting repeats. The approver is shown, and signs, those that records hold.
    pub(super) fn recipients(&mut self, proposed: &ProposalValues) -> Option<Vec<Value>> {
        let tool = self.call.tool;
        let arguments = tool.sends_to.iter().filter_map(|name| proposed.arguments.get(name));
        let mut recipients = Vec::from_iter(arguments.flat_map(Value::leaves).cloned());
        // All are read before any may fail, so that their lookups are asked for together.
        let held = Vec::from_iter(tool.sends_to_records.iter().map(|field| self.recipients_in(field, proposed)));
        for more in held {
            recipients.extend(more?);
        }
        Some(recipients)
    }

    fn recipients_in(&mut self, field: &Reference, proposed: &ProposalValues) -> Option<Vec<Value>> {
        let read = || {
            let Some(value) = allow_omitted(self.call.agreed_value(field, proposed, self.evaluation))? else {
                return Some((Json::Null, Vec::new()));
            };
            let items = if field.yields_list() { value.items() } else { vec![value.clone()] };
            let recipients = items.iter().map(|item| as_recipient(&item.to_json())).collect::<Option<_>>()?;
            Some((value.to_json(), recipients))
        };
        let failure = || FailureReport::new("sends_to", field, "Who would receive this cannot be worked out.");
        let (shown, recipients) = self.checks.require(read, failure)?;
        self.shown_facts.insert(field.to_string(), shown);
        Some(recipients)
    }
}

/// In the type that its text has, so that it is one counterparty with an argument of the same value.
fn as_recipient(json: &Json) -> Option<Value> {
    // A list that `sends_to` does not mark with `[]` would be more contacts than any report allowed for.
    if matches!(json, Json::Null | Json::Array(_)) {
        return None;
    }
    let kinds = [Type::Email, Type::Url { assume_https: false }];
    let typed = kinds.iter().find_map(|kind| kind.parse(json, None).ok());
    Some(typed.unwrap_or_else(|| Value::Untyped(json.clone())))
}
