//! Signatures by passkeys. The challenge is the digest of what is signed, so they verify later and elsewhere.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::pkcs8::spki::SubjectPublicKeyInfoRef;
use ed25519_dalek::pkcs8::spki::der::Decode;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde::Deserialize;
use sha2::{Digest as _, Sha256};
use url::Url;

use super::error::PersonError;

/// Flags of the authenticator data: somebody touched the device, and it checked their PIN or fingerprint.
const USER_PRESENT: u8 = 0b001;
const USER_VERIFIED: u8 = 0b100;

const OID_EC_PUBLIC_KEY: &str = "1.2.840.10045.2.1";
const OID_P256: &str = "1.2.840.10045.3.1.7";
const OID_ED25519: &str = "1.3.101.112";
const OID_RSA: &str = "1.2.840.113549.1.1.1";

/// Written `passkey ID KEY`: the credential's id and its public key in DER, each in URL-safe base64.
#[derive(Debug)]
pub struct Passkey<'a> {
    /// The credential's id, in URL-safe base64.
    pub id: &'a str,
    der: Vec<u8>,
}

/// What `navigator.credentials.get` gave, in URL-safe base64.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Assertion {
    pub(crate) key: String,
    authenticator_data: String,
    client_data: String,
    signature: String,
}

/// What the browser says of the request. The signature covers its digest.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientData {
    r#type: String,
    challenge: String,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
}

impl<'a> Passkey<'a> {
    /// What tells a passkey from an SSH key in a bundle.
    pub const PREFIX: &'static str = "passkey ";

    /// Reads `passkey ID KEY`. Fails unless the key is of an algorithm that can be verified.
    pub fn parse(text: &'a str) -> Result<Self, PersonError> {
        let rest = text.strip_prefix(Self::PREFIX).ok_or(PersonError::InvalidPasskey)?;
        let (id, key) = rest.split_once(' ').ok_or(PersonError::InvalidPasskey)?;
        BASE64.decode(id).map_err(|_| PersonError::InvalidPasskey)?;
        let der = BASE64.decode(key).map_err(|_| PersonError::InvalidPasskey)?;

        let passkey = Self { id, der };
        if passkey.verifying_key().is_none() {
            return Err(PersonError::InvalidPasskey);
        }
        Ok(passkey)
    }

    /// ES256, EdDSA or RS256.
    fn verifying_key(&self) -> Option<UnparsedPublicKey<&[u8]>> {
        let info = SubjectPublicKeyInfoRef::from_der(&self.der).ok()?;
        let curve = info.algorithm.parameters_oid().ok().map(|oid| oid.to_string());
        let algorithm: &dyn VerificationAlgorithm = match (&*info.algorithm.oid.to_string(), curve.as_deref()) {
            (OID_EC_PUBLIC_KEY, Some(OID_P256)) => &signature::ECDSA_P256_SHA256_ASN1,
            (OID_ED25519, _) => &signature::ED25519,
            (OID_RSA, _) => &signature::RSA_PKCS1_2048_8192_SHA256,
            _ => return None,
        };
        Some(UnparsedPublicKey::new(algorithm, info.subject_public_key.as_bytes()?))
    }
}

impl Assertion {
    /// Checks that its key signed `statement`, with its owner verified, on a page of `console` in no foreign frame.
    pub(crate) fn verify(&self, namespace: &str, statement: &str, console: &Url) -> Result<(), PersonError> {
        let authenticator_data = decode(&self.authenticator_data)?;
        let client_data = decode(&self.client_data)?;
        let passkey = Passkey::parse(&self.key)?;
        let key = passkey.verifying_key().ok_or(PersonError::InvalidPasskey)?;
        let signature = decode(&self.signature)?;

        let signed = [&authenticator_data[..], &Sha256::digest(&client_data)].concat();
        key.verify(&signed, &signature).map_err(|_| PersonError::BadSignature)?;
        let client: ClientData = serde_json::from_slice(&client_data).map_err(|_| PersonError::Malformed)?;

        // The authenticator data starts with the digest of the host that the passkey is for, and then has the flags.
        let host_digest = Sha256::digest(console.host_str().unwrap_or_default());
        let Some(&[flags, ..]) = authenticator_data.strip_prefix(&host_digest[..]) else {
            return Err(PersonError::WrongOrigin);
        };

        // Only the challenge ties the signature to the statement. Making a passkey signs too, and is no consent.
        let challenge = BASE64.encode(Sha256::digest(format!("{namespace}\n{statement}")));
        if client.r#type != "webauthn.get" || client.challenge != challenge {
            return Err(PersonError::BadSignature);
        }
        // Any other page, or one that frames the console, could show the signer something else than what they sign.
        if client.origin != console.origin().ascii_serialization() || client.cross_origin {
            return Err(PersonError::WrongOrigin);
        }
        // Holding the device is not enough.
        if flags & USER_PRESENT == 0 || flags & USER_VERIFIED == 0 {
            return Err(PersonError::UserNotVerified);
        }
        Ok(())
    }
}

