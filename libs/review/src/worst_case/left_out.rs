//! Optional values that a request may go without. A rule on a filter bounds nothing once the filter is left out.

use remit_contract::{Fields, Grant, Reference, Root, Step, Type};

use super::WorstCase;

/// A value in a tool's call that need not be there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut<'a> {
    pub value: &'a Reference,
    /// The grant does not let it be set.
    pub is_always: bool,
}

impl WorstCase<'_> {
    /// Only the system knows which of its parameters are filters, so this gives them all.
    pub fn left_out<'g>(&self, grant: &'g Grant) -> Vec<LeftOut<'g>> {
        let is_withheld = |root: &Root| matches!(root, Root::Argument(name) if !grant.args.contains_key(name));
        let mut found = Vec::new();
        for value in grant.tool.call.references() {
            let left_out = LeftOut { value, is_always: value.draws_on(&is_withheld) };
            if self.may_be_absent(grant, value) && !found.contains(&left_out) {
                found.push(left_out);
            }
        }
        found
    }

    pub(super) fn may_be_absent(&self, grant: &Grant, reference: &Reference) -> bool {
        match &reference.root {
            Root::Argument(name) => is_optional(&grant.tool.args, name, &reference.steps),
            Root::Lookup(_, params) => params.iter().any(|param| self.may_be_absent(grant, param)),
            Root::Task(name) => match self.terms.bindings.iter().find(|binding| binding.name == *name) {
                Some(binding) => self.may_be_absent(grant, &binding.value),
                None => is_optional(&self.terms.inputs, name, &reference.steps),
            },
            _ => false,
        }
    }
}

/// Whether the field `name`, or one that `steps` go through, is optional.
fn is_optional(fields: &Fields, name: &str, steps: &[Step]) -> bool {
    let Some(field) = fields.0.get(name) else { return false };
    match (&field.kind, steps) {
        _ if field.optional => true,
        (Type::Record(inner), [Step::Field(name), rest @ ..]) => is_optional(inner, name, rest),
        _ => false,
    }
}
