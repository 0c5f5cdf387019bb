//! What people sign, and whose key signed it. An SSH signature here is the same as `ssh-keygen -Y sign` makes.

pub mod passkey;

mod error;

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

pub use self::error::PersonError;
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

impl PersonKey {
    /// The key with this seed, which must be random outside tests.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Ed25519Keypair::from_seed(seed).into())
    }

    /// Reads an Ed25519 private key in OpenSSH form. `passphrase` is called only if the key is encrypted.
    pub fn from_openssh(text: &str, passphrase: impl FnOnce() -> Option<String>) -> Result<Self, PersonError> {
        let key = PrivateKey::from_openssh(text).map_err(|_| PersonError::InvalidKey)?;
        if key.algorithm() != Algorithm::Ed25519 {
            return Err(PersonError::InvalidKey);
        }
        if !key.is_encrypted() {
            return Ok(Self(key));
        }
        let passphrase = passphrase().ok_or(PersonError::Passphrase)?;
        key.decrypt(passphrase).map(Self).map_err(|_| PersonError::Passphrase)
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
        let signature = self.0.sign(namespace, HashAlg::Sha512, statement.as_bytes());
        let signature =
            signature.and_then(|signature| signature.to_pem(LineEnding::LF)).map_err(|_| PersonError::InvalidKey)?;
        Ok(SignedByPerson { statement, signature, login: None })
    }
}

impl fmt::Debug for PersonKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PersonKey({})", self.0.fingerprint(HashAlg::Sha256))
    }
}

impl SignedByPerson {
    /// Checks the signature, and returns the public key that made it and the statement. The caller must find out whose
    /// key that is. A passkey counts only with a `console`, since it must have signed there.
    pub(crate) fn verify<T: DeserializeOwned>(
        &self,
        namespace: &str,
        console: Option<&Url>,
    ) -> Result<(String, T), PersonError> {
        let key = if let Some(console) = console
            && let Ok(assertion) = serde_json::from_str::<Assertion>(&self.signature)
        {
            assertion.verify(namespace, &self.statement, console)?;
            assertion.key
        } else {
            self.verify_ssh(namespace)?
        };
        let statement = serde_json::from_str(&self.statement).map_err(|_| PersonError::Malformed)?;
        Ok((key, statement))
    }

    /// Checks an SSH signature against the key that it carries, and returns that key.
    fn verify_ssh(&self, namespace: &str) -> Result<String, PersonError> {
        let signature = SshSig::from_pem(&self.signature).map_err(|_| PersonError::Malformed)?;
        let public = ssh_key::PublicKey::from(signature.public_key().clone());
        public.verify(namespace, self.statement.as_bytes(), &signature).map_err(|_| PersonError::BadSignature)?;
        write_public_key(signature.public_key())
    }
}

/// Whom `login` names, if it was made for `key` and had not ended `at` that time.
pub(crate) fn member_of_login(login: Option<&Login>, key: &str, at: Timestamp) -> Result<Member, PersonError> {
    let login = login.ok_or(PersonError::UnknownKey)?;
    // The nonce ties the login to one key, so whoever has only seen the ID token cannot sign as its owner.
    if login.nonce != Login::nonce_for(key) {
        return Err(PersonError::UnknownKey);
    }
    if at >= login.expires_at {
        return Err(PersonError::LoginEnded);
    }
    Ok(login.member.clone())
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
        let member = match people.with_key(&key) {
            Some(listed) => listed,
            None => member_of_login(login, &key, self.made_at)?,
        };

        // A service that has received a proof must not be able to use it for another call.
        if signed.deployment != self.deployment || signed.method != self.method || signed.via != self.via {
            return Err(PersonError::WrongTarget);
        }
        let now = self.made_at;
        if signed.made_at < now - limits::PERSON_PROOF_LIFETIME || signed.made_at > now + limits::CLOCK_SKEW {
            return Err(PersonError::Stale);
        }
        Ok(VerifiedPerson { member, via: signed.via })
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
    let text = text.trim();
    if text.starts_with(Passkey::PREFIX) {
        Passkey::parse(text)?;
        return Ok(text.to_owned());
    }
    let key = ssh_key::PublicKey::from_openssh(text).map_err(|_| PersonError::InvalidKey)?;
    write_public_key(key.key_data())
}

/// Every SSH key that counts passes through here, so this is what refuses other algorithms than Ed25519.
fn write_public_key(key: &ssh_key::public::KeyData) -> Result<String, PersonError> {
    if !key.is_ed25519() {
        return Err(PersonError::InvalidKey);
    }
    ssh_key::PublicKey::from(key.clone()).to_openssh().map_err(|_| PersonError::InvalidKey)
}
