//! Optional values that a request may go without. A rule on a filter bounds nothing once the filter is left out.

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::profile::Grant;

use super::WorstCase;

/// A value in a tool's call that need not be there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionalValue<'a> {
    /// The value, as the tool's call refers to it.
    pub value: &'a Reference,
    /// The grant does not let it be set.
    pub is_always_absent: bool,
}

impl WorstCase<'_> {
    /// Only the system knows which of its parameters are filters, so this gives them all.
    pub fn optional_values<'g>(&self, grant: &'g Grant) -> Vec<OptionalValue<'g>> {
        let is_withheld = |root: &Root| matches!(root, Root::Argument(name) if !grant.args.contains_key(name));
        let mut found = Vec::new();
        for value in grant.tool.call.references() {
            let left_out = OptionalValue { value, is_always_absent: value.depends_on(&is_withheld) };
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
fn is_optional(fields: &Fields, name: &str, steps: &[ReferenceStep]) -> bool {
    let Some(field) = fields.0.get(name) else { return false };
    if field.optional {
        return true;
    }
    match (&field.kind, steps) {
        (Type::Record(inner), [ReferenceStep::Field(name), rest @ ..]) => is_optional(inner, name, rest),
        _ => false,
    }
}
