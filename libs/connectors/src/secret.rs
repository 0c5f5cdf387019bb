//! Secrets that can be rotated, and removing them from what a system says.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Mutex;

use percent_encoding::percent_decode_str;
use remit_config::secret::{Secret, TextOrSecret};
use remit_types::json::Json;
use secrecy::{ExposeSecret, SecretString};

use crate::environment::{Environment, EnvironmentError, expand, read_file, variable};
use crate::lock;

/// Anything shorter is a placeholder, and redacting it would mangle ids.
pub(crate) const MIN_SECRET_BYTES: usize = 8;
pub(crate) const REDACTED: &str = "[redacted]";
/// How a reply that is returned as text may spell a secret: as PHP, Gson and .NET write JSON, and as XML has it.
const ESCAPES: [&[(char, &str)]; 4] = [
    &[('/', r"\/")],
    &[('=', r"\u003d"), ('&', r"\u0026")],
    &[('+', r"\u002B"), ('&', r"\u0026")],
    &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;")],
];

/// A token or a password. One that comes from a file is read again at each use, so it can be rotated.
#[derive(Debug)]
pub struct RotatingSecret {
    file: Option<String>,
    parse: SecretParser,
    /// The previous value and the latest. A reply to a request in flight may still echo the previous one.
    recent: Mutex<[SecretString; 2]>,
}

/// Takes a secret's text, and the variable or the file that it came from.
type SecretParser = fn(&str, &str) -> Result<SecretString, EnvironmentError>;

/// A name that the bundle gives either as text or as a secret.
#[derive(Debug)]
pub(crate) enum RotatingName {
    Public(String),
    Secret(RotatingSecret),
}

impl RotatingSecret {
    /// Reads the secret now, so that a missing one is found when the service starts.
    pub fn new(secret: &Secret, environment: Environment<'_>) -> Result<Self, EnvironmentError> {
        Self::with_parser(secret, environment, parse_secret)
    }

    /// For a secret that has many lines.
    pub(crate) fn pem(secret: &Secret, environment: Environment<'_>) -> Result<Self, EnvironmentError> {
        Self::with_parser(secret, environment, |text, _| Ok(text.trim_start_matches('\u{feff}').trim().into()))
    }

    /// For a secret that the bundle may leave out.
    pub(crate) fn optional(
        secret: Option<&Secret>,
        environment: Environment<'_>,
    ) -> Result<Option<Self>, EnvironmentError> {
        secret.map(|secret| Self::new(secret, environment)).transpose()
    }

    fn with_parser(
        secret: &Secret,
        environment: Environment<'_>,
        parse: SecretParser,
    ) -> Result<Self, EnvironmentError> {
        let (value, file) = match secret {
            Secret::Env(name) => (parse(&variable(name, environment)?, name)?, None),
            Secret::File(path) => {
                let path = expand(path, environment)?;
                (parse(&read_file(&path)?, &path)?, Some(path))
            }
        };
        Ok(Self { file, parse, recent: Mutex::new([value.clone(), value]) })
    }

    /// The secret's present value. If it comes from a file, that is read again.
    pub fn current(&self) -> Result<SecretString, EnvironmentError> {
        let in_file = self.file.as_deref().map(|path| (self.parse)(&read_file(path)?, path)).transpose()?;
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

    /// The same, for a secret that nothing else reads again. If its file is gone, the values that it had still count.
    pub(crate) fn recent_after_reading(&self) -> [SecretString; 2] {
        drop(self.current());
        self.recent()
    }
}

impl RotatingName {
    pub(crate) fn new(name: &TextOrSecret, environment: Environment<'_>) -> Result<Self, EnvironmentError> {
        match name {
            TextOrSecret::Text(text) => expand(text, environment).map(Self::Public),
            TextOrSecret::Secret(secret) => RotatingSecret::new(secret, environment).map(Self::Secret),
        }
    }

