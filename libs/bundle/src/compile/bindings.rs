//! A profile's inputs and bindings.

use std::collections::BTreeSet;

use remit_contract::{Binding, Duty, Field, Root, ToolName, Type};

use super::names::{Names, Site, TaskNames, Used};
use super::settings::Settings;
use super::tool::Compiled;
use super::{Declared, types};
use crate::expression::{self, Path};
use crate::fault::Faults;
use crate::form::Either;
use crate::forms::{PrecedentForm, ProfileFile};

const RESERVED: [&str; 8] = ["args", "cost", "key", "now", "principal", "task", "tenant", "workload"];

pub(super) fn compile(
    file: &ProfileFile,
    settings: &Settings,
    tools: &Declared<ToolName, Compiled>,
    used: &Used,
    faults: &mut Faults,
) -> Option<(TaskNames, Vec<Binding>)> {
    let (mut task, mut bindings) = (inputs(file, settings, faults)?, Vec::new());
    for (name, form) in file.bindings.all() {
        types::check_name(name, faults);
        if task.inputs.0.contains_key(&name.value) {
            let message = format!("`{}` is already an input", name.value);
            faults.error(name.place, message).hint("give the binding another name");
        }
        let names = Names::new(Site::Binding, settings, used).with_task(&task);
        match form.map(|form| (form, &form.value)) {
            Some((form, Either::Short(text))) => {
                let value = names.reference(&form.with(text.clone()), faults);
                let source = value.as_ref().map(|value| names.source_of(value));
                task.sources.extend(source.map(|source| (name.value.clone(), source)));
                bindings.extend(value.map(|value| Binding { name: name.value.clone(), value, action_of: None }));
            }
            Some((_, Either::Long(form))) => {
                bindings.extend(precedent(name, form, names, faults));
                let tool = form.tool.at().and_then(|name| Some((name, &tools.find(name, faults)?.tool)));
                if let Some((name, _)) = tool.filter(|(_, tool)| tool.duty == Duty::Read) {
                    faults.error(name.place, "a read cannot be bound").hint("read the record with a lookup");
                }
                task.precedents.insert(name.value.clone(), tool.map(|(_, tool)| tool.clone()));
            }
            None => {}
        }
        task.bindings.insert(name.value.clone());
    }
    Some((task, bindings))
}

fn precedent(name: &str, form: &PrecedentForm, names: Names<'_>, faults: &mut Faults) -> Option<Binding> {
    let text = form.action.at()?;
    let value = names.reference(text, faults)?;
    if !(matches!(value.root, Root::Task(_)) && value.steps.is_empty() && names.type_of(&value) == Some(Type::Id)) {
        return faults
            .error(text.place, "this is not an input of type `id`")
            .hint("the router names the action")
            .none();
    }
    Some(Binding { name: name.to_owned(), value, action_of: Some(form.tool.cloned()?) })
}

/// Those that are declared, and those that bindings imply.
fn inputs(file: &ProfileFile, settings: &Settings, faults: &mut Faults) -> Option<TaskNames> {
    let mut task = TaskNames { inputs: types::fields(&file.inputs, faults)?, ..TaskNames::default() };
    let (declared, mut earlier) = (task.inputs.clone(), BTreeSet::new());
    for (name, form) in file.bindings.entries() {
        let is_taken = |name: &str| earlier.contains(name) || declared.0.contains_key(name);
        let implied = match &form.value {
            Either::Short(text) => {
                expression::path(text).map(|it| params(&it, settings, &is_taken)).unwrap_or_default()
            }
            Either::Long(form) => Vec::from_iter(form.action.get()),
        };
        for param in implied.into_iter().filter(|param| !is_taken(param) && !RESERVED.contains(&param.as_str())) {
            task.inputs.0.insert(param.clone(), Field { kind: Type::Id, optional: false });
        }
        earlier.insert(name.as_str());
    }
    for name in file.inputs.all().map(|(name, _)| name).chain(file.bindings.all().map(|(name, _)| name)) {
        if RESERVED.contains(&name.as_str()) {
            faults.error(name.place, format!("`{}` is a reserved name", name.value)).hint("choose another");
        }
    }
    Some(task)
}

/// The parameters of each lookup that `path` names without calling it.
fn params<'a>(path: &Path, settings: &'a Settings, is_taken: &dyn Fn(&str) -> bool) -> Vec<&'a String> {
    match (&path.params, path.name.parse().ok().and_then(|name| settings.lookups.get(&name))) {
        (Some(passed), _) => passed.iter().flat_map(|param| params(param, settings, is_taken)).collect(),
        (None, Some(lookup)) if !is_taken(&path.name) => lookup.params.iter().collect(),
        _ => Vec::new(),
    }
}