fn decode(text: &str) -> Result<Vec<u8>, PersonError> {
    BASE64.decode(text).map_err(|_| PersonError::Malformed)
}

#[cfg(test)]
mod tests {
    use ring::rand::SystemRandom;
    use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
    use serde_json::json;

    use super::*;
    use crate::person::error::PersonError::{BadSignature, InvalidPasskey, Malformed, UserNotVerified, WrongOrigin};

    const CONSOLE: &str = "https://console.example";
    const STATEMENT: &str = r#"{"verdict":"approve"}"#;

    /// What comes before the key's own bytes in DER.
    const ED25519_HEADER: &str = "302a300506032b6570032100";
    const P256_HEADER: &str = "3059301306072a8648ce3d020106082a8648ce3d030107034200";
    const X25519_HEADER: &str = "302a300506032b656e032100";
    const P384_HEADER: &str = "3076301006072a8648ce3d020106052b81040022036200";

    /// What a browser and an authenticator put into one signature.
    struct Ceremony {
        kind: &'static str,
        signed_text: &'static str,
        origin: &'static str,
        cross_origin: Option<bool>,
        host: &'static str,
        flags: u8,
    }

    /// A name, a change to what would verify, and the result.
    type Case<T> = (&'static str, fn(&mut T), Result<(), PersonError>);

    impl Ceremony {
        fn genuine() -> Self {
            Self {
                kind: "webauthn.get",
                signed_text: "remit-vote\n{\"verdict\":\"approve\"}",
                origin: CONSOLE,
                cross_origin: Some(false),
                host: "console.example",
                flags: 0b0000_0101,
            }
        }

        fn signed_with(&self, key: String, sign: impl Fn(&[u8]) -> Vec<u8>) -> Assertion {
            let challenge = BASE64.encode(Sha256::digest(self.signed_text));
            let mut client_data = json!({"type": self.kind, "challenge": challenge, "origin": self.origin});
            if let Some(cross_origin) = self.cross_origin {
                client_data["crossOrigin"] = cross_origin.into();
            }
            let client_data = client_data.to_string();
            let counter = [0; 4];
            let authenticator_data = [&Sha256::digest(self.host)[..], &[self.flags], &counter].concat();
            let signature = sign(&[&authenticator_data[..], &Sha256::digest(&client_data)].concat());
            Assertion {
                key,
                authenticator_data: BASE64.encode(authenticator_data),
                client_data: BASE64.encode(client_data),
                signature: BASE64.encode(signature),
            }
        }

        fn signed(&self) -> Assertion {
            self.signed_with(ed25519_line(1), |message| ed25519(1).sign(message).as_ref().to_vec())
        }
    }

    fn ed25519(seed: u8) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
    }

    fn ed25519_line(seed: u8) -> String {
        line(ED25519_HEADER, ed25519(seed).public_key().as_ref())
    }

    fn line(header: &str, key: &[u8]) -> String {
        let der = [&hex::decode(header).unwrap(), key].concat();
        format!("passkey AQID {}", BASE64.encode(der))
    }

    fn verify(assertion: &Assertion) -> Result<(), PersonError> {
        assertion.verify("remit-vote", STATEMENT, &CONSOLE.parse().unwrap())
    }

