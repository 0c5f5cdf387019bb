//! ID tokens. Each service verifies them for itself, so that none takes the console's word.

use remit_config::login::IdTokenClaims;
use remit_evidence::person::SignedByPerson;
use remit_identity::access::refuse_proof;
use remit_types::limits;
use remit_types::people::{Login, Logins};
use remit_types::time::Timestamp;
use serde_json::Value;
use tonic::{Code, Status};

use crate::context::ServiceContext;

impl ServiceContext {
    pub(crate) async fn verify_login(&self, token: &str) -> Result<Login, Status> {
        let (provider, issuer) = (self.bundle.login.as_ref().zip(self.login_issuer.as_ref()))
            .filter(|_| token.len() <= limits::ID_TOKEN_BYTES)
            .ok_or_else(|| refuse_proof("the bundle has no `login`, or the ID token is too large"))?;
        // It names a key, so it need not be as short-lived as a token that anybody could use.
        let claims = issuer.verify(token, std::slice::from_ref(&provider.client_id), false).await?;
        let text = |name: &str| claims.get(name).and_then(Value::as_str).map(str::to_owned);
        let issued_at = claims
            .get("iat")
            .and_then(Value::as_i64)
            .map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1_000)));
        let issued_at = issued_at.filter(|at| *at <= self.now() + limits::CLOCK_SKEW);
        let has_one_audience = claims.get("aud").and_then(Value::as_array).is_none_or(|all| all.len() == 1);
        let is_own = text("azp").map_or(has_one_audience, |party| party == provider.client_id);
        let (Some(subject), Some(nonce), Some(issued_at), true) = (text("sub"), text("nonce"), issued_at, is_own)
        else {
            return Err(refuse_proof("the ID token lacks `sub`, `nonce` or a past `iat`, or is another client's"));
        };
        let claim = &provider.name_claim;
        let is_vouched_for = claim != "email" || claims.get("email_verified") == Some(&Value::Bool(true));
        let name = text(claim).filter(|_| is_vouched_for).ok_or_else(|| {
            refuse_proof(format!(
                "the ID token has no verified `{claim}`. Check `scopes` and `name_claim` under `login`"
            ))
        })?;
        let groups = match claims.get(&provider.groups_claim) {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            _ => Vec::from_iter(text(&provider.groups_claim)),
        };
        let hearsay = ["email", "preferred_username"].into_iter().filter_map(text).collect();
        let said = IdTokenClaims { subject, name, unverified_names: hearsay, groups };
        let member = provider.member(&said, &self.bundle.people).map_err(refuse_proof)?;
        Ok(Login { member, nonce, expires_at: issued_at + provider.lifetime })
    }

    /// The logins of the votes whose ID tokens verify. It fails only if the provider's keys cannot be fetched, since
    /// then no token can be judged.
    pub async fn verify_logins(&self, votes: &[SignedByPerson]) -> Result<Logins, Status> {
        let mut logins = Logins::new();
        for token in votes.iter().filter_map(|vote| vote.login.as_ref()) {
            match self.verify_login(token).await {
                Ok(login) => drop(logins.insert(token.clone(), login)),
                Err(status) if status.code() == Code::Unavailable => return Err(status),
                Err(_) => {}
            }
        }
        Ok(logins)
    }
}
