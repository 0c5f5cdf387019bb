//! The file that an import prints.

use remit_types::limits;
use remit_types::names::SystemName;

use super::draft::ToolDraft;
use super::error::ImportError;
use super::yaml::{Entry, Node, write_comment};

const INTRODUCTION: &str = "\
# Drafts. Each is left out of the bundle while it has `duty: TODO`. Classify those that you need by the worst that a
# hostile caller could do. A tool that writes also needs `effects`, `reversible`, `object` and `once_per`.
# Models read each description, so check that it says nothing else to them.
#
# Under `systems` in remit.yaml:";

#[derive(Debug)]
pub(crate) struct DraftsFile {
    pub(super) system: SystemName,
    /// Its entry for `systems`.
    pub(super) settings: Node,
    pub(crate) tools: Vec<ToolDraft>,
    /// What has no draft, and why.
    pub(crate) left_out: Vec<String>,
}

impl DraftsFile {
    pub(crate) fn to_yaml(&self) -> Result<String, ImportError> {
        let mut settings = Vec::new();
        Entry::new(self.system.as_str(), self.settings.clone()).write("  ", &mut settings);
        let mut lines = vec![INTRODUCTION.to_owned()];
        lines.extend(settings.iter().flat_map(|text| text.lines()).map(|line| format!("# {line}")));
        if !self.left_out.is_empty() {
            lines.push("#\n# Not drafted:".to_owned());
        }
        for part in &self.left_out {
            write_comment(&format!("- {part}"), "", &mut lines);
        }
        for tool in &self.tools {
            lines.push(String::new());
            tool.to_entry(self.system.as_str()).write("", &mut lines);
        }

        let yaml = lines.join("\n");
        if yaml.len() >= limits::BUNDLE_FILE_BYTES || most_values(&yaml) > limits::YAML_NODES {
            return Err(ImportError::TooLarge);
        }
        Ok(yaml)
    }
}

/// No fewer than a bundle's reader counts: a key and a value for each colon, each item of a list, and long texts.
fn most_values(yaml: &str) -> usize {
    2 * yaml.matches(':').count() + yaml.matches([',', '[']).count() + yaml.len() / 64
}
