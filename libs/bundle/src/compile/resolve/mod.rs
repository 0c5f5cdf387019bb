//! Resolves the names in a reference, and finds its type.

pub(crate) mod comparison;
mod literals;
mod segments;
mod time_zones;
pub(crate) mod used_names;
mod xml_lists;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::value_type::{Field, Fields, Type};
use remit_contract::task::prior_action::PriorAction;
use remit_contract::terms::tool::Tool;
use remit_types::money::Currency;
use remit_types::names::LookupName;

use self::used_names::UsedNames;
use super::compiled_settings::CompiledSettings;
use super::values::{collect_all, parse_expression};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::expression::{self, PathExpr};
use crate::reader::typed::Spanned;

/// Where a reference stands, which decides what its bare names can mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReferenceSite {
    Lookup,
    /// A tool's `object`, `once_per`, `currency` or `cost`.
    Tool,
    Call,
    Reconcile,
    Binding,
    Budget,
    /// A shared budget's `per`.
    Per,
    /// The operand of a rule other than `where`.
    Operand,
    /// A grant's `cost`.
    Cost,
    Condition,
    Show,
}

/// The inputs and bindings of a profile.
#[derive(Default)]
pub(crate) struct TaskScope {
    pub(crate) inputs: Fields,
    pub(crate) bindings: BTreeSet<String>,
    /// What each binding is read from, with no other binding left at its root. An earlier action has no entry.
    pub(crate) sources: BTreeMap<String, Reference>,
    /// The tool of each binding that is an earlier action. `None` if that tool has an error.
    pub(crate) prior_actions: BTreeMap<String, Option<Arc<Tool>>>,
}

/// Resolves references against the names that are in scope at one place in a bundle.
#[derive(Clone, Copy)]
pub(crate) struct NameResolver<'a> {
    site: ReferenceSite,
    pub(crate) settings: &'a CompiledSettings,
    pub(crate) used: &'a UsedNames,
    pub(crate) arguments: Option<&'a Fields>,
    /// `None` outside a profile.
    pub(crate) task: Option<&'a TaskScope>,
    has_cost: bool,
    pub(crate) fixed_currency: Option<Currency>,
}

impl<'a> NameResolver<'a> {
    pub(crate) fn new(site: ReferenceSite, settings: &'a CompiledSettings, used: &'a UsedNames) -> Self {
        Self { site, settings, used, arguments: None, task: None, has_cost: false, fixed_currency: None }
    }

    pub(crate) fn at_site(self, site: ReferenceSite) -> Self {
        Self { site, ..self }
    }

    pub(crate) fn with_arguments(self, arguments: &'a Fields) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    pub(crate) fn with_task(self, task: &'a TaskScope) -> Self {
        Self { task: Some(task), ..self }
    }

    pub(crate) fn with_money(self, has_cost: bool, fixed_currency: Option<Currency>) -> Self {
        Self { has_cost, fixed_currency, ..self }
    }

    pub(crate) fn reference(&self, text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Reference> {
        self.resolve(&parse_expression(text, "reference", expression::parse_path, diagnostics)?, text.span, diagnostics)
    }

    /// `None` for what comes from a record, whose type is known only when it is read.
    pub(crate) fn type_of(&self, reference: &Reference) -> Option<Type> {
        type_at(&self.root_type(&reference.root)?, &reference.steps)
    }

    /// `reference`, with a binding at its root replaced by what that binding is read from.
    pub(crate) fn source_of(&self, reference: &Reference) -> Reference {
        let bound = match (&reference.root, self.task) {
            (Root::Task(name), Some(task)) => task.sources.get(name),
            _ => None,
        };
        let Some(bound) = bound else { return reference.clone() };
        Reference { root: bound.root.clone(), steps: [&bound.steps[..], &reference.steps[..]].concat() }
    }

    /// The type that its value was declared with, through bindings and earlier actions.
    pub(crate) fn declared_type(&self, reference: &Reference) -> Option<Type> {
        let source = self.source_of(reference);
        let Some(tool) = self.earlier_tool(&source) else { return self.type_of(&source) };
        let parts = [("args", Type::Record(tool.args.clone())), ("cost", Type::Money)];
        let parts = parts.map(|(name, kind)| (name.to_owned(), Field::required(kind)));
        type_at(&Type::Record(Fields(parts.into())), &source.steps)
    }

    /// If `reference` starts from an earlier action, that action's tool.
    pub(crate) fn earlier_tool(&self, reference: &Reference) -> Option<&'a Tool> {
        let Root::Task(name) = &reference.root else { return None };
        self.task?.prior_actions.get(name)?.as_deref()
    }

