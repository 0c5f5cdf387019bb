//! The tasks and actions that a scenario has made so far, by the names that its steps gave them.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::json::Json;
use remit_types::names::ProfileName;

use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::reader::yaml::{YamlKind, YamlNode};
use crate::schema::StepForm;

#[derive(Default)]
pub(crate) struct StepNames {
    /// The profile of each.
    tasks: BTreeMap<String, ProfileName>,
    latest_task: Option<ProfileName>,
    actions: BTreeSet<String>,
}

impl StepNames {
    /// Requires each name that `step` uses to be of the right kind, and to stand where it is filled in.
    pub(crate) fn check(&self, step: &StepForm, diagnostics: &mut Diagnostics) {
        if let Some(task) = step.task.spanned().filter(|task| !self.tasks.contains_key(&task.value)) {
            diagnostics.unknown(task.span, "name of a task", task, self.tasks.keys());
        }
        if let Some(action) = step.action.spanned().filter(|action| !self.actions.contains(&action.value)) {
            diagnostics.unknown(action.span, "name of an action", action, &self.actions);
        }
        for (_, input) in step.inputs.entries() {
            self.check_input(input, diagnostics);
        }
        for (_, argument) in step.args.entries() {
            self.refuse_inside(argument, diagnostics);
        }
    }

    /// Of the task that `step` is about.
    pub(crate) fn profile_of_task(&self, step: &StepForm) -> Option<&ProfileName> {
        step.task.get().map_or(self.latest_task.as_ref(), |name| self.tasks.get(name))
    }

    pub(crate) fn add(&mut self, step: &StepForm) {
        let Some(profile) = step.open.get().or(step.delegate.get()) else {
            if let Some(name) = step.name.cloned() {
                self.actions.insert(name);
            }
            return;
        };
        if step.expect.get().is_none_or(|word| word != "refused") {
            if let Some(name) = step.name.cloned() {
                self.tasks.insert(name, profile.clone());
            }
            self.latest_task = Some(profile.clone());
        }
    }

    fn check_input(&self, input: &Spanned<YamlNode>, diagnostics: &mut Diagnostics) {
        let value = input.to_json();
        if value == Json::Null {
            diagnostics.error(input.span, "an input is never `null`").hint("give it a value, or leave it out");
        }
        match value.as_text().and_then(|text| text.strip_prefix('$')) {
            Some(name) if !self.actions.contains(name) => {
                diagnostics.unknown(input.span, "name of an action", name, &self.actions);
            }
            Some(_) => {}
            None => self.refuse_inside(input, diagnostics),
        }
    }

    /// Refuses an action's `$name` anywhere in `node`. It would not be filled in there, and the denial of that text
    /// would pass for the denial of the action.
    fn refuse_inside(&self, node: &YamlNode, diagnostics: &mut Diagnostics) {
        match &*node.kind {
            YamlKind::Scalar(scalar)
                if scalar.text.strip_prefix('$').is_some_and(|name| self.actions.contains(name)) =>
            {
                let hint = "an action's id is filled in only as the whole of one of `inputs`. Write the value";
                diagnostics.error(node.span, format!("`{}` would be taken as it is written", scalar.text)).hint(hint);
            }
            YamlKind::List(items) => {
                for item in items {
                    self.refuse_inside(item, diagnostics);
                }
            }
            YamlKind::Map(entries) => {
                for entry in entries {
                    self.refuse_inside(&entry.value, diagnostics);
                }
            }
            YamlKind::Scalar(_) | YamlKind::Empty => {}
        }
    }
}
