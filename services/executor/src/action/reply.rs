//! What a system's reply means for an action.

use remit_connectors::memory::MemoryLease;
use remit_connectors::reply::RawReply;
use remit_contract::budget::charge::{ActualUsage, Exposure};
use remit_contract::decision::{FilteredResult, ResultLimits};
use remit_contract::terms::reconcile::OutcomeMapping;
use remit_contract::terms::reply::Reply;
use remit_contract::terms::tool::{Duty, Tool};
use remit_types::json::Json;
use remit_types::limits;
use remit_types::outcome::{Reason, State};
use remit_types::time::Period;

use super::reason::{Retry, reason_for};

/// A reply, classified: the state that it puts its action in, and what of it the agent may have.
#[derive(Clone, Debug)]
pub struct SystemReply {
    pub(crate) state: State,
    pub(crate) reason: Option<Reason>,
    pub(crate) retry: Retry,
    /// The part of the result that the agent may read.
    pub(crate) result: Option<FilteredResult>,
    /// The system has shown that it received the request, whatever it said about it.
    pub(crate) is_acknowledged: bool,
    /// The system's own record of the action, whole.
    pub(crate) system_record: Option<Json>,
    pub(crate) external_reference: Option<String>,
    /// The system's own words for a rejection, if the tool's `returns` lets the agent read them.
    pub(crate) error_text: Option<String>,
    /// The agent is about to read something that an outsider may have written.
    pub(crate) taints: bool,
    pub(crate) spent: ActualUsage,
    /// Recovery made this up because the executor that sent the action is overdue. That executor may still have the
    /// real reply.
    pub(super) is_presumed: bool,
    /// Keeps the reply's memory counted until it has been settled.
    _memory: Option<MemoryLease>,
}

impl SystemReply {
    /// Classifies a connector's reply, and cuts its result down to the limits. With `outcomes`, a reply that is not an
    /// error says in its body what happened.
    pub(crate) fn classify(
        reply: RawReply,
        outcomes: Option<&OutcomeMapping>,
        tool: &Tool,
        result_limits: &ResultLimits,
        time: Period,
    ) -> Self {
        let is_read = tool.duty == Duty::Read;
        let is_acknowledged = is_done_or_accepted(reply.state);
        let body = reply.body.as_ref();
        let mut state = reply.state;
        let mut remark = reply.remark.clone();
        // A read whose body could not be read has failed for that reason.
        let asks_the_body = is_acknowledged && !reply.has_listed_status && (!is_read || body.is_some());
        if asks_the_body && let Some(outcomes) = outcomes {
            state = outcomes.state_of(body);
            let meaning = if state == State::Unknown { "nothing that the tool lists" } else { state.into() };
            remark += &format!(", where `{}` meant {meaning}", outcomes.field);
        }

        let mut result = if is_done_or_accepted(state) { reply.disclose(&tool.returns, result_limits) } else { None };
        // This goes by what the connector saw, before a failed read is turned into `failed_before_effect` below.
        let exposure = if state == State::FailedBeforeEffect && !reply.has_listed_status {
            Exposure::Unsent
        } else if is_read {
            Exposure::Recipients
        } else {
            Exposure::System
        };
        let mut is_lasting = reply.is_lasting || reply.is_too_large;
        if is_read && state != State::Rejected {
            if is_done_or_accepted(state)
                && body.is_some()
                && let Some(mismatch) = mismatch_of(result.as_ref(), &reply)
            {
                result = None;
                remark = mismatch.to_owned();
                is_lasting = true;
            }
            // A read has no effect, so there is nothing to be unsure of.
            state = if result.is_some() { State::Committed } else { State::FailedBeforeEffect };
        }

        if !reply.is_sketch && result.as_ref().is_some_and(|result| result.lacks_every_field) {
            tracing::warn!(tool = %tool.name, "the reply to a write has none of the fields in `returns`");
        }

        // A system's error can quote anything, so the agent gets it only if the tool says so, and is then tainted.
        let error_text = if state == State::Rejected && tool.returns.errors {
            reply.error_body().map(|body| truncate_error_text(&body, result_limits))
        } else {
            None
        };
        let taints = error_text.is_some() || result.as_ref().is_some_and(|result| result.untrusted);
        let rows = result.as_ref().map_or(0, FilteredResult::rows);
        let result_bytes = result.as_ref().map_or(0, |result| result.bytes);
        let error_bytes = error_text.as_ref().map_or(0, |text| text.len().try_into().unwrap_or(result_limits.bytes));

        let retry = reply.retry_after.map_or(if is_lasting { Retry::CannotHelp } else { Retry::MayHelp }, Retry::After);
        let answered = Reply { body: body.unwrap_or(&Json::Null), headers: &reply.headers };
        let external_reference = if is_acknowledged { external_reference(answered, tool) } else { None };
        let system_record = if is_acknowledged && !is_read { reply.body } else { None };
        Self {
            state,
            reason: reason_for(state, tool, &remark, retry),
            retry,
            result,
            is_acknowledged,
            external_reference,
            system_record,
            error_text,
            taints,
            spent: ActualUsage { rows, bytes_read: result_bytes + error_bytes, time, exposure },
            is_presumed: false,
            _memory: reply.memory,
        }
    }

