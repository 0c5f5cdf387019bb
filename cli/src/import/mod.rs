//! Drafts of tools. Only a person can say what a tool does, so `remit check` refuses each until they have.

pub mod openapi;

mod json_schema;

use std::collections::BTreeSet;

use anyhow::Result;
use remit_connectors::mcp::ListedTool;
use remit_types::limits;
use remit_types::names::SystemName;
use serde_json::Value;

use self::json_schema::SchemaResolver;

#[derive(Debug, Default)]
pub(crate) struct ToolDraft {
    name: String,
    description: String,
    /// What its source says of it, which may not be true.
    hint: &'static str,
    args: Vec<DraftArgument>,
    /// The keys of its `call`, beside those that hold arguments.
    call: Vec<(&'static str, String)>,
    returns: String,
}

#[derive(Debug)]
struct DraftArgument {
    name: String,
    kind: String,
    /// The key of `call` that it goes under, and its name there. `None` if it is in the path.
    sent_as: Option<(&'static str, String)>,
}

pub(crate) fn from_mcp(tool: &ListedTool) -> Result<ToolDraft> {
    let definition = serde_json::to_value(&tool.definition)?;
    let schema = definition.get("inputSchema").unwrap_or(&Value::Null);
    let mut draft = ToolDraft {
        name: tool.name.clone(),
        description: definition.get("description").and_then(Value::as_str).unwrap_or_default().to_owned(),
        hint: match definition.pointer("/annotations/readOnlyHint") {
            Some(Value::Bool(true)) => "Its server says that it only reads",
            _ => "Its server does not say that it only reads",
        },
        call: vec![("tool", quoted(&tool.name)), ("schema", tool.digest.to_string())],
        returns: "{text: true}".to_owned(),
        ..ToolDraft::default()
    };
    draft.add_properties("arguments", schema, &SchemaResolver::in_document(schema));
    Ok(draft)
}

impl ToolDraft {
    fn add_properties(&mut self, key: &'static str, schema: &Value, schemas: &SchemaResolver<'_>) {
        for (name, (property, is_required)) in schemas.writable(schema) {
            self.add_argument(Some(key), name, schemas.write(property, !is_required));
        }
    }

    /// Returns the name that the argument gets.
    fn add_argument(&mut self, key: Option<&'static str>, name: &str, kind: String) -> String {
        // In a request, these would also mean Remit's own values.
        let is_reserved =
            |name: &str| ["args", "cost", "key", "principal", "task", "tenant", "workload"].contains(&name);
        let own = free_name(name, |name| is_reserved(name) || self.args.iter().any(|argument| argument.name == name));
        self.args.push(DraftArgument { name: own.clone(), kind, sent_as: key.map(|key| (key, name.to_owned())) });
        own
    }

    fn lines(&self, name: &str, system: &SystemName) -> Vec<String> {
        let mut lines = vec![
            format!("\n{name}:\n  version: 1\n  owner:       # TODO"),
            format!("  description: {}", quoted(self.description.trim())),
            format!("  duty: TODO   # read, prepare, commit or compensate. {}", self.hint),
            "  risk: TODO   # low, medium or high".to_owned(),
        ];
        lines.extend((!self.args.is_empty()).then(|| "  args:".to_owned()));
        lines.extend(self.args.iter().map(|argument| format!("    {}: {}", argument.name, argument.kind)));
        lines.push(format!("  call:\n    system: {system}"));
        lines.extend(self.call.iter().map(|(key, value)| format!("    {key}: {value}")));
        for key in BTreeSet::from_iter(self.args.iter().filter_map(|argument| Some(argument.sent_as.as_ref()?.0))) {
            lines.push(format!("    {key}:"));
            for DraftArgument { name, sent_as, .. } in &self.args {
                lines.extend(
                    sent_as
                        .iter()
                        .filter(|place| place.0 == key)
                        .map(|place| format!("      {}: ${name}", quoted(&place.1))),
                );
            }
        }
        lines.extend((!self.returns.is_empty()).then(|| format!("  returns: {}", self.returns)));
        lines
    }
}

pub(crate) fn write(system: &SystemName, settings: &Value, drafts: Vec<ToolDraft>) -> String {
    let mut lines = vec![
        "# Drafts. Delete those that you do not need, and classify the rest by the worst that a hostile caller could do.".to_owned(),
        "# A tool that writes also needs `effects`, `reversible`, `object` and `once_per`. Give money, paths and".to_owned(),
        "# addresses their own types. Models read each description, so check that it says nothing else to them.".to_owned(),
        format!("#\n# Under `systems` in remit.yaml:\n#   {system}: {}", escaped(&settings.to_string())),
    ];
    let mut names = BTreeSet::new();
    for draft in drafts {
        let name = free_name(&draft.name, |name| names.contains(name));
        lines.extend(draft.lines(&name, system));
        names.insert(name);
    }
    lines.join("\n")
}

/// The nearest name that a bundle can have, and that is not taken.
fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    name.truncate(limits::NAME_BYTES - 8);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert(0, '_');
    }
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// As a YAML scalar that stays one, whatever its source wrote.
fn quoted(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && !["true", "false", "null"].contains(&text);
    if is_word { text.to_owned() } else { escaped(&Value::from(text).to_string()) }
}

/// Spells out what a reviewer could not see, or YAML would take for a line break.
fn escaped(json: &str) -> String {
    let spell = |c: char| match c {
        _ if c.is_ascii_graphic() || c.escape_debug().len() == 1 => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    json.chars().map(spell).collect()
}
