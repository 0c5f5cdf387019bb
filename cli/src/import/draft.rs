//! A tool's draft, and writing drafts as YAML.

use std::collections::BTreeSet;

use remit_types::limits;
use remit_types::names::SystemName;
use serde_json::Value;

use super::json_schema::SchemaResolver;
use super::yaml::{escaped, quoted};

#[derive(Debug, Default)]
pub(crate) struct ToolDraft {
    pub(super) name: String,
    pub(super) description: String,
    /// What its source says of it, which may not be true.
    pub(super) hint: &'static str,
    pub(super) args: Vec<DraftArgument>,
    /// The keys of its `call`, beside those that hold arguments.
    pub(super) call: Vec<(&'static str, String)>,
    pub(super) returns: String,
}

#[derive(Debug)]
pub(super) struct DraftArgument {
    name: String,
    kind: String,
    /// The key of `call` that it goes under, and its name there. `None` if it is in the path.
    sent_as: Option<(&'static str, String)>,
}

impl ToolDraft {
    pub(super) fn add_properties(&mut self, key: &'static str, schema: &Value, schemas: &SchemaResolver<'_>) {
        for (name, (property, is_required)) in schemas.writable(schema) {
            self.add_argument(Some(key), name, schemas.write(property, !is_required));
        }
    }

    /// Returns the name that the argument gets.
    pub(super) fn add_argument(&mut self, key: Option<&'static str>, name: &str, kind: String) -> String {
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
        if !self.args.is_empty() {
            lines.push("  args:".to_owned());
        }
        lines.extend(self.args.iter().map(|argument| format!("    {}: {}", argument.name, argument.kind)));
        lines.push(format!("  call:\n    system: {system}"));
        lines.extend(self.call.iter().map(|(key, value)| format!("    {key}: {value}")));
        for key in BTreeSet::from_iter(self.args.iter().filter_map(|argument| Some(argument.sent_as.as_ref()?.0))) {
            lines.push(format!("    {key}:"));
            for DraftArgument { name, sent_as, .. } in &self.args {
                if let Some((own_key, sent_name)) = sent_as
                    && *own_key == key
                {
                    lines.push(format!("      {}: ${name}", quoted(sent_name)));
                }
            }
        }
        if !self.returns.is_empty() {
            lines.push(format!("  returns: {}", self.returns));
        }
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