    /// Marks the reply as recovery's guess.
    pub(crate) fn presumed(self) -> Self {
        Self { is_presumed: true, ..self }
    }

    /// A copy that discloses nothing to the agent, and so is charged no rows or bytes.
    pub(crate) fn without_result(&self) -> Self {
        Self {
            result: None,
            taints: false,
            spent: ActualUsage { rows: 0, bytes_read: 0, ..self.spent },
            ..self.clone()
        }
    }
}

/// What keeps a read's reply from being its result. An error that comes with 200 must not pass for an empty record.
fn mismatch_of(result: Option<&FilteredResult>, reply: &RawReply) -> Option<&'static str> {
    match result {
        None => Some("its reply does not have the shape in `returns`"),
        Some(result) if result.lacks_every_field && !reply.is_sketch => {
            Some("its reply has none of the fields in `returns`")
        }
        Some(_) => None,
    }
}

fn is_done_or_accepted(state: State) -> bool {
    state.had_effect() || state == State::Accepted
}

/// The system's own id for what it did. It goes into a receipt, so text that is too long for an id is left out.
fn external_reference(reply: Reply<'_>, tool: &Tool) -> Option<String> {
    let reference = tool.write.as_ref()?.reference.read(reply)?;
    let reference = reference.as_text()?;
    if reference.len() > limits::ID_BYTES {
        return None;
    }
    Some(reference.to_owned())
}

fn truncate_error_text(body: &Json, result_limits: &ResultLimits) -> String {
    let mut text = body.to_plain_text();
    let max_bytes = limits::ERROR_TEXT_BYTES.min(result_limits.bytes.try_into().unwrap_or(0));
    text.truncate(text.floor_char_boundary(max_bytes));
    text
}

#[cfg(test)]
mod tests {
    use remit_contract::language::request::{OperationTemplate, RequestTemplate};
    use remit_contract::language::sql::SqlStatement;
    use remit_contract::terms::reply::ReplyValue;
    use remit_contract::terms::returns::{Returns, TrustedFields};
    use remit_contract::terms::tool::{OncePer, Risk, WriteSpec};
    use remit_types::outcome::ReasonCode;
    use remit_types::outcome::State::{Accepted, Committed, FailedBeforeEffect, Partial, Rejected, Unknown};

    use super::*;

    /// It returns `id`, which is trusted, and `note`, which is not.
    fn tool(duty: Duty) -> Tool {
        let write = WriteSpec {
            reversible: false,
            recurs: false,
            objects: Vec::new(),
            once_per: OncePer::Task,
            outcomes: None,
            reference: ReplyValue::Field("id".parse().unwrap()),
            key_form: Default::default(),
            reconcile: Vec::new(),
        };
        Tool {
            name: "refund".parse().unwrap(),
            version: "1".to_owned(),
            owner: "payments".to_owned(),
            description: String::new(),
            duty,
            risk: Risk::Low,
            effects: Vec::new(),
            args: Default::default(),
            currency: None,
            cost: None,
            sends_to: Vec::new(),
            sends_to_records: Vec::new(),
            not_moved: Vec::new(),
            call: RequestTemplate {
                system: "shop".parse().unwrap(),
                operation: OperationTemplate::Sql { statement: SqlStatement(Vec::new()), values: Vec::new() },
                money: Default::default(),
                scales: Default::default(),
            },
            timeout: Period::seconds(10),
            returns: Returns {
                fields: ["id".to_owned(), "note".to_owned()].into(),
                trusted: TrustedFields::Fields(["id".to_owned()].into()),
                max_bytes: 100,
                ..Returns::default()
            },
            write: (duty != Duty::Read).then_some(write),
            read_outcomes: None,
            statuses: Default::default(),
        }
    }