    /// Whether its value is sure to be a list.
    pub(crate) fn is_list(&self, reference: &Reference) -> bool {
        self.source_of(reference).yields_list() || matches!(self.declared_type(reference), Some(Type::List { .. }))
    }

    /// Whether its value is sure to be a list or a record.
    pub(crate) fn is_compound(&self, reference: &Reference) -> bool {
        self.is_list(reference) || self.declared_type(reference).is_some_and(|kind| kind.is_compound())
    }

    pub(crate) fn is_optional(&self, reference: &Reference) -> bool {
        let Root::Argument(name) = &reference.root else { return false };
        self.arguments.and_then(|arguments| arguments.0.get(name)).is_some_and(|field| field.optional)
    }

    pub(crate) fn resolve(
        &self,
        path: &PathExpr,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<Reference> {
        let (root, steps) = match (&path.params, path.name.as_str(), path.steps.split_first()) {
            (Some(params), _, _) => (self.lookup_call(&path.name, params, span, diagnostics)?, path.steps.as_slice()),
            (None, "args", Some((ReferenceStep::Field(name), rest))) => (self.argument(name, span, diagnostics)?, rest),
            (None, "task", Some((ReferenceStep::Field(name), rest))) => {
                (self.task_name(name, span, diagnostics)?, rest)
            }
            (None, name, _) => (self.bare_name(name, span, diagnostics)?, path.steps.as_slice()),
        };
        let reference = Reference { root, steps: steps.to_vec() };
        self.check_steps(&reference, span, diagnostics)?;
        Some(reference)
    }

    /// Requires that its steps lead somewhere, as far as types tell.
    pub(crate) fn check_steps(
        &self,
        reference: &Reference,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        if let Some(tool) = self.earlier_tool(reference) {
            check_prior_action_steps(tool, &reference.steps, span, diagnostics);
        }
        self.check_xml_lists(reference, span, diagnostics);
        match self.root_type(&reference.root) {
            Some(kind) if type_at(&kind, &reference.steps).is_none() => {
                let mut hint = format!("it starts from a value of type `{kind}`");
                if reference.steps.iter().any(|step| matches!(step, ReferenceStep::Item(_))) {
                    hint += ". Only a record's list has positions: write `[]` for each item";
                }
                diagnostics.error(span, format!("`{reference}` leads nowhere")).hint(hint).none()
            }
            _ => Some(()),
        }
    }

    fn lookup_call(
        &self,
        name: &str,
        params: &[PathExpr],
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<Root> {
        let params: Option<Vec<_>> = collect_all(params.iter().map(|param| self.resolve(param, span, diagnostics)));
        // A lookup's own request cannot call another; its caller passes the other's result in.
        let callable = if self.site == ReferenceSite::Lookup { None } else { name.parse::<LookupName>().ok() };
        let Some(name) = callable else {
            return diagnostics
                .error(span, format!("`{name}` cannot be called here"))
                .hint("pass its result as a parameter")
                .none();
        };
        let lookup = self.settings.lookups.find(&Spanned { span, value: name.clone() }, diagnostics)?;
        let params = params?;
        if params.len() != lookup.params.len() {
            let message = format!("`{name}` takes {} values, not {}", lookup.params.len(), params.len());
            return diagnostics
                .error(span, message)
                .hint(format!("call it as `{name}({})`", lookup.params.join(", ")))
                .none();
        }
        if params.iter().any(|param| matches!(param.root, Root::Key | Root::Result)) {
            let hint = "lookups are made before the action is sent. Put it in the request itself";
            return diagnostics.error(span, "a lookup cannot take `key` or `result`").hint(hint).none();
        }
        if self.site != ReferenceSite::Binding && params.iter().any(|param| param.root == Root::Now) {
            let hint = "the recheck would ask for another record. Let the system use its own clock";
            return diagnostics.error(span, "a lookup in a rule cannot take `now`").hint(hint).none();
        }
        self.check_paths_passed(lookup, &params, span, diagnostics);
        self.used.lookups.borrow_mut().insert(name.clone());
        Some(Root::Lookup(name, params))
    }

    fn argument(&self, name: &str, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<Root> {
        // If a binding or a limit could come from an argument, the model would choose its own authority.
        let is_fixed_at_opening = matches!(self.site, ReferenceSite::Binding | ReferenceSite::Budget);
        let arguments = if is_fixed_at_opening { None } else { self.arguments };
        match arguments {
            Some(arguments) if arguments.0.contains_key(name) => Some(Root::Argument(name.to_owned())),
            Some(arguments) => diagnostics.unknown(span, "argument", name, arguments.0.keys()).none(),
            None => {
                let hint = "bindings and limits are fixed before the model runs: use an input or a lookup";
                diagnostics.error(span, format!("`args.{name}` is a value that the model supplies")).hint(hint).none()
            }
        }
    }

    fn task_name(&self, name: &str, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<Root> {
        match self.task {
            Some(task) if !task.has(name) => {
                return diagnostics.unknown(span, "input or binding", name, task.all()).none();
            }
            None if self.site == ReferenceSite::Lookup => {
                return diagnostics.error(span, "a lookup cannot see the task").hint("add a parameter for this").none();
            }
            // In a tool. Each profile that grants it is checked for the name.
            None => {
                self.used.task_names.borrow_mut().insert(name.to_owned());
            }
            Some(_) => {}
        }
        Some(Root::Task(name.to_owned()))
    }

    fn bare_name(&self, name: &str, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<Root> {
        let visible = self.visible_names();
        let mut meanings = visible.iter().filter(|(known, _)| *known == name).map(|(_, root)| root);
        let is_argument = self.is_argument(name);
        let lookup = name.parse().ok().and_then(|name| self.settings.lookups.get(&name));
        match (meanings.next(), meanings.next(), lookup) {
            (Some(root), None, _) => Some(root.clone()),
            // A lookup's own parameter, and a reconcile query's `key` and `result`, have one plain meaning.
            (Some(root), Some(_), _) if self.site == ReferenceSite::Lookup => Some(root.clone()),
            (Some(_), Some(own @ (Root::Key | Root::Result)), _) if self.site == ReferenceSite::Reconcile => {
                Some(own.clone())
            }
            (Some(_), Some(_), _) => {
                let hint = format!("write `args.{name}` for the argument, or `task.{name}` for an input or binding");
                diagnostics.error(span, format!("`{name}` could mean two things here")).hint(hint).none()
            }
            (None, _, Some(lookup)) if self.site == ReferenceSite::Binding => {
                let params =
                    lookup.params.iter().map(|name| PathExpr { name: name.clone(), params: None, steps: Vec::new() });
                self.lookup_call(name, &params.collect::<Vec<_>>(), span, diagnostics)
            }
            (None, _, Some(lookup)) if !is_argument => {
                let hint = format!("call it: `{name}({})`", lookup.params.join(", "));
                diagnostics.error(span, format!("`{name}` is a lookup")).hint(hint).none()
            }
            _ if is_argument => {
                let hint = match self.site {
                    ReferenceSite::Budget => "a limit comes from an input or a binding".to_owned(),
                    _ => format!("add an input or binding of that name. If the argument is meant, write `args.{name}`"),
                };
                diagnostics
                    .error(span, format!("`{name}` is only an argument, which the model supplies"))
                    .hint(hint)
                    .none()
            }
            _ => {
                let diagnostic = diagnostics.unknown(span, "name", name, visible.iter().map(|(known, _)| known));
                match self.site {
                    ReferenceSite::Condition => diagnostic.append_hint("Text goes in quotes").none(),
                    ReferenceSite::Operand => diagnostic.append_hint("For a fixed value, use `one_of`").none(),
                    _ => diagnostic.none(),
                }
            }
        }
    }

    /// The first name that stands behind `sign` in `text`, and that would mean something here.
    pub(crate) fn find_after<'t>(&self, sign: char, text: &'t str) -> Option<&'t str> {
        words_after(sign, text)
            .find(|word| self.is_lookup(word) || ["args", "task"].contains(word) || self.is_visible(word))
    }

    pub(crate) fn is_lookup(&self, name: &str) -> bool {
        name.parse().is_ok_and(|name| self.settings.lookups.get(&name).is_some())
    }

    pub(crate) fn is_argument(&self, name: &str) -> bool {
        self.arguments.is_some_and(|arguments| arguments.0.contains_key(name))
    }

    pub(crate) fn is_visible(&self, name: &str) -> bool {
        self.visible_names().iter().any(|(known, _)| *known == name)
    }

    /// Every bare name that has a meaning here.
    fn visible_names(&self) -> Vec<(&str, Root)> {
        use ReferenceSite::*;
        let sees_arguments = !matches!(self.site, Binding | Budget | Per | Operand);
        let arguments = if sees_arguments { self.arguments } else { None };
        let arguments = arguments.into_iter().flat_map(|arguments| arguments.0.keys());
        let reserved = [
            ("principal", Root::Principal, true),
            ("workload", Root::Workload, true),
            ("tenant", Root::Tenant, true),
            ("cost", Root::Cost, self.has_cost && matches!(self.site, Call | Reconcile | Operand | Condition | Show)),
            ("key", Root::Key, matches!(self.site, Call | Reconcile)),
            ("result", Root::Result, self.site == Reconcile),
            // What is signed or used as a key must not change between the check and the recheck. A call's `now` is
            // neither: like `key`, it is filled in when the action is reserved.
            (
                "now",
                Root::Now,
                matches!(self.site, Binding | Operand | Condition) || self.site == Call && !self.is_argument("now"),
            ),
        ];
        let task = self.task.into_iter().flat_map(TaskScope::all).map(|name| (name.as_str(), Root::Task(name.clone())));
        let reserved =
            reserved.into_iter().filter(|(_, _, is_visible)| *is_visible).map(|(name, root, _)| (name, root));
        arguments.map(|name| (name.as_str(), Root::Argument(name.clone()))).chain(task).chain(reserved).collect()
    }

    fn root_type(&self, root: &Root) -> Option<Type> {
        match root {
            Root::Argument(_) if self.site == ReferenceSite::Lookup => None,
            Root::Argument(name) => Some(self.arguments?.0.get(name)?.kind.clone()),
            Root::Task(name) => Some(self.task?.inputs.0.get(name)?.kind.clone()),
            Root::Lookup(..) | Root::Result => None,
            Root::Cost => Some(Type::Money),
            Root::Now => Some(Type::Datetime),
            Root::Key | Root::Principal | Root::Workload | Root::Tenant => Some(Type::Id),
        }
    }
}

impl TaskScope {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.inputs.0.contains_key(name) || self.bindings.contains(name)
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        self.inputs.0.keys().chain(&self.bindings)
    }
}

pub(crate) fn words_after(sign: char, text: &str) -> impl Iterator<Item = &str> {
    text.split(sign).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

/// The type that `steps` lead to from a value of type `kind`. `None` if they lead nowhere.
fn type_at(kind: &Type, steps: &[ReferenceStep]) -> Option<Type> {
    match (kind, steps) {
        (_, []) => Some(kind.clone()),
        (Type::Record(fields), [ReferenceStep::Field(name), rest @ ..]) => type_at(&fields.0.get(name)?.kind, rest),
        (Type::List { of, max_items }, [ReferenceStep::Each, rest @ ..]) => Some(match type_at(of, rest)? {
            flattened if rest.contains(&ReferenceStep::Each) => flattened,
            item => Type::List { of: Box::new(item), max_items: *max_items },
        }),
        _ => None,
    }
}

/// Requires that `steps` lead somewhere in the binding of an earlier call of `tool`.
fn check_prior_action_steps(tool: &Tool, steps: &[ReferenceStep], span: SourceSpan, diagnostics: &mut Diagnostics) {
    match steps {
        [ReferenceStep::Field(part), ..] if !PriorAction::FIELDS.contains(&part.as_str()) => {
            diagnostics.unknown(span, "part of an action", part, PriorAction::FIELDS);
        }
        [ReferenceStep::Field(part), ReferenceStep::Field(name), ..]
            if part == "args" && !tool.args.0.contains_key(name) =>
        {
            diagnostics.unknown(span, "argument", name, tool.args.0.keys());
        }
        [ReferenceStep::Field(part), ReferenceStep::Field(name), ..]
            if part == "result" && name != "rows" && !is_at_top_of_result(name, tool) =>
        {
            diagnostics.unknown(span, "returned field", name, &tool.returns.fields);
        }
        _ => {}
    }
}

fn is_at_top_of_result(name: &String, tool: &Tool) -> bool {
    let returns = &tool.returns;
    let beside = returns.beside.values().map(|source| source.path_in_result().names());
    returns.record_paths().iter().map(|path| path.names()).chain(beside).any(|names| names.first() == Some(name))
}
