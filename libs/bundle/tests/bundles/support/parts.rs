//! A bundle that is put together from parts.
//!
//! Each part is the keys of a YAML map, without the braces, and is merged into what is there: a map is merged key by
//! key, `null` removes a key, and any other value replaces the one before it.

use std::collections::BTreeMap;

use remit_bundle::CheckedBundle;
use remit_bundle::report::CheckReport;
use remit_config::policy_file::Severity;
use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub(crate) struct BundleParts {
    files: BTreeMap<String, Value>,
}

impl BundleParts {
    /// Merges `keys` into `remit.yaml`.
    pub(crate) fn settings(self, keys: &str) -> Self {
        self.merge("remit.yaml", yaml_map(keys))
    }

    pub(crate) fn system(self, name: &str, keys: &str) -> Self {
        self.merge("remit.yaml", json!({"systems": {name: yaml_map(keys)}}))
    }

    pub(crate) fn lookup(self, name: &str, keys: &str) -> Self {
        self.merge("remit.yaml", json!({"lookups": {name: yaml_map(keys)}}))
    }

    /// Adds a route after those that are there.
    pub(crate) fn route(self, keys: &str) -> Self {
        self.append("remit.yaml", "routes", yaml_map(keys))
    }

    pub(crate) fn tool(self, name: &str, keys: &str) -> Self {
        self.merge("tools/all.yaml", json!({name: yaml_map(keys)}))
    }

    pub(crate) fn profile(self, name: &str, keys: &str) -> Self {
        let path = format!("profiles/{name}.yaml");
        self.merge(&path, json!({"profile": name})).merge(&path, yaml_map(keys))
    }

    pub(crate) fn grant(self, profile: &str, tool: &str, keys: &str) -> Self {
        self.merge(&format!("profiles/{profile}.yaml"), json!({"tools": {tool: yaml_map(keys)}}))
    }

    /// Merges `keys` into the bundle's one file of scenarios.
    pub(crate) fn tests(self, keys: &str) -> Self {
        self.merge("tests/all.yaml", yaml_map(keys))
    }

    /// Sets the steps of the bundle's one scenario. Each is the keys of a map.
    pub(crate) fn scenario(self, steps: &[&str]) -> Self {
        let steps = Value::from_iter(steps.iter().map(|keys| yaml_map(keys)));
        self.merge("tests/all.yaml", json!({"scenarios": {"the scenario": steps}}))
    }

    pub(crate) fn merge(mut self, path: &str, keys: Value) -> Self {
        let file = self.files.entry(path.to_owned()).or_default();
        *file = merged(file.take(), keys);
        self
    }

    fn append(mut self, path: &str, key: &str, item: Value) -> Self {
        let file = self.files.entry(path.to_owned()).or_default();
        let mut items = file[key].as_array().cloned().unwrap_or_default();
        items.push(item);
        file[key] = Value::Array(items);
        self
    }

    /// Each file's path and text. The text is JSON, which is YAML too.
    pub(crate) fn files(&self) -> Vec<(&str, String)> {
        self.files.iter().map(|(path, keys)| (path.as_str(), format!("{keys:#}"))).collect()
    }

    pub(crate) fn compile(&self) -> Result<CheckedBundle, CheckReport> {
        super::compile(&self.files())
    }

    /// Each diagnostic of this severity, as `message. hint`.
    pub(crate) fn diagnostics(&self, severity: Severity) -> Vec<String> {
        let report = self.compile().map_or_else(|report| report, |checked| checked.report);
        let entries = report.entries().filter(|entry| entry.severity == severity);
        entries
            .map(|entry| format!("{}. {}", entry.message, entry.hint.expect("every diagnostic has a hint")))
            .collect()
    }
}

/// Requires that each bundle draws a diagnostic of this severity with the given words in it.
#[track_caller]
pub(crate) fn assert_reports(severity: Severity, cases: &[(BundleParts, &str)]) {
    for (row, (parts, words)) in cases.iter().enumerate() {
        let found = parts.diagnostics(severity);
        assert!(found.iter().any(|text| text.contains(words)), "row {row} should say {words:?}, and says {found:#?}");
    }
}

#[track_caller]
pub(crate) fn assert_reports_none(severity: Severity, parts: &BundleParts) {
    assert_eq!(parts.diagnostics(severity), Vec::<String>::new());
}

/// Reads the keys of a map, with a YAML reader that is not Remit's own.
pub(crate) fn yaml_map(keys: &str) -> Value {
    let text = format!("{{{}}}", keys.replace('\n', "\n "));
    serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub(crate) fn merged(base: Value, more: Value) -> Value {
    let Value::Object(mut base) = base else { return more };
    let Value::Object(more) = more else { return more };
    for (key, value) in more {
        let earlier = base.remove(&key).unwrap_or_default();
        if !value.is_null() {
            base.insert(key, merged(earlier, value));
        }
    }
    Value::Object(base)
}
