//! What each file of a bundle may hold, key by key.

mod budget;
mod console;
mod load;
mod lookup;
mod profile;
mod request;
mod scenario;
mod settings;
mod tool;

pub(crate) use budget::{BudgetForm, SharedBudgetForm};
pub(crate) use console::{LoginForm, WebhookForm, WebhookShape};
pub(crate) use load::{AllowanceForm, LoadForm};
pub(crate) use lookup::{LookupForm, MinorUnitsForm};
pub(crate) use profile::{
    ApprovalForm, ApproveWord, GrantForm, PrecedentForm, ProfileFile, RulesForm, TaintWord, VotersForm,
};
use remit_contract::{
    BudgetName, Currency, Duty, Host, LookupName, MoneyForm, Period, PersonName, Principal, ProfileName, Proof, Risk,
    Role, State, SystemName, Tenant, Timestamp, ToolName, Topic, WorkloadId, Zone,
};
pub(crate) use request::{ErrorWord, RequestKeys};
pub(crate) use scenario::{EndWord, StepForm, TestsFile};
pub(crate) use settings::{
    DecisionPointForm, OauthClientForm, OauthForm, OauthGrant, PersonForm, RouteForm, SecretForm, SettingsFile,
    SystemForm,
};
pub(crate) use tool::{CostForm, OutcomeForm, ReconcileForm, ReturnsForm, ToolForm, ToolsFile, TypeForm, TypeName};

use crate::form::scalar;

scalar!(BudgetName, LookupName, PersonName, Principal, ProfileName, Role, SystemName, Tenant, ToolName, WorkloadId);
scalar!(Currency, Host, Period, Timestamp, Zone);
scalar!(one_of: ApproveWord, Duty, EndWord, ErrorWord, MoneyForm, OauthGrant, Proof, Risk, State, TaintWord, TypeName);
scalar!(one_of: Topic, WebhookShape);
