//! What an operation answers when it succeeds.

use super::media::{self, Format};
use super::operation::{Operation, Place};
use super::parameters::Parameter;
use crate::import::draft::{ToolDraft, literal};
use crate::import::names::is_one_of;
use crate::import::returns::{self, Paging};
use crate::import::schema::{entries, resolve};
use crate::import::types::Encoding;
use crate::import::yaml::{Entry, Node};

const PAGE_PARAMETERS: &str =
    "after continue cursor marker next_token offset page page_number page_token since skip start starting_after";

/// `body` is how the request is written.
pub(super) fn add(
    operation: &Operation<'_>,
    parameters: &[Parameter<'_>],
    body: Option<Encoding>,
    draft: &mut ToolDraft,
) {
    let mut successes =
        Vec::from_iter(entries(operation.own, "responses").filter(|(status, _)| status.starts_with('2')));
    successes.sort_by_key(|(status, _)| *status);
    if operation.may_write() && successes.iter().any(|(status, _)| *status == "202") {
        let note = "TODO: after a 202 it stays `accepted`. Add a `reconcile` query, with an `outcome` for how it ended";
        draft.notes.push(note.to_owned());
    }
    if successes.is_empty() {
        successes.extend(entries(operation.own, "responses").filter(|(status, _)| *status == "default"));
    }
    let mut responses = successes.iter().map(|(_, response)| resolve(operation.document, response));
    let response = match responses.find(|response| !response.is_ok_and(|response| media::offered(response).is_empty()))
    {
        Some(Ok(response)) => response,
        Some(Err(reference)) => {
            let note = format!("TODO: `{reference}` cannot be followed. List the `fields` that an agent needs");
            draft.returns = Some(returns::as_text(Some(&note)));
            return;
        }
        None => {
            if !operation.may_write() {
                draft.notes.push("No reply is described. If it has one, add `returns`".to_owned());
            }
            return;
        }
    };

    let offered = media::offered(response);
    let Some(media) = offered.first() else { return };
    if media.format == Format::Other {
        draft.notes.push(format!("Its reply is {}. If that is text, add `returns: {{text: true}}`", media.name));
        return;
    }
    if !matches!(media.format, Format::Json | Format::Any) {
        draft.send("headers", Entry::new("Accept", literal(media.name)));
    }
    if matches!(media.format, Format::Form | Format::Xml | Format::Text) {
        let note = "TODO: this returns all of it. For some `fields` only, add `reply: xml` to its call";
        draft.returns = Some(returns::as_text((media.format == Format::Xml).then_some(note)));
        return;
    }
    if body == Some(Encoding::Xml) {
        draft.options.push(Entry::new("reply", Node::plain("json")));
    }

    let in_query = parameters.iter().filter(|parameter| parameter.place == Place::Query);
    let names =
        Vec::from_iter(in_query.map(|parameter| parameter.name).filter(|name| is_one_of(name, PAGE_PARAMETERS)));
    let paging = Paging {
        has_link_header: entries(response, "headers").any(|(name, _)| name.eq_ignore_ascii_case("link")),
        // Beside `page`, one such as `since` is a filter.
        parameter: names.iter().find(|name| **name == "page").or(names.first()).copied(),
    };
    let fields = returns::from_schema(&operation.schema_of(media.definition), &paging);
    let note = "TODO: no fields are described, so this returns all of it. List the `fields` that an agent needs";
    draft.returns = Some(fields.unwrap_or_else(|| returns::as_text(Some(note))));
}
