//! The parts of a system's address that may be its key.
//!
//! Some systems take their key in the path. But the same place may hold an account's id or a plain word, which records
//! have too and rules compare. So these are struck only where the address itself is likely to be quoted.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use remit_types::json::Json;
use secrecy::SecretString;
use url::Url;

use crate::environment::{Environment, values_in};
use crate::secret::{MIN_SECRET_BYTES, redact};

/// What of an address's path came from the environment. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct AddressSecrets {
    parts: Arc<[SecretString]>,
    /// The whole address, if one of its parts is long enough for a key.
    address: Option<Arc<SecretString>>,
}

impl AddressSecrets {
    /// `written` is the address as the bundle has it, and `base` what that came to.
    pub(crate) fn of(written: &str, base: &Url, environment: Environment<'_>) -> Self {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let segments = base.path().split('/').filter(|segment| !written.contains(segment)).map(decoded);
        // As in `/bot${KEY}`, where an error may quote the key alone.
        let values = values_in(written, environment).filter(|value| decoded(base.path()).contains(value));
        let parts = Vec::from_iter(segments.chain(values));

        let may_hold_a_key = parts.iter().any(|part| part.len() >= MIN_SECRET_BYTES);
        let address = may_hold_a_key.then(|| Arc::new(base.as_str().trim_end_matches('/').into()));
        Self { parts: parts.into_iter().map(SecretString::from).collect(), address }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// What to strike from every reply: the start of each link to the system itself.
    pub(crate) fn in_links(&self) -> Option<&SecretString> {
        self.address.as_deref()
    }

    /// For an error or a header.
    pub(crate) fn strike_from(&self, json: Json) -> Json {
        redact(json, self.parts.iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_came_from_the_environment_is_struck_and_what_the_bundle_says_is_not() {
        let environment = |name: &str| Some(if name == "KEY" { "SECRET 123456" } else { "bank.example" }.to_owned());
        let base = "https://bank.example/payments/botSECRET 123456".parse().unwrap();
        let secrets = AddressSecrets::of("https://${HOST}/payments/bot${KEY}", &base, &environment);
        for (said, told) in [
            ("no /payments/botSECRET%20123456/x at bank.example", "no /payments/[redacted]/x at bank.example"),
            ("SECRET 123456 may not pay", "[redacted] may not pay"),
        ] {
            assert_eq!(secrets.strike_from(said.into()), told.into());
        }
    }

    #[test]
    fn links_are_left_if_the_path_is_too_short_for_a_key() {
        for (address, is_struck) in [("https://bank.example/api/v2", false), ("https://bank.example/SECRET12", true)] {
            let secrets = AddressSecrets::of("${URL}", &address.parse().unwrap(), &|_| Some(address.to_owned()));
            assert_eq!(secrets.in_links().is_some(), is_struck, "{address}");
        }
    }
}
