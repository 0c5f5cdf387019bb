//! The request of a call, a lookup or a reconcile query.

pub(crate) mod amounts_in_text;
mod content_type;
mod format;
pub(crate) mod headers;
mod http;
mod key_order;
mod path;
mod purpose;
mod statement;
pub(crate) mod template;
pub(crate) mod xml;

use remit_config::signing::Signing;
use remit_config::system::{Backend, HttpSystem};
use remit_contract::language::reference::Root;
use remit_contract::language::request::{McpRequest, Method, OperationTemplate, RequestTemplate};
use remit_contract::language::value_type::Type;
use remit_types::names::SystemName;

pub(crate) use self::headers::header_name;
pub(crate) use self::purpose::RequestPurpose;
use super::resolve::NameResolver;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::{ErrorWord, RequestKeys};

#[derive(Clone, Copy, PartialEq, Eq)]
enum RequestKind {
    Http,
    Mcp,
    Sql,
}

pub(crate) fn compile(
    form: &Spanned<RequestKeys<'_>>,
    purpose: RequestPurpose,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<RequestTemplate> {
    let system =
        form.system.spanned().and_then(|name| Some((name, resolver.settings.systems.find(name, diagnostics)?)));
    let kind = kind_of(form, diagnostics);
    let operation = match kind {
        RequestKind::Http => http::compile(form, purpose, resolver, diagnostics),
        RequestKind::Mcp => mcp(form, purpose, resolver, diagnostics),
        RequestKind::Sql => statement::compile(form.sql.spanned()?, resolver, diagnostics),
    };
    let suspected_arguments = resolver.used.suspected_arguments.take();
    let (name, system) = system?;
    check_backend(form, name, &system.backend, kind, purpose, diagnostics);

    let money = form.money.cloned().unwrap_or_default();
    let scales = system.scales.clone();
    let mut request = RequestTemplate { system: name.value.clone(), operation: operation?, money, scales };
    let is_list = |kind: &Type| matches!(kind, Type::List { .. } | Type::Json);
    let may_send_a_list = request
        .references()
        .into_iter()
        .any(|sent| resolver.type_of(sent).is_none_or(|kind| kind.contains_type(&is_list)));
    if let OperationTemplate::Http(http) = &mut request.operation {
        let is_grpc = matches!(&system.backend, Backend::Http(HttpSystem { protobuf: Some(_), .. }));
        http.drops_empty_lists = (is_grpc || http.xml.is_some()) && may_send_a_list;
    }
    if let (OperationTemplate::Http(http), Backend::Http(system)) = (&request.operation, &system.backend) {
        content_type::check(http, system, form.headers.key_span.unwrap_or(form.span), diagnostics);
        check_signed_parameters(form, system, purpose, diagnostics);
    }

    for suspected in suspected_arguments {
        let argument = Root::Argument(suspected.name.clone());
        if !request.references().iter().any(|sent| sent.depends_on(&|root| *root == argument)) {
            suspected.report(&suspected.name, diagnostics);
        }
    }
    check_money(form, &request, purpose, resolver, diagnostics);
    Some(request)
}

/// The system might read the request's own value in place of the one that goes with the signature.
fn check_signed_parameters(
    form: &RequestKeys<'_>,
    system: &HttpSystem,
    purpose: RequestPurpose,
    diagnostics: &mut Diagnostics,
) {
    let credentials = if purpose == RequestPurpose::Lookup { &system.for_lookups } else { &system.for_calls };
    let Some(Signing::Hmac(hmac)) = credentials.signing.as_deref() else { return };
    for (name, _) in form.query.entries().filter(|(name, _)| hmac.query.iter().any(|(added, _)| *added == name.value)) {
        diagnostics.error(name.span, format!("the system's signature adds `{}`", name.value)).hint("remove it here");
    }
}

/// Requires that the system called `name` takes this kind of request, and has what a lookup needs.
fn check_backend(
    form: &RequestKeys<'_>,
    name: &Spanned<SystemName>,
    backend: &Backend,
    kind: RequestKind,
    purpose: RequestPurpose,
    diagnostics: &mut Diagnostics,
) {
    let mismatch = match (backend, kind) {
        (Backend::Http(_), RequestKind::Sql) => Some(("is not a database", "give a method and a path")),
        (Backend::Http(_), RequestKind::Mcp) => Some(("is not an MCP server", "give a method and a path")),
        (Backend::Sql { .. }, RequestKind::Http | RequestKind::Mcp) => {
            Some(("is a database", "give a statement under `sql`"))
        }
        (Backend::Mcp(_) | Backend::Child(_), RequestKind::Http | RequestKind::Sql) => {
            Some(("is an MCP server", "give `tool`, `schema` and `arguments`, which `remit import mcp` drafts"))
        }
        (Backend::Child(_), _) if purpose == RequestPurpose::Lookup => {
            Some(("runs in the executor alone, and takes no lookups", "serve it over HTTP, with a `lookup_bearer`"))
        }
        (Backend::Sql { lookup_address: None, .. }, _) if purpose == RequestPurpose::Lookup => {
            Some(("has no address for lookups", "add `lookup_sql` to it, with a role that can only read"))
        }
        (Backend::Http(HttpSystem { protobuf: Some(_), .. }), _) if !is_unary_grpc(form) => {
            Some(("speaks gRPC", "write `post: /package.Service/Method`, with the message under `json`"))
        }
        _ => None,
    };
    if let Some((problem, hint)) = mismatch {
        diagnostics.error(name.span, format!("`{}` {problem}", name.value)).hint(hint);
    }

    // A lookup never borrows the credential for calls, which can write.
    if let Backend::Http(HttpSystem { for_calls, for_lookups, .. })
    | Backend::Mcp(HttpSystem { for_calls, for_lookups, .. }) = backend
        && purpose == RequestPurpose::Lookup
        && *for_lookups == Default::default()
        && for_calls != for_lookups
    {
        let hint = format!("give `{}` a credential that can only read, such as a `lookup_bearer`", name.value);
        diagnostics.warning(name.span, "this lookup is sent with no credential").hint(hint);
    }
}

fn check_money(
    form: &Spanned<RequestKeys<'_>>,
    request: &RequestTemplate,
    purpose: RequestPurpose,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    let sends_money =
        request.references().into_iter().any(|sent| resolver.type_of(sent).is_some_and(|kind| kind.contains_money()));
    if sends_money && !form.money.is_written() {
        let hint = "add `money: decimal` for \"40.00\", `number` for 40.00, or `minor_units` for 4000";
        diagnostics.error(form.span, "this request sends money, and does not say how to write it").hint(hint);
    }
    let is_number = |kind: &Type| matches!(kind, Type::Decimal | Type::Integer);
    let may_send_a_number = request
        .references()
        .into_iter()
        .any(|sent| resolver.type_of(sent).is_none_or(|kind| kind.contains_type(&is_number)));
    // Beside a `money` argument, another number has its type on purpose.
    let takes_money = resolver.arguments.is_some_and(|args| args.0.values().any(|field| field.kind.contains_money()));
    // A lookup's parameters have the types of whatever is passed to them.
    let is_ignored = may_send_a_number && !sends_money && !takes_money && purpose != RequestPurpose::Lookup;
    if let Some(span) = form.money.key_span
        && is_ignored
    {
        let hint = "it applies to `money` arguments and to `$cost`. Send one of those, or remove this";
        diagnostics.error(span, "`money` would change nothing in this request").hint(hint);
    }
}

fn is_unary_grpc(form: &RequestKeys<'_>) -> bool {
    let posts = form.paths.iter().filter(|(method, _)| *method == Method::Post).filter_map(|(_, path)| path.get());
    let is_method = posts.into_iter().any(|path| path.matches('/').count() == 2 && !path.contains('{'));
    let is_plain_http =
        form.query.is_written() || form.form.is_written() || form.xml.is_written() || form.reply.is_written();
    is_method && !is_plain_http
}

/// Which kind of request the keys describe. A key of another kind is an error.
fn kind_of(form: &RequestKeys<'_>, diagnostics: &mut Diagnostics) -> RequestKind {
    let (kind, key, hint) = match (form.sql.is_written(), form.tool.is_written()) {
        (true, _) => (RequestKind::Sql, "`sql`", "write `$name` in the statement"),
        (_, true) => (RequestKind::Mcp, "`tool`", "put values under `arguments`"),
        _ => (RequestKind::Http, "a path", "it is for an MCP server's `tool`"),
    };
    let mut misplaced = Vec::new();
    if kind != RequestKind::Http {
        misplaced.extend(form.paths.iter().map(|(_, path)| path.key_span));
        misplaced.extend([form.query.key_span, form.headers.key_span, form.json.key_span, form.form.key_span]);
        misplaced.extend([form.xml.key_span, form.reply.key_span, form.lists.key_span]);
    }
    if kind != RequestKind::Mcp {
        misplaced.extend([form.tool.key_span, form.schema.key_span, form.arguments.key_span, form.on_error.key_span]);
    }
    for span in misplaced.into_iter().flatten() {
        diagnostics.error(span, format!("this key does not go with {key}")).hint(hint);
    }
    kind
}

fn mcp(
    form: &Spanned<RequestKeys<'_>>,
    purpose: RequestPurpose,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<OperationTemplate> {
    if let Some(word) =
        form.on_error.spanned().filter(|word| word.value == ErrorWord::Unknown && purpose != RequestPurpose::Write)
    {
        diagnostics.error(word.span, "a read's error is always `rejected`").hint("remove this");
    }
    let arguments = template::arguments(form.arguments, resolver, diagnostics);
    let Some(schema) = form.schema.get().and_then(|text| text.parse().ok()) else {
        let hint = "review the tool, and copy its `schema` from what `remit import mcp` prints";
        return diagnostics
            .error(form.schema.key_span.unwrap_or(form.span), "this tool's schema is not pinned")
            .hint(hint)
            .none();
    };
    let tool = form.tool.cloned()?;
    let error_is_refusal = form.on_error.cloned() == Some(ErrorWord::Rejected);
    Some(OperationTemplate::Mcp(McpRequest { tool, schema, arguments: arguments?, error_is_refusal }))
}
