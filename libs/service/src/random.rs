//! Ids and salts, from the operating system.

/// A serial for a new id. It is a version 7 UUID, whose order by time keeps the ledger's indexes compact.
pub fn new_serial() -> u128 {
    uuid::Uuid::now_v7().as_u128()
}

/// Bytes that are fit for a key's seed or a salt.
#[expect(clippy::expect_used, reason = "nothing can be signed or salted safely without randomness")]
pub fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system has no randomness");
    bytes
}
