//! How to ask later what became of a write.

use remit_config::system::Backend;
use remit_contract::language::reference::Root;
use remit_contract::terms::reconcile::{OutcomeMapping, Reconcile, ReconcileSearch};
use remit_contract::terms::tool::{Duty, Tool};
use remit_types::field_path::FieldPath;
use remit_types::limits;
use remit_types::outcome::State;

use super::outcome;
use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::field_paths::through_lists;
use crate::compile::paging::paging_paths;
use crate::compile::reply::{self, ReplyCompiler};
use crate::compile::request::{self, RequestPurpose};
use crate::compile::resolve::NameResolver;
use crate::compile::values::period;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::Spanned;
use crate::schema::ReconcileForm;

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
        if let Some(Backend::Http(http) | Backend::Mcp(http)) = settings.systems.get(name).map(|system| &system.backend)
            && http.for_calls.token.is_none()
            && (http.for_calls.oauth.is_some() || !http.for_calls.named.is_empty())
        {
            let hint = "ask the system that the tool calls, or one with a `bearer`";
            diagnostics.error(name.span, format!("this query has no credential for `{}`", name.value)).hint(hint);
        }
    }
}

/// Refuses a query in whose answer nothing could show a write's record.
pub(super) fn check_records(span: SourceSpan, tool: &Tool, diagnostics: &mut Diagnostics) {
    let Some(write) = &tool.write else { return };
    let reference = write.reference.body_path();
    let has_evidence = |query: &Reconcile| {
        // Any XML has a root, so only a value inside it counts.
        if query.query.has_xml_reply() {
            return reference.is_some_and(|path| path.names().len() > 1) || !tool.returns.nested.is_empty();
        }
        reference.is_some() || !tool.returns.record_paths().is_empty()
    };
    if write
        .reconcile
        .iter()
        .any(|query| query.search.is_none() && !query.is_judged_by_outcome() && !has_evidence(query))
    {
        let hint = "name a value that only a record has, as in `reference: Payment.Id` or under `returns.fields`";
        diagnostics.error(span, "its reconcile query could not tell a record from an empty answer").hint(hint);
    }
}

/// `in_record` are the paths that its tool reads in the write's record.
pub(super) fn declare_xml_paths(
    reconcile: &mut Reconcile,
    in_record: &[FieldPath],
    span: SourceSpan,
    diagnostics: &mut Diagnostics,
) {
    let record = reconcile.search.as_ref().map(|search| reply::each_of(&search.rows)).unwrap_or_default();
    let own = reconcile
        .outcomes
        .iter()
        .map(|outcomes| &outcomes.field)
        .chain(reconcile.search.iter().map(|search| &search.key));
    let mut paths = Vec::from_iter(in_record.iter().chain(own).map(|path| record.join(path.steps())));
    if let Some(search) = &reconcile.search {
        paths.extend(paging_paths(search.more.as_ref(), search.next.as_ref()));
    }
    reply::declare_xml_paths(&mut reconcile.query, &paths, span, diagnostics);
}

fn compile_query(
    form: &Spanned<ReconcileForm>,
    of_tool: Option<&OutcomeMapping>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Reconcile> {
    let settles_within = period(&form.settles_within, limits::LIFETIME, diagnostics);
    let own = form.outcome.spanned().and_then(|outcome| outcome::in_the_body(outcome, Duty::Commit, diagnostics));
    // Only a record's own status has a word for "not finished".
    let is_a_records_status =
        |outcomes: &OutcomeMapping| outcomes.states.values().any(|state| *state == State::Accepted);
    let outcomes_need_a_record = own.is_none() && of_tool.is_some_and(|outcomes| !is_a_records_status(outcomes));
    let outcomes = own.or(of_tool.cloned());
    if let Some(span) = form.outcome.get().and_then(|outcome| outcome.status.key_span) {
        let hint = "remove this. A query finds a record with 200, and none with 404";
        diagnostics.error(span, "a query's status says nothing of the write").hint(hint);
    }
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
    if by_result && outcomes.is_none() {
        let hint = "a job that has failed has a record too. Add an `outcome` that says how it ended";
        diagnostics.warning(form.span, "whatever record this query finds would commit the action").hint(hint);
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
        Some(search) => {
            let reply = ReplyCompiler::of(&query, resolver.settings);
            let rows = reply.rows(search.rows.spanned()?, diagnostics)?;
            let key = through_lists(search.key.spanned()?, diagnostics)?;
            let more = reply.more(search.more.spanned()?, diagnostics)?;
            let next = search.next.spanned().and_then(|next| reply.next_page(next, more.as_ref(), diagnostics));
            Some(ReconcileSearch { rows, key, more, next })
        }
        None => None,
    };
    let settles_within = if by_result { None } else { Some(settles_within?) };
    Some(Reconcile { query, search, outcomes, outcomes_need_a_record, settles_within })
}
