//! The state folder of `remit dev`: every key that it makes, its ledger, and where it listens.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use remit_client::{Client, Signer};
use remit_config::bundle::Bundle;
use remit_evidence::keyring::Keyring;
use remit_evidence::keys::SigningKey;
use remit_evidence::person::PersonKey;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_ledger::Ledger;
use remit_server::files::{make_private_folder, read, write_private};
use remit_server::keys;
use remit_server::wiring::Storage;
use remit_service::random::random_bytes;
use remit_types::database_location::DatabaseLocation;
use remit_types::digest::Digest;
use remit_types::names::WorkloadId;

use crate::authority::{LocalAuthority, TRUST_DOMAIN};
use crate::workload_api::WorkloadApi;

const PEOPLE: &str = "people";
const ROUTERS: &str = "routers";

/// An open state folder. Whoever can read it has every key, and so can act as any service, workload or person.
#[derive(Debug)]
pub struct StateFolder {
    folder: PathBuf,
    /// Issues the identity of every service and client.
    pub authority: Arc<LocalAuthority>,
    /// The public halves of the services' keys.
    pub keyring: Arc<Keyring>,
    /// Whether each person and router gets a key here, so that `--as` can act as them.
    generates_keys: bool,
    /// Held by the one process that serves this folder.
    _lock: Option<File>,
}

impl StateFolder {
    /// Locks the folder for a server, and makes whatever it lacks.
    pub fn acquire(folder: &Path) -> Result<Self> {
        let taken = || format!("another `remit dev` is using {}. Stop it, or pass another --state", folder.display());
        Self::try_acquire(folder)?.with_context(taken)
    }

    /// `None` if another process serves it.
    pub(crate) fn try_acquire(folder: &Path) -> Result<Option<Self>> {
        make_private_folder(folder)?;
        let lock =
            File::create(folder.join("lock")).with_context(|| format!("cannot write in {}", folder.display()))?;
        if lock.try_lock().is_err() {
            return Ok(None);
        }

        // An earlier server may have left this, and clients take it to mean that the services run.
        drop(std::fs::remove_file(folder.join("addresses")));
        if !keys::keyring_path(folder).exists() {
            if !folder.join(".gitignore").exists() {
                write_private(&folder.join(".gitignore"), "*\n")?;
            }
            keys::create(folder, format!("dev-{:.12}", Digest(random_bytes())))?;
        }
        if !folder.join("authority.pem").exists() {
            write_private(&folder.join("authority.pem"), &LocalAuthority::new_key()?)?;
        }
        Ok(Some(Self { _lock: Some(lock), ..Self::open(folder)? }))
    }

    /// Only keys that the bundle lists will then approve anything.
    pub(crate) fn without_generated_keys(self) -> Self {
        Self { generates_keys: false, ..self }
    }

    /// Reads the folder, for a client.
    pub fn open(folder: &Path) -> Result<Self> {
        let hint = || {
            format!(
                "no `remit dev` has run with the state {}. Start one, or pass --state, or --bundle for `remit mcp`",
                folder.display()
            )
        };
        let authority = Arc::new(LocalAuthority::from_key(&read(&folder.join("authority.pem")).with_context(hint)?)?);
        Ok(Self {
            folder: folder.to_owned(),
            authority,
            keyring: Arc::new(keys::read_keyring(&keys::keyring_path(folder))?),
            generates_keys: true,
            _lock: None,
        })
    }

    /// The folder's path, as it was given.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// The SQLite ledger in this folder.
    pub fn ledger_location(&self) -> DatabaseLocation {
        DatabaseLocation::Sqlite(self.folder.join("ledger.sqlite"))
    }

    /// Reads the private key that `service` signs with.
    pub fn service_key(&self, service: Service) -> Result<SigningKey> {
        keys::read_key(&keys::key_path(&self.folder, service))
    }

    /// `ledger`, with this folder's place for checkpoints.
    pub fn storage(&self, ledger: &Ledger) -> Storage {
        Storage { ledger: Some(ledger.clone()), checkpoints: Some(self.folder.join("checkpoints")) }
    }

    /// Gives each person and router a key that is kept here, beside any that the bundle lists.
    pub(crate) fn enrol(&self, bundle: &mut Bundle) -> Result<()> {
        if !self.generates_keys {
            return Ok(());
        }
        for (name, person) in &mut bundle.people.0 {
            person.keys.push(self.make_key(PEOPLE, name.as_str())?);
        }
        for route in &mut bundle.routes {
            route.keys.push(self.make_key(ROUTERS, route.router.in_trust_domain(TRUST_DOMAIN).as_str())?);
        }
        Ok(())
    }

    /// The key that was generated here for a person. `None` if there is none.
    pub fn person_key(&self, name: &str) -> Result<Option<PersonKey>> {
        self.key(PEOPLE, name)
    }

    pub(crate) fn publish_addresses(&self, addresses: &[ServiceAddress]) -> Result<()> {
        write_private(
            &self.folder.join("addresses"),
            &addresses.iter().map(|address| format!("{address}\n")).collect::<String>(),
        )
    }

    /// Where the services listen, one on a line. Fails until they have all been given a port.
    pub(crate) fn addresses(&self) -> Result<String> {
        read(&self.folder.join("addresses")).context("Remit has not finished starting")
    }

    /// A client that acts as the person or the workload called `name`.
    pub async fn client(&self, name: &str) -> Result<Client> {
        let deployment = self.keyring.deployment().to_owned();
        if let Some(key) = self.person_key(name)? {
            let signer = Signer { key, deployment, is_person: true, login: None };
            return self.client_with(machine_of(name)?, Some(signer)).await;
        }
        let id: WorkloadId = name.parse().with_context(|| format!("`{name}` is not under `people`"))?;
        let router_key = self.key(ROUTERS, id.in_trust_domain(TRUST_DOMAIN).as_str())?;
        let signer = router_key.map(|key| Signer { key, deployment, is_person: false, login: None });
        self.client_with(id, signer).await
    }

    /// A client with the identity `id`. It can sign only if it has a `signer`.
    pub async fn client_with(&self, id: WorkloadId, signer: Option<Signer>) -> Result<Client> {
        let addresses = self.addresses()?.lines().map(str::parse).collect::<Result<Vec<ServiceAddress>, _>>()?;
        let identity = WorkloadApi::new(self.authority.clone(), id).identity().await?;
        Ok(Client::new(identity, TRUST_DOMAIN, &addresses, signer)?)
    }

    /// Returns its public half.
    fn make_key(&self, kind: &str, name: &str) -> Result<String> {
        if let Some(key) = self.key(kind, name)? {
            return Ok(key.public()?);
        }
        let key = PersonKey::from_seed(&random_bytes());
        make_private_folder(&self.folder.join(kind))?;
        write_private(&self.key_path(kind, name), &key.to_openssh()?)?;
        Ok(key.public()?)
    }

    fn key(&self, kind: &str, name: &str) -> Result<Option<PersonKey>> {
        let path = self.key_path(kind, name);
        if !path.exists() {
            return Ok(None);
        }
        Ok(Some(PersonKey::from_openssh(&read(&path)?, || None)?))
    }

    fn key_path(&self, kind: &str, name: &str) -> PathBuf {
        self.folder.join(kind).join(format!("{}.key", utf8_percent_encode(name, NON_ALPHANUMERIC)))
    }
}

/// The workload that stands for a person's own machine.
fn machine_of(person: &str) -> Result<WorkloadId> {
    Ok(format!("person/{person}")
        .parse()
        .or_else(|_| format!("person/{:.16}", Digest::of("person", [person])).parse())?)
}
