//! A folder with one private key for each service, and the keyring of their public keys.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use remit_evidence::keyring::Keyring;
use remit_evidence::keys::SigningKey;
use remit_evidence::service::Service;
use remit_service::random::random_bytes;

use crate::files::{make_private_folder, read, write_private};

/// Where a key folder has its keyring.
pub fn keyring_path(folder: &Path) -> PathBuf {
    folder.join("keyring.json")
}

/// Where a key folder has the private key that `service` signs with.
pub fn key_path(folder: &Path, service: Service) -> PathBuf {
    folder.join(format!("{service}.pem"))
}

/// Writes a new key for each service, and their keyring. The keyring is written last, so a folder that has one has
/// every key.
pub fn create(folder: &Path, deployment: String) -> Result<()> {
    let path = keyring_path(folder);
    ensure!(!path.exists(), "{} exists, and receipts may depend on it. Choose another folder", path.display());
    // Each key is private by itself, so a folder that is there already stays as it is.
    if !folder.is_dir() {
        make_private_folder(folder)?;
    }
    let keys = Service::ALL.map(|service| (service, SigningKey::from_seed(&random_bytes())));
    for (service, key) in &keys {
        write_private(&key_path(folder, *service), &key.to_pem()?)?;
    }
    let keyring = Keyring::new(deployment, keys.map(|(service, key)| (service, key.public())))?;
    write_keyring(folder, &keyring)
}

/// The first step of a rotation: makes a next key for each of `services`, and lists it in the keyring. A next key that
/// is there already is kept, so this is safe to repeat.
pub fn add_next(folder: &Path, services: &[Service]) -> Result<()> {
    let mut keyring = read_keyring(&keyring_path(folder))?;
    for &service in services {
        let path = next_key_path(folder, service);
        if !path.exists() {
            write_private(&path, &SigningKey::from_seed(&random_bytes()).to_pem()?)?;
        }
        let key = read_key(&path)?.public();
        if !keyring.lists(service, &key) {
            keyring = keyring.with_key(service, key)?;
        }
    }
    write_keyring(folder, &keyring)
}

/// The second step of a rotation: each of `services` that has a next key starts to sign with it.
pub fn switch_to_next(folder: &Path, services: &[Service]) -> Result<()> {
    let keyring = read_keyring(&keyring_path(folder))?;
    let waiting = Vec::from_iter(services.iter().copied().filter(|service| next_key_path(folder, *service).exists()));
    ensure!(!waiting.is_empty(), "there is no next key. Run `remit keys add` first");
    for service in waiting {
        let next = next_key_path(folder, service);
        let is_listed = keyring.lists(service, &read_key(&next)?.public());
        ensure!(is_listed, "the keyring does not list {}. Run `remit keys add` again", next.display());
        fs::rename(next, key_path(folder, service))?;
    }
    Ok(())
}

/// The last step of a rotation: removes from the keyring each key of `services` that is no longer in the folder. The
/// executor's stay, since old receipts need them.
pub fn retire(folder: &Path, services: &[Service]) -> Result<()> {
    let mut keyring = read_keyring(&keyring_path(folder))?;
    for &service in services {
        let mut kept = Vec::new();
        let next = next_key_path(folder, service);
        if next.exists() {
            kept.push(read_key(&next)?.public());
        }
        kept.push(read_key(&key_path(folder, service))?.public());
        ensure!(kept.iter().all(|key| keyring.lists(service, key)), "the key of {service} here is not of this keyring");
        keyring = keyring.retaining(service, &kept);
    }
    write_keyring(folder, &keyring)
}

fn next_key_path(folder: &Path, service: Service) -> PathBuf {
    folder.join(format!("{service}.next.pem"))
}

fn write_keyring(folder: &Path, keyring: &Keyring) -> Result<()> {
    write_private(&keyring_path(folder), &(serde_json::to_string_pretty(keyring)? + "\n"))
}

/// Reads a keyring from its JSON file.
pub fn read_keyring(path: &Path) -> Result<Keyring> {
    Keyring::parse(&read(path)?).with_context(|| format!("cannot use {}", path.display()))
}

/// Reads a service's private key from its PEM file.
pub fn read_key(path: &Path) -> Result<SigningKey> {
    SigningKey::from_pem(&read(path)?).with_context(|| format!("cannot use {}", path.display()))
}
