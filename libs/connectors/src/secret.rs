//! Secrets that can be rotated, and removing them from what a system says.

use std::sync::Mutex;

use remit_config::system::Secret;
use remit_types::json::Json;
use secrecy::{ExposeSecret, SecretString};

use crate::environment::{Environment, EnvironmentError, expand, read_file, variable};
use crate::lock;

/// Anything shorter is a placeholder, and redacting it would mangle ids.
const MIN_SECRET_BYTES: usize = 8;

/// A token or a password. One that comes from a file is read again at each use, so it can be rotated.
#[derive(Debug)]
pub struct RotatingSecret {
    file: Option<String>,
    /// The previous value and the latest. A reply to a request in flight may still echo the previous one.
    recent: Mutex<[SecretString; 2]>,
}

impl RotatingSecret {
    /// Reads the secret now, so that a missing one is found when the service starts.
    pub fn new(secret: &Secret, environment: Environment<'_>) -> Result<Self, EnvironmentError> {
        let (value, file) = match secret {
            Secret::Env(name) => (parse_secret(&variable(name, environment)?, name)?, None),
            Secret::File(path) => {
                let path = expand(path, environment)?;
                (read_secret(&path)?, Some(path))
            }
        };
        Ok(Self { file, recent: Mutex::new([value.clone(), value]) })
    }

    /// The secret's present value. If it comes from a file, that is read again.
    pub fn current(&self) -> Result<SecretString, EnvironmentError> {
        let in_file = self.file.as_deref().map(read_secret).transpose()?;
        let [previous, latest] = &mut *lock(&self.recent);
        if let Some(in_file) = in_file
            && in_file.expose_secret() != latest.expose_secret()
        {
            *previous = std::mem::replace(latest, in_file);
        }
        Ok(latest.clone())
    }

    /// The previous value and the latest, both of which must be redacted from replies.
    pub(crate) fn recent(&self) -> [SecretString; 2] {
        lock(&self.recent).clone()
    }
}

/// Removes each of `secrets` from `json`.
pub(crate) fn redact<'a>(mut json: Json, secrets: impl Iterator<Item = &'a SecretString>) -> Json {
    for secret in secrets.map(ExposeSecret::expose_secret) {
        if secret.len() >= MIN_SECRET_BYTES {
            json = json.redact(secret);
        }
    }
    json
}

fn read_secret(path: &str) -> Result<SecretString, EnvironmentError> {
    parse_secret(&read_file(path)?, path)
}

/// `origin` is the variable or the file that `text` came from.
fn parse_secret(text: &str, origin: &str) -> Result<SecretString, EnvironmentError> {
    let line = text.trim_start_matches('\u{feff}').trim();
    if line.is_empty() || line.contains(char::is_control) {
        return Err(EnvironmentError::NotOneSecret(origin.to_owned()));
    }
    Ok(SecretString::from(line))
}
