//! What an agent is shown of its task's tools. It is made from their types alone, so it holds no bound value.

use std::collections::BTreeMap;

use remit_types::limits;
use remit_types::money::Currency;
use remit_types::offered_tool::OfferedTool;
use serde_json::{Value, json};

use super::lineage::Lineage;
use crate::language::value_type::{Field, Type};
use crate::terms::profile::{Catalog, Grant};
use crate::terms::tool::Duty;

impl Lineage {
    /// The tools that the task and all its ancestors grant, and that the bundle has not withdrawn.
    pub fn offered_tools(&self, catalog: &Catalog) -> Vec<OfferedTool> {
        self.own().terms.grants.values().filter_map(|grant| offered_tool(grant, self, catalog)).collect()
    }
}

fn offered_tool(own: &Grant, lineage: &Lineage, catalog: &Catalog) -> Option<OfferedTool> {
    let tool = &own.tool;
    if catalog.tools.get(&tool.name)?.version != tool.version {
        return None;
    }

    let mut grants = Vec::new();
    for contract in lineage.contracts() {
        let grant = contract.terms.grants.get(&tool.name)?;
        if !grant.covers(own) {
            return None;
        }
        grants.push(grant);
    }

    let may_be_set = tool.args.0.iter().filter(|(name, _)| grants.iter().all(|grant| grant.args.contains_key(*name)));
    Some(OfferedTool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        input_schema: object_schema(may_be_set.collect(), tool.fixed_currency()),
        read_only: tool.duty == Duty::Read,
        reversible: tool.is_reversible(),
        may_wait: catalog.has_policies
            || grants.iter().any(|grant| grant.may_need_approval())
            || tool.returns.may_wait_for_memory()
            || tool.write.as_ref().is_some_and(|write| !write.reconcile.is_empty()),
    })
}

fn object_schema(fields: BTreeMap<&String, &Field>, currency: Option<Currency>) -> Value {
    let properties: BTreeMap<_, _> = fields.iter().map(|(name, field)| (name, schema(&field.kind, currency))).collect();
    let required: Vec<_> = fields.iter().filter(|(_, field)| !field.optional).map(|(name, _)| name).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// Only keywords that the makers of models all take. Money is text, which no client rounds.
fn schema(kind: &Type, currency: Option<Currency>) -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    match kind {
        Type::Id | Type::Text => json!({"type": "string"}),
        Type::Integer => json!({"type": "integer"}),
        Type::Decimal => json!({"type": "number"}),
        Type::Boolean => json!({"type": "boolean"}),
        Type::Enum(values) => json!({"type": "string", "enum": values}),
        Type::Money => {
            let unit = currency.map_or("its currency".to_owned(), |currency| currency.to_string());
            text(&format!("An amount in whole units of {unit}, with no symbol, such as 19.90"))
        }
        Type::Email => text("One email address, with no display name"),
        Type::Url { .. } => text("A URL"),
        Type::Path => text("A path"),
        Type::Date => text("A date, such as 2027-03-09"),
        Type::Datetime => text("A date and time with an offset, such as 2027-03-09T14:00:00Z"),
        Type::List { of, max_items: limits::LIST_ITEMS } => json!({"type": "array", "items": schema(of, currency)}),
        Type::List { of, max_items } => json!({"type": "array", "items": schema(of, currency), "maxItems": max_items}),
        Type::Record(fields) => object_schema(fields.0.iter().collect(), currency),
    }
}
