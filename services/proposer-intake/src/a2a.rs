//! A2A 1.0, over JSON-RPC. A message is a proposal, and an A2A task is an action.

use axum::Json;
use axum::extract::State as Shared;
use axum::http::HeaderMap;
use remit_edge::Edge;
use remit_edge::body::JsonBody;
use remit_edge::caller::CONTRACT_HEADER;
use remit_edge::error::ApiError;
use remit_service::random::new_serial;
use remit_types::offered_tool::OfferedTool;
use remit_types::outcome::{Outcome, ReasonCode, State};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::agent::{Agent, HttpAgent};
use crate::json_api::ProposalBody;

const USAGE: &str = r#"Send one part, as data or as JSON text: {"tool": NAME, "args": {..}, "why": TEXT}."#;

// The error codes of A2A, and then those of JSON-RPC itself.
const TASK_NOT_FOUND: i32 = -32_001;
const TASK_NOT_CANCELABLE: i32 = -32_002;
const PUSH_NOTIFICATION_NOT_SUPPORTED: i32 = -32_003;
const UNSUPPORTED_OPERATION: i32 = -32_004;
const VERSION_NOT_SUPPORTED: i32 = -32_009;
const METHOD_NOT_FOUND: i32 = -32_601;
const INVALID_PARAMS: i32 = -32_602;
const INTERNAL_ERROR: i32 = -32_603;

