//! Makes up arguments that meet a grant's rules, and that differ from call to call.

use std::collections::BTreeMap;

use remit_contract::language::condition::{ComparisonOperator, Condition, Operand};
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::{Field, Fields, Type};
use remit_contract::task::contract::Task;
use remit_contract::terms::profile::Grant;
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::{Cost, Tool};
use remit_types::json::Json;
use remit_types::limits;
use remit_types::money::Money;
use remit_types::names::ToolName;
use remit_types::time::{Period, Timestamp};

use super::call_plan::{CallPlan, rules_of};
use super::comparison::Comparison;
use super::records::comparison;
use super::samples::{fitted, sample};
use crate::harness::fake_records::FakeRecords;

/// The values that each tool has returned in each field.
#[derive(Default)]
pub(super) struct SeenValues(BTreeMap<(ToolName, String), Vec<Json>>);

struct ValueMaker<'a, 'f> {
    seen: &'a SeenValues,
    fakes: &'a mut FakeRecords<'f>,
    serial: usize,
    /// What is left of the serial, as a number whose digits pick among choices.
    digits: usize,
    /// How many items the next list is to have.
    items: usize,
    /// The cost is the same whatever is sent, and the amounts must fit in it together.
    has_a_flat_cost: bool,
}

impl SeenValues {
    pub(super) fn add_result(&mut self, tool: &Tool, result: &Json) {
        let returns = &tool.returns;
        let records = match (&returns.shape, result.get("rows")) {
            (ResultShape::Rows { .. }, Some(Json::Array(rows))) => rows.as_slice(),
            _ => std::slice::from_ref(result),
        };
        for name in &returns.fields {
            let values = match returns.path_of(name) {
                Some(path) => Vec::from_iter(records.iter().flat_map(|record| path.values(record))),
                None => Vec::from_iter(returns.beside.get(name).and_then(|source| source.path_in_result().get(result))),
            };
            for value in values {
                self.0.entry((tool.name.clone(), name.clone())).or_default().push(value.clone());
            }
        }
    }
}

/// Makes up the arguments of one call, and defines each in the fake records.
pub(super) fn for_call(
    grant: &Grant,
    plan: &CallPlan,
    seen: &SeenValues,
    fakes: &mut FakeRecords<'_>,
) -> BTreeMap<String, Json> {
    let tool = &grant.tool;
    let mut arguments = BTreeMap::new();
    let mut recipients = plan.recipients.unwrap_or(0);
    let has_a_flat_cost = matches!(grant.cost, Some(Cost::AtMost(_)));
    let mut maker = ValueMaker { seen, fakes, serial: plan.serial, digits: plan.serial, items: 1, has_a_flat_cost };

    let mut wanted = Vec::from_iter(tool.args.0.iter().filter(|(name, _)| grant.args.contains_key(*name)));
    // Single recipients go first, so that they change from call to call and lists make up the rest.
    wanted.sort_by_key(|(name, field)| (!tool.sends_to.contains(name), matches!(field.kind, Type::List { .. })));
    for (name, field) in wanted {
        let is_recipient = tool.sends_to.contains(name);
        let is_spoiled = plan.spoiled.as_ref() == Some(name);
        if field.optional && !is_spoiled && !(is_recipient && recipients > 0) {
            continue;
        }

        let own = Reference::from(Root::Argument(name.clone()));
        let rules = rules_of(grant, name);
        maker.items = if is_recipient { recipients.max(1) } else { 1 };
        let is_the_cost = grant.cost == Some(Cost::Exactly(own.clone()));
        let value = if is_spoiled {
            out_of_bounds_value(&field.kind, &rules)
        } else if let Some(cost) = plan.cost
            && is_the_cost
            && !rules.iter().any(is_a_choice)
        {
            Json::String(cost.amount().to_string())
        } else {
            let rules = with_equalities(rules, grant, &own);
            let value = fitted(maker.value(&field.kind, &rules), field, plan.serial);
            if plan.is_unattended {
                maker.below_tiers(grant, &own, &value, &field.kind, &rules).unwrap_or(value)
            } else {
                value
            }
        };

        if is_recipient {
            recipients = recipients.saturating_sub(count_leaves(&value));
        }
        maker.fakes.define(own.root, value.clone());
        arguments.insert(name.clone(), value);
    }
    arguments
}

/// Each `from_results_of` in a grant, with the type that it takes.
pub(super) fn sources(grant: &Grant) -> Vec<(ToolName, String, Type)> {
    let mut found = Vec::new();
    for (name, field) in &grant.tool.args.0 {
        for rule in rules_of(grant, name) {
            rule.visit_provenance_rules(&field.kind, &mut |tool, field, kind| {
                found.push((tool.clone(), field.to_owned(), kind.clone()))
            });
        }
    }
    found
}

