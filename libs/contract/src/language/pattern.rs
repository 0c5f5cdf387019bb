//! A regular expression that the whole of a text must match.

use std::fmt;
use std::str::FromStr;

use regex::{Regex, RegexBuilder};
use remit_types::limits;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// It is matched in time that grows no faster than the text.
#[derive(Clone, Debug, SerializeDisplay, DeserializeFromStr)]
pub struct Pattern {
    written: String,
    anchored: Regex,
}

impl Pattern {
    /// Whether all of `text` matches.
    pub fn is_match(&self, text: &str) -> bool {
        self.anchored.is_match(text)
    }
}

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(written: &str) -> Result<Self, regex::Error> {
        let compile = |text: &str| RegexBuilder::new(text).size_limit(limits::PATTERN_BYTES).build();
        // By itself first, so that `a)|(b` cannot close the group around it.
        compile(written)?;
        Ok(Self { written: written.to_owned(), anchored: compile(&format!(r"\A(?:{written})\z"))? })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Eq for Pattern {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_text_must_match() {
        let pattern: Pattern = "[a-z]+|v[0-9]".parse().unwrap();
        for (text, is_match) in [("web", true), ("v1", true), ("web,tier=db", false), ("web\n", false), ("xv1", false)]
        {
            assert_eq!(pattern.is_match(text), is_match, "{text}");
        }
        assert!("a)|(b".parse::<Pattern>().is_err());
    }
}
