//! Requires that a `Content-Type` says what the body is. Remit writes only JSON, forms, XML and gRPC, and only in UTF-8.

use remit_config::system::HttpSystem;
use remit_contract::language::request::{HttpTemplate, Template};

use crate::diagnostics::{Diagnostics, SourceSpan};

const HEADER: &str = "content-type";
const FORM: &str = "application/x-www-form-urlencoded";

pub(crate) fn check(request: &HttpTemplate, system: &HttpSystem, span: SourceSpan, diagnostics: &mut Diagnostics) {
    let (body, default_type) = match (&system.protobuf, &request.json, &request.form) {
        (Some(_), ..) => ("a gRPC message", "application/grpc"),
        (_, Some(_), _) => ("JSON", "application/json"),
        (.., Some(_)) => ("a form", FORM),
        _ if request.xml.is_some() => ("XML", "application/xml"),
        _ => return,
    };
    let of_system = system.headers.iter().find(|(name, _)| name == HEADER).map(|(_, value)| value);
    let written = match (request.headers.get(HEADER), of_system) {
        (Some(Template::Literal(json)), _) => json.to_plain_text(),
        (Some(_), _) => {
            diagnostics.error(span, "`Content-Type` cannot be a reference").hint(format!("the body is always {body}"));
            return;
        }
        (None, Some(text)) => text.clone(),
        (None, None) => return,
    };
    let lower = written.to_ascii_lowercase().replace([' ', '"'], "");
    let mut parts = lower.split(';');
    let media = parts.next().unwrap_or_default();
    let fits = match &request.json {
        _ if system.protobuf.is_some() => matches!(media, "application/grpc" | "application/grpc+proto"),
        // Some systems take a JSON document as plain text. One value would arrive with quotes around it.
        Some(Template::Map(_) | Template::List(_)) => media.contains("json") || media == "text/plain",
        Some(_) => media.contains("json"),
        None if request.xml.is_some() => media.contains("xml"),
        None => media == FORM,
    };
    let is_utf8 = parts.filter_map(|part| part.strip_prefix("charset=")).all(|name| matches!(name, "utf-8" | "utf8"));
    if !fits || !is_utf8 {
        let hint = format!(
            "Remit writes no other body. Give this request `headers: {{Content-Type: {default_type}}}`, or none"
        );
        diagnostics.error(span, format!("the body is {body} in UTF-8, and would be sent as `{written}`")).hint(hint);
    }
}
