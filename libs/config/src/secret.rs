//! Where secrets are kept. A bundle never holds one.

/// Where to find a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secret {
    /// The name of an environment variable.
    Env(String),
    /// Read at each use, so that it can be rotated.
    File(String),
}

/// A name that is public in some systems, and a key in others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TextOrSecret {
    /// It may hold `${NAME}`, and is not struck from replies.
    Text(String),
    /// It is struck from replies.
    Secret(Secret),
}

/// HTTP Basic authentication (RFC 7617).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Basic {
    /// A name, or an API key.
    pub user: TextOrSecret,
    /// `None` is sent as an empty password.
    pub password: Option<Secret>,
}

impl TextOrSecret {
    /// Where it is kept, if it is a secret.
    pub fn as_secret(&self) -> Option<&Secret> {
        match self {
            Self::Text(_) => None,
            Self::Secret(secret) => Some(secret),
        }
    }
}
