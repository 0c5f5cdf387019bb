//! Reads a bundle's YAML into terms.
//!
//! Files become a [`yaml`] tree, the tree becomes typed [`forms`], and [`compile`] checks those against each other.
//! Each step records a fault and carries on, so that one run reports them all.

pub mod scenario;

mod compile;
mod expression;
mod fault;
mod form;
mod forms;
mod load;
mod pack;
mod policies;
mod schema;
mod source;
mod strays;
mod tenants;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use compile::is_open_ended;
pub use fault::{Finding, Report, Severity};
pub use load::{Allowance, Allowances};
pub use policies::{PolicyFault, PolicyFile};
use remit_contract::{
    Catalog, DecisionPoint, Digest, LoginProvider, Lookup, LookupName, OauthProvider, People, ProfileName, Route,
    System, SystemName, Terms, Webhook,
};
pub use schema::schemas;
pub use source::Sources;

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub systems: BTreeMap<SystemName, System>,
    pub lookups: BTreeMap<LookupName, Lookup>,
    pub routes: Vec<Route>,
    pub people: People,
    pub oauth: Vec<OauthProvider>,
    pub profiles: BTreeMap<ProfileName, Arc<Terms>>,
    pub catalog: Catalog,
    /// Of its files, apart from scenarios.
    pub digest: Option<Digest>,
    pub policies: Vec<PolicyFile>,
    pub decision_point: Option<DecisionPoint>,
    pub console: Option<url::Url>,
    pub login: Option<LoginProvider>,
    pub webhooks: BTreeMap<String, Webhook>,
    pub allowances: Allowances,
}

/// A bundle without errors, and its warnings.
#[derive(Debug)]
pub struct Checked {
    pub bundle: Bundle,
    pub scenarios: Vec<scenario::Scenario>,
    pub report: Report,
}

impl Bundle {
    /// Leaves out `tests`, so that a slip in a scenario stops no service.
    pub fn load(folder: &Path) -> Result<Checked, Report> {
        Self::compile(Sources::read(folder, false))
    }

    pub fn load_with_tests(folder: &Path) -> Result<Checked, Report> {
        Self::compile(Sources::read(folder, true))
    }

    pub fn compile(mut sources: Sources) -> Result<Checked, Report> {
        let mut faults = std::mem::take(&mut sources.faults);
        let bundle = Bundle { digest: Some(sources.digest()), ..compile::bundle(&sources, &mut faults) };
        let scenarios = compile::scenarios(&sources, &bundle, &mut faults);
        let report = Report::new(sources, faults);
        if report.has_errors() { Err(report) } else { Ok(Checked { bundle, scenarios, report }) }
    }
}
