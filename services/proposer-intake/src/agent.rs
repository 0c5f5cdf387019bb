//! The three things that an agent can do, under a contract that its model never sees.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, RequestPartsExt};
use remit_contract::{ActionId, Offer, Outcome};
use remit_edge::{Edge, Failure, Visitor};
use remit_proto::v1::proposer_intake_service_server::ProposerIntakeService;
use remit_proto::{Malformed, v1};
use tokio::time::{Instant, sleep};
use tonic::{Request, Status};

use crate::Intake;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub trait Agent: Send + Sync + 'static {
    fn tools(&self) -> impl Future<Output = Result<Vec<Offer>, Status>> + Send;

    fn propose(&self, tool: &str, arguments: &str, why: &str) -> impl Future<Output = Result<Outcome, Status>> + Send;

    fn outcome(&self, action: &ActionId) -> impl Future<Output = Result<Outcome, Status>> + Send;

    /// The outcome once it is final, or when `patience` has run out.
    fn wait(&self, action: &ActionId, patience: Duration) -> impl Future<Output = Result<Outcome, Status>> + Send {
        async move {
            let deadline = Instant::now() + patience;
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
pub(crate) struct Remote {
    intake: Intake,
    visitor: Visitor,
    contract: String,
}

impl FromRequestParts<Edge> for Remote {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, edge: &Edge) -> Result<Self, Response> {
        let visitor = Visitor::from_request_parts(parts, edge).await?;
        let contract = visitor.contract().map_err(|status| Failure::from(status).into_response())?;
        let Extension(intake) = parts.extract().await.map_err(IntoResponse::into_response)?;
        Ok(Self { intake, visitor, contract })
    }
}

impl Remote {
    fn request<T>(&self, method: &str, message: T) -> Result<Request<T>, Status> {
        self.visitor.request(&format!("/remit.v1.ProposerIntakeService/{method}"), message)
    }
}

impl Agent for Remote {
    async fn tools(&self) -> Result<Vec<Offer>, Status> {
        let request = self.request("ListTools", v1::ListToolsRequest { contract: self.contract.clone() })?;
        let tools = self.intake.list_tools(request).await?.into_inner().tools;
        Ok(tools.into_iter().map(Offer::try_from).collect::<Result<_, _>>()?)
    }

    async fn propose(&self, tool: &str, arguments: &str, why: &str) -> Result<Outcome, Status> {
        let [contract, tool, arguments_json, why] = [&self.contract, tool, arguments, why].map(str::to_owned);
        let request = self.request("Propose", v1::ProposeRequest { contract, tool, arguments_json, why })?;
        let reply =
            self.visitor.trace.serve("remit.v1.ProposerIntakeService/Propose", self.intake.propose(request)).await?;
        Ok(Malformed::require("outcome", self.visitor.reply(reply).outcome)?.try_into()?)
    }

    async fn outcome(&self, action: &ActionId) -> Result<Outcome, Status> {
        let message = v1::GetActionRequest { contract: self.contract.clone(), action: action.to_string() };
        let reply = self.intake.get_action(self.request("GetAction", message)?).await?;
        Ok(Malformed::require("outcome", self.visitor.reply(reply).outcome)?.try_into()?)
    }
}
