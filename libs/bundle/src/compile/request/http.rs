//! An HTTP request: its method, and its parts together.

use std::collections::BTreeMap;

use remit_contract::language::request::{HttpTemplate, KeyOrder, Method, OperationTemplate, Template};

use super::purpose::RequestPurpose;
use super::{headers, key_order, path, template, xml};
use crate::compile::resolve::NameResolver;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Map, Property, Spanned};
use crate::reader::yaml::YamlNode;
use crate::schema::RequestKeys;

pub(super) fn compile(
    form: &Spanned<RequestKeys<'_>>,
    purpose: RequestPurpose,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<OperationTemplate> {
    let query = template::parameters(form.query, resolver, diagnostics);
    let fields = template::parameters(form.form, resolver, diagnostics);
    let headers = headers::compile(form, resolver, diagnostics);
    let bodies = Vec::from_iter([form.json.key_span, form.form.key_span, form.xml.key_span].into_iter().flatten());
    if let [_, second, ..] = bodies[..] {
        diagnostics.error(second, "a request has one body").hint("keep one of `json`, `form` and `xml`");
    }
    let json = form.json.spanned().map(|node| template::body(node, resolver, diagnostics));
    let xml = form.xml.spanned().map(|node| xml::body(node, resolver, diagnostics));
    let reply = xml::reply_format(form, diagnostics);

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
        (_, Method::Get) if !bodies.is_empty() => {
            diagnostics.error(text.span, "a GET has no body").hint("use `query`");
        }
        _ => {}
    }

    let mut http = HttpTemplate {
        method: *method,
        path: path::compile(text, resolver, diagnostics)?,
        query: query?,
        headers: headers?,
        json: json.map_or(Some(None), |compiled| compiled.map(Some))?,
        form: form.form.is_written().then_some(fields?),
        xml: xml.map_or(Some(None), |compiled| compiled.map(Some))?,
        drops_empty_lists: false,
        xml_records: Vec::new(),
        query_order: KeyOrder::default(),
        body_order: KeyOrder::default(),
        key_header: None,
        reply,
    };
    let in_xml = http.xml.iter().flat_map(Template::references);
    http.xml_records = in_xml.filter(|sent| xml::has_keys(sent, resolver)).cloned().collect();
    note_key_order(&mut http, form, resolver);
    Some(OperationTemplate::Http(Box::new(http)))
}

fn note_key_order(http: &mut HttpTemplate, form: &RequestKeys<'_>, resolver: NameResolver<'_>) {
    let of_parameters = |key: &Property<Map<String, YamlNode>>, templates: &BTreeMap<String, Template>| {
        let entries = key.entries().map(|(name, node)| (name.as_str(), &node.value));
        key_order::of_entries(entries, |name| templates.get(name), resolver)
    };
    http.query_order = of_parameters(form.query, &http.query);
    if let Some(fields) = &http.form {
        http.body_order = of_parameters(form.form, fields);
    } else if let Some((node, body)) = form.json.get().zip(http.json.as_ref()).or(form.xml.get().zip(http.xml.as_ref()))
    {
        http.body_order = key_order::of_node(node, body, resolver);
    }
}
