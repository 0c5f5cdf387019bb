//! What people sign, and whose key signed it. An SSH signature here is the same as `ssh-keygen -Y sign` makes.

pub mod passkey;

use std::fmt;

use remit_types::limits;
use remit_types::names::{PersonName, Principal, Role, Tenant, WorkloadId};
use remit_types::people::{Login, Member, People};
use remit_types::time::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, SshSig};
use url::Url;

use self::passkey::{Assertion, Passkey};

const PROOF_NAMESPACE: &str = "remit-call";

/// A person's private SSH key. Its `Debug` text shows only the fingerprint.
#[derive(Clone)]
pub struct PersonKey(PrivateKey);

/// A JSON statement, as the exact bytes that were signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedByPerson {
    /// The JSON that was signed.
    pub statement: String,
    /// An armoured SSH signature, or a passkey's in JSON.
    pub signature: String,
    /// The signer's ID token, if they have logged in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
}

/// A person says that they are the one making a call. It serves one method, over one workload's connection, briefly,
/// so the service that receives it cannot use it elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PersonProof {
    /// The name of the deployment that is called.
    pub deployment: String,
    /// The gRPC method that is called.
    pub method: String,
    /// The workload over whose connection the call is made.
    pub via: WorkloadId,
    /// When it was signed. In a proof that is expected, the time now.
    pub made_at: Timestamp,
}

/// Evidence that a person made this call. Only [`PersonProof::verify`] makes one.
#[derive(Clone, Debug)]
pub struct VerifiedPerson {
    member: Member,
    /// The workload over whose connection they called.
    via: WorkloadId,
}

/// Why a person's key, or something that they signed, is refused.
#[derive(Debug, thiserror::Error)]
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

impl PersonKey {
    /// The key with this seed, which must be random outside tests.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Ed25519Keypair::from_seed(seed).into())
    }

    /// Reads an Ed25519 private key in OpenSSH form. `passphrase` is called only if the key is encrypted.
    pub fn from_openssh(text: &str, passphrase: impl FnOnce() -> Option<String>) -> Result<Self, PersonError> {
        let key = PrivateKey::from_openssh(text).ok().filter(|key| key.algorithm() == Algorithm::Ed25519);
        match key.ok_or(PersonError::InvalidKey)? {
            key if key.is_encrypted() => {
                passphrase().and_then(|passphrase| key.decrypt(passphrase).ok()).ok_or(PersonError::Passphrase)
            }
            key => Ok(key),
        }
        .map(Self)
    }

    /// Writes the private key in OpenSSH form, unencrypted.
    pub fn to_openssh(&self) -> Result<String, PersonError> {
        self.0.to_openssh(LineEnding::LF).map(|text| text.to_string()).map_err(|_| PersonError::InvalidKey)
    }

    /// The public half, as [`canonical_public_key`] writes it.
    pub fn public(&self) -> Result<String, PersonError> {
        write_public_key(self.0.public_key().key_data())
    }

    pub(crate) fn sign(&self, namespace: &str, statement: &impl Serialize) -> Result<SignedByPerson, PersonError> {
        let statement = serde_json::to_string(statement).map_err(|_| PersonError::Malformed)?;
        let signature = self
            .0
            .sign(namespace, HashAlg::Sha512, statement.as_bytes())
            .and_then(|signature| signature.to_pem(LineEnding::LF));
        Ok(SignedByPerson { statement, signature: signature.map_err(|_| PersonError::InvalidKey)?, login: None })
    }
}

impl fmt::Debug for PersonKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PersonKey({})", self.0.fingerprint(HashAlg::Sha256))
    }
}

impl SignedByPerson {
    /// The statement, and the public key that signed it. Whose key that is, is for the caller to find.
    /// A passkey counts only with a `console`.
    pub(crate) fn verify<T: DeserializeOwned>(
        &self,
        namespace: &str,
        console: Option<&Url>,
    ) -> Result<(String, T), PersonError> {
        let key = match (console, serde_json::from_str::<Assertion>(&self.signature)) {
            (Some(console), Ok(assertion)) => {
                assertion.verify(namespace, &self.statement, console).map(|()| assertion.key)?
            }
            _ => {
                let signature = SshSig::from_pem(&self.signature).map_err(|_| PersonError::Malformed)?;
                let public = ssh_key::PublicKey::from(signature.public_key().clone());
                public
                    .verify(namespace, self.statement.as_bytes(), &signature)
                    .map_err(|_| PersonError::BadSignature)?;
                write_public_key(signature.public_key())?
            }
        };
        Ok((key, serde_json::from_str(&self.statement).map_err(|_| PersonError::Malformed)?))
    }
}

