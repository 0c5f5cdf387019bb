//! What a contract allows, as pure functions: no I/O, no clock, no randomness.
//!
//! A bundle compiles into [`Terms`]. Opening a task binds them into a [`Contract`]. The [`decision`] module judges a
//! proposal against a contract, and every part of Remit that decides anything calls it.

pub mod budget;
pub mod decision;
pub mod limits;

mod condition;
mod contract;
mod digest;
mod disclosure;
mod excerpt;
mod excess;
mod facts;
mod field_path;
mod json;
mod lineage;
mod links;
mod login;
mod lookup;
mod money;
mod money_sent;
mod names;
mod notice;
mod number;
mod offer;
mod opening;
mod outcome;
mod parsed_terms;
mod people;
mod policy;
mod precedent;
mod raw_json;
mod reach;
mod reconcile;
mod recorded;
mod reference;
mod request;
mod rule;
mod scope;
mod statement;
mod switch;
mod system;
mod terms;
mod time;
mod tool;
mod unseen;
mod value;

pub use condition::{Condition, Operand, Operator};
pub use contract::{Contract, ContractError, ContractText, Task};
pub use digest::Digest;
pub use disclosure::{Disclosure, Room};
pub use excerpt::Excerpt;
pub use excess::Excess;
pub use facts::{Facts, Question, Stop};
pub use field_path::FieldPath;
pub use json::{Json, JsonError};
pub use lineage::Lineage;
pub use links::linked_hosts;
pub use login::{Claims, Login, LoginProvider, Logins};
pub use lookup::{AmountPlace, Lookup, MinorUnits, RecordCurrency};
pub use money::{Currency, Money, MoneyError, Scales};
pub use money_sent::{MoneySent, SentAmount};
pub use names::{
    ActionId, BudgetName, LookupName, NameError, PersonName, Principal, ProfileName, Role, SystemName, TaskId, Tenant,
    ToolName, WorkloadId,
};
pub use notice::{Notice, Topic, Webhook};
pub use number::Number;
pub use offer::{Offer, WAIT_TOOL};
pub use opening::{Opening, Refusal};
pub use outcome::{Denial, Explanation, Outcome, Reason, ReasonCode, State};
pub use parsed_terms::ParsedTerms;
pub use people::{Electorate, Member, Membership, OauthProvider, People, Person, Route, Voter};
pub use policy::{DecisionPoint, Fallback, OutsideDecision, Policies, Protocol, Provisos, Ruling};
pub use precedent::{Influence, PastAction, Precedent};
pub use raw_json::RawJson;
pub use reconcile::{Finding, Outcomes, Query, Reconcile, Search};
pub use recorded::{Recorded, RecordedFields, Sources};
pub use reference::{Reference, Root, Step};
pub use request::{
    HttpRequest, HttpTemplate, McpRequest, Method, MoneyForm, Operation, OperationTemplate, Piece, Request,
    RequestTemplate, Template, is_header_value,
};
pub use rule::{Rule, Subject};
pub use statement::{Statement, StatementPart};
pub use switch::StopSwitch;
pub use system::{
    Backend, ChildSystem, ClientIdentity, Credentials, HttpSystem, Location, LocationError, OauthClient, Secret,
    System, parse_base_url, parse_endpoint_url,
};
pub use terms::{
    Approval, ApprovalRule, Approver, Binding, Catalog, Delegation, Grant, Proof, Rights, SharedBudget, SharedLimits,
    Terms, WhenTainted,
};
pub use time::{Period, PeriodError, Timestamp};
pub use tool::{Cost, CurrencySource, Duty, ObjectReference, OncePer, Returns, Risk, Shape, Tool, Trusted, Write};
pub use unseen::{Run, runs};
pub use value::{Email, Field, Fields, Host, Type, TypeError, Value, Zone};