/// Each is a value of the parent's that has the right type, if there is one.
pub(super) fn inputs_of_a_child(wanted: &Fields, parent: &Task) -> Vec<(String, String)> {
    let input = |name: &String, field: &Field| {
        let kind = &field.kind;
        let cut = |value: &Json| match (value, kind) {
            (Json::Array(items), Type::List { max_items, .. }) => {
                Json::Array(items.iter().take(*max_items).cloned().collect())
            }
            _ => value.clone(),
        };
        let known = parent.inputs.get(name).into_iter().chain(parent.inputs.values()).chain(parent.bindings.values());
        let value = known.map(cut).find(|value| kind.parse(value, None).is_ok()).unwrap_or_else(|| sample(kind, 0));
        let value = fitted(value, field, 0);
        value.as_plain_text().map_or(value.to_string(), str::to_owned)
    };
    wanted.0.iter().map(|(name, field)| (name.clone(), input(name, field))).collect()
}

pub(super) fn count_leaves(value: &Json) -> usize {
    match value {
        Json::Array(items) => items.iter().map(count_leaves).sum(),
        Json::Object(fields) => fields.values().map(count_leaves).sum(),
        _ => 1,
    }
}

impl ValueMaker<'_, '_> {
    fn value(&mut self, kind: &Type, rules: &[Rule]) -> Json {
        let first_branch =
            |rule: &Rule| if let Rule::AnyOf { branches, .. } = rule { branches.first().cloned() } else { None };
        let rules = [rules.to_vec(), rules.iter().filter_map(first_branch).flatten().collect()].concat();
        let value = rules.iter().find_map(|rule| self.chosen(rule)).unwrap_or_else(|| self.free(kind, &rules));
        match (kind, value.as_text().and_then(|text| text.parse::<Money>().ok())) {
            (Type::Money, Some(money)) => {
                self.fakes.currency = Some(money.currency());
                Json::String(money.amount().to_string())
            }
            _ => value,
        }
    }

    /// Another value, if a tier would ask about this one.
    fn below_tiers(
        &mut self,
        grant: &Grant,
        own: &Reference,
        value: &Json,
        kind: &Type,
        rules: &[Rule],
    ) -> Option<Json> {
        let is_a_record = |side: &Operand| matches!(side, Operand::Reference(Reference { root: Root::Lookup(..), .. }));
        let conditions = grant.approvals.iter().flat_map(|tier| &tier.when);
        // A record is made to suit the argument instead.
        let conditions = conditions.filter(|condition| !is_a_record(&condition.left) && !is_a_record(&condition.right));
        let avoided = Vec::from_iter(conditions.filter_map(|condition| comparison(own, condition, self.fakes)));
        let is_asked = |value: &Json| avoided.iter().any(|comparison| comparison.holds_for(value) == Some(true));
        if !is_asked(value) {
            return None;
        }
        let mut choices = match (rules.iter().find_map(|rule| self.choices(rule)), kind) {
            (Some(choices), _) => choices,
            (None, Type::Enum(values)) => values.iter().map(|value| value.as_str().into()).collect(),
            (None, _) => avoided.iter().flat_map(Comparison::candidates).collect(),
        };
        choices.retain(|choice| !is_asked(choice) && kind.parse(choice, None).is_ok());
        self.pick(choices)
    }

    /// `None` if the rule leaves the value free, or a record can be made to fit it.
    fn chosen(&mut self, rule: &Rule) -> Option<Json> {
        let choices = self.choices(rule)?;
        self.pick(choices)
    }

    fn choices(&mut self, rule: &Rule) -> Option<Vec<Json>> {
        Some(match rule {
            Rule::Equals(reference) => vec![self.known(&Operand::Reference(reference.clone()))?],
            Rule::In(list) if let Json::Array(items) = self.known(&Operand::Reference(list.clone()))? => items,
            Rule::OneOf(options) => options.iter().filter_map(|option| self.known(option)).collect(),
            Rule::FromResultsOf { tool, field, .. } => self.seen.0.get(&(tool.clone(), field.clone()))?.clone(),
            _ => return None,
        })
    }

