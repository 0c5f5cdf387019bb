//! Who may approve, operate and audit, and who has shown that they are one of those people.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use url::Url;

use crate::approval::{Approval, Approver, Proof};
use crate::digest::Digest;
use crate::names::{PersonName, Principal, Role, Tenant, WorkloadId};
use crate::time::Timestamp;

/// Everybody listed under `people`, by name.
#[derive(Clone, Debug, Default)]
pub struct People(pub BTreeMap<PersonName, Person>);

/// One entry under `people`.
#[derive(Clone, Debug, Default)]
pub struct Person {
    /// What they may approve, operate or audit.
    pub roles: BTreeSet<Role>,
    /// The only tenants in which those roles hold. `None` is all of them.
    pub tenants: Option<BTreeSet<Tenant>>,
    /// OpenSSH public keys, and passkeys.
    pub keys: Vec<String>,
    /// Addresses that also name them, in any letter case.
    pub emails: Vec<String>,
    /// What the login provider has as `sub`.
    pub subjects: Vec<String>,
}

/// Roles, and the only tenants in which they hold. `None` is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Membership {
    /// The roles that are given.
    pub roles: BTreeSet<Role>,
    /// Where those roles hold. `None` is in every tenant.
    pub tenants: Option<BTreeSet<Tenant>>,
}

/// Somebody who has shown who they are, by a key or a login.
#[derive(Clone, Debug)]
pub struct Member {
    /// Their name under `people`, or else the one that their login gives.
    pub name: PersonName,
    /// Their own entry's, and one for each group. A role of one never holds in the tenants of another.
    pub memberships: Vec<Membership>,
    /// The `sub` of their login, which stays when their name changes.
    pub account: Option<String>,
    /// The names and addresses that are theirs, in any letter case.
    pub aliases: Vec<String>,
    /// The login subjects that are theirs, exactly as they are written.
    pub subjects: Vec<String>,
    /// Names from their login that nobody vouches for. These can bar them from approving, and never qualify them.
    pub unverified_names: Vec<String>,
}

/// Who has signed a vote.
#[derive(Clone, Debug)]
pub enum Voter {
    /// A person, by a key or a login.
    Person(Member),
    /// For its user, who is the task's principal.
    Router(WorkloadId),
}

/// Everybody who might vote on the actions of one task.
#[derive(Clone, Debug)]
pub struct EligibleVoters<'a> {
    /// Those listed in the current bundle.
    pub people: &'a People,
    /// Those that came with the votes.
    pub logins: &'a Logins,
    /// The only place at which a passkey counts.
    pub console: Option<&'a Url>,
    /// The task's tenant, in which a voter's role must hold.
    pub tenant: &'a Tenant,
    /// Who the task acts for.
    pub principal: &'a Principal,
    /// The principal, and those of the actions that the task follows.
    pub interested_principals: BTreeSet<Principal>,
    /// The router that opened the task.
    pub router: &'a WorkloadId,
    /// The keys with which that router signs for its user.
    pub router_keys: Vec<&'a String>,
}

impl Person {
    /// Whether the roles hold in `tenant`. `None` stands for the whole deployment.
    pub fn covers(&self, tenant: Option<&Tenant>) -> bool {
        covers(self.tenants.as_ref(), tenant)
    }
}

impl People {
    /// Each role that somebody has.
    pub fn roles(&self) -> BTreeSet<&Role> {
        self.0.values().flat_map(|person| &person.roles).collect()
    }

    /// How many have `role`, in any tenant.
    pub fn count_with_role(&self, role: &Role) -> usize {
        self.0.values().filter(|person| person.roles.contains(role)).count()
    }

    /// The listed person who has this public key.
    pub fn with_key(&self, key: &str) -> Option<Member> {
        self.find(|person| person.keys.iter().any(|own| own == key))
    }

    /// The one who has `spelling` as a name, address or subject, in any letter case.
    pub fn find_by_alias(&self, spelling: &str) -> Option<(&PersonName, &Person)> {
        self.0.iter().find(|(name, person)| {
            contains_ignoring_case(
                spelling,
                person.emails.iter().chain(&person.subjects).map(String::as_str).chain([name.as_str()]),
            )
        })
    }

