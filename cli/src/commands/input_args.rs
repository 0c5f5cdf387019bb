//! A task's inputs, as `--input NAME=VALUE`.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use clap::Args;

use crate::error::UsageError;

#[derive(Debug, Args)]
pub(super) struct InputArgs {
    /// One of the profile's inputs. Give a list or a record as JSON
    #[arg(long = "input", value_name = "NAME=VALUE")]
    inputs: Vec<String>,
}

impl InputArgs {
    pub(super) fn parse(&self) -> Result<Vec<(String, String)>> {
        let mut inputs = Vec::new();
        let mut seen = BTreeSet::new();
        for input in &self.inputs {
            let Some((name, value)) = input.split_once('=') else {
                bail!(UsageError(format!("`--input {input}` has no value. Write `--input {input}=VALUE`")));
            };
            let is_first = seen.insert(name);
            ensure!(is_first, UsageError(format!("the input `{name}` is given twice. Give a list as JSON")));
            inputs.push((name.to_owned(), value.to_owned()));
        }
        Ok(inputs)
    }
}