    pub(crate) fn current(&self) -> Result<SecretString, EnvironmentError> {
        match self {
            Self::Public(text) => Ok(text.as_str().into()),
            Self::Secret(secret) => secret.current(),
        }
    }

    /// What must be redacted from replies.
    pub(crate) fn recent_secrets(&self) -> Vec<SecretString> {
        match self {
            Self::Public(_) => Vec::new(),
            Self::Secret(secret) => secret.recent().into(),
        }
    }
}

/// Removes each of `secrets` from `json`.
pub(crate) fn redact<'a>(json: Json, secrets: impl Iterator<Item = &'a SecretString>) -> Json {
    replace_secrets(json, secrets, REDACTED)
}

/// Puts `mark` in the place of each of `secrets`.
pub(crate) fn replace_secrets<'a>(json: Json, secrets: impl Iterator<Item = &'a SecretString>, mark: &str) -> Json {
    let texts = secrets.map(ExposeSecret::expose_secret);
    let mut texts = Vec::from_iter(texts.filter(|text| text.len() >= MIN_SECRET_BYTES));
    // The longest first, or a secret inside another would leave the rest of that one showing.
    texts.sort_unstable_by_key(|text| (Reverse(text.len()), *text));
    texts.dedup();
    if texts.is_empty() {
        return json;
    }
    let spellings = Vec::from_iter(texts.iter().flat_map(|secret| spellings_of(secret)));
    json.map_texts(&|text| {
        let text = spellings.iter().fold(text, |text, secret| strike(text, secret, mark));
        if text.contains('%') { strike_in_addresses(&text, &texts, mark) } else { text }
    })
}

fn spellings_of(secret: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let escapes = ESCAPES.iter().filter(|escapes| escapes.iter().any(|(sign, _)| secret.contains(*sign)));
    let escape = |text: String, (sign, escaped): &(char, &str)| text.replace(*sign, escaped);
    escapes.map(move |escapes| Cow::Owned(escapes.iter().fold(secret.to_owned(), escape))).chain([secret.into()])
}

fn strike(text: String, secret: &str, mark: &str) -> String {
    if text.contains(secret) { text.replace(secret, mark) } else { text }
}

/// A link that echoes a secret has it percent-encoded. Only that parameter changes, so a cursor beside it still works.
fn strike_in_addresses(text: &str, secrets: &[&str], mark: &str) -> String {
    let strike_in_parameter = |parameter| {
        let decoded = percent_decode_str(parameter).decode_utf8_lossy();
        if !secrets.iter().any(|secret| decoded.contains(secret)) {
            return Cow::Borrowed(parameter);
        }
        Cow::Owned(secrets.iter().fold(decoded.into_owned(), |text, secret| strike(text, secret, mark)))
    };
    text.split_inclusive(['?', '&']).map(strike_in_parameter).collect()
}

/// `origin` is the variable or the file that `text` came from.
fn parse_secret(text: &str, origin: &str) -> Result<SecretString, EnvironmentError> {
    let line = text.trim_start_matches('\u{feff}').trim();
    if line.is_empty() || line.contains(char::is_control) {
        return Err(EnvironmentError::NotOneSecret(origin.to_owned()));
    }
    Ok(SecretString::from(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_struck_however_it_is_escaped() {
        let secret = SecretString::from("c2Vj+a2V5/MTIz==");
        for echoed in [
            "c2Vj+a2V5/MTIz==",
            "c2Vj%2Ba2V5%2FMTIz%3D%3D",
            "c2Vj%2ba2V5/MTIz==",
            r"c2Vj+a2V5\/MTIz==",
            r"c2Vj+a2V5/MTIz\u003d\u003d",
        ] {
            let link = Json::String(format!("</a?after=b%26c&token={echoed}>; rel=next"));
            assert_eq!(redact(link, [&secret].into_iter()), "</a?after=b%26c&token=[redacted]>; rel=next".into());
        }
    }
}
