//! Values that say where something goes: hosts, mailboxes, URLs and paths.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode;
use remit_types::limits;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::Url;

use super::type_error::TypeError;

/// A path that is percent-encoded more often than this is refused unread.
const MOST_DECODINGS: usize = 3;

/// A DNS name in lower-case ASCII. Never an address literal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Host(String);

/// One mailbox. The domain is canonical; the part before `@` keeps its case, which only its own server may ignore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Email(String);

impl Host {
    /// The name, with any international label in Punycode.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The host of a URL that has no user part, no address literal and no port of its own.
    pub(crate) fn of_plain_url(url: &Url) -> Option<Self> {
        // A user part can pass for the host to a reader, and another port is another service.
        if !url.username().is_empty() || url.password().is_some() || url.port().is_some() {
            return None;
        }
        url.domain()?.parse().ok()
    }
}

impl FromStr for Host {
    type Err = TypeError;

    fn from_str(text: &str) -> Result<Self, TypeError> {
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
        };
        // The parser would decode `%`, and so give a name that was not written.
        if text.len() <= limits::ID_BYTES
            && !text.contains('%')
            && let Ok(url::Host::Domain(name)) = url::Host::parse(text)
            && name.split('.').all(is_label)
        {
            return Ok(Self(name));
        }
        Err(TypeError::new("must be a host name such as `help.example.com`, with no scheme, port or wildcard"))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Email {
    /// The whole address.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Email {
    type Err = TypeError;

    /// The dot-atom form of RFC 5322. Quotes, comments and lists are refused, since mailers disagree about them.
    fn from_str(text: &str) -> Result<Self, TypeError> {
        let is_atom = |atom: &str| {
            !atom.is_empty() && atom.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c))
        };
        match text.split_once('@') {
            Some((local, domain)) if local.len() <= 64 && local.split('.').all(is_atom) => {
                Ok(Self(format!("{local}@{}", domain.parse::<Host>()?)))
            }
            _ => Err(TypeError::new("must be one email address")),
        }
    }
}

impl fmt::Display for Email {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(super) fn parse_url(text: &str, assume_https: bool) -> Option<Url> {
    // Parsers disagree about these, and the receiving system has its own.
    if text.contains(|c: char| c.is_control() || c.is_whitespace() || c == '\\') {
        return None;
    }
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    let url = match (has_scheme, assume_https) {
        (true, _) => Url::parse(text),
        (false, true) => Url::parse(&format!("https://{text}")),
        (false, false) => return None,
    };
    url.ok().filter(Url::has_host)
}

/// Removes `.`, `..` and doubled slashes, so that the path which is checked is the path which is sent.
pub(crate) fn parse_path(text: &str) -> Option<String> {
    if text.is_empty() || text.len() > 2 * limits::ID_BYTES || text.contains(|c: char| c.is_control() || c == '\\') {
        return None;
    }
    if climbs_once_decoded(text) {
        return None;
    }
    let mut parts = Vec::new();
    for part in text.split('/') {
        match part {
            "" | "." => {}
            // A path that climbs above where it starts is refused.
            ".." => {
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some(match (text.starts_with('/'), parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".to_owned(),
        (false, joined) => joined,
    })
}

/// A system may decode a path that it gets in a header or a body, as S3 does the source of a copy, and more than once.
fn climbs_once_decoded(path: &str) -> bool {
    let climbs = |part: &str| {
        let mut part = part.as_bytes().to_vec();
        for _ in 0..=MOST_DECODINGS {
            let Cow::Owned(decoded) = percent_decode(&part).into() else { return false };
            if decoded.split(|byte| b"/\\".contains(byte)).any(|inner| inner == b"..") {
                return true;
            }
            part = decoded;
        }
        true
    };
    path.split('/').any(climbs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_would_climb_once_it_is_decoded_is_refused() {
        for path in ["a/%2e%2e/b", "a/.%2E", "a/..%2fb", "a/b%2f..%2f..", "a/..%5cb", "a/%252e%252e/b", "a/%2525252541"]
        {
            assert_eq!(parse_path(path), None, "{path}");
        }
        for path in ["a/100%", "a/b%20c", "a/b%2fc..", "a/%2e%2eb"] {
            assert_eq!(parse_path(path).as_deref(), Some(path));
        }
    }
}
