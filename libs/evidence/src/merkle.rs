//! The Merkle tree over all receipts (RFC 9162).

use std::ops::Range;

use remit_types::digest::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// A Merkle tree that keeps only the roots of its complete subtrees, so it takes memory logarithmic in the number of
/// receipts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MerkleLog {
    size: i64,
    /// The largest first: one for each bit that is set in `size`.
    peaks: Vec<Digest>,
}

/// A complete subtree, whose hash never changes. It is numbered by the sum of its first leaf and the one after its
/// last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MerkleNode(pub i64);

/// Shows that a receipt is one leaf of a log of some size.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InclusionProof {
    /// The receipt's place in the log, from 0.
    pub leaf: i64,
    /// The number of receipts in that log.
    pub size: i64,
    /// From the leaf up.
    pub path: Vec<Digest>,
}

impl MerkleLog {
    /// No log comes near it, and the numbers of its nodes still fit.
    const MAX_SIZE: i64 = 1 << 60;

    /// The tree of `size` leaves. `peaks` are the hashes of the nodes that [`MerkleNode::covering`] gives for them.
    pub fn from_peaks(size: i64, peaks: Vec<Digest>) -> Self {
        Self { size, peaks }
    }

    /// Whether it has the peaks that its size calls for. One that was read from a file may not.
    pub fn is_well_formed(&self) -> bool {
        (0..Self::MAX_SIZE).contains(&self.size) && self.peaks.len() == self.size.count_ones() as usize
    }

    /// The complete subtrees that make up the tree, largest first, each with its hash.
    pub fn peaks(&self) -> impl Iterator<Item = (MerkleNode, Digest)> {
        MerkleNode::covering(0..self.size).into_iter().zip(self.peaks.iter().copied())
    }

    /// The number of leaves.
    pub fn size(&self) -> i64 {
        self.size
    }

    /// Appends a leaf, and returns the subtrees that it completes.
    pub fn push(&mut self, leaf: &[u8]) -> Vec<(MerkleNode, Digest)> {
        let kept = self.peaks.len().saturating_sub(self.size.trailing_ones() as usize);
        self.size += 1;
        let mut width = 1;
        let mut peak = leaf_hash(leaf);
        let mut completed = vec![(MerkleNode::ending_at(self.size, width), peak)];
        for left in self.peaks.drain(kept..).rev() {
            width *= 2;
            peak = parent(left, peak);
            completed.push((MerkleNode::ending_at(self.size, width), peak));
        }
        self.peaks.push(peak);
        completed
    }

    /// The hash of the whole tree. That of an empty one is the SHA-256 of no bytes.
    pub fn root(&self) -> Digest {
        root_of(self.peaks.iter().copied())
    }
}

impl MerkleNode {
    /// The subtrees that make up `leaves`, largest first. It must start at 0, or be one of
    /// [`InclusionProof::siblings`].
    pub fn covering(leaves: Range<i64>) -> Vec<Self> {
        let mut nodes = Vec::new();
        let mut end = leaves.start;
        while end < leaves.end {
            let width = 1 << (leaves.end - end).ilog2();
            end += width;
            nodes.push(Self::ending_at(end, width));
        }
        nodes
    }

    /// Those numbered below twice `leaf` that roots and proofs from that leaf on still need: the subtrees that make
    /// up the leaves before it, and the ones that reach across it.
    pub fn needed_from(leaf: i64) -> Vec<Self> {
        let widths = (1..MerkleLog::MAX_SIZE.ilog2()).map(|height| 1_i64 << height);
        let across = widths.map(|width| Self::ending_at((leaf / width + 1) * width, width));
        Self::covering(0..leaf).into_iter().chain(across.filter(|node| node.0 < 2 * leaf)).collect()
    }

    fn ending_at(end: i64, width: i64) -> Self {
        Self(2 * end - width)
    }
}

