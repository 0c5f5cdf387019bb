//! Answers MCP's methods: a tool call is a proposal, and an MCP task is an action that has not finished.

use std::sync::Arc;

use remit_types::clock::Clock;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::offered_tool::{OfferedTool, WAIT_TOOL};
use remit_types::outcome::{Outcome, State};
use remit_types::time::Timestamp;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelTaskParams, CreateTaskResult, DetailedTask,
    GetTaskParams, GetTaskResult, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, Task, TaskPayload, TaskStatus, Tool, ToolAnnotations, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tonic::{Code, Status};

use super::exact_arguments::unwrap_arguments;
use super::results;
use crate::agent::Agent;

const INSTRUCTIONS: &str = "These tools run through Remit, which holds each call against the limits of your task. \
    If one is denied, the error says what to do next. Do not look for another way to do what was denied.";

const POLL_INTERVAL_MS: u64 = 1_000;

/// Serves one task's tools over MCP.
pub(super) struct ToolServer<A> {
    pub(super) agent: A,
    /// What its host adds to the instructions.
    pub(super) notes: String,
}

impl<A: Agent> ServerHandler for ToolServer<A> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build())
            .with_server_info(Implementation::new("remit", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{INSTRUCTIONS}{}", self.notes))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offers = self.agent.tools().await.map_err(protocol_error)?;
        let waiting = offers.iter().any(|offer| offer.may_wait).then(wait_tool);
        Ok(ListToolsResult::with_all_items(offers.into_iter().map(to_tool).chain(waiting).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = unwrap_arguments(request.arguments.as_ref())?;
        let outcome = match &*request.name {
            WAIT_TOOL => self.wait(arguments).await,
            tool => self.agent.propose(tool, arguments, "").await,
        };
        let has_tasks = context.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks());
        Ok(match outcome {
            Ok(outcome @ Outcome { action: Some(_), .. }) if has_tasks && is_under_way(&outcome) => {
                CallToolResponse::Task(CreateTaskResult::new(to_task(&outcome)))
            }
            Ok(outcome) => CallToolResponse::Complete(self.to_result(&outcome).await),
            Err(status) => CallToolResponse::Complete(results::from_status(&status)),
        })
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult, ErrorData> {
        let action = request.task_id.parse().map_err(|_| ErrorData::invalid_params("there is no such task", None))?;
        let outcome = Outcome {
            action: Some(ActionId::clone(&action)),
            ..self.agent.outcome(&action).await.map_err(protocol_error)?
        };
        let payload = if is_under_way(&outcome) {
            TaskPayload::Working
        } else {
            TaskPayload::Completed { result: object(json!(self.to_result(&outcome).await)) }
        };
        Ok(GetTaskResult::new(DetailedTask::new(to_task(&outcome), payload)))
    }

    async fn cancel_task(&self, _: CancelTaskParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        Err(ErrorData::invalid_request("an action cannot be withdrawn. An approver can refuse it", None))
    }
}

impl<A: Agent> ToolServer<A> {
    /// An action can be left open though no tool was listed as one that may wait, as when the ledger is slow.
    async fn to_result(&self, outcome: &Outcome) -> CallToolResult {
        if !results::is_worth_waiting_for(outcome) {
            return results::from_outcome(outcome, false);
        }
        let offers = self.agent.tools().await.unwrap_or_default();
        results::from_outcome(outcome, offers.iter().any(|offer| offer.may_wait))
    }

    async fn wait(&self, arguments: &str) -> Result<Outcome, Status> {
        #[derive(serde::Deserialize)]
        struct Arguments {
            action: ActionId,
        }
        let Ok(Arguments { action }) = serde_json::from_str(arguments) else {
            let advice = "Give `action`: the id, starting with act_, that the earlier call gave you.";
            return Err(Status::invalid_argument(advice));
        };
        let outcome = self.agent.outcome(&action).await?;
        if !results::is_worth_waiting_for(&outcome) {
            return Ok(outcome);
        }
        self.agent.wait(&action, limits::LONGEST_WAIT.duration()).await
    }
}

/// Whether a client should keep waiting. An `unknown` may stay so for days, so the agent is told of it at once.
fn is_under_way(outcome: &Outcome) -> bool {
    results::is_worth_waiting_for(outcome) && outcome.state != State::Unknown
}

fn to_task(outcome: &Outcome) -> Task {
    let id = outcome.action.as_ref().map(ToString::to_string).unwrap_or_default();
    let created_at = outcome.action.as_ref().map_or(Timestamp::from_millis(0), ActionId::created_at);
    let task = Task::new(id, TaskStatus::Working, created_at.to_string(), Clock::system().now().to_string());
    task.with_status_message(outcome.state.to_string()).with_poll_interval_ms(POLL_INTERVAL_MS)
}

fn to_tool(offer: OfferedTool) -> Tool {
    let annotations = ToolAnnotations::new().read_only(offer.read_only).destructive(!offer.reversible);
    Tool::new(offer.name.to_string(), offer.description, Arc::new(object(offer.input_schema))).annotate(annotations)
}

fn wait_tool() -> Tool {
    let description = format!(
        "Wait up to {} for an action that needs approval or has not finished, and get its outcome. It approves nothing.",
        limits::LONGEST_WAIT
    );
    let schema = json!({"type": "object", "properties": {"action": {"type": "string"}}, "required": ["action"]});
    Tool::new(WAIT_TOOL, description, Arc::new(object(schema))).annotate(ToolAnnotations::new().read_only(true))
}

fn protocol_error(status: Status) -> ErrorData {
    match status.code() {
        Code::NotFound | Code::PermissionDenied => ErrorData::invalid_params(status.message().to_owned(), None),
        _ => ErrorData::internal_error(status.message().to_owned(), None),
    }
}