/// Whom `login` names, if it was made for `key` and had not ended `at` that time.
pub(crate) fn member_of_login(login: Option<&Login>, key: &str, at: Timestamp) -> Result<Member, PersonError> {
    let login = login.filter(|login| login.nonce == Login::nonce_for(key)).ok_or(PersonError::UnknownKey)?;
    (at < login.expires_at).then(|| login.member.clone()).ok_or(PersonError::LoginEnded)
}

impl PersonProof {
    /// Signs it in a namespace of its own, so that it cannot pass for a vote.
    pub fn sign(&self, key: &PersonKey) -> Result<SignedByPerson, PersonError> {
        key.sign(PROOF_NAMESPACE, self)
    }

    /// Who signed `proof`, if it says what `self` does and was made at about the same time.
    pub fn verify(
        &self,
        proof: &SignedByPerson,
        people: &People,
        login: Option<&Login>,
    ) -> Result<VerifiedPerson, PersonError> {
        let (key, signed) = proof.verify::<Self>(PROOF_NAMESPACE, None)?;
        let member = people.with_key(&key).map_or_else(|| member_of_login(login, &key, self.made_at), Ok)?;
        if (&signed.deployment, &signed.method, &signed.via) != (&self.deployment, &self.method, &self.via) {
            return Err(PersonError::WrongTarget);
        }
        let fresh = self.made_at - limits::PERSON_PROOF_LIFETIME..=self.made_at + limits::CLOCK_SKEW;
        let person = VerifiedPerson { member, via: signed.via };
        fresh.contains(&signed.made_at).then_some(person).ok_or(PersonError::Stale)
    }
}

impl VerifiedPerson {
    /// Their name in the bundle, or from their login.
    pub fn name(&self) -> &PersonName {
        &self.member.name
    }

    /// The person, with their roles and tenants.
    pub fn member(&self) -> &Member {
        &self.member
    }

    /// The workload over whose connection they called.
    pub fn via(&self) -> &WorkloadId {
        &self.via
    }

    /// Whether they have `role` in any tenant.
    pub fn has_role(&self, role: &Role) -> bool {
        self.member.memberships.iter().any(|membership| membership.roles.contains(role))
    }

    /// Whether `principal` may be a name for this person.
    pub fn may_be(&self, principal: &Principal) -> bool {
        self.member.may_be(principal)
    }

    /// Leaves only the tenants in which they have one of `roles`.
    pub fn acting_as(mut self, roles: &[Role]) -> Self {
        self.member.memberships.retain(|membership| roles.iter().any(|role| membership.roles.contains(role)));
        self
    }

    /// Whether their roles hold in `tenant`. `None` stands for the whole deployment.
    pub fn covers(&self, tenant: Option<&Tenant>) -> bool {
        self.member.memberships.iter().any(|membership| !membership.roles.is_empty() && membership.covers(tenant))
    }

    /// The tenants in which their roles hold. `None` if they hold in all.
    pub fn tenants(&self) -> Option<Vec<Tenant>> {
        let each: Option<Vec<_>> =
            self.member.memberships.iter().map(|membership| membership.tenants.clone()).collect();
        Some(each?.into_iter().flatten().collect())
    }
}

/// A passkey, or an OpenSSH public key without its comment, so that two spellings of one key are equal.
pub fn canonical_public_key(text: &str) -> Result<String, PersonError> {
    match text.trim() {
        text if text.starts_with(Passkey::PREFIX) => Passkey::parse(text).map(|_| text.to_owned()),
        text => {
            write_public_key(ssh_key::PublicKey::from_openssh(text).map_err(|_| PersonError::InvalidKey)?.key_data())
        }
    }
}

fn write_public_key(key: &ssh_key::public::KeyData) -> Result<String, PersonError> {
    let text = ssh_key::PublicKey::from(key.clone()).to_openssh().ok();
    text.filter(|_| key.is_ed25519()).ok_or(PersonError::InvalidKey)
}