impl InclusionProof {
    /// The leaves under each hash of the path, from the leaf up.
    pub fn siblings(leaf: i64, size: i64) -> Vec<Range<i64>> {
        let mut siblings = Vec::new();
        let mut subtree = 0..size;
        while subtree.end - subtree.start > 1 {
            // The left side is the largest power of two that leaves something for the right.
            let split = subtree.start + (1 << (subtree.end - subtree.start - 1).ilog2());
            if leaf < split {
                siblings.push(split..subtree.end);
                subtree.end = split;
            } else {
                siblings.push(subtree.start..split);
                subtree.start = split;
            }
        }
        siblings.reverse();
        siblings
    }

    /// The root of a log that has `receipt` there. `None` if the path cannot be one for that place.
    pub fn root(&self, receipt: &[u8]) -> Option<Digest> {
        if !(0..self.size).contains(&self.leaf) {
            return None;
        }
        // The place alone fixes the shape of the path, so a proof cannot claim one place and show another.
        let siblings = Self::siblings(self.leaf, self.size);
        if siblings.len() != self.path.len() {
            return None;
        }

        let mut hash = leaf_hash(receipt);
        for (leaves, sibling) in siblings.iter().zip(&self.path) {
            let is_on_the_right = leaves.start > self.leaf;
            hash = if is_on_the_right { parent(hash, *sibling) } else { parent(*sibling, hash) };
        }
        Some(hash)
    }
}

/// The hash of the leaves that these subtrees make up, given largest first.
pub fn root_of(subtrees: impl DoubleEndedIterator<Item = Digest>) -> Digest {
    subtrees.rev().reduce(|right, left| parent(left, right)).unwrap_or_else(|| Digest(Sha256::digest([]).into()))
}

fn leaf_hash(leaf: &[u8]) -> Digest {
    Digest(Sha256::new().chain_update([0]).chain_update(leaf).finalize().into())
}

fn parent(left: Digest, right: Digest) -> Digest {
    Digest(Sha256::new().chain_update([1]).chain_update(left.0).chain_update(right.0).finalize().into())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use ct_merkle::mem_backed_tree::MemoryBackedTree;

    use super::*;

    #[test]
    fn no_later_root_or_proof_needs_a_node_that_archiving_deletes() {
        for first in 0..70 {
            let kept = MerkleNode::needed_from(first);
            for size in first..140 {
                let siblings = (first..size).flat_map(|leaf| InclusionProof::siblings(leaf, size));
                for node in siblings.chain(std::iter::once(0..size)).flat_map(MerkleNode::covering) {
                    assert!(node.0 >= 2 * first || kept.contains(&node), "{node:?} from {first} in {size}");
                }
            }
        }
    }

    #[test]
    fn roots_and_proofs_agree_with_another_implementation_at_every_size() {
        let mut ours = MerkleLog::default();
        let mut theirs = MemoryBackedTree::<sha2_next::Sha256, Vec<u8>>::new();
        let mut nodes = BTreeMap::new();
        for size in 0..70_u8 {
            let hash = |leaves| root_of(MerkleNode::covering(leaves).into_iter().map(|node| nodes[&node]));
            assert_eq!(ours.root().0.as_slice(), theirs.root().as_bytes().as_slice(), "size {size}");
            assert_eq!(hash(0..size.into()), ours.root());
            for leaf in 0..size {
                let path: Vec<_> = InclusionProof::siblings(leaf.into(), size.into()).into_iter().map(hash).collect();
                assert_eq!(
                    Vec::from_iter(path.iter().flat_map(|hash| hash.0)),
                    theirs.prove_inclusion(leaf.into()).as_bytes()
                );
                let proof = InclusionProof { leaf: leaf.into(), size: size.into(), path };
                assert_eq!(proof.root(&[leaf]), Some(ours.root()));
                assert_ne!(InclusionProof { leaf: proof.leaf + 1, ..proof }.root(&[leaf]), Some(ours.root()));
            }
            nodes.extend(ours.push(&[size]));
            theirs.push(vec![size]);
        }
    }
}
