//! How a client command reaches Remit: a `remit dev` through its state folder, or a deployment through SPIFFE.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use remit_client::{Client, Signer};
use remit_dev::desktop::state_folder_of;
use remit_dev::state_folder::StateFolder;
use remit_evidence::keyring::Keyring;
use remit_evidence::person::PersonKey;
use remit_identity::address::ServiceAddress;
use remit_identity::svid::Identity;
use remit_server::{files, keys};

use super::global_args::GlobalArgs;
use super::login;
use crate::error::UsageError;

#[derive(Debug, Args)]
#[command(next_help_heading = "Reaching a deployment")]
pub(super) struct ConnectionArgs {
    /// The bundle of a `remit mcp`, whose services run while its client is open
    #[arg(long, value_name = "DIR", conflicts_with = "peers")]
    pub(super) bundle: Option<PathBuf>,
    /// Where a service listens. Repeat it for each service and replica
    #[arg(long = "peer", value_name = "SERVICE=HOST:PORT", env = "REMIT_PEERS", value_delimiter = ',')]
    peers: Vec<ServiceAddress>,
    /// The SPIFFE Workload API, such as unix:///run/spire/agent.sock
    #[arg(long, value_name = "URI", env = "SPIFFE_ENDPOINT_SOCKET")]
    workload_api: Option<String>,
    /// Remit's trust domain, if it is not your own
    #[arg(long, value_name = "NAME", env = "REMIT_TRUST_DOMAIN")]
    trust_domain: Option<String>,
    /// Act as the person who has this Ed25519 SSH key
    #[arg(long, value_name = "FILE", env = "REMIT_SSH_KEY")]
    ssh_key: Option<PathBuf>,
    /// Act as whoever ran `remit login`
    #[arg(long, env = "REMIT_LOGIN", value_parser = clap::builder::FalseyValueParser::new(), conflicts_with_all = ["ssh_key", "router_key"])]
    login: bool,
    /// As a router: confirm actions for your user with this Ed25519 SSH key
    #[arg(long, value_name = "FILE", env = "REMIT_ROUTER_KEY", conflicts_with = "ssh_key")]
    router_key: Option<PathBuf>,
    /// The deployment's keyring, which names it in what a person signs
    #[arg(long, value_name = "FILE", env = "REMIT_KEYRING")]
    keyring: Option<PathBuf>,
}

impl ConnectionArgs {
    pub(super) async fn client(&self, globals: &GlobalArgs) -> Result<Client> {
        if self.peers.is_empty() { self.local_client(globals).await } else { self.deployment_client(globals).await }
    }

    /// For `remit dev` and `remit mcp`, whose state folder gives the client its identity.
    async fn local_client(&self, globals: &GlobalArgs) -> Result<Client> {
        if let Some(name) = &globals.acting_as {
            return StateFolder::open(&self.state_folder(globals)?)?.client(name).await;
        }
        if self.ssh_key.is_some() || self.login {
            let state = StateFolder::open(&self.state_folder(globals)?)?;
            return state.client_with("person/local".parse()?, self.signer(globals)?).await;
        }
        let advice = if self.bundle.is_some() {
            "say who you are: --ssh-key FILE"
        } else {
            "say who is calling: --as NAME for a `remit dev`, --ssh-key FILE, or --peer for a deployment"
        };
        bail!(UsageError(advice.to_owned()))
    }

    async fn deployment_client(&self, globals: &GlobalArgs) -> Result<Client> {
        ensure!(
            globals.acting_as.is_none(),
            UsageError("--as works only with `remit dev`. Leave it out, or unset --peer and REMIT_PEERS".to_owned())
        );
        let Some(endpoint) = &self.workload_api else {
            bail!(UsageError("--peer needs a SPIFFE identity. Pass --workload-api URI".to_owned()));
        };
        let signer = self.signer(globals)?;
        let identity = Identity::from_workload_api(endpoint).await?;
        let trust_domain = self.trust_domain.clone().unwrap_or_else(|| identity.trust_domain().to_owned());
        Ok(Client::new(identity, &trust_domain, &self.peers, signer)?)
    }

    pub(super) fn keyring(&self, globals: &GlobalArgs) -> Result<Keyring> {
        globals.keyring(Some(self.keyring.as_ref().unwrap_or(&keys::keyring_path(&self.state_folder(globals)?))))
    }

    /// The one that --state names, or else that of --bundle, or else the default.
    pub(super) fn state_folder(&self, globals: &GlobalArgs) -> Result<PathBuf> {
        if globals.state.is_none()
            && let Some(bundle) = &self.bundle
        {
            return state_folder_of(bundle);
        }
        Ok(globals.state_folder())
    }

    fn signer(&self, globals: &GlobalArgs) -> Result<Option<Signer>> {
        if self.login {
            return login::signer().map(Some);
        }
        let Some(path) = self.ssh_key.as_ref().or(self.router_key.as_ref()) else { return Ok(None) };
        let deployment = self.keyring(globals)?.deployment().to_owned();
        let is_person = self.ssh_key.is_some();
        ensure!(
            path.extension().is_none_or(|extension| extension != "pub"),
            "this needs the private key. Leave out `.pub`"
        );
        let passphrase = || rpassword::prompt_password(format!("Passphrase for {}: ", path.display())).ok();
        let key = PersonKey::from_openssh(&files::read(path)?, passphrase)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Some(Signer { key, deployment, is_person, login: None }))
    }
}
