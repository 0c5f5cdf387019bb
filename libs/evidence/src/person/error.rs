//! Why a person's key or signature is refused.

/// Why a person's key, or something that they signed, is refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PersonError {
    /// An SSH key cannot be read or written, or is of another algorithm.
    #[error("it is not an Ed25519 key in OpenSSH form. Make one with `ssh-keygen -t ed25519`")]
    InvalidKey,
    /// A passkey cannot be read, or is of an unknown algorithm.
    #[error("it is not a passkey as the console writes one. Copy the whole line")]
    InvalidPasskey,
    /// A passkey signed for another site or origin, or inside another site's frame.
    #[error("the passkey signed on a page that is not the console's own")]
    WrongOrigin,
    /// A passkey did not report both that its owner was present and that it verified them.
    #[error("the passkey did not verify its owner. Give it a PIN or a fingerprint")]
    UserNotVerified,
    /// The login that vouches for the key had ended when it signed.
    #[error("your login has ended. Log in again")]
    LoginEnded,
    /// An encrypted key could not be decrypted.
    #[error("the key has a passphrase, and it was not given or is wrong")]
    Passphrase,
    /// The signature or the statement cannot be parsed, or is too large.
    #[error("the signature or its statement is malformed")]
    Malformed,
    /// The key is not listed, and no login vouches for it.
    #[error("the bundle does not list this key. If you have just added it, restart Remit")]
    UnknownKey,
    /// The signature does not verify, or is of something else.
    #[error("the signature is not valid for this statement")]
    BadSignature,
    /// The signature is good, but the statement is about something else.
    #[error("it was signed for another deployment, action or call")]
    WrongTarget,
    /// The statement's time is too far from now.
    #[error("it is too old, or comes from the future. Check this machine's clock")]
    Stale,
}
