//! Drafts from an OpenAPI 3 description.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::draft::ToolDraft;
use super::json_schema::{SchemaResolver, items};
use super::yaml::quoted;

/// Remit sets these itself.
const OWN_HEADERS: [&str; 4] = ["accept", "authorization", "content-type", "idempotency-key"];
const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

/// Also gives its entry for `systems`.
pub(crate) fn from_openapi(text: &str) -> Result<(Value, Vec<ToolDraft>)> {
    let text = text.trim_start_matches('\u{feff}');
    let document: Value =
        if text.trim_start().starts_with('{') { serde_json::from_str(text)? } else { serde_saphyr::from_str(text)? };
    let version = document.get("openapi").map(|version| version.to_string()).unwrap_or_default();
    ensure!(version.trim_start_matches('"').starts_with('3'), "it is not OpenAPI 3. Convert a Swagger 2 file first");
    let schemas = SchemaResolver::in_document(&document);
    let mut drafts = Vec::new();
    for (path, item) in document.get("paths").and_then(Value::as_object).into_iter().flatten() {
        let item = schemas.resolve(item);
        drafts.extend(
            METHODS.into_iter().filter_map(|method| Some(draft(method, path, item, item.get(method)?, &schemas))),
        );
    }
    Ok((system(&document, &schemas), drafts))
}

fn system(document: &Value, schemas: &SchemaResolver<'_>) -> Value {
    let address = document.pointer("/servers/0/url").and_then(Value::as_str).unwrap_or("TODO");
    let schemes = document.pointer("/components/securitySchemes").and_then(Value::as_object).into_iter().flatten();
    let mut keys =
        schemes.map(|(_, scheme)| schemas.resolve(scheme)).filter(|scheme| text(scheme, "in") == Some("header"));
    match keys.find_map(|scheme| text(scheme, "name")) {
        Some(header) => json!({"http": address, "bearer": {"env": "TODO"}, "auth_header": header}),
        None => json!({"http": address, "bearer": {"env": "TODO"}}),
    }
}

fn draft(method: &'static str, path: &str, item: &Value, operation: &Value, schemas: &SchemaResolver<'_>) -> ToolDraft {
    let mut draft = ToolDraft {
        name: text(operation, "operationId").map_or(format!("{method} {path}"), str::to_owned),
        description: text(operation, "summary").or(text(operation, "description")).unwrap_or_default().to_owned(),
        hint: match (method, operation.get("deprecated")) {
            (_, Some(Value::Bool(true))) => "It is deprecated",
            ("get", _) => "A GET should only read",
            _ => "It is no GET",
        },
        returns: returns(operation, schemas).unwrap_or_default(),
        ..ToolDraft::default()
    };

    let mut in_path = HashMap::new();
    let mut seen = Vec::new();
    // The operation's own come first, since they override the path's.
    for parameter in items(operation, "parameters")
        .iter()
        .chain(items(item, "parameters"))
        .map(|parameter| schemas.resolve(parameter))
    {
        let Some((name, place)) = text(parameter, "name").zip(text(parameter, "in")).filter(|key| !seen.contains(key))
        else {
            continue;
        };
        seen.push((name, place));
        let is_optional = place != "path" && parameter.get("required") != Some(&Value::Bool(true));
        let kind = schemas.write(parameter.get("schema").unwrap_or(&Value::Null), is_optional);
        match place {
            "path" => {
                let kind = if kind == "text" { "id".to_owned() } else { kind };
                in_path.insert(name, draft.add_argument(None, name, kind));
            }
            "query" => {
                draft.add_argument(Some("query"), name, kind);
            }
            "header" if !is_optional && !OWN_HEADERS.contains(&&*name.to_lowercase()) => {
                draft.add_argument(Some("headers"), name, kind);
            }
            _ => {}
        }
    }

    let rename = |piece: &str| match piece.split_once('}') {
        Some((name, rest)) => format!("{}}}{rest}", in_path.get(name).map_or(name, String::as_str)),
        None => piece.to_owned(),
    };
    draft.call.push((method, quoted(&Vec::from_iter(path.split('{').map(rename)).join("{"))));

    if method != "get"
        && let Some(body) = operation.get("requestBody")
    {
        let body = schemas.resolve(body);
        let before = draft.args.len();
        match (schema_for(body, "json"), schema_for(body, "x-www-form-urlencoded")) {
            (Some(schema), _) => draft.add_properties("json", schema, schemas),
            (_, Some(schema)) => draft.add_properties("form", schema, schemas),
            _ => {}
        }
        if draft.args.len() == before {
            draft.call.push(("TODO", "its body is not a JSON object or a form with named fields".to_owned()));
        }
    }
    draft
}

fn returns(operation: &Value, schemas: &SchemaResolver<'_>) -> Option<String> {
    let (_, response) = operation.get("responses")?.as_object()?.iter().find(|(status, _)| status.starts_with('2'))?;
    let schema = schemas.resolve(schema_for(schemas.resolve(response), "json")?);
    let (rows, record) = schema.get("items").map_or(("", schema), |row| ("rows: ., ", row));
    Some(match Vec::from_iter(schemas.properties(record).into_keys().map(|name| quoted(name))).join(", ") {
        fields if fields.is_empty() => "{}   # TODO: its fields are not described here".to_owned(),
        fields => format!("{{{rows}fields: [{fields}]}}   # TODO: keep only what an agent needs"),
    })
}

fn schema_for<'a>(body: &'a Value, media: &str) -> Option<&'a Value> {
    body.get("content")?.as_object()?.iter().find(|(name, _)| name.contains(media))?.1.get("schema")
}

fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}
