//! JSON Schemas for editors, made from the same types that read the files.

use serde_json::{Value, json};

use super::profile::ProfileFile;
use super::scenario::TestsFile;
use super::settings::SettingsFile;
use super::tool::ToolsFile;
use crate::reader::typed::{Definitions, FromYaml};

/// The schema of each kind of file, under its name.
pub fn schemas() -> [(&'static str, Value); 4] {
    [
        ("remit", schema::<SettingsFile>("remit.yaml")),
        ("tools", schema::<ToolsFile>("Remit tools")),
        ("profile", schema::<ProfileFile>("A Remit profile")),
        ("tests", schema::<TestsFile>("Remit scenarios")),
    ]
}

fn schema<T: FromYaml>(title: &str) -> Value {
    let mut definitions = Definitions::new();
    let file = T::schema(&mut definitions);
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        "allOf": [file],
        "definitions": definitions,
    })
}
