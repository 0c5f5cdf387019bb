//! What a policy is told about an action.

use std::collections::{BTreeMap, BTreeSet};

use remit_config::bundle::Bundle;
use remit_contract::decision::Action;
use remit_contract::language::value::Value;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::tool::Tool;
use remit_types::names::{Principal, Role, SystemName};
use remit_types::people::{People, Person};

/// The facts about an action that Cedar and the decision point are both given.
pub(crate) struct PolicyInput<'a> {
    pub(crate) principal: String,
    pub(crate) roles: BTreeSet<&'a Role>,
    /// As the current bundle classifies it.
    pub(crate) tool: &'a Tool,
    /// The one that will be called, which a task's terms fix.
    pub(crate) system: &'a SystemName,
    pub(crate) context: BTreeMap<String, Value>,
}

impl<'a> PolicyInput<'a> {
    pub(crate) fn new(bundle: &'a Bundle, trust_domain: &str, lineage: &Lineage, action: &'a Action) -> Self {
        let task = lineage.task();
        let tool = bundle.catalog.tools.get(&action.tool.name).unwrap_or(&action.tool);
        let (principal, person) = canonical_principal(&task.principal, &bundle.people);
        let roles = person
            .filter(|person| person.covers(Some(&task.tenant)))
            .into_iter()
            .flat_map(|person| &person.roles)
            .collect();
        // A bundle may name a workload by its whole SPIFFE ID or by its path.
        let workloads = lineage.contracts().map(|contract| contract.task.workload.as_str());
        let own_domain = format!("spiffe://{trust_domain}/");
        let context = [
            ("args", Value::Record(action.arguments.clone())),
            ("tenant", Value::Text(task.tenant.to_string())),
            // With every ancestor's, so that delegating escapes no policy.
            ("profiles", texts(lineage.contracts().map(|contract| &contract.terms.profile))),
            ("workloads", texts(workloads.flat_map(|id| [Some(id), id.strip_prefix(&own_domain)]).flatten())),
            ("tainted", Value::Boolean(action.influence.tainted)),
            ("owner", Value::Text(tool.owner.clone())),
            ("reversible", Value::Boolean(tool.is_reversible())),
            ("objects", texts(action.objects.iter().map(|object| &object.name))),
            ("recipients", texts(&action.recipients)),
            ("recipient_hosts", texts(action.recipient_hosts())),
        ];
        let cost = action.summary.cost.map(|cost| ("cost", Value::Money(cost)));
        let context =
            context.into_iter().chain(cost).map(|(name, value)| (name.to_owned(), to_policy_value(value))).collect();
        Self { principal, roles, tool, system: &action.tool.call.system, context }
    }
}

/// One spelling for each principal: in lower case, and by name if it is somebody under `people`.
pub(crate) fn canonical_principal<'a>(principal: &Principal, people: &'a People) -> (String, Option<&'a Person>) {
    let found = people.find_by_alias(principal.as_str());
    (found.map_or(principal.as_str(), |(name, _)| name.as_str()).to_lowercase(), found.map(|(_, person)| person))
}

fn texts(items: impl IntoIterator<Item: ToString>) -> Value {
    Value::List(items.into_iter().map(|item| Value::Text(item.to_string())).collect())
}

/// Money in whole minor units, which any policy language compares exactly. An address in one letter case.
fn to_policy_value(value: Value) -> Value {
    match value {
        Value::Money(money) => {
            let units = Value::Integer(money.minor_units());
            let currency = Value::Text(money.currency().to_string());
            Value::Record([("minor_units".to_owned(), units), ("currency".to_owned(), currency)].into())
        }
        Value::Email(email) => Value::Text(email.as_str().to_lowercase()),
        Value::List(items) => Value::List(items.into_iter().map(to_policy_value).collect()),
        Value::Record(fields) => {
            Value::Record(fields.into_iter().map(|(name, field)| (name, to_policy_value(field))).collect())
        }
        other => other,
    }
}
