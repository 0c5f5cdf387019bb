//! The schemas, under a validator and a YAML reader that know nothing of Remit.

use std::fs;

use boon::{Compiler, Schemas};
use serde_json::Value;

use crate::{examples, refund_with};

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
    for bundle in list(examples()).filter(|path| path.is_dir()) {
        let files = ["tools", "profiles", "tests"].into_iter().flat_map(|folder| list(bundle.join(folder)));
        for file in files.chain([bundle.join("remit.yaml")]) {
            let path = file.strip_prefix(&bundle).unwrap().to_str().unwrap();
            assert_eq!(validate(path, &fs::read_to_string(&file).unwrap()), Ok(()), "{}", file.display());
        }
    }
}

#[test]
fn so_do_the_forms_that_no_example_has() {
    let changes = [
        (r#"get: "/payments/{payment_id}""#, r#"get: /p, minor_units: {fields: ["a[].b"], whole: [c], currency: GBP}"#),
        ("  cost: amount\n", "  cost: amount\n  not_moved: [list_price]\n"),
        ("{equals: ticket_id}", "{prefix: {$verbatim: task.}, within_days_of: now, days: 1, zone: Europe/London}"),
    ];
    for (path, text) in refund_with(&changes) {
        assert_eq!(validate(path, &text), Ok(()), "{path}");
    }
}

#[test]
fn a_slip_does_not() {
    for change in
        [("timeout:", "timout:"), ("duty: commit", "duty: write"), ("lifetime_s: 1200\n", ""), ("wait:", "sleep:")]
    {
        let faulty = refund_with(&[change]).iter().filter(|(path, text)| validate(path, text).is_err()).count();
        assert_eq!(faulty, 1, "{change:?}");
    }
}