    /// The first listed person who `is_wanted`, with the roles and names of their own entry.
    pub fn find(&self, is_wanted: impl Fn(&Person) -> bool) -> Option<Member> {
        let (name, person) = self.0.iter().find(|(_, person)| is_wanted(person))?;
        Some(Member {
            memberships: vec![Membership { roles: person.roles.clone(), tenants: person.tenants.clone() }],
            aliases: person.emails.iter().cloned().chain([name.to_string()]).collect(),
            subjects: person.subjects.clone(),
            ..Member::named(name.clone())
        })
    }
}

impl Membership {
    /// Whether the roles hold in `tenant`. `None` stands for the whole deployment.
    pub fn covers(&self, tenant: Option<&Tenant>) -> bool {
        covers(self.tenants.as_ref(), tenant)
    }
}

impl Member {
    /// Somebody with a name, and no role or alias.
    pub fn named(name: PersonName) -> Self {
        Self {
            name,
            memberships: Vec::new(),
            account: None,
            aliases: Vec::new(),
            subjects: Vec::new(),
            unverified_names: Vec::new(),
        }
    }

    /// Whether a single one of their memberships gives `role` in `tenant`.
    pub fn has_role(&self, role: &Role, tenant: &Tenant) -> bool {
        self.memberships.iter().any(|membership| membership.roles.contains(role) && membership.covers(Some(tenant)))
    }

    /// Whether they are certainly `principal`. Use it to allow something.
    pub fn is(&self, principal: &Principal) -> bool {
        contains_ignoring_case(principal.as_str(), self.aliases.iter().map(String::as_str))
            || self.subjects.iter().any(|subject| subject == principal.as_str())
    }

    /// Whether they might be `principal`, going by unverified names too. Use it to forbid something.
    pub fn may_be(&self, principal: &Principal) -> bool {
        contains_ignoring_case(
            principal.as_str(),
            self.aliases.iter().chain(&self.subjects).chain(&self.unverified_names).map(String::as_str),
        )
    }
}

impl EligibleVoters<'_> {
    /// The person or router who has this public key. A person comes first.
    pub fn voter_with_key(&self, key: &str) -> Option<Voter> {
        if let Some(member) = self.people.with_key(key) {
            return Some(Voter::Person(member));
        }
        if self.router_keys.iter().any(|own| *own == key) {
            return Some(Voter::Router(self.router.clone()));
        }
        None
    }

    /// Nobody approves what was asked or prepared in their own name, unless the profile asks exactly them.
    pub fn may_approve(&self, voter: &Voter, approval: &Approval) -> bool {
        match (voter, &approval.by) {
            (Voter::Router(router), by) => {
                router == self.router && *by == Approver::Principal && approval.proof == Proof::Router
            }
            (Voter::Person(member), Approver::Principal) => member.is(self.principal),
            (Voter::Person(member), Approver::Role(role)) => {
                member.has_role(role, self.tenant)
                    && !self.interested_principals.iter().any(|principal| member.may_be(principal))
            }
        }
    }
}

impl Voter {
    /// Whether two votes are from one voter, so that a renamed account does not count twice.
    pub fn is_same_as(&self, other: &Self) -> bool {
        if let (Self::Person(one), Self::Person(other)) = (self, other)
            && one.account.is_some()
            && one.account == other.account
        {
            return true;
        }
        self.name() == other.name()
    }

    /// A person's name, or a router's SPIFFE ID.
    pub fn name(&self) -> &str {
        match self {
            Self::Person(member) => member.name.as_str(),
            Self::Router(router) => router.as_str(),
        }
    }
}

fn covers(own: Option<&BTreeSet<Tenant>>, tenant: Option<&Tenant>) -> bool {
    own.is_none_or(|own| tenant.is_some_and(|tenant| own.contains(tenant)))
}

/// Whether `spelling` is one of `known`, in any letter case.
pub fn contains_ignoring_case<'a>(spelling: &str, mut known: impl Iterator<Item = &'a str>) -> bool {
    let spelling = spelling.to_lowercase();
    known.any(|name| name.to_lowercase() == spelling)
}

/// A verified ID token, which ties one public key to one person. Without the private key, a stolen token is of no use.
#[derive(Clone, Debug)]
pub struct Login {
    /// Who logged in, with their roles.
    pub member: Member,
    /// The token's nonce, which is [`Login::nonce_for`] the public key.
    pub nonce: String,
    /// When the login ends.
    pub expires_at: Timestamp,
}

/// By their ID tokens.
pub type Logins = BTreeMap<String, Login>;

impl Login {
    /// What to ask the provider for, so that its token names this public key.
    pub fn nonce_for(key: &str) -> String {
        Digest::of("login", [key]).to_string()
    }
}
