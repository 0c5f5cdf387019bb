//! What is sent to a system: a template in the terms, and the request that values make of it.

mod http;
mod key_order;
mod parameters;
mod rendered;
mod template;
mod xml;

use remit_types::json::Json;
use remit_types::money::{CurrencyScales, Money};
use remit_types::names::SystemName;
use serde::{Deserialize, Serialize};

pub use self::http::{HttpTemplate, PathPiece, RESERVED_IN_URL, is_header_value};
pub use self::key_order::KeyOrder;
pub use self::rendered::{HttpRequest, McpRequest, Method, Operation, ReplyFormat, SystemRequest};
use self::template::SentValues;
pub use self::template::{FormatPiece, HoleText, Template};
pub use self::xml::{ATTRIBUTE_MARK, TEXT_KEY, is_xml_name};
use super::reference::{NoValue, Reference};
use super::sql::{self, SqlStatement};
use super::value::Value;

/// A request with references in place of its values: the `call` of a tool or lookup, or a reconcile query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestTemplate {
    /// The system that it goes to.
    pub system: SystemName,
    /// What it asks of that system.
    pub operation: OperationTemplate,
    /// How amounts are written in it.
    pub money: MoneyForm,
    /// The system's own decimal places, as they were when the terms were compiled.
    pub scales: CurrencyScales,
}

/// The part of a [`RequestTemplate`] that depends on the kind of system.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum OperationTemplate {
    /// An HTTP request, which may stand for a gRPC call.
    Http(Box<HttpTemplate>),
    /// A call of an MCP server's tool.
    Mcp(McpRequest<Template>),
    /// A SQL statement with parameters.
    Sql {
        /// The bundle's own SQL.
        statement: SqlStatement,
        /// What each parameter is bound to, by its index.
        values: Vec<Reference>,
    },
}

/// How a system wants an amount written.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MoneyForm {
    /// `"40.00"`
    #[default]
    Decimal,
    /// `40.00`
    Number,
    /// `4000`
    MinorUnits,
}

type Values<'a> = &'a dyn Fn(&Reference) -> Result<Value, NoValue>;

impl RequestTemplate {
    /// Every reference that rendering it needs a value for.
    pub fn references(&self) -> Vec<&Reference> {
        match &self.operation {
            OperationTemplate::Http(http) => http.references(),
            OperationTemplate::Mcp(mcp) => mcp.arguments.references(),
            OperationTemplate::Sql { values, .. } => values.iter().collect(),
        }
    }

    /// The templates of its values, other than those of a path or a SQL statement.
    pub fn templates(&self) -> Vec<&Template> {
        match &self.operation {
            OperationTemplate::Http(http) => http.templates().collect(),
            OperationTemplate::Mcp(mcp) => vec![&mcp.arguments],
            OperationTemplate::Sql { .. } => Vec::new(),
        }
    }

    /// The values that fill a `{+name}` in its path.
    pub fn segments(&self) -> impl Iterator<Item = &Reference> {
        let path = if let OperationTemplate::Http(http) = &self.operation { http.path.as_slice() } else { &[] };
        path.iter().filter_map(|piece| if let PathPiece::Segments(value) = piece { Some(value) } else { None })
    }

    /// Whether its reply is read as XML.
    pub fn has_xml_reply(&self) -> bool {
        matches!(&self.operation, OperationTemplate::Http(http) if matches!(http.reply, ReplyFormat::Xml { .. }))
    }

    /// The text that says when this system takes two values for one thing.
    pub(crate) fn canonical_text(&self, value: &Value) -> String {
        match self.operation {
            OperationTemplate::Http(_) | OperationTemplate::Mcp(_) => value.canonical_text(),
            OperationTemplate::Sql { .. } => sql::canonical_sql_value(&value.canonical_text()),
        }
    }

    /// `None` if a value is missing, would vanish, or would not stay data where it goes.
    pub(crate) fn render(&self, values: Values<'_>) -> Option<SystemRequest> {
        self.render_sent(&|reference| self.as_sent(&values(reference)?).ok_or(NoValue::Missing))
    }

    /// `None` if it holds an amount that is finer than this system can count.
    pub(crate) fn as_sent(&self, value: &Value) -> Option<Json> {
        value.to_json_with(&|money: Money| match self.money {
            MoneyForm::Decimal => Some(Json::String(money.amount().to_string())),
            MoneyForm::Number => Some(Json::Number(money.amount().into())),
            MoneyForm::MinorUnits => self.scales.to_minor_units(money).map(Json::from),
        })
    }

    pub(crate) fn render_sent(&self, json_of: SentValues<'_>) -> Option<SystemRequest> {
        let operation = match &self.operation {
            OperationTemplate::Http(http) => Operation::Http(http.render(json_of)?),
            OperationTemplate::Mcp(mcp) => Operation::Mcp(McpRequest {
                tool: mcp.tool.clone(),
                schema: mcp.schema,
                arguments: mcp.arguments.render(json_of).ok()??,
                error_is_refusal: mcp.error_is_refusal,
            }),
            OperationTemplate::Sql { statement, values } => {
                let bind = |reference| match json_of(reference) {
                    Ok(json) => Some(json),
                    Err(NoValue::Omitted) => Some(Json::Null),
                    Err(NoValue::Missing) => None,
                };
                Operation::Sql { statement: statement.clone(), values: values.iter().map(bind).collect::<Option<_>>()? }
            }
        };
        Some(SystemRequest { system: self.system.clone(), operation })
    }
}
