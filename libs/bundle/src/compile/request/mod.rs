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

use super::collect_all;
use super::resolve::{NameResolver, words_after};
use crate::diagnostics::Faults;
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
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<RequestTemplate> {
    let system = form.system.spanned().and_then(|name| Some((name, names.settings.systems.find(name, faults)?)));
    let kind = kind_of(form, faults);
    let operation = match kind {
        RequestKind::Http => http(form, purpose, names, faults),
        RequestKind::Mcp => mcp(form, purpose, names, faults),
        RequestKind::Sql => statement::compile(form.sql.spanned()?, names, faults),
    };
    let like_arguments = names.used.suspected_arguments.take();
    let (name, system) = system?;
    let mismatch = match (&system.backend, kind) {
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
        faults.error(name.place, format!("`{}` {problem}", name.value)).hint(hint);
    }
    if let Backend::Http(HttpSystem { for_calls, for_lookups, .. })
    | Backend::Mcp(HttpSystem { for_calls, for_lookups, .. }) = &system.backend
        && purpose == RequestPurpose::Lookup
        && *for_lookups == Default::default()
        && for_calls != for_lookups
    {
        let hint = format!("give `{}` a `lookup_bearer`, or a `lookup_identity`, that can only read", name.value);
        faults.warning(name.place, "this lookup is sent with no credential").hint(hint);
    }
    let money = form.money.cloned().unwrap_or_default();
    let scales = system.scales.clone();
    let mut request = RequestTemplate { system: name.value.clone(), operation: operation?, money, scales };
    let is_list = |kind: &Type| matches!(kind, Type::List { .. });
    let may_send_a_list = request
        .references()
        .into_iter()
        .any(|sent| names.type_of(sent).is_none_or(|kind| kind.contains_type(&is_list)));
    if let OperationTemplate::Http(http) = &mut request.operation {
        let is_grpc = matches!(&system.backend, Backend::Http(HttpSystem { protobuf: Some(_), .. }));
        http.drops_empty_lists = is_grpc && may_send_a_list;
    }
    if let (OperationTemplate::Http(http), Backend::Http(system)) = (&request.operation, &system.backend) {
        content_type::check(http, system, form.headers.written_at.unwrap_or(form.place), faults);
    }
    for look_alike in like_arguments {
        let argument = Root::Argument(look_alike.name.clone());
        if !request.references().iter().any(|sent| sent.depends_on(&|root| *root == argument)) {
            look_alike.report(&look_alike.name, faults);
        }
    }
    check_money(form, &request, purpose, names, faults);
    Some(request)
}

fn check_money(
    form: &Spanned<RequestKeys<'_>>,
    request: &RequestTemplate,
    purpose: RequestPurpose,
    names: NameResolver<'_>,
    faults: &mut Faults,
) {
    let sends_money =
        request.references().into_iter().any(|sent| names.type_of(sent).is_some_and(|kind| kind.contains_money()));
    if sends_money && !form.money.is_written() {
        let hint = "add `money: decimal` for \"40.00\", `number` for 40.00, or `minor_units` for 4000";
        faults.error(form.place, "this request sends money, and does not say how to write it").hint(hint);
    }
    let is_number = |kind: &Type| matches!(kind, Type::Decimal | Type::Integer);
    let may_send_a_number = request
        .references()
        .into_iter()
        .any(|sent| names.type_of(sent).is_none_or(|kind| kind.contains_type(&is_number)));
    // Beside a `money` argument, another number has its type on purpose.
    let takes_money = names.arguments.is_some_and(|args| args.0.values().any(|field| field.kind.contains_money()));
    // A lookup's parameters have the types of whatever is passed to them.
    let is_ignored = may_send_a_number && !sends_money && !takes_money && purpose != RequestPurpose::Lookup;
    if let Some(place) = form.money.written_at.filter(|_| is_ignored) {
        let hint = "it applies to `money` arguments and to `$cost`. Send one of those, or remove this";
        faults.error(place, "`money` would change nothing in this request").hint(hint);
    }
}

fn is_unary_grpc(form: &RequestKeys<'_>) -> bool {
    let posts = form.paths.iter().filter(|(method, _)| *method == Method::Post).filter_map(|(_, path)| path.get());
    let is_method = posts.into_iter().any(|path| path.matches('/').count() == 2 && !path.contains('{'));
    is_method && !form.query.is_written() && !form.form.is_written()
}

/// Refuses the keys of the other kinds.
fn kind_of(form: &RequestKeys<'_>, faults: &mut Faults) -> RequestKind {
    let (kind, key, hint) = match (form.sql.is_written(), form.tool.is_written()) {
        (true, _) => (RequestKind::Sql, "`sql`", "write `$name` in the statement"),
        (_, true) => (RequestKind::Mcp, "`tool`", "put values under `arguments`"),
        _ => (RequestKind::Http, "a path", "it is for an MCP server's `tool`"),
    };
    let of_http = [form.query.written_at, form.headers.written_at, form.json.written_at, form.form.written_at];
    let of_http = form.paths.iter().map(|(_, key)| key.written_at).chain(of_http).filter(|_| kind != RequestKind::Http);
    let of_mcp = [form.tool.written_at, form.schema.written_at, form.arguments.written_at, form.on_error.written_at];
    for place in of_http.chain(of_mcp.into_iter().filter(|_| kind != RequestKind::Mcp)).flatten() {
        faults.error(place, format!("this key does not go with {key}")).hint(hint);
    }
    kind
}

