//! Addresses and credentials, which a bundle names and the environment holds.

use std::fmt;
use std::sync::Mutex;

use remit_config::system::Secret;
use remit_identity::svid::Identity;
use remit_types::json::Json;
use remit_types::names::SystemName;
use secrecy::{ExposeSecret, SecretString};

use crate::lock;

/// Anything shorter is a placeholder, and striking it out would mangle ids.
const MIN_SECRET_BYTES: usize = 8;

/// Gives the value of a variable.
pub type Environment<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// What a service has to reach systems with.
#[derive(Clone, Copy)]
pub struct ConnectorContext<'a> {
    /// Holds the addresses and secrets that the bundle names.
    pub environment: Environment<'a>,
    /// This process's SVID. Without one, a system that has a guard, or that takes the SVID as a client certificate,
    /// cannot be set up.
    pub identity: Option<&'a Identity>,
}

/// A token or a password. One that comes from a file is read again at each use, so it can be rotated.
#[derive(Debug)]
pub struct RotatingSecret {
    file: Option<String>,
    /// The latest last. A reply to a request in flight may still echo the one before.
    recent: Mutex<[SecretString; 2]>,
}

/// A system's address, credential or certificate cannot be used, so the service does not start.
#[derive(Debug, thiserror::Error)]
#[error("the system `{system}` cannot be set up: {problem}")]
pub struct SetupError {
    pub(crate) system: SystemName,
    pub(crate) problem: String,
}

/// Replaces each `${NAME}` in `text`.
pub(crate) fn expand(text: &str, environment: Environment<'_>) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').ok_or("it has a `${` that is never closed")?;
        expanded += &(before.to_owned() + &variable(name, environment)?);
        rest = after;
    }
    Ok(expanded + rest)
}

/// Removes each of `secrets` from `json`.
pub(crate) fn redact<'a>(json: Json, secrets: impl Iterator<Item = &'a SecretString>) -> Json {
    secrets.map(ExposeSecret::expose_secret).filter(|secret| secret.len() >= MIN_SECRET_BYTES).fold(json, Json::redact)
}

impl RotatingSecret {
    /// Reads the secret now, so that a missing one is found when the service starts.
    pub fn new(secret: &Secret, environment: Environment<'_>) -> Result<Self, String> {
        let (value, file) = match secret {
            Secret::Env(name) => (parse_secret(&variable(name, environment)?, name)?, None),
            Secret::File(path) => {
                let path = expand(path, environment)?;
                (parse_secret(&read_file(&path)?, &path)?, Some(path))
            }
        };
        Ok(Self { file, recent: Mutex::new([value.clone(), value]) })
    }

    /// The secret's present value. If it comes from a file, that is read again.
    pub fn current(&self) -> Result<SecretString, String> {
        let read = self.file.as_ref().map(|path| parse_secret(&read_file(path)?, path)).transpose()?;
        let [before, latest] = &mut *lock(&self.recent);
        if let Some(rotated) = read.filter(|read| read.expose_secret() != latest.expose_secret()) {
            *before = std::mem::replace(latest, rotated);
        }
        Ok(latest.clone())
    }

    /// The previous value and the latest, both of which must be redacted from replies.
    pub(crate) fn recent(&self) -> [SecretString; 2] {
        lock(&self.recent).clone()
    }
}

impl fmt::Debug for ConnectorContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").field("identity", &self.identity).finish_non_exhaustive()
    }
}

pub(crate) fn read_file(path: &str) -> Result<String, String> {
    std::fs::read_to_string(path).map_err(|error| format!("cannot read {path}: {error}"))
}

fn parse_secret(text: &str, origin: &str) -> Result<SecretString, String> {
    let line = Some(text.trim_start_matches('\u{feff}').trim())
        .filter(|line| !line.is_empty() && !line.contains(char::is_control));
    line.map(SecretString::from).ok_or_else(|| format!("{origin} must hold one secret, with no line break inside it"))
}

/// A value that was read from a file often ends in a line break.
fn variable(name: &str, environment: Environment<'_>) -> Result<String, String> {
    let value = environment(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("set the environment variable {name}"))
}
