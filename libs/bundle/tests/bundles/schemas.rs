//! The schemas, under a validator and a YAML reader that know nothing of Remit.

use std::fs;

use boon::{Compiler, Schemas};
use serde_json::Value;

use crate::support::example_folders;
use crate::support::refund::{OPEN, bundle};

fn validate(path: &str, text: &str) -> Result<(), String> {
    let kind = path.split(['/', '.']).next().unwrap().replace("profiles", "profile");
    let (_, schema) = remit_bundle::schema::json_schema::schemas().into_iter().find(|(name, _)| *name == kind).unwrap();
    let mut compiler = Compiler::new();
    let mut schemas = Schemas::new();
    compiler.add_resource("schema.json", schema).unwrap();
    let schema = compiler.compile("schema.json", &mut schemas).unwrap();
    let document: Value = serde_saphyr::from_str(text).unwrap();
    schemas.validate(&document, schema).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_example_fits_its_schema() {
    let list = |folder: std::path::PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for example in example_folders() {
        let files = ["tools", "profiles", "tests"].into_iter().flat_map(|folder| list(example.join(folder)));
        for file in files.chain([example.join("remit.yaml")]) {
            let path = file.strip_prefix(&example).unwrap().to_str().unwrap();
            assert_eq!(validate(path, &fs::read_to_string(&file).unwrap()), Ok(()), "{}", file.display());
        }
    }
}

#[test]
fn so_do_the_keys_that_no_example_has() {
    let parts = bundle()
        .lookup("payment", "minor_units: {fields: ['a[].b'], whole: [c], currency: GBP}")
        .refund_tool("not_moved: [list_price]")
        .read_grant(
            "args: {ticket_id: {prefix: {$verbatim: task.}, within_days_of: now, days: 1, zone: Europe/London}}",
        )
        .scenario(&[OPEN, "wait: 1h"]);
    for (path, text) in parts.files() {
        assert_eq!(validate(path, &text), Ok(()), "{path}");
    }
}

#[test]
fn a_mistake_does_not() {
    for (parts, wrong_file) in [
        (bundle().system("desk", "timout: 5s"), "remit.yaml"),
        (bundle().refund_tool("duty: write"), "tools/all.yaml"),
        (bundle().profile("refund", "lifetime_s: null"), "profiles/refund.yaml"),
        (bundle().scenario(&[OPEN, "sleep: 1h"]), "tests/all.yaml"),
    ] {
        let refused = parts.files().into_iter().filter(|(path, text)| validate(path, text).is_err());
        assert_eq!(Vec::from_iter(refused.map(|(path, _)| path)), [wrong_file]);
    }
}
