//! The parts of a system's address that may be its key.
//!
//! Some systems take their key in the path. But the same place may hold an account's id or a plain word, which records
//! have too. So these are struck only where the address itself is likely to be quoted.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use remit_types::json::Json;
use secrecy::SecretString;
use url::Url;

use crate::environment::{Environment, values_in};
use crate::secret::{MIN_SECRET_BYTES, REDACTED, redact, replace_secrets};

/// What of an address's path came from the environment. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct AddressSecrets {
    parts: Arc<[SecretString]>,
    /// Each segment among them that is more than a word, with the slash before it.
    in_links: Arc<[SecretString]>,
}

impl AddressSecrets {
    /// `written` is the address as the bundle has it, and `base` what that came to.
    pub(crate) fn of(written: &str, base: &Url, environment: Environment<'_>) -> Self {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let is_from_environment = |part: &str| !written.contains(part);
        let segments =
            Vec::from_iter(base.path().split('/').filter(|segment| is_from_environment(segment)).map(decoded));
        let in_links =
            segments.iter().filter(|segment| may_be_a_key(segment)).map(|segment| format!("/{segment}").into());
        // As in `/bot${KEY}`, where an error may quote the key alone.
        let values = values_in(written, environment)
            .filter(|value| is_from_environment(value) && decoded(base.path()).contains(value));
        Self {
            in_links: in_links.collect(),
            parts: segments.into_iter().chain(values).map(SecretString::from).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// For every reply that an agent may read.
    pub(crate) fn strike_from_links(&self, json: Json) -> Json {
        replace_secrets(json, self.in_links.iter(), &format!("/{REDACTED}"))
    }

    /// For an error or a header.
    pub(crate) fn strike_from(&self, json: Json) -> Json {
        redact(json, self.parts.iter())
    }
}

fn may_be_a_key(segment: &str) -> bool {
    let is_a_word = segment.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte));
    segment.len() >= MIN_SECRET_BYTES && !is_a_word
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
    fn a_link_loses_only_what_may_be_a_key() {
        let address = "https://bank.example/services/v2/SECRET12";
        let secrets = AddressSecrets::of("${URL}", &address.parse().unwrap(), &|_| Some(address.to_owned()));
        let told = secrets.strike_from_links("/services/v2/SECRET12/7".into());
        assert_eq!(told, "/services/v2/[redacted]/7".into());
    }
}
