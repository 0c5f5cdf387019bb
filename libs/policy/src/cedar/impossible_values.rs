//! Finds text that a policy compares with a value which can never be that. Such a `forbid` would never match.

use std::collections::BTreeSet;

use remit_config::bundle::Bundle;
use remit_contract::language::value_type::Type;
use remit_types::money::Currency;
use serde_json::Value;

/// `expression` is part of a policy in Cedar's JSON form. Gives the field, the text, and what it could have been.
pub(super) fn first_impossible_value<'a>(
    expression: &'a Value,
    bundle: &Bundle,
) -> Option<(&'a str, &'a str, BTreeSet<String>)> {
    let comparisons = ["==", "!=", "contains"].into_iter().filter_map(|operator| expression.get(operator));
    let sides = comparisons.flat_map(|comparison| {
        [(comparison.get("left"), comparison.get("right")), (comparison.get("right"), comparison.get("left"))]
    });
    let mut own = sides.filter_map(|(field, text)| {
        let path = path_of(field?)?;
        let text = text?.get("Value")?.as_str()?;
        Some((*path.last()?, text, possible_values(&path, text, bundle).filter(|known| !known.contains(text))?))
    });
    let inside = expression.as_object().into_iter().flat_map(|object| object.values());
    own.next().or_else(|| {
        inside
            .chain(expression.as_array().into_iter().flatten())
            .find_map(|inner| first_impossible_value(inner, bundle))
    })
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
