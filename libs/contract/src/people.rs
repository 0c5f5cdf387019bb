//! Who may open tasks, and who may approve, operate and audit.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use url::Url;

use crate::{Approval, Approver, Logins, PersonName, Principal, ProfileName, Proof, Role, Tenant, WorkloadId};

#[derive(Clone, Debug, Default)]
pub struct People(pub BTreeMap<PersonName, Person>);

#[derive(Clone, Debug, Default)]
pub struct Person {
    pub roles: BTreeSet<Role>,
    /// The only tenants in which those roles hold. `None` is all of them.
    pub tenants: Option<BTreeSet<Tenant>>,
    /// OpenSSH public keys, and passkeys.
    pub keys: Vec<String>,
    pub emails: Vec<String>,
    /// What the login provider has as `sub`.
    pub subjects: Vec<String>,
}

/// Roles, and the only tenants in which they hold. `None` is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Membership {
    pub roles: BTreeSet<Role>,
    pub tenants: Option<BTreeSet<Tenant>>,
}

/// Somebody who has shown who they are, by a key or a login.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: PersonName,
    /// Their own entry's, and one for each group. A role of one never holds in the tenants of another.
    pub memberships: Vec<Membership>,
    /// The `sub` of their login, which stays when their name changes.
    pub account: Option<String>,
    /// Theirs in any letter case.
    pub(crate) aliases: Vec<String>,
    /// Theirs exactly as they are written.
    pub(crate) subjects: Vec<String>,
    /// Names that nobody vouches for. They can only keep somebody from a duty.
    pub(crate) hearsay: Vec<String>,
}

/// Which profiles a router may open, and for whom.
#[derive(Clone, Debug)]
pub struct Route {
    pub router: WorkloadId,
    pub profiles: BTreeSet<ProfileName>,
    pub workloads: Vec<WorkloadId>,
    /// In the order written.
    pub tenants: Vec<Tenant>,
    /// OpenSSH public keys, with which the router signs that its user has confirmed an action.
    pub keys: Vec<String>,
}

/// An authorisation server whose access tokens stand for workloads.
#[derive(Clone, Debug)]
pub struct OauthProvider {
    pub issuer: String,
    pub jwks: url::Url,
    pub claim: String,
    /// By the value of `claim`.
    pub workloads: BTreeMap<String, WorkloadId>,
}

#[derive(Clone, Debug)]
pub enum Voter {
    Person(Member),
    /// For its user, who is the task's principal.
    Router(WorkloadId),
}

/// Everybody who might vote on the actions of one task.
#[derive(Clone, Debug)]
pub struct Electorate<'a> {
    pub people: &'a People,
    /// Those that came with the votes.
    pub logins: &'a Logins,
    /// The only place at which a passkey counts.
    pub console: Option<&'a Url>,
    pub tenant: &'a Tenant,
    pub principal: &'a Principal,
    /// The principal, and those of the actions that the task follows.
    pub interested: BTreeSet<Principal>,
    pub router: &'a WorkloadId,
    pub router_keys: Vec<&'a String>,
}

impl Person {
    /// `None` stands for the whole deployment.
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
    pub fn holders(&self, role: &Role) -> usize {
        self.0.values().filter(|person| person.roles.contains(role)).count()
    }

    pub fn with_key(&self, key: &str) -> Option<Member> {
        self.find(|person| person.keys.iter().any(|own| own == key))
    }

    /// The one who has `spelling` as a name, address or subject, in any letter case.
    pub fn known_as(&self, spelling: &str) -> Option<(&PersonName, &Person)> {
        self.0.iter().find(|(name, person)| {
            is_among(spelling, person.emails.iter().chain(&person.subjects).map(String::as_str).chain([name.as_str()]))
        })
    }

    pub(crate) fn find(&self, is_wanted: impl Fn(&Person) -> bool) -> Option<Member> {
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
    /// `None` stands for the whole deployment.
    pub fn covers(&self, tenant: Option<&Tenant>) -> bool {
        covers(self.tenants.as_ref(), tenant)
    }
}

impl Member {
    pub(crate) fn named(name: PersonName) -> Self {
        let (aliases, subjects, hearsay) = Default::default();
        Self { name, memberships: Vec::new(), account: None, aliases, subjects, hearsay }
    }

    pub fn holds(&self, role: &Role, tenant: &Tenant) -> bool {
        self.memberships.iter().any(|it| it.roles.contains(role) && it.covers(Some(tenant)))
    }

    pub fn is(&self, principal: &Principal) -> bool {
        is_among(principal.as_str(), self.aliases.iter().map(String::as_str))
            || self.subjects.iter().any(|it| it == principal.as_str())
    }

    pub fn may_be(&self, principal: &Principal) -> bool {
        is_among(principal.as_str(), self.aliases.iter().chain(&self.subjects).chain(&self.hearsay).map(String::as_str))
    }
}

impl Electorate<'_> {
    pub fn voter_with(&self, key: &str) -> Option<Voter> {
        let router = || self.router_keys.iter().any(|own| *own == key).then(|| Voter::Router(self.router.clone()));
        self.people.with_key(key).map(Voter::Person).or_else(router)
    }

    /// Nobody approves what was asked or prepared in their own name, unless the profile asks exactly them.
    pub fn may_give(&self, voter: &Voter, approval: &Approval) -> bool {
        match (voter, &approval.by) {
            (Voter::Router(router), by) => {
                router == self.router && *by == Approver::Principal && approval.proof == Proof::Router
            }
            (Voter::Person(member), Approver::Principal) => member.is(self.principal),
            (Voter::Person(member), Approver::Role(role)) => {
                member.holds(role, self.tenant) && !self.interested.iter().any(|principal| member.may_be(principal))
            }
        }
    }
}

impl Voter {
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Person(one), Self::Person(other)) if one.account.is_some() && one.account == other.account => true,
            _ => self.name() == other.name(),
        }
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

pub(crate) fn is_among<'a>(spelling: &str, mut known: impl Iterator<Item = &'a str>) -> bool {
    let spelling = spelling.to_lowercase();
    known.any(|it| it.to_lowercase() == spelling)
}
