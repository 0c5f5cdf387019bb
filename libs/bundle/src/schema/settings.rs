//! `remit.yaml`.

pub(crate) mod signing;
pub(crate) mod system;

use remit_types::names::{BudgetName, LookupName, PersonName, ProfileName, Role, SystemName, Tenant, WorkloadId};
use remit_types::time::Period;

pub(crate) use self::system::{OauthClientForm, OauthGrant, SystemForm};
use super::budget::SharedBudgetForm;
use super::caller_limits::LoadForm;
use super::console::{LoginForm, WebhookForm};
use super::lookup::LookupForm;
use super::secret::SecretForm;
use crate::reader::typed::records::record;
use crate::reader::typed::{List, Map};

record! {
    SettingsFile {
        /// The version of this format: `1`.
        [required] format: u32,
        /// The systems that tools and lookups reach.
        systems: Map<SystemName, SystemForm>,
        /// Reads of one record, for bindings and rules. The agent never sees them.
        lookups: Map<LookupName, LookupForm>,
        /// Who may open which profile for whom.
        routes: List<RouteForm>,
        /// Approvers, operators and auditors.
        people: Map<PersonName, PersonForm>,
        /// The console's address, as people's browsers have it. Passkeys are made for its host.
        console: String,
        /// The OpenID provider at which people log in.
        login: LoginForm,
        /// Where to say that somebody is needed, by name.
        webhooks: Map<String, WebhookForm>,
        /// Authorisation servers whose access tokens stand for workloads, over HTTP.
        oauth: List<OauthForm>,
        /// Budgets that tasks share.
        budgets: Map<BudgetName, SharedBudgetForm>,
        /// How much each caller may ask of one replica.
        limits: LoadForm,
        /// A policy service that must allow each action too.
        decision_point: DecisionPointForm,
    }
}

record! {
    DecisionPointForm {
        /// The URL of a rule in OPA's data API, such as `https://opa.internal/v1/data/remit/decision`.
        opa: String,
        /// The URL of an AuthZEN access evaluation endpoint.
        authzen: String,
        /// How old the `as_of` in its answers may be, or `unchecked`.
        [required] max_age: String,
        /// Its token.
        bearer: SecretForm,
        /// The path of a PEM file with the only authorities to trust.
        ca: String,
        /// The path of a PEM file with authorities to trust beside the machine's own.
        extra_ca: String,
        /// How long it may take. The default is `2s`.
        timeout: Period,
    }
}

record! {
    RouteForm {
        /// The workload that opens tasks: a SPIFFE ID, or a path in Remit's trust domain.
        [required] router: WorkloadId,
        /// The profiles that it may open.
        [required] profiles: List<ProfileName>,
        /// The workloads that it may open them for.
        [required] workloads: List<WorkloadId>,
        /// The tenants that it may open them in. The default is `[default]`.
        tenants: List<Tenant>,
        /// Ed25519 public keys with which it signs that its user has confirmed an action.
        keys: List<String>,
    }
}

record! {
    PersonForm {
        /// Roles that approvals name. `operator` and `auditor` are built in.
        roles: List<Role>,
        /// The only tenants in which those roles hold. The default is all of them.
        tenants: List<Tenant>,
        /// Ed25519 public keys, as in an `id_ed25519.pub` file, and passkeys, as the console writes them.
        keys: List<String>,
        /// Addresses by which a router may name this person as a principal. Without `subjects`, a login with one is them.
        emails: List<String>,
        /// What the login provider has as their `sub`. A router may name them so, too.
        subjects: List<String>,
    }
}

record! {
    OauthForm {
        /// Exactly what its tokens have as `iss`.
        [required] issuer: String,
        /// The URL of its public keys.
        [required] jwks: String,
        /// The claim that says whose a token is. The default is `sub`.
        claim: String,
        /// The workload that each value of that claim stands for.
        [required] workloads: Map<String, WorkloadId>,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::reader::stray_files::SETTINGS_KEYS;
    use crate::reader::typed::{Definitions, FromYaml};

    #[test]
    fn a_stray_settings_file_is_known_by_exactly_the_keys_of_the_schema() {
        let mut definitions = Definitions::new();
        SettingsFile::schema(&mut definitions);
        let keys = definitions["SettingsFile"]["properties"].as_object().unwrap().keys();
        assert_eq!(BTreeSet::from_iter(keys.map(String::as_str)), BTreeSet::from(SETTINGS_KEYS));
    }
}
