//! Drafts of an MCP server's tools.

use remit_connectors::mcp::ListedTool;
use remit_types::digest::Digest;

use super::*;
use crate::import::mcp::from_mcp;

fn drafts(definition: &str) -> String {
    let definition = serde_json::from_str(&yaml(definition).to_string()).unwrap();
    let tool = ListedTool { name: "send".to_owned(), digest: Digest::of("test", ["send"]), definition };
    from_mcp("server".parse().unwrap(), &json!({}), &[tool], Selection::default()).unwrap().to_yaml().unwrap()
}

#[test]
fn its_schemas_give_its_arguments_and_its_result() {
    for (definition, pointer, expected) in [
        ("{inputSchema: {type: object}}", "/args", "null"),
        (
            "{inputSchema: {properties: {key: {$ref: '#/$defs/a'}}, $defs: {a: {const: b}}}}",
            "/call/arguments",
            "{key: $arg_key}",
        ),
        (
            "{inputSchema: {properties: {a: {anyOf: [{type: integer}, {type: 'null'}], default: null}}}}",
            "/args/a",
            "{type: integer, optional: true}",
        ),
        ("{inputSchema: {additionalProperties: {type: string}}}", "/args", "null"),
        ("{outputSchema: {properties: {km: {type: number}}}}", "/returns", "{fields: [km]}"),
        ("{outputSchema: {properties: {result: {type: string}}}}", "/returns", "{text: true}"),
        (
            "{outputSchema: {required: [a], properties: {a: {items: {properties: {b: {}}}}}}}",
            "/returns",
            "{rows: a, fields: [b]}",
        ),
    ] {
        let drafts = drafts(definition);
        assert_eq!(at(&drafts, pointer), yaml(expected), "{drafts}");
        assert_compiles(&drafts);
    }
}
