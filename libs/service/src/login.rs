//! ID tokens. Each service verifies them for itself, so that none takes the console's word.

use remit_config::login::IdTokenClaims;
use remit_evidence::person::SignedByPerson;
use remit_identity::access::refuse_proof;
use remit_identity::openid::id_token::IdToken;
use remit_identity::openid::jwt::ExpiryCheck;
use remit_types::limits;
use remit_types::people::{Login, Logins};
use tonic::{Code, Status};

use crate::context::ServiceContext;
use crate::status::refuse_token;

impl ServiceContext {
    /// Who an ID token stands for, and until when.
    pub(crate) async fn verify_login(&self, token: &str) -> Result<Login, Status> {
        let unusable = || refuse_proof("the bundle has no `login`, or the ID token is too large");
        let provider = self.bundle.login.as_ref().ok_or_else(unusable)?;
        let verifier = self.login_verifier.as_ref().ok_or_else(unusable)?;
        if token.len() > limits::ID_TOKEN_BYTES {
            return Err(unusable());
        }

        // It names a key, so it need not be as short-lived as a token that anybody could use.
        let audiences = std::slice::from_ref(&provider.client_id);
        let claims = verifier.verify(token, audiences, ExpiryCheck::Skip).await.map_err(refuse_token)?;
        let token = IdToken::from_claims(claims, &provider.client_id, self.now()).map_err(refuse_proof)?;

        let claim = &provider.name_claim;
        let name = token.name(claim).ok_or_else(|| {
            refuse_proof(format!(
                "the ID token has no verified `{claim}`. Check `scopes` and `name_claim` under `login`"
            ))
        })?;
        let other_names = ["email", "preferred_username"].into_iter().filter_map(|claim| token.claims.text(claim));
        let person = IdTokenClaims {
            name: name.to_owned(),
            unverified_names: other_names.map(str::to_owned).collect(),
            groups: token.claims.texts(&provider.groups_claim).into_iter().map(str::to_owned).collect(),
            subject: token.subject,
        };
        let member = provider.member(&person, &self.bundle.people).map_err(refuse_proof)?;
        Ok(Login { member, nonce: token.nonce, expires_at: token.issued_at + provider.lifetime })
    }

    /// The logins of the votes whose ID tokens verify. It fails only if the provider's keys cannot be fetched, since
    /// then no token can be judged.
    pub async fn verify_logins(&self, votes: &[SignedByPerson]) -> Result<Logins, Status> {
        let mut logins = Logins::new();
        for token in votes.iter().filter_map(|vote| vote.login.as_ref()) {
            match self.verify_login(token).await {
                Ok(login) => {
                    logins.insert(token.clone(), login);
                }
                Err(status) if status.code() == Code::Unavailable => return Err(status),
                // Its vote then has no login, and does not count.
                Err(_) => {}
            }
        }
        Ok(logins)
    }
}
