//! How many objects a tool can change.

use remit_contract::{Grant, ObjectReference, Operand, OperationTemplate, Root, Rule, Step, Template, Type};

use super::arguments::{count, most_items};
use super::{Most, WorstCase};

/// What one entry of a tool's `object` can name.
#[derive(Clone)]
pub(super) struct Named {
    pub(super) in_a_call: Most,
    /// Different ones.
    pub(super) in_a_task: Most,
}

impl Named {
    const UNBOUNDED: Self = Self { in_a_call: Most::UNBOUNDED, in_a_task: Most::UNBOUNDED };
    const NONE: Self = Self { in_a_call: Most::ZERO, in_a_task: Most::ZERO };
}

impl WorstCase<'_> {
    pub(super) fn objects(&self, grant: &Grant) -> impl Iterator<Item = Named> {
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
            |object: &ObjectReference| filters.iter().any(|sent| object.id.draws_on(&|root| *root == sent.root));
        grant.tool.objects().iter().any(|object| is_a_filter(object) && self.may_be_absent(grant, &object.id))
    }

    fn named_by(&self, grant: &Grant, object: &ObjectReference) -> Named {
        let id = &object.id;
        if let Some(value) = self.known(&Operand::Reference(id.clone())) {
            let items = count(value.items().len());
            return Named { in_a_call: items.clone(), in_a_task: items };
        }
        let is_one = match &id.root {
            Root::Argument(name) => {
                let Some((kind, rules, place)) = self.argument(grant, name) else { return Named::NONE };
                return self.named_in(kind, rules, &id.steps, &place);
            }
            // A binding, or a record's field, may turn out to be a list.
            Root::Task(name) => self.terms.inputs.0.get(name).is_some_and(|input| !input.kind.is_compound()),
            Root::Lookup(..) => object.is_one_id_in_a_record(),
            _ => true,
        };
        if is_one { Named { in_a_call: Most::plain(1), in_a_task: self.variety(grant, id) } } else { Named::UNBOUNDED }
    }

    /// Follows `steps` into an argument. Each item of a list is one object, however many fields it has.
    fn named_in(&self, kind: &Type, rules: &[Rule], steps: &[Step], place: &str) -> Named {
        match (kind, steps) {
            (Type::List { of, max_items }, [] | [Step::Each, ..]) => {
                let each =
                    rules.iter().filter_map(|rule| if let Rule::Each(rules) = rule { Some(rules) } else { None });
                let rules_of_an_item = Vec::from_iter(each.flatten().cloned());
                let rest = steps.get(1..).unwrap_or_default();
                let item = self.named_in(of, &rules_of_an_item, rest, &format!("{place}.each"));
                // An item that lacks the field is `null` in the list, which counts as an object too.
                let lacking = i64::from(has_an_optional_field(of, rest));
                Named {
                    in_a_call: most_items(*max_items, rules, place).times(item.in_a_call.max(Most::plain(1))),
                    in_a_task: if is_one_item(of, rest) {
                        item.in_a_task.map(|most| most + lacking)
                    } else {
                        Most::UNBOUNDED
                    },
                }
            }
            (Type::Record(fields), [Step::Field(name), rest @ ..]) => {
                let Some(field) = fields.0.get(name) else { return Named::UNBOUNDED };
                let own =
                    rules.iter().filter_map(|rule| if let Rule::Fields(all) = rule { all.get(name) } else { None });
                self.named_in(
                    &field.kind,
                    &Vec::from_iter(own.flatten().cloned()),
                    rest,
                    &format!("{place}.fields.{name}"),
                )
            }
            (_, []) => Named { in_a_call: Most::plain(1), in_a_task: self.choices(kind, rules, place) },
            _ => Named::UNBOUNDED,
        }
    }
}

/// Whether `steps` end at no list. Inside another list, such a list is one object as a whole, in any of its subsets.
fn is_one_item(kind: &Type, steps: &[Step]) -> bool {
    match (kind, steps) {
        (Type::List { of, .. }, [Step::Each, rest @ ..]) => is_one_item(of, rest),
        (Type::List { .. }, _) => false,
        (Type::Record(fields), [Step::Field(name), rest @ ..]) => {
            fields.0.get(name).is_some_and(|field| is_one_item(&field.kind, rest))
        }
        _ => true,
    }
}

fn has_an_optional_field(kind: &Type, steps: &[Step]) -> bool {
    let (Type::Record(fields), [Step::Field(name), rest @ ..]) = (kind, steps) else { return false };
    fields.0.get(name).is_some_and(|field| field.optional || has_an_optional_field(&field.kind, rest))
}
