//! `remit keys`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use remit_evidence::service::Service;
use remit_server::keys;
use remit_server::reload::keyring_checksum;
use serde_json::json;
use strum::VariantNames;

use super::global_args::GlobalArgs;
use crate::terminal;

#[derive(Debug, Subcommand)]
pub(super) enum KeysCommand {
    /// Write one private key for each service, and the keyring
    Init {
        /// The folder to write them to
        folder: PathBuf,
        /// A name that no other deployment has. Votes and receipts carry it
        #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        deployment: String,
    },
    /// Rotate, first step: make each service's next key, and list it in the keyring
    Add(RotationArgs),
    /// Second step: put the next key in the place of the one that signs
    Switch(RotationArgs),
    /// Last step: take earlier keys out of the keyring. The executor's stay, since receipts need them
    Retire(RotationArgs),
    /// Print the executor's public keys, for an OAuth server that exchanges its tokens
    Jwks {
        /// The default is that of `remit dev`
        #[arg(long, value_name = "FILE", env = "REMIT_KEYRING")]
        keyring: Option<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub(super) struct RotationArgs {
    /// The folder that `remit keys init` wrote
    folder: PathBuf,
    /// The default is all of them
    #[arg(value_parser = PossibleValuesParser::new(Service::VARIANTS).try_map(|name| name.parse::<Service>()))]
    services: Vec<Service>,
}

impl KeysCommand {
    pub(super) fn run(self, globals: &GlobalArgs) -> Result<()> {
        let (folder, next) = match self {
            Self::Jwks { keyring } => return Ok(terminal::print_json(&globals.keyring(keyring.as_deref())?.jwks())?),
            Self::Init { folder, deployment } => {
                keys::create(&folder, deployment)?;
                (folder, "Give each service only its own key, and everybody the keyring")
            }
            Self::Add(rotation) => (
                rotation.run_step(keys::add_next)?,
                "Give the keyring to every service and every guard. Once all have it, run `remit keys switch`",
            ),
            Self::Switch(rotation) => (
                rotation.run_step(keys::switch_to_next)?,
                "Give each service its new key. Once every task that is open by then has ended, run `remit keys retire`",
            ),
            Self::Retire(rotation) => {
                (rotation.run_step(keys::retire)?, "Give the keyring to every service and every guard")
            }
        };
        let path = keys::keyring_path(&folder);
        let checksum = keyring_checksum(&keys::read_keyring(&path)?);
        let path = path.display().to_string();
        globals.show(
            &json!({"keyring": path, "checksum": checksum}),
            format!("{path} has the checksum {checksum}. {next}"),
        )
    }
}

impl RotationArgs {
    fn run_step(self, step: fn(&Path, &[Service]) -> Result<()>) -> Result<PathBuf> {
        let chosen =
            Service::ALL.into_iter().filter(|service| self.services.is_empty() || self.services.contains(service));
        step(&self.folder, &Vec::from_iter(chosen)).map(|()| self.folder)
    }
}
