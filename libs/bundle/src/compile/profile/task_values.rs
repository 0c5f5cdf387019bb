//! A tool's `task.x` has a type only once a profile grants it, so each grant checks the places where it is sent.

use std::collections::BTreeMap;

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::request::{OperationTemplate, PathPiece, RequestTemplate, Template};
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::{Cost, CurrencySource, Tool};

use crate::compile::request::amounts_in_text::{amount_beside_digits, text_of_path};
use crate::compile::request::template::{is_one_value, is_parameter};
use crate::compile::request::xml;
use crate::compile::resolve::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};

pub(super) fn check_task_values(
    span: SourceSpan,
    grant: &Grant,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    let tool = &grant.tool;
    for reference in tool.references().into_iter().filter(is_of_the_task) {
        resolver.check_steps(reference, span, diagnostics);
    }
    let mut single = Vec::new();
    let mut mismatches = Vec::new();
    if let Some(CurrencySource::Reference(currency)) = &tool.currency {
        single.push(currency);
    }
    if let Some(Cost::Exactly(cost)) = &tool.cost {
        single.push(cost);
    }
    let queries = tool.write.iter().flat_map(|write| &write.reconcile).map(|reconcile| &reconcile.query);
    for request in queries.chain([&tool.call]) {
        let parts = request.templates().into_iter().flat_map(Template::parts);
        let holes =
            Vec::from_iter(parts.filter(|part| matches!(part, Template::Format(_))).flat_map(Template::references));
        for hole in holes.iter().filter(|hole| is_an_earlier_argument(hole, resolver)) {
            let message = format!("`{}` puts `{hole}` into text, and in this profile a model chose it", tool.name);
            diagnostics.error(span, message).hint("take it as an argument with a `pattern`, bound with `equals`");
        }
        single.extend(holes);
        check_kinds(span, tool, request, resolver, diagnostics);
        let OperationTemplate::Http(http) = &request.operation else { continue };
        single.extend(http.path.iter().filter_map(PathPiece::reference));
        let parameters = http.query.values().chain(http.form.iter().flat_map(BTreeMap::values));
        let parameters = parameters.filter(|value| !is_parameter(value, resolver));
        let headers = http.headers.values().filter(|value| !is_one_value(value, resolver));
        mismatches.extend(parameters.chain(headers).flat_map(Template::references));
    }
    mismatches.extend(single);
    for reference in mismatches.into_iter().filter(is_of_the_task).filter(|reference| resolver.is_compound(reference)) {
        let message = format!("`{}` takes one value where it has `{reference}`", tool.name);
        diagnostics.error(span, message).hint("in this profile, that is a list or a record. Name one of its fields");
    }
}

/// The places that take only some types.
fn check_kinds(
    span: SourceSpan,
    tool: &Tool,
    request: &RequestTemplate,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    for value in request.segments().filter(is_of_the_task) {
        resolver.check_is_path(value, span, diagnostics);
    }
    let path =
        if let OperationTemplate::Http(http) = &request.operation { text_of_path(&http.path) } else { Vec::new() };
    let parts = request.templates().into_iter().flat_map(Template::parts);
    let formats = parts.filter_map(|part| if let Template::Format(pieces) = part { Some(pieces) } else { None });
    for pieces in formats.chain([&path]) {
        if let Some(amount) = amount_beside_digits(pieces, resolver).filter(is_of_the_task) {
            let message = format!("`{}` puts the amount `{amount}` next to a digit or another value", tool.name);
            diagnostics.error(span, message).hint("put a word or a sign such as `/` between them");
        }
    }
    let OperationTemplate::Http(http) = &request.operation else { return };
    let in_xml = http.xml.iter().flat_map(Template::references).filter(is_of_the_task);
    for value in in_xml.filter(|value| xml::has_keys(value, resolver)) {
        let message = format!("`{}` puts `{value}` into XML, and in this profile it has keys", tool.name);
        diagnostics.error(span, message).hint("send each of its fields under an element's name");
    }
}

fn is_of_the_task(reference: &&Reference) -> bool {
    matches!(reference.root, Root::Task(_))
}

fn is_an_earlier_argument(reference: &Reference, resolver: NameResolver<'_>) -> bool {
    let source = resolver.source_of(reference);
    resolver.earlier_tool(&source).is_some() && source.steps.first() == Some(&ReferenceStep::Field("args".to_owned()))
}
