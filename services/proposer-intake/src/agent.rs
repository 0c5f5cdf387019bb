//! The three things that an agent can do, under a contract that its model never sees.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, RequestPartsExt};
use remit_edge::Edge;
use remit_edge::caller::HttpCaller;
use remit_edge::error::ApiError;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::proposer_intake_service_server::ProposerIntakeService;
use remit_types::names::ActionId;
use remit_types::offered_tool::OfferedTool;
use remit_types::outcome::Outcome;
use tokio::time::{Instant, sleep};
use tonic::{Request, Status};

use crate::intake::Intake;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// An agent's access to one task. The MCP server is written against this, so that it runs both in the intake and on an
/// agent's own machine.
pub trait Agent: Send + Sync + 'static {
    /// The tools that the task's contract grants.
    fn tools(&self) -> impl Future<Output = Result<Vec<OfferedTool>, Status>> + Send;

    /// Proposes a call. `arguments` is JSON text, so that no number is rounded. A denial is an outcome, and not an
    /// error.
    fn propose(&self, tool: &str, arguments: &str, why: &str) -> impl Future<Output = Result<Outcome, Status>> + Send;

    /// The present outcome of one of the task's actions.
    fn outcome(&self, action: &ActionId) -> impl Future<Output = Result<Outcome, Status>> + Send;

    /// The outcome once it is final, or as it is after `max_wait`.
    fn wait(&self, action: &ActionId, max_wait: Duration) -> impl Future<Output = Result<Outcome, Status>> + Send {
        async move {
            let deadline = Instant::now() + max_wait;
            loop {
                let outcome = self.outcome(action).await?;
                if outcome.state.is_final() || Instant::now() >= deadline {
                    return Ok(outcome);
                }
                sleep(POLL_INTERVAL).await;
            }
        }
    }
}

/// A workload that has come over HTTP with a contract.
#[derive(Clone)]
pub(crate) struct HttpAgent {
    intake: Intake,
    caller: HttpCaller,
    contract: String,
}

impl FromRequestParts<Edge> for HttpAgent {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, edge: &Edge) -> Result<Self, Response> {
        let caller = HttpCaller::from_request_parts(parts, edge).await?;
        let contract = caller.contract().map_err(|status| ApiError::from(status).into_response())?;
        let Extension(intake) = parts.extract().await.map_err(IntoResponse::into_response)?;
        Ok(Self { intake, caller, contract })
    }
}

impl HttpAgent {
    fn request<T>(&self, method: &str, message: T) -> Result<Request<T>, Status> {
        self.caller.request(&format!("/remit.v1.ProposerIntakeService/{method}"), message)
    }
}

impl Agent for HttpAgent {
    async fn tools(&self) -> Result<Vec<OfferedTool>, Status> {
        let request = self.request("ListTools", v1::ListToolsRequest { contract: self.contract.clone() })?;
        let tools = self.intake.list_tools(request).await?.into_inner().tools;
        Ok(tools.into_iter().map(OfferedTool::try_from).collect::<Result<_, _>>()?)
    }

    async fn propose(&self, tool: &str, arguments: &str, why: &str) -> Result<Outcome, Status> {
        let message = v1::ProposeRequest {
            contract: self.contract.clone(),
            tool: tool.to_owned(),
            arguments_json: arguments.to_owned(),
            why: why.to_owned(),
        };
        let proposing = self.intake.propose(self.request("Propose", message)?);
        let reply = self.caller.trace.server_span("remit.v1.ProposerIntakeService/Propose", proposing).await?;
        Ok(InvalidField::require("outcome", self.caller.reply(reply).outcome)?.try_into()?)
    }

    async fn outcome(&self, action: &ActionId) -> Result<Outcome, Status> {
        let message = v1::GetActionRequest { contract: self.contract.clone(), action: action.to_string() };
        let reply = self.intake.get_action(self.request("GetAction", message)?).await?;
        Ok(InvalidField::require("outcome", self.caller.reply(reply).outcome)?.try_into()?)
    }
}
