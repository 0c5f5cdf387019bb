//! A profile's inputs and bindings.

use std::collections::BTreeSet;

use remit_contract::language::reference::Root;
use remit_contract::language::value_type::{Field, Type};
use remit_contract::terms::profile::Binding;
use remit_contract::terms::tool::Duty;
use remit_types::names::ToolName;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::resolve::used_names::UsedNames;
use crate::compile::resolve::{NameResolver, ReferenceSite, TaskScope};
use crate::compile::symbol_table::SymbolTable;
use crate::compile::tool::CompiledTool;
use crate::compile::types;
use crate::diagnostics::Diagnostics;
use crate::reader::expression::{self, PathExpr};
use crate::reader::typed::ShortOrLong;
use crate::schema::{PrecedentForm, ProfileFile};

const RESERVED: [&str; 8] = ["args", "cost", "key", "now", "principal", "task", "tenant", "workload"];

pub(crate) fn compile(
    file: &ProfileFile,
    settings: &CompiledSettings,
    tools: &SymbolTable<ToolName, CompiledTool>,
    used: &UsedNames,
    diagnostics: &mut Diagnostics,
) -> Option<(TaskScope, Vec<Binding>)> {
    let mut task = inputs(file, settings, diagnostics)?;
    let mut bindings = Vec::new();
    for (name, form) in file.bindings.all() {
        types::check_name(name, diagnostics);
        if task.inputs.0.contains_key(&name.value) {
            let message = format!("`{}` is already an input", name.value);
            diagnostics.error(name.span, message).hint("give the binding another name");
        }
        let resolver = NameResolver::new(ReferenceSite::Binding, settings, used).with_task(&task);
        match form.map(|form| (form, &form.value)) {
            Some((form, ShortOrLong::Short(text))) => {
                if let Some(value) = resolver.reference(&form.with(text.clone()), diagnostics) {
                    let source = resolver.source_of(&value);
                    task.sources.insert(name.value.clone(), source);
                    bindings.push(Binding { name: name.value.clone(), value, action_of: None });
                }
            }
            Some((_, ShortOrLong::Long(form))) => {
                bindings.extend(earlier_action_binding(name, form, resolver, diagnostics));
                let tool = form.tool.spanned().and_then(|name| Some((name, &tools.find(name, diagnostics)?.tool)));
                if let Some((name, _)) = tool.filter(|(_, tool)| tool.duty == Duty::Read) {
                    diagnostics.error(name.span, "a read cannot be bound").hint("read the record with a lookup");
                }
                task.prior_actions.insert(name.value.clone(), tool.map(|(_, tool)| tool.clone()));
            }
            None => {}
        }
        task.bindings.insert(name.value.clone());
    }
    Some((task, bindings))
}

fn earlier_action_binding(
    name: &str,
    form: &PrecedentForm,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Binding> {
    let text = form.action.spanned()?;
    let value = resolver.reference(text, diagnostics)?;
    if !(matches!(value.root, Root::Task(_)) && value.steps.is_empty() && resolver.type_of(&value) == Some(Type::Id)) {
        return diagnostics
            .error(text.span, "this is not an input of type `id`")
            .hint("the router names the action")
            .none();
    }
    Some(Binding { name: name.to_owned(), value, action_of: Some(form.tool.cloned()?) })
}

/// Those that are declared, and those that bindings imply.
fn inputs(file: &ProfileFile, settings: &CompiledSettings, diagnostics: &mut Diagnostics) -> Option<TaskScope> {
    let mut task = TaskScope { inputs: types::fields(&file.inputs, diagnostics)?, ..TaskScope::default() };
    let declared = task.inputs.clone();
    let mut earlier = BTreeSet::new();
    for (name, form) in file.bindings.entries() {
        let is_taken = |name: &str| earlier.contains(name) || declared.0.contains_key(name);
        let implied = match &form.value {
            ShortOrLong::Short(text) => {
                expression::parse_path(text).map(|path| implied_params(&path, settings, &is_taken)).unwrap_or_default()
            }
            ShortOrLong::Long(form) => Vec::from_iter(form.action.get()),
        };
        for param in implied.into_iter().filter(|param| !is_taken(param) && !RESERVED.contains(&param.as_str())) {
            task.inputs.0.insert(param.clone(), Field::required(Type::Id));
        }
        earlier.insert(name.as_str());
    }
    for name in file.inputs.all().map(|(name, _)| name).chain(file.bindings.all().map(|(name, _)| name)) {
        if RESERVED.contains(&name.as_str()) {
            diagnostics.error(name.span, format!("`{}` is a reserved name", name.value)).hint("choose another");
        }
    }
    Some(task)
}

/// The parameters of each lookup that `path` names without calling it.
fn implied_params<'a>(
    path: &PathExpr,
    settings: &'a CompiledSettings,
    is_taken: &dyn Fn(&str) -> bool,
) -> Vec<&'a String> {
    match (&path.params, path.name.parse().ok().and_then(|name| settings.lookups.get(&name))) {
        (Some(passed), _) => passed.iter().flat_map(|param| implied_params(param, settings, is_taken)).collect(),
        (None, Some(lookup)) if !is_taken(&path.name) => lookup.params.iter().collect(),
        _ => Vec::new(),
    }
}