    fn free(&mut self, kind: &Type, rules: &[Rule]) -> Json {
        let serial = self.serial;
        let most = |of: fn(&Rule) -> Option<usize>| rules.iter().filter_map(of).min().unwrap_or(usize::MAX);
        match kind {
            Type::List { of, max_items } => {
                let each = Vec::from_iter(
                    rules.iter().flat_map(|rule| if let Rule::Each(rules) = rule { rules.clone() } else { Vec::new() }),
                );
                let length = self
                    .items
                    .min(*max_items)
                    .min(most(|rule| if let Rule::MaxItems(most) = rule { Some(*most) } else { None }));
                let items = (0..length).map(|index| {
                    self.serial = serial * limits::LIST_ITEMS + index;
                    self.items = 1;
                    self.value(of, &each)
                });
                let items = Json::Array(items.collect());
                self.serial = serial;
                items
            }
            Type::Record(fields) => {
                Json::object(fields.0.iter().filter(|(_, field)| !field.optional).map(|(name, field)| {
                    let own =
                        rules.iter().filter_map(|rule| if let Rule::Fields(all) = rule { all.get(name) } else { None });
                    (name, fitted(self.value(&field.kind, &Vec::from_iter(own.flatten().cloned())), field, serial))
                }))
            }
            Type::Enum(values) => {
                self.pick(values.iter().map(|value| value.as_str().into()).collect()).unwrap_or(Json::Null)
            }
            Type::Id | Type::Text if !rules.iter().any(|rule| matches!(rule, Rule::Prefix(_))) => {
                let most = most(|rule| if let Rule::MaxChars(most) = rule { Some(*most) } else { None });
                Json::String(format!("{serial}-drill").chars().take(most).collect())
            }
            _ => rules.iter().find_map(|rule| self.boundary_value(kind, rule)).unwrap_or_else(|| sample(kind, serial)),
        }
    }

    fn boundary_value(&mut self, kind: &Type, rule: &Rule) -> Option<Json> {
        let serial = self.serial;
        let edge = match rule {
            Rule::Prefix(prefix) => return Some(Json::String(format!("{prefix}{serial}"))),
            Rule::Hosts(hosts) => return Some(Json::String(format!("https://{}/{serial}", hosts.first()?))),
            Rule::Under { folder, .. } => {
                return Some(Json::String(format!("{}/{serial}", self.known(folder)?.as_text()?)));
            }
            Rule::Max(_) if *kind == Type::Money && self.has_a_flat_cost => return None,
            Rule::Min(bounds) | Rule::Max(bounds) => self.known(bounds.first()?)?,
            Rule::Day { other, .. } => self.known(other)?,
            Rule::WithinDaysOf { date, .. } => self.known(&Operand::Reference(date.clone()))?,
            _ => return None,
        };
        let text = edge.as_text()?;
        let step = Period::seconds(serial.try_into().ok()?);
        Some(match (kind, text.parse::<Timestamp>(), rule) {
            (Type::Date, ..) => text.get(..10)?.into(),
            (Type::Datetime, Ok(instant), Rule::Max(_)) => Json::String((instant - step).to_string()),
            (Type::Datetime, Ok(instant), _) => Json::String((instant + step).to_string()),
            (Type::Datetime, ..) => Json::String(format!("{text}T12:00:00Z")),
            _ => edge,
        })
    }

    fn known(&mut self, operand: &Operand) -> Option<Json> {
        match operand {
            Operand::Reference(Reference { root: Root::Lookup(..), .. }) => None,
            Operand::Reference(reference) => self.fakes.value(reference),
            Operand::Literal(json) => Some(json.clone()),
            Operand::Money(money) => Some(Json::String(money.to_string())),
        }
    }

    fn pick(&mut self, choices: Vec<Json>) -> Option<Json> {
        let digit = self.digits.checked_rem(choices.len())?;
        self.digits /= choices.len();
        choices.into_iter().nth(digit)
    }
}

fn is_a_choice(rule: &Rule) -> bool {
    matches!(rule, Rule::Equals(Reference { root: Root::Task(_), .. }) | Rule::OneOf(_) | Rule::FromResultsOf { .. })
}

/// `where: x == y` says what `equals: y` does.
fn with_equalities(mut rules: Vec<Rule>, grant: &Grant, own: &Reference) -> Vec<Rule> {
    let conditions =
        rules.iter().filter_map(|rule| if let Rule::Where(condition) = rule { Some(condition) } else { None });
    let as_rule = |Condition { left, operator, right }: &Condition| match (left, operator, right) {
        (Operand::Reference(reference), ComparisonOperator::Equal, other)
        | (other, ComparisonOperator::Equal, Operand::Reference(reference))
            if reference == own =>
        {
            Some(Rule::OneOf(vec![other.clone()]))
        }
        _ => None,
    };
    let more = Vec::from_iter(conditions.chain(&grant.conditions).filter_map(as_rule));
    rules.extend(more);
    rules
}

/// Of the right type, and outside whatever a rule is likely to allow.
fn out_of_bounds_value(kind: &Type, rules: &[Rule]) -> Json {
    let too_long = rules.iter().find_map(|rule| if let Rule::MaxChars(most) = rule { Some(most + 1) } else { None });
    match kind {
        Type::Id | Type::Text => {
            too_long.map_or("https://elsewhere.example".into(), |length| Json::String("x".repeat(length)))
        }
        Type::Enum(values) => values.last().map_or(Json::Null, |value| value.as_str().into()),
        Type::Money | Type::Integer | Type::Decimal => Json::from(1_000_000_000_000),
        Type::List { of, .. } => Json::Array(vec![out_of_bounds_value(of, &[])]),
        _ => sample(kind, 7),
    }
}
