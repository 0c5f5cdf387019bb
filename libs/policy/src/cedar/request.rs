//! A policy's input as Cedar takes it. It is built from typed values, so no argument can pass for an entity.

use std::error::Error;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityTypeName, EntityUid, Request, RestrictedExpression as Expression,
};
use remit_contract::language::value::Value;
use remit_types::time::Timestamp;

use super::schema::groups;
use crate::input::PolicyInput;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Cedar's decimals have four places in 64 bits.
const DECIMAL_PLACES: u32 = 4;

/// The types of the entities in a request. Making one runs Cedar's parser, so each is made once.
#[derive(Debug)]
pub(super) struct EntityTypes {
    principal: EntityTypeName,
    role: EntityTypeName,
    action: EntityTypeName,
    profile: EntityTypeName,
    system: EntityTypeName,
}

impl EntityTypes {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            principal: "Principal".parse()?,
            role: "Role".parse()?,
            action: "Action".parse()?,
            profile: "Profile".parse()?,
            system: "System".parse()?,
        })
    }
}

pub(super) fn of(input: PolicyInput<'_>, types: &EntityTypes, now: Timestamp) -> Result<(Request, Entities)> {
    let PolicyInput { principal, roles, tool, system, mut context } = input;
    let principal = uid(&types.principal, &principal);
    let action = uid(&types.action, tool.name.as_str());
    let roles = roles.iter().map(|role| uid(&types.role, role.as_str())).collect();
    let groups = groups(tool).iter().map(|group| uid(&types.action, group)).collect();
    let entities = [Entity::new_no_attrs(principal.clone(), roles), Entity::new_no_attrs(action.clone(), groups)];

    let profiles = context.remove("profiles").map(|list| list.items()).unwrap_or_default();
    let profiles = profiles.iter().filter_map(Value::as_text).map(|profile| uid(&types.profile, profile));
    let mut pairs = vec![
        ("profiles".to_owned(), Expression::new_set(profiles.map(Expression::new_entity_uid))),
        ("now".to_owned(), Expression::new_datetime(now.to_string())),
    ];
    for (name, value) in context {
        pairs.push((name, expression(&value)?));
    }
    let system = uid(&types.system, system.as_str());
    let request = Request::new(principal, action, system, Context::from_pairs(pairs)?, None)?;
    Ok((request, Entities::from_entities(entities, None)?))
}

fn uid(kind: &EntityTypeName, id: &str) -> EntityUid {
    EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(id))
}

fn expression(value: &Value) -> Result<Expression> {
    Ok(match value {
        Value::Integer(integer) => Expression::new_long(*integer),
        Value::Boolean(value) => Expression::new_bool(*value),
        Value::Decimal(decimal) => {
            let units = DECIMAL_PLACES.checked_sub(decimal.scale()).map(|more| decimal.mantissa() * 10_i128.pow(more));
            if units.is_some_and(|units| i64::try_from(units).is_ok()) {
                Expression::new_decimal(format!("{decimal:.4}"))
            } else {
                // Never rounded. As text it equals no decimal, and a policy that orders it fails.
                Expression::new_string(decimal.to_string())
            }
        }
        Value::Date(date) => Expression::new_datetime(date.to_string()),
        Value::DateTime(instant) => Expression::new_datetime(format!("{instant:.3}")),
        Value::List(items) => Expression::new_set(items.iter().map(expression).collect::<Result<Vec<_>>>()?),
        Value::Untyped(json) => Expression::new_string(json.to_plain_text()),
        Value::Record(fields) => {
            let fields = fields.iter().map(|(name, value)| Ok((name.clone(), expression(value)?)));
            Expression::new_record(fields.collect::<Result<Vec<_>>>()?)?
        }
        other => Expression::new_string(other.as_text().ok_or("a value has no form in Cedar")?.to_owned()),
    })
}
