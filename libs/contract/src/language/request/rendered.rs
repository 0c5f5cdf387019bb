//! A request with all its values filled in.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::SystemName;
use serde::{Deserialize, Serialize};

use super::key_order::KeyOrder;
use super::parameters::Pairs;
use crate::language::sql::SqlStatement;

/// A request with all its values filled in. It holds no address and no credential.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SystemRequest {
    /// The system that it goes to.
    pub system: SystemName,
    /// What it asks of that system.
    pub operation: Operation,
}

/// The part of a [`SystemRequest`] that depends on the kind of system.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Operation {
    /// An HTTP request, which may stand for a gRPC call.
    Http(HttpRequest),
    /// A call of an MCP server's tool.
    Mcp(McpRequest),
    /// A SQL statement with parameters.
    Sql {
        /// The bundle's own SQL.
        statement: SqlStatement,
        /// By the parameter's index. An optional that was left out is `null`.
        values: Vec<Json>,
    },
}

/// An HTTP request, relative to its system's address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpRequest {
    /// The method.
    pub method: Method,
    /// Already percent-encoded, which `query` and `form` are not.
    pub path: String,
    /// The query's names and values, in order.
    pub query: Pairs,
    /// The headers that the call adds to its system's own.
    pub headers: Pairs,
    /// A JSON body.
    pub json: Option<Json>,
    /// The names and values of a form-encoded body.
    pub form: Option<Pairs>,
    /// An XML body.
    pub xml: Option<String>,
    /// The order in which the keys of `json` are sent.
    pub json_order: KeyOrder,
    /// The header that takes a write's idempotency key, if it is not `Idempotency-Key`.
    pub key_header: Option<String>,
    /// How its reply is written.
    pub reply: ReplyFormat,
}

/// How an HTTP system writes its reply.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ReplyFormat {
    /// JSON, or text for a tool that returns only that.
    #[default]
    Json,
    /// XML, which is read by the same paths.
    Xml {
        /// The elements that are lists, by their names from the root. XML cannot tell a list of one from one value.
        lists: BTreeSet<Vec<String>>,
    },
}

/// A call of an MCP server's tool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpRequest<Arguments = Json> {
    /// The tool's name at the server.
    pub tool: String,
    /// The digest of the tool's input schema when it was reviewed.
    pub schema: Digest,
    /// One JSON object, or a template of one.
    pub arguments: Arguments,
    /// An error from this tool means that nothing happened.
    pub error_is_refusal: bool,
}

/// The HTTP methods that a call may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Method {
    /// `GET`
    Get,
    /// `POST`
    Post,
    /// `PUT`
    Put,
    /// `PATCH`
    Patch,
    /// `DELETE`
    Delete,
}

impl SystemRequest {
    /// What counts against `bytes_sent`: everything in the request that a value can change.
    pub fn size_bytes(&self) -> usize {
        match &self.operation {
            Operation::Http(HttpRequest { path, query, headers, json, form, xml, .. }) => {
                let pairs = [query, headers].into_iter().chain(form).flatten();
                let pair_bytes: usize = pairs.map(|(name, value)| name.len() + value.len()).sum();
                let body_bytes = json.as_ref().map(Json::to_string).as_ref().or(xml.as_ref()).map_or(0, String::len);
                path.len() + pair_bytes + body_bytes
            }
            Operation::Mcp(mcp) => mcp.arguments.to_string().len(),
            Operation::Sql { values, .. } => values.iter().map(|value| value.to_string().len()).sum(),
        }
    }
}

impl ReplyFormat {
    pub(super) fn is_json(&self) -> bool {
        *self == Self::Json
    }
}
