//! What an ID token must hold, beyond what any JWT must.

use remit_types::limits;
use remit_types::time::Timestamp;
use serde_json::Value;

use super::jwt::VerifiedClaims;

/// A verified token that says who logged in to one client, and when.
#[derive(Debug)]
pub struct IdToken {
    /// The provider's lasting id for the person.
    pub subject: String,
    /// What the client asked to have put in the token.
    pub nonce: String,
    /// When the provider made it.
    pub issued_at: Timestamp,
    /// All that it says.
    pub claims: VerifiedClaims,
}

/// The claims are not those of an ID token for this client.
#[derive(Debug, thiserror::Error)]
#[error("the ID token lacks `sub`, `nonce` or a past `iat`, or is another client's")]
pub struct NotAnIdToken;

impl IdToken {
    /// `claims` must have been verified with `client_id` as their audience.
    pub fn from_claims(claims: VerifiedClaims, client_id: &str, now: Timestamp) -> Result<Self, NotAnIdToken> {
        let subject = claims.text("sub").ok_or(NotAnIdToken)?.to_owned();
        let nonce = claims.text("nonce").ok_or(NotAnIdToken)?.to_owned();
        let issued_seconds = claims.0.get("iat").and_then(Value::as_i64).ok_or(NotAnIdToken)?;
        let issued_at = Timestamp::from_millis(issued_seconds.saturating_mul(1_000));

        // A login lasts from `iat`, so a token from the future would last too long.
        if issued_at > now + limits::CLOCK_SKEW {
            return Err(NotAnIdToken);
        }
        // Another client chooses its own nonce, and may have this one listed as a further audience.
        let was_issued_to_client = match claims.text("azp") {
            Some(party) => party == client_id,
            None => claims.0.get("aud").and_then(Value::as_array).is_none_or(|audiences| audiences.len() == 1),
        };
        if !was_issued_to_client {
            return Err(NotAnIdToken);
        }
        Ok(Self { subject, nonce, issued_at, claims })
    }

    /// The claim `name`, if it can be a person's name.
    pub fn name(&self, name: &str) -> Option<&str> {
        // Many providers let a person type in any address.
        if name == "email" && self.claims.0.get("email_verified") != Some(&Value::Bool(true)) {
            return None;
        }
        self.claims.text(name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A good token, with `changes` to its claims.
    fn id_token(changes: &Value) -> Result<IdToken, NotAnIdToken> {
        let good = json!({"sub": "s", "nonce": "n", "iat": 1_000, "aud": "remit", "email": "ana@example.com"});
        let claims = [&good, changes].into_iter().flat_map(|claims| claims.as_object().unwrap().clone());
        IdToken::from_claims(VerifiedClaims(claims.collect()), "remit", Timestamp::from_millis(1_000_000))
    }

    #[test]
    fn an_id_token_has_a_subject_a_nonce_and_a_past_time_and_is_for_this_client() {
        for (changes, is_accepted) in [
            (json!({}), true),
            (json!({"sub": null}), false),
            (json!({"nonce": 7}), false),
            (json!({"iat": null}), false),
            (json!({"iat": 1_001}), true),
            (json!({"iat": 5_000}), false),
            (json!({"aud": ["remit"]}), true),
            (json!({"aud": ["remit", "other"]}), false),
            (json!({"aud": ["remit", "other"], "azp": "remit"}), true),
            (json!({"azp": "other"}), false),
        ] {
            assert_eq!(id_token(&changes).is_ok(), is_accepted, "{changes}");
        }
    }

    #[test]
    fn an_address_is_a_name_only_if_the_provider_has_verified_it() {
        for (changes, expected) in [
            (json!({"email_verified": true}), Some("ana@example.com")),
            (json!({"email_verified": "true"}), None),
            (json!({"email_verified": false}), None),
            (json!({}), None),
        ] {
            assert_eq!(id_token(&changes).unwrap().name("email"), expected, "{changes}");
        }
    }
}
