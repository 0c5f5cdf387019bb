//! What released versions stored, and carrying on from it.
