//! A call that really happened, played again in a harness with the reply that its system gave.

use anyhow::Result;
use remit_client::ClientError;
use remit_contract::terms::reply::Reply;
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::Tool;
use remit_evidence::vote::VoteVerdict;
use remit_types::json::Json;
use remit_types::outcome::{Outcome, State};

use crate::harness::{Harness, HarnessTask};

/// One call, and what its real system made of it.
pub(crate) struct ObservedCall<'a> {
    pub(crate) tool: &'a str,
    pub(crate) arguments: Json,
    pub(crate) state: State,
    /// As an agent is given it.
    pub(crate) result: Option<&'a Json>,
    /// The system's own id for what it did.
    pub(crate) reference: Option<&'a str>,
    /// What the system said when it refused.
    pub(crate) error_text: Option<&'a str>,
}

impl<'a> ObservedCall<'a> {
    pub(crate) fn committed(tool: &'a str, arguments: Json, result: Option<&'a Json>) -> Self {
        Self { tool, arguments, state: State::Committed, result, reference: None, error_text: None }
    }

    pub(crate) async fn propose(&self, harness: &Harness, task: &HarnessTask) -> Result<Outcome, ClientError> {
        self.script_reply(harness);
        task.propose(self.tool, &self.arguments).await
    }

    /// Lets a waiting action run as the real one did, so that one difference does not change all that follows.
    pub(crate) async fn approve(&self, harness: &Harness, task: &HarnessTask, outcome: &Outcome) -> Result<()> {
        if outcome.state == State::PendingApproval
            && let Some(action) = &outcome.action
        {
            self.script_reply(harness);
            harness.decide(task, action, VoteVerdict::Approve).await?;
        }
        Ok(())
    }

    pub(crate) fn script_reply(&self, harness: &Harness) {
        let Some(tool) = harness.bundle.catalog.tools.get(self.tool) else { return };
        match self.state {
            State::Rejected | State::FailedBeforeEffect | State::Unknown => {
                harness.systems.will_fail(self.state, self.error_text);
            }
            // One that was never sent is taken to succeed.
            State::Denied | State::PendingApproval => self.script_answer(harness, State::Committed, tool),
            state => self.script_answer(harness, state, tool),
        }
    }

    /// As much of the body of its system's reply as is known.
    pub(crate) fn reply(&self, tool: &Tool) -> Option<Json> {
        self.body_and_headers(tool).0
    }

    fn script_answer(&self, harness: &Harness, state: State, tool: &Tool) {
        let (body, headers) = self.body_and_headers(tool);
        harness.systems.will_end_as(state, body.as_ref(), tool);
        harness.systems.set_headers(headers);
    }

    fn body_and_headers(&self, tool: &Tool) -> (Option<Json>, Json) {
        let mut headers = Json::Null;
        let mut body = self.result.map(|result| {
            let mut body = match (&tool.returns.shape, result.get("rows"), result.get("text")) {
                (ResultShape::Rows { list, .. }, Some(rows), _) => list.path().wrap(rows.clone()),
                (ResultShape::Text, _, Some(text)) => text.clone(),
                _ => result.clone(),
            };
            for source in tool.returns.beside.values() {
                if let Some(value) = source.path_in_result().get(result) {
                    source.write(value.clone(), &mut body, &mut headers);
                }
            }
            body
        });
        // A later task may bind it, though the agent was not given it.
        if let (Some(reference), Some(write)) = (self.reference, &tool.write)
            && let record @ Json::Object(_) = body.get_or_insert(Json::Object([].into()))
            && write.reference.read(Reply { body: record, headers: &headers }).is_none()
        {
            write.reference.write(Json::from(reference), record, &mut headers);
        }
        (body, headers)
    }
}

/// One of a task's inputs, as it would be written on a command line.
pub(crate) fn as_input((name, value): (&String, &Json)) -> (String, String) {
    (name.clone(), value.as_plain_text().map_or(value.to_string(), str::to_owned))
}
