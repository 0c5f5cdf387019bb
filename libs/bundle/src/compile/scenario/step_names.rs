//! The tasks and actions that a scenario has made so far, by the names that its steps gave them.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::json::Json;
use remit_types::names::ProfileName;

use crate::diagnostics::Faults;
use crate::reader::typed::Spanned;
use crate::reader::yaml::{Node, YamlKind};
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
    pub(crate) fn check(&self, step: &StepForm, faults: &mut Faults) {
        if let Some(task) = step.task.spanned().filter(|task| !self.tasks.contains_key(&task.value)) {
            faults.unknown(task.place, "name of a task", task, self.tasks.keys());
        }
        if let Some(action) = step.action.spanned().filter(|action| !self.actions.contains(&action.value)) {
            faults.unknown(action.place, "name of an action", action, &self.actions);
        }
        for (_, input) in step.inputs.entries() {
            self.check_input(input, faults);
        }
        for (_, argument) in step.args.entries() {
            self.refuse_inside(argument, faults);
        }
    }

    /// Of the task that `step` is about.
    pub(crate) fn profile_of_task(&self, step: &StepForm) -> Option<&ProfileName> {
        step.task.get().map_or(self.latest_task.as_ref(), |name| self.tasks.get(name))
    }

    pub(crate) fn add(&mut self, step: &StepForm) {
        let Some(profile) = step.open.get().or(step.delegate.get()) else {
            return self.actions.extend(step.name.cloned());
        };
        if step.expect.get().is_none_or(|word| word != "refused") {
            self.tasks.extend(step.name.cloned().map(|name| (name, profile.clone())));
            self.latest_task = Some(profile.clone());
        }
    }

    fn check_input(&self, input: &Spanned<Node>, faults: &mut Faults) {
        let value = input.to_json();
        if value == Json::Null {
            faults.error(input.place, "an input is never `null`").hint("give it a value, or leave it out");
        }
        match value.as_text().and_then(|text| text.strip_prefix('$')) {
            Some(name) if !self.actions.contains(name) => {
                faults.unknown(input.place, "name of an action", name, &self.actions);
            }
            Some(_) => {}
            None => self.refuse_inside(input, faults),
        }
    }

    /// The denial of a `$name` that stayed as it was written would pass for the denial of that action.
    fn refuse_inside(&self, node: &Node, faults: &mut Faults) {
        match &*node.kind {
            YamlKind::Scalar(scalar)
                if scalar.text.strip_prefix('$').is_some_and(|name| self.actions.contains(name)) =>
            {
                let hint = "an action's id is filled in only as the whole of one of `inputs`. Write the value";
                faults.error(node.place, format!("`{}` would be taken as it is written", scalar.text)).hint(hint);
            }
            YamlKind::List(items) => items.iter().for_each(|item| self.refuse_inside(item, faults)),
            YamlKind::Map(entries) => entries.iter().for_each(|entry| self.refuse_inside(&entry.value, faults)),
            YamlKind::Scalar(_) | YamlKind::Empty => {}
        }
    }
}
