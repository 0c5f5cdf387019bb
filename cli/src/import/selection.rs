//! Which tools are drafted, and under what names.

use std::collections::HashSet;
use std::str::FromStr;

use remit_types::limits::MODEL_NAME_CHARS;
use remit_types::offered_tool::WAIT_TOOL;

use super::error::ImportError;
use super::names::{free_name, is_name, nearest_name};

const PREFIX_CHARS: usize = MODEL_NAME_CHARS / 2;

/// The start of each tool's name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prefix(String);

#[derive(Debug, thiserror::Error)]
#[error("a prefix starts with a letter, and has at most {PREFIX_CHARS} ASCII letters, digits, `_` or `-`")]
pub(crate) struct PrefixError;

impl FromStr for Prefix {
    type Err = PrefixError;

    fn from_str(text: &str) -> Result<Self, PrefixError> {
        let is_valid = text.is_ascii() && is_name(text) && text.len() <= PREFIX_CHARS;
        if is_valid { Ok(Self(text.to_owned())) } else { Err(PrefixError) }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// With none, everything is drafted.
    patterns: Vec<String>,
    unmatched: Vec<String>,
    prefix: Prefix,
    taken: HashSet<String>,
}

impl Selection {
    pub(crate) fn new(patterns: Vec<String>, prefix: Prefix) -> Self {
        Self { unmatched: patterns.clone(), patterns, prefix, taken: HashSet::new() }
    }

    /// The name for a tool that its source calls `wanted`, if that tool is to be drafted.
    pub(super) fn choose(&mut self, wanted: &str, labels: &[&str]) -> Option<String> {
        let bare = nearest_name(wanted);
        let name =
            free_name(&format!("{}{bare}", self.prefix.0), |name| name == WAIT_TOOL || self.taken.contains(name));
        // Taken even if it is not drafted, so that a name means the same operation whatever is selected.
        self.taken.insert(name.clone());

        let labels = [labels, &[wanted, &bare, &name]].concat();
        let selects = |pattern: &String| labels.iter().any(|label| matches(pattern.trim(), label));
        self.unmatched.retain(|pattern| !selects(pattern));
        (self.patterns.is_empty() || self.patterns.iter().any(selects)).then_some(name)
    }

    /// Requires that each pattern has matched, since one that has not is likely mistyped.
    pub(super) fn finish(self) -> Result<(), ImportError> {
        self.unmatched.into_iter().next().map_or(Ok(()), |pattern| Err(ImportError::NoMatch(pattern)))
    }
}

/// In any letter case, with `*` for any text.
fn matches(pattern: &str, label: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let label = label.to_lowercase();
    let pieces = Vec::from_iter(pattern.split('*'));
    let [first, middle @ .., last] = pieces.as_slice() else { return pattern == label };
    let inside = label.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inside.and_then(|inside| middle.iter().try_fold(inside, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_all_of_a_label() {
        for (pattern, expected) in [
            ("post /v1/refunds", true),
            ("POST", false),
            ("*", true),
            ("POST *", true),
            ("*/v1/*s", true),
            ("*refunds*v1*", false),
            ("POST /v1/refunds*s", false),
        ] {
            assert_eq!(matches(pattern, "POST /v1/refunds"), expected, "{pattern}");
        }
    }
}
