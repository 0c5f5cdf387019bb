//! Follows any number of hash chains at once, in bounded memory.

use std::collections::HashSet;
use std::hash::BuildHasher;

use remit_types::digest::Digest;
use remit_types::limits;

#[derive(Debug, Default)]
pub(super) struct ChainTracker {
    /// The links that a later receipt must name.
    open: HashSet<Digest>,
    /// Links that did not fit are added here under this run's random key, and taken off when they are named. A break
    /// among them shows only at the end.
    overflow: Option<u64>,
}

impl ChainTracker {
    /// Takes one receipt. It closes the link `previous`, and opens `awaited` if its chain goes on. False if `previous`
    /// is known not to be open.
    pub(super) fn add(&mut self, previous: Option<Digest>, awaited: Option<Digest>) -> bool {
        if let Some(link) = previous
            && !self.open.remove(&link)
        {
            let Some(sum) = self.overflow else { return false };
            self.overflow = Some(sum.wrapping_sub(self.open.hasher().hash_one(link)));
        }

        if let Some(link) = awaited {
            if self.open.len() < limits::OPEN_CHAINS {
                self.open.insert(link);
            } else {
                let sum = self.overflow.unwrap_or(0);
                self.overflow = Some(sum.wrapping_add(self.open.hasher().hash_one(link)));
            }
        }
        true
    }

    pub(super) fn are_whole(&self) -> bool {
        self.open.is_empty() && self.overflow.is_none_or(|sum| sum == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_break_shows_among_more_chains_than_fit() {
        let links: Vec<_> =
            (0..limits::OPEN_CHAINS + 9).map(|index| Digest::of("test", [index.to_be_bytes()])).collect();
        for (last_named, is_whole) in [(links[links.len() - 1], true), (Digest([0; 32]), false), (links[0], false)] {
            let mut chains = ChainTracker::default();
            assert!(links.iter().all(|link| chains.add(None, Some(*link))));
            assert_eq!(chains.open.len(), limits::OPEN_CHAINS);
            assert!(links[..links.len() - 1].iter().chain([&last_named]).all(|link| chains.add(Some(*link), None)));
            assert_eq!(chains.are_whole(), is_whole);
        }
    }
}
