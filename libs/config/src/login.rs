//! The OpenID and OAuth providers that vouch for people and workloads.

use std::collections::BTreeMap;

use remit_types::names::WorkloadId;
use remit_types::people::{Member, Membership, People, Person, contains_ignoring_case};
use remit_types::time::Period;

use crate::secret::Secret;

/// The OpenID provider through which people log in.
#[derive(Clone, Debug, PartialEq)]
pub struct LoginProvider {
    /// Its URL, which every ID token must have as `iss`.
    pub issuer: String,
    /// The id under which the console is registered there.
    pub client_id: String,
    /// Only the console reads it.
    pub client_secret: Option<Secret>,
    /// What the console asks for at a login.
    pub scopes: Vec<String>,
    /// The claim that holds a person's name. Every token must have it: with a fallback, leaving it out would give one
    /// person a second name.
    pub name_claim: String,
    /// The claim that lists a person's groups.
    pub groups_claim: String,
    /// The roles that each group gives.
    pub groups: BTreeMap<String, Membership>,
    /// How long a login is accepted.
    pub lifetime: Period,
}

/// What a verified ID token says of its subject.
#[derive(Clone, Debug, Default)]
pub struct IdTokenClaims {
    /// The `sub` claim, which stays when the name changes.
    pub subject: String,
    /// The value of the provider's `name_claim`.
    pub name: String,
    /// Any other address or name in the token. The provider does not vouch for these.
    pub unverified_names: Vec<String>,
    /// The values of the provider's `groups_claim`.
    pub groups: Vec<String>,
}

impl LoginProvider {
    /// Who the token's subject is: somebody listed under `people`, or else a new member with the roles of their groups.
    /// An unlisted subject who bears a listed person's name or address is refused, since they could pass for that
    /// person.
    pub fn member(&self, claims: &IdTokenClaims, people: &People) -> Result<Member, String> {
        let IdTokenClaims { subject, name, .. } = claims;
        let unverified_names = Vec::from_iter(claims.unverified_names.iter().chain([name, subject]).cloned());
        let is_an_address = self.name_claim != "sub";
        // Once somebody has a subject, an address that has passed to another account opens nothing.
        let has_the_address = |person: &Person| {
            is_an_address
                && person.subjects.is_empty()
                && contains_ignoring_case(name, person.emails.iter().map(String::as_str))
        };
        let listed = people.find(|person| person.subjects.contains(subject)).or_else(|| people.find(has_the_address));

        // Anybody who can choose their name at the provider could otherwise pass for a listed person.
        if listed.is_none() && unverified_names.iter().any(|name| people.find_by_alias(name).is_some()) {
            return Err(format!(
                "it has a name or address of somebody under `people`. If that is you, have `{subject}` listed \
                 under your `subjects`"
            ));
        }
        let mut member = match listed {
            Some(listed) => listed,
            None => Member::named(name.parse().map_err(|error| format!("{error}"))?),
        };

        // A spelling that names somebody else under `people` never becomes theirs too.
        let is_own = |spelling| people.find_by_alias(spelling).is_none_or(|(owner, _)| *owner == member.name);
        if is_an_address && is_own(name) {
            member.aliases.push(name.clone());
        }
        if is_own(subject) {
            member.subjects.push(subject.clone());
        }
        member.memberships.extend(claims.groups.iter().filter_map(|group| self.groups.get(group)).cloned());
        Ok(Member { unverified_names, account: Some(subject.clone()), ..member })
    }
}

/// An authorisation server whose access tokens stand for workloads.
#[derive(Clone, Debug, PartialEq)]
pub struct OauthProvider {
    /// Its URL, which every token must have as `iss`.
    pub issuer: String,
    /// Where its public keys are.
    pub jwks: url::Url,
    /// The claim that says which workload a token stands for.
    pub claim: String,
    /// By the value of `claim`.
    pub workloads: BTreeMap<String, WorkloadId>,
}
