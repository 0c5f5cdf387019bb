//! The request of a call, a lookup or a reconcile query.

mod content_type;
mod statement;
pub(crate) mod template;

use std::collections::BTreeMap;

use remit_config::system::{Backend, HttpSystem};
use remit_contract::language::reference::Root;
use remit_contract::language::request::{
    HttpTemplate, McpRequest, Method, OperationTemplate, PathPiece, RequestTemplate, Template, is_header_value,
};
use remit_contract::language::value_type::Type;
use remit_types::names::SystemName;

use super::resolve::{NameResolver, words_after};
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::{ErrorWord, RequestKeys};

/// They carry a credential, frame the message, or change where it goes and what it does.
const RESERVED_HEADERS: &str = "authorization connection content-encoding content-length cookie expect host \
    idempotency-key keep-alive mcp-method mcp-name mcp-protocol-version mcp-session-id proxy-authorization \
    proxy-connection remit-permit te trailer transfer-encoding upgrade \
    x-http-method x-http-method-override x-method-override x-original-url x-rewrite-url";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RequestPurpose {
    Lookup,
    Read,
    Write,
}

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
        RequestKind::Http => http(form, purpose, resolver, diagnostics),
        RequestKind::Mcp => mcp(form, purpose, resolver, diagnostics),
        RequestKind::Sql => statement::compile(form.sql.spanned()?, resolver, diagnostics),
    };
    let suspected_arguments = resolver.used.suspected_arguments.take();
    let (name, system) = system?;
    check_backend(form, name, &system.backend, kind, purpose, diagnostics);

    let money = form.money.cloned().unwrap_or_default();
    let scales = system.scales.clone();
    let mut request = RequestTemplate { system: name.value.clone(), operation: operation?, money, scales };
    let is_list = |kind: &Type| matches!(kind, Type::List { .. });
    let may_send_a_list = request
        .references()
        .into_iter()
        .any(|sent| resolver.type_of(sent).is_none_or(|kind| kind.contains_type(&is_list)));
    if let OperationTemplate::Http(http) = &mut request.operation {
        let is_grpc = matches!(&system.backend, Backend::Http(HttpSystem { protobuf: Some(_), .. }));
        http.drops_empty_lists = is_grpc && may_send_a_list;
    }
    if let (OperationTemplate::Http(http), Backend::Http(system)) = (&request.operation, &system.backend) {
        content_type::check(http, system, form.headers.key_span.unwrap_or(form.span), diagnostics);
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
        let hint = format!("give `{}` a `lookup_bearer`, or a `lookup_identity`, that can only read", name.value);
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
    is_method && !form.query.is_written() && !form.form.is_written()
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

fn http(
    form: &Spanned<RequestKeys<'_>>,
    purpose: RequestPurpose,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<OperationTemplate> {
    let query = template::parameters(form.query, resolver, diagnostics);
    let fields = template::parameters(form.form, resolver, diagnostics);
    let headers = headers(form, resolver, diagnostics);
    if let Some(span) = form.form.key_span
        && form.json.is_written()
    {
        diagnostics.error(span, "a request has one body").hint("keep `json` or `form`");
    }
    let json = form.json.get().map(|node| template::compile(node, resolver, diagnostics));

    let mut written = form.paths.iter().filter(|(_, key)| key.is_written());
    let (Some((method, key)), None) = (written.next(), written.next()) else {
        return diagnostics
            .error(form.span, "a request has one method")
            .hint("give one of get, post, put, patch and delete, or `sql`")
            .none();
    };
    let text = key.spanned()?;
    match (purpose, method) {
        (RequestPurpose::Lookup | RequestPurpose::Read, Method::Put | Method::Patch | Method::Delete) => {
            diagnostics
                .error(text.span, format!("a read cannot {method}"))
                .hint("a tool that changes anything has another `duty`");
        }
        (RequestPurpose::Write, Method::Get) => {
            diagnostics.error(text.span, "a write cannot GET").hint("proxies repeat a GET, so it could happen twice");
        }
        (_, Method::Get) if json.is_some() || form.form.is_written() => {
            diagnostics.error(text.span, "a GET has no body").hint("use `query`");
        }
        _ => {}
    }

    let path = path(text, resolver, diagnostics)?;
    let json = match json {
        Some(compiled) => Some(compiled?),
        None => None,
    };
    let form = form.form.is_written().then_some(fields?);
    Some(OperationTemplate::Http(HttpTemplate {
        method: *method,
        path,
        query: query?,
        headers: headers?,
        json,
        form,
        drops_empty_lists: false,
    }))
}

fn headers(
    form: &RequestKeys<'_>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<BTreeMap<String, Template>> {
    let auth_header = match &form.system.get().and_then(|name| resolver.settings.systems.get(name))?.backend {
        Backend::Http(system) => system.auth_header.as_deref(),
        _ => None,
    };
    let mut headers = BTreeMap::new();
    for (name, node) in form.headers.entries() {
        let value = template::parameter(node, resolver, diagnostics)?;
        let fits = match &value {
            Template::Literal(json) => json.as_plain_text().is_some_and(is_header_value),
            other => template::is_one_value(other, resolver),
        };
        if headers.insert(header_name(name, auth_header, diagnostics), value).is_some() || !fits {
            diagnostics.error(node.span, "a header has one value, in plain ASCII").hint("send this in the body");
        }
    }
    Some(headers)
}

/// Checks that a bundle may set this header, and returns its name in lower case.
pub(crate) fn header_name(name: &Spanned<String>, auth_header: Option<&str>, diagnostics: &mut Diagnostics) -> String {
    let lower = name.to_ascii_lowercase();
    if lower.is_empty() || !lower.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        diagnostics.error(name.span, "this is not the name of a header").hint("use letters, digits, `-` and `_`");
    } else if RESERVED_HEADERS.split(' ').chain(auth_header).any(|reserved| reserved == lower) {
        let hint = "Remit sets it, or it changes what the request does. A credential goes under the system's `bearer`";
        diagnostics.error(name.span, format!("the header `{}` cannot be set", name.value)).hint(hint);
    }
    lower
}

fn path(text: &Spanned<String>, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<Vec<PathPiece>> {
    let mut pieces = Vec::new();
    let mut rest = text.as_str();
    while let Some((before, (reference, after))) =
        rest.split_once('{').and_then(|(before, more)| Some((before, more.split_once('}')?)))
    {
        let reference = resolver.reference(&text.with(reference.to_owned()), diagnostics)?;
        if resolver.is_optional(&reference) || resolver.is_compound(&reference) {
            let hint = "a path takes single values that are always there: use `query`";
            diagnostics.error(text.span, format!("`{reference}` cannot be part of a path")).hint(hint);
        }
        pieces.extend([PathPiece::Text(before.to_owned()), PathPiece::Reference(reference)]);
        rest = after;
    }
    pieces.push(PathPiece::Text(rest.to_owned()));

    let fixed: String = pieces.iter().map(|piece| if let PathPiece::Text(text) = piece { text } else { "x" }).collect();
    check_other_placeholders(&fixed, text, resolver, diagnostics);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-._~!$&'()*+,;=:@%".contains(c);
    if !fixed.starts_with('/')
        || !fixed.chars().all(is_plain)
        || fixed.split('/').any(|part| matches!(part, "." | ".."))
    {
        let hint = "a path starts with `/` and is percent-encoded, and parameters go under `query`";
        return diagnostics.error(text.span, "this is not a path").hint(hint).none();
    }
    Some(pieces)
}

/// `/orders/$id` and `/orders/:id` are other frameworks' spellings.
fn check_other_placeholders(
    fixed: &str,
    text: &Spanned<String>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    for sign in ['$', ':'] {
        for word in words_after(sign, fixed) {
            let written = format!("{sign}{word}");
            let is_a_segment = fixed.split('/').any(|segment| segment == written);
            let is_qualified = ["task", "args"].contains(&word) && fixed.contains(&format!("{written}."));
            if is_qualified || is_a_segment && resolver.is_visible(word) && !resolver.is_argument(word) {
                let hint = "in a path, a reference goes in braces. For the sign itself, write `%24` or `%3A`";
                diagnostics.error(text.span, format!("`{written}` would be sent as it is written")).hint(hint);
            } else if is_a_segment || sign == '$' {
                resolver.note_if_not_sent(word, &written, text.span);
            }
        }
    }
}
