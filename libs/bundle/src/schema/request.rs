//! The keys that calls, lookups and reconcile queries have in common.

use remit_contract::language::request::{Method, MoneyForm};
use remit_types::names::SystemName;

use crate::reader::typed::{List, Map, Property};
use crate::reader::yaml::YamlNode;

pub(crate) struct RequestKeys<'a> {
    pub(crate) system: &'a Property<SystemName>,
    pub(crate) paths: [(Method, &'a Property<String>); 5],
    pub(crate) query: &'a Property<Map<String, YamlNode>>,
    pub(crate) headers: &'a Property<Map<String, YamlNode>>,
    pub(crate) json: &'a Property<YamlNode>,
    pub(crate) form: &'a Property<Map<String, YamlNode>>,
    pub(crate) xml: &'a Property<YamlNode>,
    pub(crate) reply: &'a Property<ReplyWord>,
    pub(crate) lists: &'a Property<List<String>>,
    pub(crate) sql: &'a Property<String>,
    pub(crate) tool: &'a Property<String>,
    pub(crate) schema: &'a Property<String>,
    pub(crate) arguments: &'a Property<Map<String, YamlNode>>,
    pub(crate) on_error: &'a Property<ErrorWord>,
    pub(crate) money: &'a Property<MoneyForm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ErrorWord {
    Unknown,
    Rejected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ReplyWord {
    Json,
    Xml,
}

macro_rules! request_record {
    ($name:ident { $($more:tt)* }) => {
        record! {
            $name {
                $($more)*
                /// A system from remit.yaml.
                [required] system: remit_types::names::SystemName,
                /// The path to GET. `{name}` is one percent-encoded segment, and `{+name}` is several.
                get: String,
                /// The path to POST to.
                post: String,
                /// The path to PUT to.
                put: String,
                /// The path to PATCH.
                patch: String,
                /// The path to DELETE.
                delete: String,
                /// Query parameters. `$name` is a reference. `{$join: $list}` has commas between items, and `{$brackets: $value}` is sent as `name[key]`.
                query: Map<String, $crate::reader::yaml::YamlNode>,
                /// The JSON body. `$name` is a reference, `$$` a dollar sign, `{$format: "a={a}"}` is text with values in it, and `{$verbatim: VALUE}` is sent as it is written.
                json: $crate::reader::yaml::YamlNode,
                /// The fields of a URL-encoded body.
                form: Map<String, $crate::reader::yaml::YamlNode>,
                /// An XML body: a map with one key. `"@name"` is an attribute, and a list repeats its element.
                xml: $crate::reader::yaml::YamlNode,
                /// How the reply is written: `json`, or `xml`, which is the default beside an XML body.
                reply: $crate::schema::request::ReplyWord,
                /// Further elements of an XML reply that are lists, even with one item.
                lists: List<String>,
                /// Further headers. `$name` is a reference.
                headers: Map<String, $crate::reader::yaml::YamlNode>,
                /// For a database: one statement, in which each `$name` is a bound parameter.
                sql: String,
                /// For an MCP server: the name of its tool.
                tool: String,
                /// The digest of that tool's input schema, as `remit import mcp` gives it.
                schema: String,
                /// That tool's arguments. `$name` is a reference.
                arguments: Map<String, $crate::reader::yaml::YamlNode>,
                /// What an error from that tool means for a write. The default is `unknown`.
                on_error: $crate::schema::request::ErrorWord,
                /// How the system wants money written: `decimal`, `number` or `minor_units`.
                money: remit_contract::language::request::MoneyForm,
            }
        }

        impl $name {
            pub(crate) fn keys(&self) -> $crate::schema::request::RequestKeys<'_> {
                use remit_contract::language::request::Method::*;
                let Self { system, get, post, put, patch, delete, query, headers, json, form, .. } = self;
                let Self { xml, reply, lists, sql, tool, schema, arguments, on_error, money, .. } = self;
                let paths = [(Get, get), (Post, post), (Put, put), (Patch, patch), (Delete, delete)];
                $crate::schema::request::RequestKeys {
                    system, paths, query, headers, json, form, xml, reply, lists, sql, tool, schema, arguments, on_error, money,
                }
            }
        }
    };
}
pub(super) use request_record;
