//! The options that every command takes, and printing in the form that they ask for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use remit_evidence::keyring::Keyring;
use remit_server::keys::{keyring_path, read_keyring};
use serde::Serialize;

use crate::terminal;

#[derive(Debug, Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct GlobalArgs {
    /// Print one JSON object, for programs
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The state folder of `remit dev`. The default is .remit
    #[arg(long, global = true, value_name = "DIR", env = "REMIT_STATE")]
    pub(super) state: Option<PathBuf>,
    /// On one machine only: act as this workload or person
    #[arg(long = "as", global = true, value_name = "NAME")]
    pub(super) acting_as: Option<String>,
}

impl GlobalArgs {
    pub(super) fn state_folder(&self) -> PathBuf {
        self.state.clone().unwrap_or(".remit".into())
    }

    /// Prints `value` for programs, or `text` for people.
    pub(super) fn show(&self, value: &impl Serialize, text: impl fmt::Display) -> Result<()> {
        Ok(if self.json { terminal::print_json(value) } else { terminal::print(text) }?)
    }

    /// Prints `{name: items}` for programs. For people, each item has a paragraph.
    pub(super) fn list<T: Serialize>(
        &self,
        name: &str,
        items: &[T],
        describe: fn(&T) -> String,
        if_none: &str,
    ) -> Result<()> {
        let text = if items.is_empty() {
            if_none.to_owned()
        } else {
            items.iter().map(describe).collect::<Vec<_>>().join("\n\n")
        };
        self.show(&BTreeMap::from([(name, items)]), text)
    }

    /// The one that is named, or else that of `remit dev`.
    pub(super) fn keyring(&self, named: Option<&Path>) -> Result<Keyring> {
        read_keyring(named.unwrap_or(&keyring_path(&self.state_folder())))
            .context("this needs the keyring. Pass --keyring FILE")
    }
}
