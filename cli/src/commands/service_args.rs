//! What one service is given. `remit serve` runs on it, and `remit doctor` examines it.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::PossibleValuesParser;
use remit_bundle::reader::sources::BundleSources;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_server::process::CONSOLE;
use remit_server::reload::{ReloadMode, ServiceFiles};
use remit_server::wiring::Storage;
use strum::VariantNames;

use crate::error::UsageError;

#[derive(Debug, Args)]
pub(super) struct ServiceArgs {
    /// Which service
    #[arg(value_parser = PossibleValuesParser::new(Service::VARIANTS.iter().chain(&[CONSOLE])))]
    pub(super) service: String,
    /// A .json file from `remit pack`, which is reloaded, or the folder that holds remit.yaml, which is read once
    #[arg(long, value_name = "PATH", env = "REMIT_BUNDLE")]
    pub(super) bundle: PathBuf,
    /// This service's private key. The console has none
    #[arg(long, value_name = "FILE", env = "REMIT_KEY")]
    key: Option<PathBuf>,
    /// The public keys of every service
    #[arg(long, value_name = "FILE", env = "REMIT_KEYRING")]
    pub(super) keyring: PathBuf,
    /// The SPIFFE Workload API, such as unix:///run/spire/agent.sock
    #[arg(long, value_name = "URI", env = "SPIFFE_ENDPOINT_SOCKET")]
    pub(super) workload_api: String,
    /// Where each service that it calls listens. Repeat it for each replica, or name a host with an address for each
    #[arg(long = "peer", value_name = "SERVICE=HOST:PORT", env = "REMIT_PEERS", value_delimiter = ',')]
    pub(super) peers: Vec<ServiceAddress>,
    /// For the issuer, resolver, approval and executor: the ledger
    #[arg(long, value_name = "URL", env = "REMIT_DATABASE", hide_env_values = true)]
    pub(super) database: Option<String>,
    /// For the executor: a folder that outlives it, and that no restore of the ledger touches
    #[arg(long, value_name = "DIR", env = "REMIT_CHECKPOINTS")]
    pub(super) checkpoints: Option<PathBuf>,
    /// Where the service serves /metrics, /ready and /live, over plain HTTP
    #[arg(long, value_name = "IP:PORT", env = "REMIT_STATUS_LISTEN")]
    pub(super) status_listen: Option<SocketAddr>,
}

impl ServiceArgs {
    /// `None` for the console.
    pub(super) fn stage(&self) -> Option<Service> {
        self.service.parse().ok()
    }

    pub(super) fn files(&self) -> Result<ServiceFiles> {
        let key =
            |service| self.key.clone().with_context(|| UsageError(format!("{service} needs its key. Pass --key FILE")));
        Ok(ServiceFiles {
            bundle: self.bundle.clone(),
            keyring: self.keyring.clone(),
            key: self.stage().map(key).transpose()?,
            reload: if BundleSources::is_pack(&self.bundle) { ReloadMode::Pack } else { ReloadMode::Never },
        })
    }

    pub(super) async fn storage(&self) -> Result<Storage> {
        Storage::open(self.stage(), self.database.as_deref(), self.checkpoints.clone()).await
    }
}
