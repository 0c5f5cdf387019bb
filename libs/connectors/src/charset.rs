//! Turns a system's bytes into text. Nothing is guessed or replaced, since that could make two values equal.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use http::header::{CONTENT_TYPE, HeaderMap};
use mime::Mime;
use remit_types::json_flaws;

use crate::xml;

/// How a reply says that its text is encoded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Charset {
    Known(&'static Encoding),
    /// Its first two bytes say in which order the others come.
    Utf16,
    Unknown,
}

/// Why bytes are not text. Each message finishes "its body …".
#[derive(Debug, thiserror::Error)]
pub(crate) enum CharsetError {
    #[error("declares a charset that Remit does not know")]
    Unknown,
    #[error("is not {} text", .0.name())]
    Malformed(&'static Encoding),
}

impl Charset {
    pub(crate) const UTF_8: Self = Self::Known(UTF_8);

    /// UTF-8, unless the content type declares another.
    pub(crate) fn declared_in(headers: &HeaderMap) -> Self {
        Self::of_content_type(headers).unwrap_or(Self::UTF_8)
    }

    /// As RFC 7303 has it: the byte order mark, or else the content type, or else the document's own declaration.
    pub(crate) fn of_xml(headers: &HeaderMap, bytes: &[u8]) -> Self {
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| Self::Known(encoding));
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        let declared = || match Self::named(&xml::declared_encoding(bytes)?) {
            Self::Utf16 => None,
            charset => Some(charset),
        };
        marked.or_else(|| Self::of_content_type(headers)).or_else(declared).unwrap_or(Self::UTF_8)
    }

    fn of_content_type(headers: &HeaderMap) -> Option<Self> {
        let content_type: Mime = headers.get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
        Some(Self::named(content_type.get_param(mime::CHARSET)?.as_str().as_bytes()))
    }

    fn named(label: &[u8]) -> Self {
        if label.eq_ignore_ascii_case(b"utf-16") {
            return Self::Utf16;
        }
        Encoding::for_label_no_replacement(label).map_or(Self::Unknown, Self::Known)
    }

    /// As [`Self::decode_owned`], for JSON. Where UTF-8 is damaged, only the strings that hold the damage are lost.
    /// In some other charsets, damage could swallow a quote.
    pub(crate) fn decode_json(self, bytes: Vec<u8>) -> Result<String, CharsetError> {
        match self {
            Self::Known(encoding) if encoding == UTF_8 => String::from_utf8(bytes).or_else(|damaged| {
                let text = String::from_utf8_lossy(damaged.as_bytes());
                match json_flaws::isolate_undecoded(&text) {
                    Cow::Owned(isolated) => Ok(isolated),
                    Cow::Borrowed(_) => Err(CharsetError::Malformed(UTF_8)),
                }
            }),
            _ => self.decode(&bytes),
        }
    }

    /// As [`Self::decode`], with no copy of what is UTF-8 already.
    pub(crate) fn decode_owned(self, bytes: Vec<u8>) -> Result<String, CharsetError> {
        match self {
            Self::Known(encoding) if encoding == UTF_8 => {
                String::from_utf8(bytes).map_err(|_| CharsetError::Malformed(UTF_8))
            }
            _ => self.decode(&bytes),
        }
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> Result<String, CharsetError> {
        let encoding = match self {
            Self::Known(encoding) => encoding,
            Self::Utf16 if bytes.starts_with(b"\xff\xfe") => encoding_rs::UTF_16LE,
            Self::Utf16 => UTF_16BE,
            Self::Unknown => return Err(CharsetError::Unknown),
        };
        match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
            Some(text) => Ok(text.into_owned()),
            None => Err(CharsetError::Malformed(encoding)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(content_type: &str, bytes: &[u8]) -> Option<String> {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]);
        Charset::declared_in(&headers).decode(bytes).ok()
    }

    #[test]
    fn the_declared_charset_is_decoded() {
        for (content_type, bytes, text) in [
            ("application/json", "ü".as_bytes(), "ü"),
            ("application/json;charset=utf8", "ü".as_bytes(), "ü"),
            ("application/json; Charset=\"ISO-8859-1\"", b"\xfc", "ü"),
            ("text/plain; format=flowed; charset=Shift_JIS", b"\x95\x5c", "表"),
            ("text/plain; charset=UTF-16", b"\xfe\xff\x00\xfc", "\u{feff}ü"),
            ("text/plain; charset=UTF-16", b"\xff\xfe\xfc\x00", "\u{feff}ü"),
        ] {
            assert_eq!(decode(content_type, bytes).as_deref(), Some(text), "{content_type}");
        }
    }

    #[test]
    fn nothing_is_guessed_or_replaced() {
        for (content_type, bytes) in [
            ("application/json", &b"\xfc"[..]),
            ("application/json; charset=utf-8", b"\xff\xfe\xfc\x00"),
            ("application/json; charset=ebcdic", b"{}"),
            ("application/json; charset=Shift_JIS", b"\x95"),
            ("no type at all", b"\xfc"),
        ] {
            assert_eq!(decode(content_type, bytes), None, "{content_type}");
        }
    }

    #[test]
    fn no_two_bytes_of_latin_1_are_one_character() {
        let text = decode("text/plain; charset=latin1", &Vec::from_iter(0..=u8::MAX)).unwrap();
        assert_eq!(std::collections::BTreeSet::from_iter(text.chars()).len(), 256);
    }
}
