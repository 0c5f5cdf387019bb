//! The Cedar schema of a bundle: one action for each tool, with that tool's own arguments.

use std::collections::BTreeSet;

use remit_config::bundle::Bundle;
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::tool::Tool;
use remit_types::names::Role;

const FIXED: &str = r#"entity Principal in [Role];
type Money = {minor_units: Long, currency: String};
action "duty:read", "duty:prepare", "duty:commit", "duty:compensate", "risk:low", "risk:medium", "risk:high";
"#;

const BESIDE_ARGUMENTS: &str = "cost?: Money, now: datetime, tenant: String, profiles: Set<Profile>, \
    workloads: Set<String>, tainted: Bool, owner: String, reversible: Bool, objects: Set<String>, \
    recipients: Set<String>, recipient_hosts: Set<String>";

/// The schema that the bundle's policies are validated against, in Cedar's own syntax.
pub fn schema(bundle: &Bundle) -> String {
    let built_in = [Role::operator(), Role::auditor()];
    let roles = bundle.people.roles().into_iter().chain(&built_in);
    let kinds = [
        entity_declaration("Role", roles),
        entity_declaration("System", bundle.systems.keys()),
        entity_declaration("Profile", bundle.profiles.keys()),
    ];
    kinds.into_iter().chain([FIXED.to_owned()]).chain(bundle.catalog.tools.values().map(|tool| action(tool))).collect()
}

pub(super) fn groups(tool: &Tool) -> [String; 2] {
    [format!("duty:{}", tool.duty), format!("risk:{}", tool.risk)]
}

/// With every member named, so that a mistyped one is a fault and not a policy that never matches.
fn entity_declaration(kind: &str, names: impl Iterator<Item: ToString>) -> String {
    let names = Vec::from_iter(names.map(|name| name.to_string()).collect::<BTreeSet<_>>());
    if names.is_empty() { format!("entity {kind};\n") } else { format!("entity {kind} enum {names:?};\n") }
}

fn action(tool: &Tool) -> String {
    let name = &tool.name;
    let groups = groups(tool);
    let arguments = record(&tool.args);
    format!(
        "action \"{name}\" in {groups:?} appliesTo {{\n  principal: Principal,\n  resource: System,\n  \
         context: {{args: {arguments}, {BESIDE_ARGUMENTS}}}\n}};\n"
    )
}

fn record(fields: &Fields) -> String {
    let mark = |optional| if optional { "?" } else { "" };
    let fields =
        fields.0.iter().map(|(name, field)| format!("{name:?}{}: {}", mark(field.optional), cedar_type(&field.kind)));
    format!("{{{}}}", Vec::from_iter(fields).join(", "))
}

fn cedar_type(of_value: &Type) -> String {
    match of_value {
        Type::Id | Type::Text | Type::Enum(_) | Type::Email | Type::Url { .. } | Type::Path => "String".to_owned(),
        // A `map` and `json` have no fixed shape, so a policy gets their JSON text.
        Type::Uuid | Type::Map { .. } | Type::Json => "String".to_owned(),
        Type::Integer => "Long".to_owned(),
        Type::Decimal => "decimal".to_owned(),
        Type::Boolean => "Bool".to_owned(),
        Type::Money => "Money".to_owned(),
        Type::Date | Type::Datetime => "datetime".to_owned(),
        Type::List { of, .. } => format!("Set<{}>", cedar_type(of)),
        Type::Record(fields) => record(fields),
    }
}