    #[test]
    fn a_signature_counts_only_for_its_statement_on_the_console_with_its_owner_verified() {
        let cases: &[Case<Ceremony>] = &[
            ("genuine", |_| {}, Ok(())),
            ("a browser that leaves out crossOrigin", |ceremony| ceremony.cross_origin = None, Ok(())),
            ("a passkey that is backed up", |ceremony| ceremony.flags = 0b0001_1101, Ok(())),
            ("another statement", |ceremony| ceremony.signed_text = "remit-vote\n{}", Err(BadSignature)),
            (
                "another namespace",
                |ceremony| ceremony.signed_text = "remit-call\n{\"verdict\":\"approve\"}",
                Err(BadSignature),
            ),
            ("making a passkey", |ceremony| ceremony.kind = "webauthn.create", Err(BadSignature)),
            ("another site", |ceremony| ceremony.origin = "https://other.example", Err(WrongOrigin)),
            ("a subdomain", |ceremony| ceremony.origin = "https://a.console.example", Err(WrongOrigin)),
            ("another port", |ceremony| ceremony.origin = "https://console.example:8443", Err(WrongOrigin)),
            ("no TLS", |ceremony| ceremony.origin = "http://console.example", Err(WrongOrigin)),
            ("a foreign frame", |ceremony| ceremony.cross_origin = Some(true), Err(WrongOrigin)),
            ("a passkey for another host", |ceremony| ceremony.host = "example", Err(WrongOrigin)),
            ("present, not verified", |ceremony| ceremony.flags = 0b0000_0001, Err(UserNotVerified)),
            ("verified, not present", |ceremony| ceremony.flags = 0b0000_0100, Err(UserNotVerified)),
            ("every other flag", |ceremony| ceremony.flags = 0b1111_1010, Err(UserNotVerified)),
        ];
        for (name, change, expected) in cases {
            let mut ceremony = Ceremony::genuine();
            change(&mut ceremony);
            assert_eq!(&verify(&ceremony.signed()), expected, "{name}");
        }
    }

    #[test]
    fn an_assertion_that_was_changed_after_signing_is_refused() {
        let cases: &[Case<Assertion>] = &[
            ("another key", |assertion| assertion.key = ed25519_line(2), Err(BadSignature)),
            ("no key", |assertion| assertion.key.clear(), Err(InvalidPasskey)),
            ("no signature", |assertion| assertion.signature.clear(), Err(BadSignature)),
            ("other client data", |assertion| assertion.client_data = BASE64.encode("{}"), Err(BadSignature)),
            ("a longer counter", |assertion| assertion.authenticator_data.push('A'), Err(BadSignature)),
            ("a signature that is not base64", |assertion| assertion.signature.push('!'), Err(Malformed)),
            ("client data that is not base64", |assertion| assertion.client_data.push('!'), Err(Malformed)),
            ("device data that is not base64", |assertion| assertion.authenticator_data.push('!'), Err(Malformed)),
        ];
        for (name, change, expected) in cases {
            let mut assertion = Ceremony::genuine().signed();
            change(&mut assertion);
            assert_eq!(&verify(&assertion), expected, "{name}");
        }
    }

    #[test]
    fn an_es256_passkey_verifies() {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &random).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, document.as_ref(), &random).unwrap();
        let sign = |message: &[u8]| key.sign(&random, message).unwrap().as_ref().to_vec();
        let assertion = Ceremony::genuine().signed_with(line(P256_HEADER, key.public_key().as_ref()), sign);
        assert_eq!(verify(&assertion), Ok(()));
    }

    #[test]
    fn only_a_whole_line_with_a_known_algorithm_is_a_passkey() {
        let good = ed25519_line(1);
        assert_eq!(Passkey::parse(&good).unwrap().id, "AQID");

        let cases = [
            ("no prefix", good.replace("passkey ", "")),
            ("no id", good.replace("AQID ", "")),
            ("an id that is not base64", good.replace("AQID", "AQI!")),
            ("a key that is cut short", line(ED25519_HEADER, &[9; 31])),
            ("a comment", format!("{good} laptop")),
            ("a key that cannot sign", line(X25519_HEADER, &[9; 32])),
            ("another curve", line(P384_HEADER, &[4; 97])),
        ];
        for (name, text) in cases {
            assert_eq!(Passkey::parse(&text).err(), Some(InvalidPasskey), "{name}");
        }
    }
}
