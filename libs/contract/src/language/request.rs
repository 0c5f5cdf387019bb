//! What is sent to a system: a template in the terms, and the request that values make of it.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::money::{CurrencyScales, Money};
use remit_types::names::SystemName;
use serde::{Deserialize, Serialize};

use super::reference::{NoValue, Reference};
use super::sql::{self, SqlStatement};
use super::value::Value;

/// Everything but the unreserved characters of RFC 3986.
const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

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
    Http(HttpTemplate),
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

/// An HTTP request with references in place of its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpTemplate {
    /// The method, which no value can change.
    pub method: Method,
    /// The path below the system's address.
    pub path: Vec<PathPiece>,
    /// The query's parameters. A list gives one pair for each item.
    pub query: BTreeMap<String, Template>,
    /// The headers that the call adds to its system's own.
    pub headers: BTreeMap<String, Template>,
    /// A JSON body.
    pub json: Option<Template>,
    /// A form-encoded body.
    pub form: Option<BTreeMap<String, Template>>,
    /// The body is a Protocol Buffers message, in which an empty list is the same as none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drops_empty_lists: bool,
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

/// One part of a templated path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathPiece {
    /// The bundle's own text, which is sent as it is.
    Text(String),
    /// A value, which is percent-encoded so that it stays inside one segment.
    Reference(Reference),
}

/// JSON with references in place of some values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Template {
    /// A constant.
    Literal(Json),
    /// A value. If it is an optional that was left out, its key or item is left out too.
    Reference(Reference),
    /// A list of templates.
    List(Vec<Template>),
    /// An object of templates.
    Map(BTreeMap<String, Template>),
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

type Pairs = Vec<(String, String)>;
type Values<'a> = &'a dyn Fn(&Reference) -> Result<Value, NoValue>;
type SentValues<'a> = &'a dyn Fn(&Reference) -> Result<Json, NoValue>;

impl RequestTemplate {
    /// Every reference that rendering it needs a value for.
    pub fn references(&self) -> Vec<&Reference> {
        match &self.operation {
            OperationTemplate::Http(http) => http.references(),
            OperationTemplate::Mcp(mcp) => mcp.arguments.references(),
            OperationTemplate::Sql { values, .. } => values.iter().collect(),
        }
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

impl HttpTemplate {
    fn references(&self) -> Vec<&Reference> {
        let mut found = Vec::new();
        found.extend(self.path.iter().filter_map(|piece| match piece {
            PathPiece::Reference(reference) => Some(reference),
            PathPiece::Text(_) => None,
        }));
        let named = [&self.query, &self.headers].into_iter().chain(&self.form).flat_map(BTreeMap::values);
        for template in named.chain(&self.json) {
            template.collect_references(&mut found);
        }
        found
    }

    fn render(&self, json_of: SentValues<'_>) -> Option<HttpRequest> {
        if self.drops_empty_lists {
            let mut values = self.references().into_iter().filter_map(|reference| json_of(reference).ok());
            if values.any(|value| holds_an_empty_list(&value)) {
                return None;
            }
        }
        let headers = render_pairs(&self.headers, json_of)?;
        // Anything else might not arrive as it was checked, or might start a header of its own.
        if !headers.iter().all(|(_, value)| is_header_value(value)) {
            return None;
        }

        Some(HttpRequest {
            method: self.method,
            path: render_path(&self.path, json_of)?,
            query: render_pairs(&self.query, json_of)?,
            headers,
            json: self.json.as_ref().map(|template| template.render(json_of)).transpose().ok()?.flatten(),
            form: match &self.form {
                Some(fields) => Some(render_pairs(fields, json_of)?),
                None => None,
            },
        })
    }
}

impl SystemRequest {
    /// What counts against `bytes_sent`: everything in the request that a value can change.
    pub fn size_bytes(&self) -> usize {
        match &self.operation {
            Operation::Http(HttpRequest { path, query, headers, json, form, .. }) => {
                let pairs = [query, headers].into_iter().chain(form).flatten();
                let pair_bytes: usize = pairs.map(|(name, value)| name.len() + value.len()).sum();
                path.len() + pair_bytes + json.as_ref().map_or(0, |json| json.to_string().len())
            }
            Operation::Mcp(mcp) => mcp.arguments.to_string().len(),
            Operation::Sql { values, .. } => values.iter().map(|value| value.to_string().len()).sum(),
        }
    }
}

impl Template {
    /// Every reference in it, however deep.
    pub fn references(&self) -> Vec<&Reference> {
        let mut found = Vec::new();
        self.collect_references(&mut found);
        found
    }

    fn collect_references<'a>(&'a self, found: &mut Vec<&'a Reference>) {
        match self {
            Self::Literal(_) => {}
            Self::Reference(reference) => found.push(reference),
            Self::List(items) => items.iter().for_each(|item| item.collect_references(found)),
            Self::Map(entries) => entries.values().for_each(|entry| entry.collect_references(found)),
        }
    }

    /// `Ok(None)` for an optional that was left out.
    fn render(&self, json_of: SentValues<'_>) -> Result<Option<Json>, NoValue> {
        Ok(Some(match self {
            Self::Literal(json) => json.clone(),
            Self::Reference(reference) => match json_of(reference) {
                Err(NoValue::Omitted) => return Ok(None),
                json => json?,
            },
            Self::List(items) => {
                Json::Array(items.iter().filter_map(|item| item.render(json_of).transpose()).collect::<Result<_, _>>()?)
            }
            Self::Map(entries) => {
                let mut rendered = BTreeMap::new();
                for (name, entry) in entries {
                    rendered.extend(entry.render(json_of)?.map(|json| (name.clone(), json)));
                }
                Json::Object(rendered)
            }
        }))
    }
}

/// Servers trim spaces, and disagree about anything beyond ASCII, so only the rest arrives as it was checked.
pub fn is_header_value(text: &str) -> bool {
    text.trim() == text && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}

fn holds_an_empty_list(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.is_empty() || items.iter().any(holds_an_empty_list),
        Json::Object(entries) => entries.values().any(holds_an_empty_list),
        _ => false,
    }
}

/// A list becomes one pair for each item.
fn render_pairs(templates: &BTreeMap<String, Template>, json_of: SentValues<'_>) -> Option<Pairs> {
    let mut pairs = Vec::new();
    for (name, template) in templates {
        let items = match template.render(json_of).ok()? {
            Some(Json::Array(items)) => items,
            single => single.into_iter().collect(),
        };
        // An empty list makes no pair, and a filter that is not there matches everything.
        if let (Template::Reference(reference), []) = (template, items.as_slice())
            && json_of(reference) != Err(NoValue::Omitted)
        {
            return None;
        }
        for item in items {
            pairs.push((name.clone(), item.as_plain_text()?.to_owned()));
        }
    }
    Some(pairs)
}

fn render_path(pieces: &[PathPiece], json_of: SentValues<'_>) -> Option<String> {
    let mut path = String::new();
    for piece in pieces {
        match piece {
            PathPiece::Text(text) => path.push_str(text),
            PathPiece::Reference(reference) => {
                let value = json_of(reference).ok()?;
                let text = value.as_plain_text().filter(|text| !text.is_empty())?;
                path.extend(utf8_percent_encode(text, ESCAPED_IN_SEGMENT));
            }
        }
    }
    // No encoding keeps these as data: URL parsers resolve `%2E%2E` too.
    if path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return None;
    }
    Some(path)
}