    /// Classifies a reply that a connector found to be in `state`. An empty `body` is none.
    fn classify(tool: &Tool, outcomes: Option<&OutcomeMapping>, state: State, body: &str) -> SystemReply {
        let mut reply = RawReply::new(state, "it answered");
        if !body.is_empty() {
            reply = reply.with_body(Json::parse(body).unwrap());
        }
        let result_limits = ResultLimits {
            fields: tool.returns.fields.clone(),
            rows: 1,
            bytes: tool.returns.max_bytes,
            time: tool.timeout,
            is_narrowed: false,
            counts_nested_records: false,
        };
        SystemReply::classify(reply, outcomes, tool, &result_limits, Period::seconds(1))
    }

    fn reason_code(reply: &SystemReply) -> Option<ReasonCode> {
        reply.reason.as_ref().map(|reason| reason.code)
    }

    #[test]
    fn a_write_is_in_the_state_that_its_connector_found() {
        // The state, its reason, whether the agent gets a result, and how far the request went.
        let cases = [
            (Committed, None, true, Exposure::System),
            (Accepted, Some(ReasonCode::InProgress), true, Exposure::System),
            (Rejected, Some(ReasonCode::SystemRefused), false, Exposure::System),
            (Unknown, Some(ReasonCode::OutcomeUnknown), false, Exposure::System),
            (FailedBeforeEffect, Some(ReasonCode::SystemUnavailable), false, Exposure::Unsent),
        ];
        for (state, code, has_result, exposure) in cases {
            let reply = classify(&tool(Duty::Commit), None, state, r#"{"id": "re_1"}"#);
            assert_eq!(reply.state, state);
            assert_eq!(reason_code(&reply), code, "{state}");
            assert_eq!(reply.result.is_some(), has_result, "{state}");
            assert_eq!(reply.is_acknowledged, has_result, "{state}");
            assert_eq!(reply.external_reference.as_deref(), has_result.then_some("re_1"), "{state}");
            assert_eq!(reply.spent.exposure, exposure, "{state}");
        }
    }

    #[test]
    fn a_write_with_a_reply_of_the_wrong_shape_has_still_happened() {
        for body in ["", "[]", r#""done""#] {
            let reply = classify(&tool(Duty::Commit), None, Committed, body);
            assert_eq!(reply.state, Committed, "{body}");
            assert_eq!(reply.result, None, "{body}");
        }
    }

    #[test]
    fn an_outcome_in_the_body_decides_only_a_reply_that_is_no_error() {
        let states = [("paid", Committed), ("queued", Accepted), ("short", Partial), ("failed", Rejected)];
        let states = states.map(|(word, state)| (word.to_owned(), state));
        let outcomes = OutcomeMapping { field: "status".parse().unwrap(), states: states.into() };

        // The connector's state and the body, then the action's state and whether the system has acknowledged it.
        let cases = [
            (Committed, r#"{"status": "paid"}"#, Committed, true),
            (Accepted, r#"{"status": "paid"}"#, Committed, true),
            (Committed, r#"{"status": "queued"}"#, Accepted, true),
            (Committed, r#"{"status": "short"}"#, Partial, true),
            (Committed, r#"{"status": "failed"}"#, Rejected, true),
            (Committed, r#"{"status": "on_hold"}"#, Unknown, true),
            (Committed, "{}", Unknown, true),
            (Committed, "", Unknown, true),
            (Rejected, r#"{"status": "paid"}"#, Rejected, false),
            (Unknown, r#"{"status": "failed"}"#, Unknown, false),
        ];
        for (found, body, state, is_acknowledged) in cases {
            let reply = classify(&tool(Duty::Commit), Some(&outcomes), found, body);
            assert_eq!(reply.state, state, "{found} with {body}");
            assert_eq!(reply.is_acknowledged, is_acknowledged, "{found} with {body}");
        }
    }

    #[test]
    fn a_read_is_never_left_open() {
        // The connector's state and the body, then the action's state and how far the request went.
        let cases = [
            (Committed, r#"{"id": "ch_1"}"#, Committed, Exposure::Recipients),
            (Accepted, r#"{"id": "ch_1"}"#, Committed, Exposure::Recipients),
            (Committed, r#"{"ok": false}"#, FailedBeforeEffect, Exposure::Recipients),
            (Committed, "[]", FailedBeforeEffect, Exposure::Recipients),
            (Committed, "", FailedBeforeEffect, Exposure::Recipients),
            (Unknown, r#"{"id": "ch_1"}"#, FailedBeforeEffect, Exposure::Recipients),
            (Rejected, "", Rejected, Exposure::Recipients),
            (FailedBeforeEffect, "", FailedBeforeEffect, Exposure::Unsent),
        ];
        for (found, body, state, exposure) in cases {
            let reply = classify(&tool(Duty::Read), None, found, body);
            assert_eq!(reply.state, state, "{found} with {body}");
            assert_eq!(reply.spent.exposure, exposure, "{found} with {body}");
            assert_eq!(reply.system_record, None, "{found} with {body}");
        }
    }

    #[test]
    fn a_result_has_only_the_listed_fields_and_taints_if_one_is_untrusted() {
        // The body, then the result, the bytes that it is charged, and whether it taints.
        let cases = [
            (r#"{"id": "ch_1"}"#, r#"{"id": "ch_1"}"#, 12, false),
            (r#"{"id": "ch_1", "card": "4242"}"#, r#"{"id": "ch_1"}"#, 12, false),
            (r#"{"id": "ch_1", "note": "hi"}"#, r#"{"id": "ch_1", "note": "hi"}"#, 24, true),
        ];
        for (body, result, bytes, taints) in cases {
            let reply = classify(&tool(Duty::Read), None, Committed, body);
            assert_eq!(reply.result.as_ref().unwrap().result(), Json::parse(result).unwrap(), "{body}");
            assert_eq!(reply.spent.rows, 1, "{body}");
            assert_eq!(reply.spent.bytes_read, bytes, "{body}");
            assert_eq!(reply.taints, taints, "{body}");
        }
    }

    #[test]
    fn a_systems_error_is_shown_only_for_a_rejection_of_a_tool_that_returns_errors() {
        // `returns.errors`, the result's limit in bytes and the state, then the text that the agent gets.
        let cases = [
            (true, 100, Rejected, Some("over £5")),
            (true, 6, Rejected, Some("over ")),
            (false, 100, Rejected, None),
            (true, 100, Unknown, None),
        ];
        for (errors, max_bytes, state, text) in cases {
            let mut tool = tool(Duty::Commit);
            tool.returns.errors = errors;
            tool.returns.max_bytes = max_bytes;
            let reply = classify(&tool, None, state, r#""over £5""#);
            assert_eq!(reply.error_text.as_deref(), text);
            assert_eq!(reply.taints, text.is_some(), "{text:?}");
            assert_eq!(usize::try_from(reply.spent.bytes_read).unwrap(), text.map_or(0, str::len), "{text:?}");
        }
    }

    #[test]
    fn a_reference_that_is_longer_than_an_id_is_left_out() {
        for (length, is_kept) in [(limits::ID_BYTES, true), (limits::ID_BYTES + 1, false)] {
            let body = format!(r#"{{"id": "{}"}}"#, "x".repeat(length));
            let reply = classify(&tool(Duty::Commit), None, Committed, &body);
            assert_eq!(reply.external_reference.is_some(), is_kept, "{length} bytes");
        }
    }

    #[test]
    fn a_withheld_result_is_not_charged_and_does_not_taint() {
        let reply = classify(&tool(Duty::Commit), None, Committed, r#"{"id": "re_1", "note": "hi"}"#).without_result();
        assert_eq!(reply.state, Committed);
        assert_eq!(reply.external_reference.as_deref(), Some("re_1"));
        assert_eq!(reply.result, None);
        assert!(!reply.taints);
        assert_eq!(reply.spent.rows, 0);
        assert_eq!(reply.spent.bytes_read, 0);
    }
}
