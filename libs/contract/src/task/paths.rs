//! Where in a file system a task's paths can lead.

use remit_types::time::Timestamp;

use super::contract::Contract;
use super::facts::Facts;
use super::scope::{Evaluation, ProposalValues, Scope};
use crate::language::condition::Operand;
use crate::language::rule::Rule;
use crate::language::value::Value;
use crate::language::value_type::Type;
use crate::terms::profile::Grant;

impl Grant {
    /// The files and folders that an argument's paths stay inside. `None` if its rules let one lead anywhere.
    pub fn reachable_paths(&self, argument: &str, contract: &Contract) -> Option<Vec<String>> {
        let facts = Facts::default();
        let evaluation = Evaluation::new(&facts, Timestamp::from_millis(0));
        let scope = Scope { contract, proposed: &ProposalValues::default(), evaluation: &evaluation };
        reachable_paths(&self.tool.args.0.get(argument)?.kind, self.args.get(argument)?, &scope)
    }

    /// The absolute paths among the inputs and bindings that its tool sends.
    pub fn paths_sent(&self, contract: &Contract) -> Vec<String> {
        let facts = Facts::default();
        let evaluation = Evaluation::new(&facts, Timestamp::from_millis(0));
        let scope = Scope { contract, proposed: &ProposalValues::default(), evaluation: &evaluation };
        let values =
            Vec::from_iter(self.tool.call.references().into_iter().filter_map(|reference| scope.value(reference).ok()));
        let values = Vec::from_iter(values.iter().flat_map(Value::items));
        let texts = values.iter().flat_map(Value::leaves).filter_map(Value::as_text);
        texts.filter(|text| text.starts_with('/')).map(str::to_owned).collect()
    }
}

/// All of `rules` must hold, so any one that confines the value will do.
fn reachable_paths(kind: &Type, rules: &[Rule], scope: &Scope<'_>) -> Option<Vec<String>> {
    if !kind.contains_type(&|kind| *kind == Type::Path) {
        return Some(Vec::new());
    }
    let paths = |value: Value| value.items().iter().map(|item| item.as_text().map(str::to_owned)).collect();
    let written = |operand: &Operand| paths(scope.operand(operand)?);
    rules.iter().find_map(|rule| match (rule, kind) {
        (Rule::Under { folder, .. }, _) => written(folder),
        (Rule::Equals(reference) | Rule::In(reference), _) => paths(scope.value(reference).ok()?),
        (Rule::OneOf(options), _) => concat_all(options.iter().map(written)),
        (Rule::AnyOf { branches, otherwise: None }, _) => {
            concat_all(branches.iter().map(|branch| reachable_paths(kind, branch, scope)))
        }
        (Rule::Each(rules), Type::List { of, .. }) => reachable_paths(of, rules, scope),
        (Rule::Fields(rules), Type::Record(fields)) => {
            concat_all(rules.iter().map(|(name, rules)| reachable_paths(&fields.0.get(name)?.kind, rules, scope)))
        }
        _ => None,
    })
}

fn concat_all(parts: impl Iterator<Item = Option<Vec<String>>>) -> Option<Vec<String>> {
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}
