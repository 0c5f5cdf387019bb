//! What the resolver asked of systems, and their answers.

use remit_contract::language::request::{HttpRequest, McpRequest, Method, Operation, SystemRequest};
use remit_contract::language::sql::{SqlPart, SqlStatement};
use remit_contract::task::facts::FactRequest;
use remit_types::json::Json;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{read_all, read_digest, read_json};
use crate::convert::InvalidField;
use crate::v1;

const METHODS: [Method; 5] = [Method::Get, Method::Post, Method::Put, Method::Patch, Method::Delete];

pub(super) fn write_fact((question, answer): (FactRequest, Json)) -> v1::Fact {
    let question = match question {
        FactRequest::RealPath(path) => v1::fact::Question::RealPath(path),
        FactRequest::Record { lookup, params, request, location } => v1::fact::Question::Record(v1::RecordQuery {
            lookup: lookup.to_string(),
            params,
            system: request.system.to_string(),
            operation: Some(request.operation.into()),
            location_json: location.as_ref().map(write_setting),
        }),
    };
    v1::Fact { question: Some(question), answer_json: answer.to_string() }
}

pub(super) fn read_fact(message: v1::Fact) -> Result<(FactRequest, Json), InvalidField> {
    let question = match InvalidField::require("question", message.question)? {
        v1::fact::Question::RealPath(path) => FactRequest::RealPath(path),
        v1::fact::Question::Record(query) => FactRequest::Record {
            lookup: InvalidField::parse("lookup", &query.lookup)?,
            params: query.params,
            request: SystemRequest {
                system: InvalidField::parse("system", &query.system)?,
                operation: InvalidField::require("operation", query.operation)?.try_into()?,
            },
            location: query.location_json.map(|text| read_setting("location_json", &text)).transpose()?,
        },
    };
    Ok((question, read_json("answer_json", &message.answer_json)?))
}

impl From<Operation> for v1::record_query::Operation {
    fn from(operation: Operation) -> Self {
        match operation {
            // The order of keys is no part of which request it is, and a lookup has no idempotency key.
            Operation::Http(HttpRequest {
                method,
                path,
                query,
                headers,
                json,
                form,
                xml,
                reply,
                json_order: _,
                key_header: _,
            }) => Self::Http(v1::HttpOperation {
                method: method.to_string(),
                path,
                query: Some(write_pairs(query)),
                headers: Some(write_pairs(headers)),
                body_json: json.map(|body| body.to_string()),
                form: form.map(write_pairs),
                body_xml: xml,
                reply_json: write_setting(&reply),
            }),
            Operation::Mcp(McpRequest { tool, schema, arguments, error_is_refusal }) => Self::Mcp(v1::McpOperation {
                tool,
                schema: schema.0.to_vec(),
                arguments_json: arguments.to_string(),
                error_is_refusal,
            }),
            Operation::Sql { statement, values } => Self::Sql(v1::SqlOperation {
                statement: statement.0.into_iter().map(Into::into).collect(),
                values_json: values.iter().map(Json::to_string).collect(),
            }),
        }
    }
}

impl TryFrom<v1::record_query::Operation> for Operation {
    type Error = InvalidField;

    fn try_from(message: v1::record_query::Operation) -> Result<Self, InvalidField> {
        Ok(match message {
            v1::record_query::Operation::Http(http) => Self::Http(HttpRequest {
                method: InvalidField::require(
                    "method",
                    METHODS.into_iter().find(|known| known.to_string() == http.method),
                )?,
                path: http.path,
                query: read_pairs(http.query.unwrap_or_default()),
                headers: read_pairs(http.headers.unwrap_or_default()),
                json: http.body_json.map(|body| read_json("body_json", &body)).transpose()?,
                form: http.form.map(read_pairs),
                xml: http.body_xml,
                reply: read_setting("reply_json", &http.reply_json)?,
                json_order: Default::default(),
                key_header: None,
            }),
            v1::record_query::Operation::Mcp(mcp) => Self::Mcp(McpRequest {
                tool: mcp.tool,
                schema: read_digest("schema", &mcp.schema)?,
                arguments: read_json("arguments_json", &mcp.arguments_json)?,
                error_is_refusal: mcp.error_is_refusal,
            }),
            v1::record_query::Operation::Sql(sql) => Self::Sql {
                statement: SqlStatement(read_all(sql.statement)?),
                values: sql
                    .values_json
                    .iter()
                    .map(|value| read_json("values_json", value))
                    .collect::<Result<_, _>>()?,
            },
        })
    }
}

impl From<SqlPart> for v1::SqlPart {
    fn from(part: SqlPart) -> Self {
        let part = match part {
            SqlPart::Text(text) => v1::sql_part::Part::Text(text),
            SqlPart::Parameter(index) => v1::sql_part::Part::Parameter(index as u64),
        };
        Self { part: Some(part) }
    }
}

impl TryFrom<v1::SqlPart> for SqlPart {
    type Error = InvalidField;

    fn try_from(message: v1::SqlPart) -> Result<Self, InvalidField> {
        match InvalidField::require("part", message.part)? {
            v1::sql_part::Part::Text(text) => Ok(Self::Text(text)),
            v1::sql_part::Part::Parameter(index) => {
                index.try_into().map(Self::Parameter).map_err(|problem| InvalidField::new("parameter", problem))
            }
        }
    }
}

fn write_setting(setting: &impl Serialize) -> String {
    serde_json::to_string(setting).unwrap_or_default()
}

fn read_setting<T: DeserializeOwned>(field: &'static str, text: &str) -> Result<T, InvalidField> {
    serde_json::from_str(text).map_err(|problem| InvalidField::new(field, problem))
}

fn write_pairs(pairs: Vec<(String, String)>) -> v1::NamedValues {
    v1::NamedValues { pairs: pairs.into_iter().map(|(name, value)| v1::NamedValue { name, value }).collect() }
}

fn read_pairs(message: v1::NamedValues) -> Vec<(String, String)> {
    message.pairs.into_iter().map(|pair| (pair.name, pair.value)).collect()
}
