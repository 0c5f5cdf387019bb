//! HTTP Basic authentication (RFC 7617), to a system or to a proxy.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use remit_config::secret::Basic;
use secrecy::{ExposeSecret, SecretString};

use crate::environment::Environment;
use crate::secret::{RotatingName, RotatingSecret};
use crate::setup_error::SettingError;

/// A user and a password, either of which may be rotated.
#[derive(Debug)]
pub(super) struct BasicLogin {
    user: RotatingName,
    password: Option<RotatingSecret>,
}

impl BasicLogin {
    pub(super) fn new(basic: &Basic, environment: Environment<'_>) -> Result<Self, SettingError> {
        let user = RotatingName::new(&basic.user, environment)?;
        let login = Self { user, password: RotatingSecret::optional(basic.password.as_ref(), environment)? };
        login.current()?;
        Ok(login)
    }

    /// What follows `Basic` in the header.
    pub(super) fn current(&self) -> Result<SecretString, SettingError> {
        let user = self.user.current()?;
        if user.expose_secret().contains(':') {
            return Err(SettingError::BasicUser);
        }
        let password = self.password.as_ref().map(RotatingSecret::current).transpose()?.unwrap_or_default();
        Ok(encode(user.expose_secret(), password.expose_secret()))
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        let mut secrets = self.user.recent_secrets();
        secrets.extend(self.password.iter().flat_map(RotatingSecret::recent));
        secrets
    }
}

pub(super) fn encode(user: &str, password: &str) -> SecretString {
    BASE64_STANDARD.encode(format!("{user}:{password}")).into()
}
