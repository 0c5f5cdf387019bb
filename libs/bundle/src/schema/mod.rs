//! What each file of a bundle may hold, key by key.
//!
//! A type whose name ends in `Form` or `File` is one map as it is written, before anything is checked against anything
//! else. Its name and the doc comments of its keys are published in the JSON Schemas.

pub mod json_schema;

mod budget;
mod caller_limits;
mod console;
mod lookup;
pub(crate) mod profile;
pub(crate) mod reply;
mod request;
mod scenario;
mod secret;
pub(crate) mod settings;
mod tool;

use remit_config::webhook::WebhookTopic;
use remit_contract::language::address::Host;
use remit_contract::language::day::Zone;
use remit_contract::language::request::MoneyForm;
use remit_contract::terms::tool::{Duty, Risk};
use remit_types::approval::Proof;
use remit_types::money::Currency;
use remit_types::names::{
    BudgetName, LookupName, PersonName, Principal, ProfileName, Role, SystemName, Tenant, ToolName, WorkloadId,
};
use remit_types::outcome::State;
use remit_types::time::{Period, Timestamp};

pub(crate) use self::budget::{BudgetForm, SharedBudgetForm};
pub(crate) use self::caller_limits::{AllowanceForm, LoadForm};
pub(crate) use self::console::{LoginForm, WebhookForm, WebhookShape};
pub(crate) use self::lookup::{LookupForm, MinorUnitsForm};
pub(crate) use self::profile::{
    ApprovalForm, ApproveWord, GrantForm, PrecedentForm, ProfileFile, RulesForm, TaintWord, VotersForm,
};
pub(crate) use self::request::{ErrorWord, ReplyWord, RequestKeys};
pub(crate) use self::scenario::{EndWord, StepForm, TestsFile};
pub(crate) use self::secret::SecretForm;
pub(crate) use self::settings::{
    DecisionPointForm, OauthClientForm, OauthForm, OauthGrant, PersonForm, RouteForm, SettingsFile, SystemForm,
};
pub(crate) use self::tool::{
    CostForm, IdempotencyKeyForm, KeyWord, LongTypeForm, OutcomeForm, ReconcileForm, ReturnsForm, ToolForm, ToolsFile,
    TypeForm, TypeName,
};
use crate::reader::typed::scalars::scalar;

scalar!(BudgetName, LookupName, PersonName, Principal, ProfileName, Role, SystemName, Tenant, ToolName, WorkloadId);
scalar!(Currency, Host, Period, Timestamp, Zone);
scalar!(one_of: ApproveWord, Duty, EndWord, ErrorWord, MoneyForm, OauthGrant, Proof, Risk, State, TaintWord, TypeName);
scalar!(one_of: reply::CountWord, KeyWord, ReplyWord, WebhookTopic, WebhookShape);
