//! How a tool's outcome is read from a reply, and asked for later.

use std::collections::BTreeMap;

use remit_config::system::Backend;
use remit_contract::language::reference::Root;
use remit_contract::terms::reconcile::{OutcomeMapping, Reconcile, ReconcileSearch};
use remit_contract::terms::tool::Tool;
use remit_types::limits;
use remit_types::outcome::State;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::field_paths::to_one_field;
use crate::compile::request::{self, RequestPurpose};
use crate::compile::resolve::NameResolver;
use crate::compile::values::period;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::{OutcomeForm, ReconcileForm};

pub(crate) fn outcomes(form: &Spanned<OutcomeForm>, diagnostics: &mut Diagnostics) -> Option<OutcomeMapping> {
    let mut states = BTreeMap::new();
    for (state, words) in [
        (State::Committed, &form.committed),
        (State::Accepted, &form.accepted),
        (State::Partial, &form.partial),
        (State::Rejected, &form.rejected),
    ] {
        for word in words.items() {
            if let Some(earlier) = states.insert(word.value.clone(), state) {
                diagnostics.error(word.span, format!("`{}` already means {earlier}", word.value)).hint("list it once");
            }
        }
    }
    if !form.committed.is_written() {
        let hint = "list the values that mean it has happened, such as `committed: [paid]`";
        diagnostics.error(form.span, "no write of this tool could ever commit").hint(hint);
    }
    Some(OutcomeMapping { field: to_one_field(form.field.spanned()?, diagnostics)?, states })
}

/// Compiles a tool's queries. One that asks by the write's reply comes first, since it can be asked only once there is
/// one.
pub(crate) fn compile(
    forms: &[Spanned<ReconcileForm>],
    of_tool: Option<&OutcomeMapping>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Vec<Reconcile> {
    let mut all: Vec<Reconcile> = Vec::new();
    for form in forms {
        let Some(query) = compile_query(form, of_tool, resolver, diagnostics) else { continue };
        if all.iter().any(|earlier| earlier.settles_within.is_some() == query.settles_within.is_some()) {
            diagnostics
                .error(form.span, "this query would never be asked")
                .hint("keep one by `result` and one by `key`");
        }
        all.push(query);
    }
    all.sort_by_key(|query| query.settles_within);
    all
}

/// A grant chooses a credential only for its tool's own system.
pub(crate) fn check_systems(
    forms: &[Spanned<ReconcileForm>],
    tool: &Tool,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) {
    for name in forms.iter().filter_map(|form| form.system.spanned()).filter(|name| name.value != tool.call.system) {
        if let Some(Backend::Http(http)) = settings.systems.get(name).map(|system| &system.backend)
            && http.for_calls.token.is_none()
            && (http.for_calls.oauth.is_some() || !http.for_calls.named.is_empty())
        {
            let hint = "ask the system that the tool calls, or one with a `bearer`";
            diagnostics.error(name.span, format!("this query has no credential for `{}`", name.value)).hint(hint);
        }
    }
}

fn compile_query(
    form: &Spanned<ReconcileForm>,
    of_tool: Option<&OutcomeMapping>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Reconcile> {
    let settles_within = period(&form.settles_within, limits::LIFETIME, diagnostics);
    let outcomes = form.outcome.spanned().and_then(|outcome| outcomes(outcome, diagnostics)).or(of_tool.cloned());
    let query = request::compile(&form.with(form.keys()), RequestPurpose::Read, resolver, diagnostics)?;
    let uses = |root: Root| query.references().iter().any(|reference| reference.root == root);
    let by_result = uses(Root::Result);
    let is_exact = uses(Root::Key) || form.search.is_written();
    if !by_result && !form.settles_within.is_written() {
        let hint = "add the longest that the system may take to show a write that it has received";
        return diagnostics.error(form.span, "`settles_within` is missing").hint(hint).none();
    }
    if let Some(span) = form.settles_within.key_span
        && by_result
    {
        let hint = "the system has had that write, so \"not found\" never counts. Remove this, or add a query by `key`";
        diagnostics.error(span, "a query by `result` has no `settles_within`").hint(hint);
    }
    if !by_result && !is_exact {
        let hint = "ask for `{key}`, the idempotency key, or `search` for it";
        if query.references().is_empty() {
            diagnostics.error(form.span, "this query is the same for every action").hint(hint);
        } else {
            diagnostics.warning(form.span, "this query could find another attempt at the action").hint(hint);
        }
    }

    let search = match form.search.get() {
        Some(search) => Some(ReconcileSearch {
            rows: to_one_field(search.rows.spanned()?, diagnostics)?,
            key: to_one_field(search.key.spanned()?, diagnostics)?,
            more: match search.more.spanned()? {
                more if more.value == "false" => None,
                more => Some(to_one_field(more, diagnostics)?),
            },
        }),
        None => None,
    };
    Some(Reconcile { query, search, outcomes, settles_within: if by_result { None } else { Some(settles_within?) } })
}
