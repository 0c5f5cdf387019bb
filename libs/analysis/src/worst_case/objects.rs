//! How many objects a tool can change.

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::{ReferenceStep, Root};
use remit_contract::language::request::{OperationTemplate, Template};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::ObjectReference;

use super::WorstCase;
use super::arguments::{count, max_items_of};
use super::upper_bound::UpperBound;

/// What one entry of a tool's `object` can name.
#[derive(Clone)]
pub(super) struct ObjectCount {
    pub(super) in_a_call: UpperBound,
    /// Different ones.
    pub(super) in_a_task: UpperBound,
}

impl ObjectCount {
    const UNBOUNDED: Self = Self { in_a_call: UpperBound::UNBOUNDED, in_a_task: UpperBound::UNBOUNDED };
    const NONE: Self = Self { in_a_call: UpperBound::ZERO, in_a_task: UpperBound::ZERO };
}

impl WorstCase<'_> {
    pub(super) fn objects(&self, grant: &Grant) -> impl Iterator<Item = ObjectCount> {
        grant.tool.objects().iter().map(move |object| self.named_by(grant, object))
    }

    /// Whether the value that says what a call changes is a filter that may be left out. Such a call could change
    /// anything, and no budget would count it.
    pub(super) fn may_change_unnamed_objects(&self, grant: &Grant) -> bool {
        let filters = match &grant.tool.call.operation {
            OperationTemplate::Http(http) => Vec::from_iter(http.query.values().flat_map(Template::references)),
            OperationTemplate::Sql { values, .. } => values.iter().collect(),
            OperationTemplate::Mcp(_) => Vec::new(),
        };
        let is_a_filter =
            |object: &ObjectReference| filters.iter().any(|sent| object.id.depends_on(&|root| *root == sent.root));
        grant.tool.objects().iter().any(|object| is_a_filter(object) && self.may_be_absent(grant, &object.id))
    }

    fn named_by(&self, grant: &Grant, object: &ObjectReference) -> ObjectCount {
        let id = &object.id;
        if let Some(value) = self.known_value(&Operand::Reference(id.clone())) {
            let items = count(value.items().len());
            return ObjectCount { in_a_call: items.clone(), in_a_task: items };
        }
        let is_one = match &id.root {
            Root::Argument(name) => {
                let Some((kind, rules, place)) = self.argument(grant, name) else { return ObjectCount::NONE };
                return self.named_in(kind, rules, &id.steps, &place);
            }
            // A binding, or a record's field, may turn out to be a list.
            Root::Task(name) => self.terms.inputs.0.get(name).is_some_and(|input| !input.kind.is_compound()),
            Root::Lookup(..) => object.is_one_id_in_a_record(),
            _ => true,
        };
        if is_one {
            ObjectCount { in_a_call: UpperBound::constant(1), in_a_task: self.distinct_values(grant, id) }
        } else {
            ObjectCount::UNBOUNDED
        }
    }

    /// Follows `steps` into an argument. Each item of a list is one object, however many fields it has.
    fn named_in(&self, kind: &Type, rules: &[Rule], steps: &[ReferenceStep], place: &str) -> ObjectCount {
        match (kind, steps) {
            (Type::List { of, max_items }, [] | [ReferenceStep::Each, ..]) => {
                let each =
                    rules.iter().filter_map(|rule| if let Rule::Each(rules) = rule { Some(rules) } else { None });
                let rules_of_an_item = Vec::from_iter(each.flatten().cloned());
                let rest = steps.get(1..).unwrap_or_default();
                let item = self.named_in(of, &rules_of_an_item, rest, &format!("{place}.each"));
                // An item that lacks the field is `null` in the list, which counts as an object too.
                let lacking = i64::from(has_an_optional_field(of, rest));
                ObjectCount {
                    in_a_call: max_items_of(*max_items, rules, place)
                        .times(item.in_a_call.max(UpperBound::constant(1))),
                    in_a_task: if is_one_item(of, rest) {
                        item.in_a_task.map(|most| most + lacking)
                    } else {
                        UpperBound::UNBOUNDED
                    },
                }
            }
            (Type::Record(fields), [ReferenceStep::Field(name), rest @ ..]) => {
                let Some(field) = fields.0.get(name) else { return ObjectCount::UNBOUNDED };
                let own =
                    rules.iter().filter_map(|rule| if let Rule::Fields(all) = rule { all.get(name) } else { None });
                self.named_in(
                    &field.kind,
                    &Vec::from_iter(own.flatten().cloned()),
                    rest,
                    &format!("{place}.fields.{name}"),
                )
            }
            (_, []) => ObjectCount { in_a_call: UpperBound::constant(1), in_a_task: self.choices(kind, rules, place) },
            _ => ObjectCount::UNBOUNDED,
        }
    }
}

/// Whether `steps` end at no list. Inside another list, such a list is one object as a whole, in any of its subsets.
fn is_one_item(kind: &Type, steps: &[ReferenceStep]) -> bool {
    match (kind, steps) {
        (Type::List { of, .. }, [ReferenceStep::Each, rest @ ..]) => is_one_item(of, rest),
        (Type::List { .. }, _) => false,
        (Type::Record(fields), [ReferenceStep::Field(name), rest @ ..]) => {
            fields.0.get(name).is_some_and(|field| is_one_item(&field.kind, rest))
        }
        _ => true,
    }
}

fn has_an_optional_field(kind: &Type, steps: &[ReferenceStep]) -> bool {
    let (Type::Record(fields), [ReferenceStep::Field(name), rest @ ..]) = (kind, steps) else { return false };
    fields.0.get(name).is_some_and(|field| field.optional || has_an_optional_field(&field.kind, rest))
}