#[derive(Deserialize)]
pub(crate) struct JsonRpcCall {
    id: Value,
    method: String,
    params: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct SendMessageParams {
    message: A2aMessage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct A2aMessage {
    #[serde(default)]
    task_id: String,
    context_id: Option<String>,
    parts: Vec<MessagePart>,
}

#[derive(Deserialize)]
struct MessagePart {
    text: Option<String>,
    data: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct TaskIdParams {
    id: String,
}

enum A2aError {
    /// Answered in the body, with this JSON-RPC code.
    JsonRpc(i32, String),
    /// The caller is not authenticated or not allowed, which is answered with an HTTP status.
    Http(Status),
}

/// The agent card that anybody may read. Tools are only in the extended card, which takes a contract.
pub(crate) async fn public_card(Shared(edge): Shared<Edge>) -> Json<Value> {
    let skill = json!({"id": "propose", "name": "Propose an action", "description": USAGE, "tags": ["remit"]});
    Json(agent_card(&edge, vec![skill]))
}

pub(crate) async fn handle(
    Shared(edge): Shared<Edge>,
    agent: HttpAgent,
    headers: HeaderMap,
    JsonBody(call): JsonBody<JsonRpcCall>,
) -> Result<Json<Value>, ApiError> {
    let result = match headers.get("a2a-version") {
        Some(version) if version.as_bytes().starts_with(b"1.0") => call.dispatch(&agent, &edge).await,
        _ => Err(A2aError::JsonRpc(
            VERSION_NOT_SUPPORTED,
            "Remit speaks A2A 1.0. Send the header `A2A-Version: 1.0`".to_owned(),
        )),
    };
    Ok(Json(match result {
        Ok(result) => json!({"jsonrpc": "2.0", "id": call.id, "result": result}),
        Err(A2aError::JsonRpc(code, message)) => {
            json!({"jsonrpc": "2.0", "id": call.id, "error": {"code": code, "message": message}})
        }
        Err(A2aError::Http(status)) => return Err(status.into()),
    }))
}

impl JsonRpcCall {
    async fn dispatch(&self, agent: &HttpAgent, edge: &Edge) -> Result<Value, A2aError> {
        let refuse = |code, message: &str| Err(A2aError::JsonRpc(code, message.to_owned()));
        match self.method.as_str() {
            "SendMessage" => send_message(agent, self.params::<SendMessageParams>()?.message).await,
            "GetTask" => Ok(to_task(&find_outcome(agent, &self.params::<TaskIdParams>()?.id).await?, None)),
            "CancelTask" => {
                find_outcome(agent, &self.params::<TaskIdParams>()?.id).await?;
                refuse(TASK_NOT_CANCELABLE, "an action cannot be withdrawn")
            }
            "GetExtendedAgentCard" => Ok(agent_card(edge, agent.tools().await?.iter().map(to_skill).collect())),
            "SendStreamingMessage" | "SubscribeToTask" | "ListTasks" => {
                refuse(UNSUPPORTED_OPERATION, "use SendMessage and GetTask")
            }
            method if method.contains("PushNotification") => {
                refuse(PUSH_NOTIFICATION_NOT_SUPPORTED, "poll with GetTask")
            }
            _ => refuse(METHOD_NOT_FOUND, "A2A 1.0 has no such method"),
        }
    }

    fn params<T: DeserializeOwned>(&self) -> Result<T, A2aError> {
        parse(self.params.as_deref().map_or("{}", RawValue::get))
    }
}

/// Proposes an action. A message about an earlier action only asks for its outcome, since nothing that an agent says
/// approves anything.
async fn send_message(agent: &HttpAgent, message: A2aMessage) -> Result<Value, A2aError> {
    let outcome = if message.task_id.is_empty() {
        let [MessagePart { text, data }] = message.parts.as_slice() else {
            return Err(A2aError::JsonRpc(INVALID_PARAMS, USAGE.to_owned()));
        };
        let json = data.as_deref().map(RawValue::get).or(text.as_deref()).unwrap_or_default();
        let proposal: ProposalBody = parse(json)?;
        require_valid_contract(proposal.submit(agent).await?)?
    } else {
        find_outcome(agent, &message.task_id).await?
    };
    Ok(match outcome.action {
        Some(_) => json!({"task": to_task(&outcome, message.context_id)}),
        None => json!({"message": to_message(&outcome)}),
    })
}

async fn find_outcome(agent: &HttpAgent, id: &str) -> Result<Outcome, A2aError> {
    let action = id.parse().map_err(|_| Status::not_found("this is not the id of an action"))?;
    require_valid_contract(agent.outcome(&action).await?)
}

/// To A2A a contract is a credential, so one that is not valid is an HTTP error, and not a rejected task.
fn require_valid_contract(outcome: Outcome) -> Result<Outcome, A2aError> {
    if let Some(reason) = &outcome.reason
        && reason.code == ReasonCode::InvalidContract
    {
        return Err(A2aError::Http(Status::permission_denied(&reason.message)));
    }
    Ok(outcome)
}

fn to_task(outcome: &Outcome, context: Option<String>) -> Value {
    let state = match outcome.state {
        State::Committed => "TASK_STATE_COMPLETED",
        State::Denied => "TASK_STATE_REJECTED",
        // It has its votes, and waits only for its system.
        State::PendingApproval if outcome.retry_after_s.is_some() => "TASK_STATE_WORKING",
        State::PendingApproval => "TASK_STATE_AUTH_REQUIRED",
        State::Executing | State::Accepted | State::Unknown => "TASK_STATE_WORKING",
        State::Partial | State::Rejected | State::FailedBeforeEffect => "TASK_STATE_FAILED",
    };
    // As text, since A2A's data passes every number through a float.
    let artifact = |result: &remit_types::json::Json| {
        let part = json!({"text": result.to_string(), "mediaType": "application/json"});
        json!({"artifactId": "result", "parts": [part]})
    };
    let context = context.filter(|id| !id.is_empty()).or(outcome.action.as_ref().map(ToString::to_string));
    let status = json!({"state": state, "message": to_message(outcome)});
    let artifacts = Vec::from_iter(outcome.result.iter().map(artifact));
    json!({"id": outcome.action, "contextId": context, "status": status, "artifacts": artifacts})
}

fn to_message(outcome: &Outcome) -> Value {
    let words = outcome.reason.as_ref().map_or(outcome.state.to_string(), |reason| reason.message.clone());
    let parts = json!([{"text": words}, {"data": Outcome { result: None, ..outcome.clone() }}]);
    json!({"messageId": format!("{:x}", new_serial()), "role": "ROLE_AGENT", "parts": parts})
}

fn agent_card(edge: &Edge, skills: Vec<Value>) -> Value {
    json!({
        "name": "Remit",
        "description": "Carries out tool calls for an agent that holds a contract, within what that contract allows.",
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces": [{"url": format!("{}/a2a", edge.url()), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": false, "pushNotifications": false, "extendedAgentCard": true},
        "securitySchemes": {
            "bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer", "bearerFormat": "JWT"}},
            "svid": {"mtlsSecurityScheme": {}},
            "contract": {"apiKeySecurityScheme": {"location": "header", "name": CONTRACT_HEADER}},
        },
        "securityRequirements": [{"schemes": {"bearer": {}, "contract": {}}}, {"schemes": {"svid": {}, "contract": {}}}],
        "defaultInputModes": ["application/json"],
        "defaultOutputModes": ["application/json", "text/plain"],
        "skills": skills,
    })
}

fn to_skill(OfferedTool { name, description, input_schema, read_only, .. }: &OfferedTool) -> Value {
    let description = format!("{description}\nThe JSON Schema of its `args`: {input_schema}");
    json!({"id": name, "name": name, "description": description, "tags": [if *read_only { "read" } else { "write" }]})
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, A2aError> {
    serde_json::from_str(json).map_err(|error| A2aError::JsonRpc(INVALID_PARAMS, format!("{error}. {USAGE}")))
}

impl From<Status> for A2aError {
    fn from(status: Status) -> Self {
        match status.code() {
            Code::NotFound => Self::JsonRpc(TASK_NOT_FOUND, status.message().to_owned()),
            Code::PermissionDenied | Code::Unauthenticated => Self::Http(status),
            _ => Self::JsonRpc(INTERNAL_ERROR, status.message().to_owned()),
        }
    }
}
