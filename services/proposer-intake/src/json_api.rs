//! The JSON API for proposals and outcomes.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query};
use remit_edge::body::JsonBody;
use remit_edge::error::ApiError;
use remit_proto::convert::InvalidField;
use remit_types::limits;
use remit_types::offered_tool::OfferedTool;
use remit_types::outcome::Outcome;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::agent::{Agent, HttpAgent};

/// A proposal as JSON. An A2A message carries the same.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProposalBody {
    tool: String,
    /// As it was sent, so that no number is rounded and a repeated key shows.
    args: Option<Box<RawValue>>,
    why: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WaitQuery {
    /// How many seconds to wait for a final outcome.
    wait: Option<u32>,
}

impl ProposalBody {
    pub(crate) async fn submit(self, agent: &HttpAgent) -> Result<Outcome, tonic::Status> {
        agent.propose(&self.tool, self.args.as_deref().map_or("{}", RawValue::get), &self.why.unwrap_or_default()).await
    }
}

pub(crate) async fn list_tools(agent: HttpAgent) -> Result<Json<BTreeMap<&'static str, Vec<OfferedTool>>>, ApiError> {
    Ok(Json([("tools", agent.tools().await?)].into()))
}

pub(crate) async fn propose(
    agent: HttpAgent,
    JsonBody(proposal): JsonBody<ProposalBody>,
) -> Result<Json<Outcome>, ApiError> {
    Ok(Json(proposal.submit(&agent).await?))
}

pub(crate) async fn get_action(
    agent: HttpAgent,
    Path(action): Path<String>,
    query: Result<Query<WaitQuery>, QueryRejection>,
) -> Result<Json<Outcome>, ApiError> {
    let Query(WaitQuery { wait }) =
        query.map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))?;
    let max_wait = Duration::from_secs(wait.unwrap_or_default().into()).min(limits::LONGEST_WAIT.duration());
    Ok(Json(agent.wait(&InvalidField::parse("action", &action)?, max_wait).await?))
}
