//! Finds text that a policy compares with a value which can never be that. Such a `forbid` would never match.

use std::collections::BTreeSet;

use remit_config::bundle::Bundle;
use remit_contract::language::value_type::Type;
use remit_types::money::Currency;
use serde_json::Value;

/// A comparison of a field with a text that the field never holds.
pub(super) struct ImpossibleValue<'a> {
    pub(super) field: &'a str,
    pub(super) text: &'a str,
    /// What the field can hold.
    pub(super) possible: BTreeSet<String>,
}

/// `expression` is part of a policy in Cedar's JSON form.
pub(super) fn first_impossible_value<'a>(expression: &'a Value, bundle: &Bundle) -> Option<ImpossibleValue<'a>> {
    for operator in ["==", "!=", "contains"] {
        let Some(comparison) = expression.get(operator) else { continue };
        let Some(left) = comparison.get("left") else { continue };
        let Some(right) = comparison.get("right") else { continue };
        let found = impossible_value(left, right, bundle).or_else(|| impossible_value(right, left, bundle));
        if found.is_some() {
            return found;
        }
    }

    match expression {
        Value::Object(fields) => fields.values().find_map(|inner| first_impossible_value(inner, bundle)),
        Value::Array(items) => items.iter().find_map(|inner| first_impossible_value(inner, bundle)),
        _ => None,
    }
}

fn impossible_value<'a>(field: &'a Value, literal: &'a Value, bundle: &Bundle) -> Option<ImpossibleValue<'a>> {
    let path = path_of(field)?;
    let text = literal.get("Value")?.as_str()?;
    let possible = possible_values(&path, text, bundle)?;
    if possible.contains(text) {
        return None;
    }
    Some(ImpossibleValue { field: path.last()?, text, possible })
}

/// `context.args.reason` is `["args", "reason"]`.
fn path_of(expression: &Value) -> Option<Vec<&str>> {
    let Some(access) = expression.get(".") else { return (expression.get("Var")? == "context").then(Vec::new) };
    Some([path_of(access.get("left")?)?, vec![access.get("attr")?.as_str()?]].concat())
}

/// `None` where any text might do.
fn possible_values(path: &[&str], text: &str, bundle: &Bundle) -> Option<BTreeSet<String>> {
    let routes = bundle.routes.iter();
    let tools = bundle.catalog.tools.values();
    match path {
        ["owner"] => Some(tools.map(|tool| tool.owner.clone()).collect()),
        ["tenant"] => Some(routes.flat_map(|route| &route.tenants).map(ToString::to_string).collect()),
        ["workloads"] if !text.starts_with("spiffe://") => {
            let names = routes.flat_map(|route| &route.workloads).map(|id| id.as_str());
            let path_of = |id: &str| Some(id.strip_prefix("spiffe://")?.split_once('/')?.1.to_owned());
            Some(names.map(|id| path_of(id).unwrap_or(id.to_owned())).collect())
        }
        ["cost", "currency"] | ["args", _, "currency"] => {
            text.parse().ok().map(|currency: Currency| [currency.to_string()].into())
        }
        ["args", name] => {
            let values = tools.filter_map(|tool| tool.args.0.get(*name)).map(|field| match &field.kind {
                Type::Enum(values) => Some(values.clone()),
                Type::Email => Some(vec![text.to_lowercase()]),
                _ => None,
            });
            Some(values.collect::<Option<Vec<_>>>()?.concat().into_iter().collect())
                .filter(|values: &BTreeSet<_>| !values.is_empty())
        }
        _ => None,
    }
}
