//! How a tool's outcome is read from a reply, and asked for later.

use std::collections::BTreeMap;

use remit_contract::{Backend, Outcomes, Reconcile, Root, Search, State, Tool, limits};

use super::field_paths::to_one_field;
use super::names::Names;
use super::request::{self, Purpose};
use super::settings::Settings;
use super::values::period;
use crate::fault::Faults;
use crate::form::At;
use crate::forms::{OutcomeForm, ReconcileForm};

pub(super) fn outcomes(form: &At<OutcomeForm>, faults: &mut Faults) -> Option<Outcomes> {
    let mut states = BTreeMap::new();
    for (state, words) in [
        (State::Committed, &form.committed),
        (State::Accepted, &form.accepted),
        (State::Partial, &form.partial),
        (State::Rejected, &form.rejected),
    ] {
        for word in words.items() {
            if let Some(earlier) = states.insert(word.value.clone(), state) {
                faults.error(word.place, format!("`{}` already means {earlier}", word.value)).hint("list it once");
            }
        }
    }
    if !form.committed.is_written() {
        let hint = "list the values that mean it has happened, such as `committed: [paid]`";
        faults.error(form.place, "no write of this tool could ever commit").hint(hint);
    }
    Some(Outcomes { field: to_one_field(form.field.at()?, faults)?, states })
}

/// Those that ask by the write's reply come first, since they can be asked only once there is one.
pub(super) fn compile(
    forms: &[At<ReconcileForm>],
    of_tool: Option<&Outcomes>,
    names: Names<'_>,
    faults: &mut Faults,
) -> Vec<Reconcile> {
    let mut all: Vec<Reconcile> = Vec::new();
    for form in forms {
        let Some(one) = one(form, of_tool, names, faults) else { continue };
        if all.iter().any(|earlier| earlier.settles_within.is_some() == one.settles_within.is_some()) {
            faults.error(form.place, "this query would never be asked").hint("keep one by `result` and one by `key`");
        }
        all.push(one);
    }
    all.sort_by_key(|it| it.settles_within);
    all
}

/// A grant chooses a credential only for its tool's own system.
pub(super) fn check_systems(forms: &[At<ReconcileForm>], tool: &Tool, settings: &Settings, faults: &mut Faults) {
    for name in forms.iter().filter_map(|form| form.system.at()).filter(|name| name.value != tool.call.system) {
        if let Some(Backend::Http(http)) = settings.systems.get(name).map(|system| &system.backend)
            && http.for_calls.token.is_none()
            && (http.for_calls.oauth.is_some() || !http.for_calls.named.is_empty())
        {
            let hint = "ask the system that the tool calls, or one with a `bearer`";
            faults.error(name.place, format!("this query has no credential for `{}`", name.value)).hint(hint);
        }
    }
}

fn one(
    form: &At<ReconcileForm>,
    of_tool: Option<&Outcomes>,
    names: Names<'_>,
    faults: &mut Faults,
) -> Option<Reconcile> {
    let settles_within = period(&form.settles_within, limits::LIFETIME, faults);
    let outcomes = form.outcome.at().and_then(|it| outcomes(it, faults)).or(of_tool.cloned());
    let query = request::compile(&form.with(form.keys()), Purpose::Read, names, faults)?;
    let uses = |root: Root| query.references().iter().any(|reference| reference.root == root);
    let (by_result, is_exact) = (uses(Root::Result), uses(Root::Key) || form.search.is_written());
    if !by_result && !form.settles_within.is_written() {
        let hint = "add the longest that the system may take to show a write that it has received";
        return faults.error(form.place, "`settles_within` is missing").hint(hint).none();
    }
    if let Some(place) = form.settles_within.written_at.filter(|_| by_result) {
        let hint = "the system has had that write, so \"not found\" never counts. Remove this, or add a query by `key`";
        faults.error(place, "a query by `result` has no `settles_within`").hint(hint);
    }
    if !by_result && !is_exact {
        let hint = "ask for `{key}`, the idempotency key, or `search` for it";
        match query.references().is_empty() {
            true => faults.error(form.place, "this query is the same for every action").hint(hint),
            false => faults.warning(form.place, "this query could find another attempt at the action").hint(hint),
        };
    }
    let search = match form.search.get() {
        Some(search) => Some(Search {
            rows: to_one_field(search.rows.at()?, faults)?,
            key: to_one_field(search.key.at()?, faults)?,
            more: match search.more.at()? {
                more if more.value == "false" => None,
                more => Some(to_one_field(more, faults)?),
            },
        }),
        None => None,
    };
    Some(Reconcile { query, search, outcomes, settles_within: if by_result { None } else { Some(settles_within?) } })
}