fn mcp(
    form: &Spanned<RequestKeys<'_>>,
    purpose: RequestPurpose,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<OperationTemplate> {
    if let Some(word) =
        form.on_error.spanned().filter(|word| word.value == ErrorWord::Unknown && purpose != RequestPurpose::Write)
    {
        faults.error(word.place, "a read's error is always `rejected`").hint("remove this");
    }
    let arguments = template::arguments(form.arguments, names, faults);
    let Some(schema) = form.schema.get().and_then(|text| text.parse().ok()) else {
        let hint = "review the tool, and copy its `schema` from what `remit import mcp` prints";
        return faults
            .error(form.schema.written_at.unwrap_or(form.place), "this tool's schema is not pinned")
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
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<OperationTemplate> {
    let query = template::parameters(form.query, names, faults);
    let fields = template::parameters(form.form, names, faults);
    let headers = headers(form, names, faults);
    if let Some(place) = form.form.written_at.filter(|_| form.json.is_written()) {
        faults.error(place, "a request has one body").hint("keep `json` or `form`");
    }
    let json = form.json.get().map(|node| template::compile(node, names, faults));
    let mut written = form.paths.iter().filter(|(_, key)| key.is_written());
    let (Some((method, key)), None) = (written.next(), written.next()) else {
        return faults
            .error(form.place, "a request has one method")
            .hint("give one of get, post, put, patch and delete, or `sql`")
            .none();
    };
    let text = key.spanned()?;
    match (purpose, method) {
        (RequestPurpose::Lookup | RequestPurpose::Read, Method::Put | Method::Patch | Method::Delete) => {
            faults
                .error(text.place, format!("a read cannot {method}"))
                .hint("a tool that changes anything has another `duty`");
        }
        (RequestPurpose::Write, Method::Get) => {
            faults.error(text.place, "a write cannot GET").hint("proxies repeat a GET, so it could happen twice");
        }
        (_, Method::Get) if json.is_some() || form.form.is_written() => {
            faults.error(text.place, "a GET has no body").hint("use `query`");
        }
        _ => {}
    }
    let path = path(text, names, faults)?;
    let json = collect_all::<_, Vec<_>>(json)?.pop();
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

fn headers(form: &RequestKeys<'_>, names: NameResolver<'_>, faults: &mut Faults) -> Option<BTreeMap<String, Template>> {
    let auth_header = match &form.system.get().and_then(|name| names.settings.systems.get(name))?.backend {
        Backend::Http(system) => system.auth_header.as_deref(),
        _ => None,
    };
    let mut headers = BTreeMap::new();
    for (name, node) in form.headers.entries() {
        let value = template::parameter(node, names, faults)?;
        let fits = match &value {
            Template::Literal(json) => json.as_plain_text().is_some_and(is_header_value),
            other => template::is_one_value(other, names),
        };
        if headers.insert(header_name(name, auth_header, faults), value).is_some() || !fits {
            faults.error(node.place, "a header has one value, in plain ASCII").hint("send this in the body");
        }
    }
    Some(headers)
}

/// Checks that a bundle may set this header, and returns its name in lower case.
pub(crate) fn header_name(name: &Spanned<String>, auth_header: Option<&str>, faults: &mut Faults) -> String {
    let lower = name.to_ascii_lowercase();
    if lower.is_empty() || !lower.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        faults.error(name.place, "this is not the name of a header").hint("use letters, digits, `-` and `_`");
    } else if RESERVED_HEADERS.split(' ').chain(auth_header).any(|reserved| reserved == lower) {
        let hint = "Remit sets it, or it changes what the request does. A credential goes under the system's `bearer`";
        faults.error(name.place, format!("the header `{}` cannot be set", name.value)).hint(hint);
    }
    lower
}

fn path(text: &Spanned<String>, names: NameResolver<'_>, faults: &mut Faults) -> Option<Vec<PathPiece>> {
    let mut pieces = Vec::new();
    let mut rest = text.as_str();
    while let Some((before, (reference, after))) =
        rest.split_once('{').and_then(|(before, more)| Some((before, more.split_once('}')?)))
    {
        let reference = names.reference(&text.with(reference.to_owned()), faults)?;
        if names.is_optional(&reference) || names.is_compound(&reference) {
            let hint = "a path takes single values that are always there: use `query`";
            faults.error(text.place, format!("`{reference}` cannot be part of a path")).hint(hint);
        }
        pieces.extend([PathPiece::Text(before.to_owned()), PathPiece::Reference(reference)]);
        rest = after;
    }
    pieces.push(PathPiece::Text(rest.to_owned()));
    let fixed: String = pieces.iter().map(|piece| if let PathPiece::Text(text) = piece { text } else { "x" }).collect();
    check_other_placeholders(&fixed, text, names, faults);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-._~!$&'()*+,;=:@%".contains(c);
    if !fixed.starts_with('/')
        || !fixed.chars().all(is_plain)
        || fixed.split('/').any(|part| matches!(part, "." | ".."))
    {
        let hint = "a path starts with `/` and is percent-encoded, and parameters go under `query`";
        return faults.error(text.place, "this is not a path").hint(hint).none();
    }
    Some(pieces)
}

/// `/orders/$id` and `/orders/:id` are other frameworks' spellings.
fn check_other_placeholders(fixed: &str, text: &Spanned<String>, names: NameResolver<'_>, faults: &mut Faults) {
    for sign in ['$', ':'] {
        for word in words_after(sign, fixed) {
            let written = format!("{sign}{word}");
            let is_a_segment = fixed.split('/').any(|segment| segment == written);
            let is_qualified = ["task", "args"].contains(&word) && fixed.contains(&format!("{written}."));
            if is_qualified || is_a_segment && names.is_visible(word) && !names.is_argument(word) {
                let hint = "in a path, a reference goes in braces. For the sign itself, write `%24` or `%3A`";
                faults.error(text.place, format!("`{written}` would be sent as it is written")).hint(hint);
            } else if is_a_segment || sign == '$' {
                names.note_if_not_sent(word, &written, text.place);
            }
        }
    }
}
