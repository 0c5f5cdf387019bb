//! From a description to drafts, and from those to what a bundle's compiler makes of them.

mod bundles;
mod mcp;
mod replies;
mod requests;
mod systems;
mod types;

use remit_bundle::CheckedBundle;
use remit_bundle::reader::sources::BundleSources;
use serde_json::{Value, json};

use super::error::ImportError;
use super::openapi::from_openapi;
use super::selection::Selection;

const SETTINGS: &str =
    "{format: 1, systems: {shop: {http: 'https://shop.example'}, server: {mcp: 'https://shop.example'}}}";

fn import(description: &str) -> Result<String, ImportError> {
    from_openapi("shop".parse().unwrap(), description, Selection::default())?.to_yaml()
}

/// The drafts for a description whose only operation is `send`, with these keys.
fn operation(method: &str, path: &str, keys: &str) -> String {
    let components =
        "{schemas: {Node: {properties: {next: {$ref: '#/components/schemas/Node'}}}, a b: {type: boolean}}}";
    import(&format!(
        "{{openapi: 3.1.0, components: {components}, paths: {{'{path}': {{{method}: {{operationId: send, {keys}}}}}}}}}"
    ))
    .unwrap()
}

fn post(keys: &str) -> String {
    operation("post", "/parcels", keys)
}

fn body(media: &str, schema: &str) -> String {
    post(&format!("requestBody: {{required: true, content: {{'{media}': {{schema: {schema}}}}}}}"))
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// What the draft of `send` has at `pointer`.
fn at(drafts: &str, pointer: &str) -> Value {
    yaml(drafts)["send"].pointer(pointer).cloned().unwrap_or(json!(null))
}

/// Its comments, as one line.
fn comments(drafts: &str) -> String {
    Vec::from_iter(drafts.lines().filter_map(|line| Some(line.split_once("# ")?.1.trim()))).join(" ")
}

/// The error is the report, as it is printed.
fn compile(files: &[(&str, &str)]) -> Result<CheckedBundle, String> {
    let files = [("remit.yaml", SETTINGS)].into_iter().chain(files.iter().copied());
    remit_bundle::compile(BundleSources::from_texts(files)).map_err(|report| report.render(false))
}

/// Fills in what every draft leaves open, and takes each guess about money.
fn classify(drafts: &str) -> String {
    let duty = if drafts.contains("    get: ") {
        "duty: read"
    } else {
        "effects: [sends]\n  reversible: false\n  object: []\n  once_per: task\n  duty: commit"
    };
    [
        ("  owner: ", "  sends_to: []\n  owner: shop"),
        ("  duty: TODO", &format!("  {duty}")),
        ("risk: TODO", "risk: low"),
        ("currency: TODO", "currency: GBP"),
        ("cost: TODO", "cost: {at_most: 500}"),
        ("money: TODO", "money: minor_units"),
    ]
    .iter()
    .fold(drafts.to_owned(), |text, (open, settled)| text.replace(open, settled))
}

/// Requires that a bundle takes the drafts as they are, and once they are classified, unless they have a `TODO` left.
#[track_caller]
fn assert_compiles(drafts: &str) {
    assert!(compile(&[("tools/shop.yaml", drafts)]).unwrap().bundle.catalog.tools.is_empty());
    let classified = classify(drafts);
    let is_blocked = yaml(&classified).to_string().contains("\"TODO\"");
    match compile(&[("tools/shop.yaml", &classified)]) {
        Ok(checked) => assert!(!is_blocked && !checked.bundle.catalog.tools.is_empty(), "{classified}"),
        Err(report) => assert!(is_blocked && report.contains("TODO"), "{report}\n{classified}"),
    }
}
