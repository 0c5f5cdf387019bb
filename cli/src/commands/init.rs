//! `remit init` and `remit schema`: files to start from, and help for an editor.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::global_args::GlobalArgs;
use crate::starter;

const SCHEMAS: &str = ".schemas";

#[derive(Debug, Args)]
pub(super) struct InitArgs {
    /// The folder to write the bundle in
    #[arg(default_value = ".")]
    bundle: PathBuf,
}

#[derive(Debug, Args)]
pub(super) struct SchemaArgs {
    /// The folder to write them in
    #[arg(default_value = SCHEMAS)]
    folder: PathBuf,
    /// Print this bundle's Cedar schema instead
    #[arg(long, value_name = "BUNDLE", conflicts_with = "folder")]
    cedar: Option<PathBuf>,
}

impl InitArgs {
    pub(super) fn run(self, globals: &GlobalArgs) -> Result<()> {
        for taken in
            starter::FILES.iter().map(|(path, _)| *path).chain(["remit.yml"]).map(|path| self.bundle.join(path))
        {
            ensure!(!taken.exists(), "{} exists, so nothing was written. Choose another folder", taken.display());
        }
        for (path, text) in starter::FILES {
            let schema = match path.split_once('/') {
                Some(("profiles", _)) => format!("../{SCHEMAS}/profile"),
                Some((kind, _)) => format!("../{SCHEMAS}/{kind}"),
                None => format!("{SCHEMAS}/remit"),
            };
            write(&self.bundle.join(path), &format!("# yaml-language-server: $schema={schema}.json\n{text}"))?;
        }
        write_schemas(&self.bundle.join(SCHEMAS))?;
        let folder = self.bundle.display();
        let files = starter::FILES.map(|(path, _)| path);
        let text = format!("wrote {} in {folder}\nnext: remit check {folder} && remit test {folder}", files.join(", "));
        globals.show(&json!({"files": files}), text)
    }
}

impl SchemaArgs {
    pub(super) fn run(self, globals: &GlobalArgs) -> Result<()> {
        if let Some(bundle) = &self.cedar {
            let schema = remit_policy::cedar::schema::schema(&remit_bundle::load(bundle)?.bundle);
            return globals.show(&json!({"schema": schema}), schema.trim_end());
        }
        let files = write_schemas(&self.folder)?;
        globals.show(&json!({"files": files}), format!("wrote {} in {}", files.join(", "), self.folder.display()))
    }
}

fn write_schemas(folder: &Path) -> Result<Vec<String>> {
    let write_one = |(name, schema)| {
        let file = format!("{name}.json");
        write(&folder.join(&file), &format!("{schema:#}\n")).map(|()| file)
    };
    remit_bundle::schema::json_schema::schemas().into_iter().map(write_one).collect()
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
