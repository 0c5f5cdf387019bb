//! An operation's parameters, and those of them that go in its query and headers.

use remit_config::header_names::{is_header_name, is_reserved_header};
use serde_json::Value;

use super::media;
use super::operation::{Operation, Place};
use super::style;
use super::system::SystemDraft;
use crate::import::draft::{ToolDraft, reference, sent_as};
use crate::import::names::{is_one_of, snake_case};
use crate::import::prose::{self, ARGUMENT_CHARS};
use crate::import::schema::{flag, resolve, text};
use crate::import::types::{Encoding, Field, Kind};
use crate::import::yaml::Node;

/// Remit sets these itself, and OpenAPI says to ignore a parameter with one of the first three names.
const OWN_HEADERS: &str =
    "accept content_type authorization accept_encoding connection content_length host transfer_encoding";
/// Headers for an idempotency key that do not have that word.
const KEY_HEADERS: &str = "pay_pal_request_id paypal_request_id repeatability_request_id";

#[derive(Debug)]
pub(super) struct Parameter<'a> {
    pub(super) name: &'a str,
    pub(super) place: Place,
    pub(super) definition: &'a Value,
}

/// Each once: the operation's own override its path's. One that cannot be read blocks the draft.
pub(super) fn read<'a>(operation: &Operation<'a>, draft: &mut ToolDraft) -> Vec<Parameter<'a>> {
    let mut parameters = Vec::<Parameter<'a>>::new();
    for written in operation.inherited("parameters") {
        let definition = match resolve(operation.document, written) {
            Ok(definition) => definition,
            Err(reference) => {
                draft.block(format!(
                    "The parameter `{reference}` cannot be followed. Add it, or import a file that holds it"
                ));
                continue;
            }
        };
        let name = text(definition, "name");
        let Some((name, place)) = name.zip(text(definition, "in").and_then(|place| place.parse().ok())) else {
            let name = name.unwrap_or("with no name");
            draft.block(format!(
                "The parameter `{name}` is not in the path, the query or a header. Add it where it goes"
            ));
            continue;
        };
        let is_same = |known: &Parameter<'_>| {
            known.place == place
                && (known.name == name || place == Place::Header && known.name.eq_ignore_ascii_case(name))
        };
        if !parameters.iter().any(is_same) {
            parameters.push(Parameter { name, place, definition });
        }
    }
    parameters
}

/// Adds those that are not in the path.
pub(super) fn add<'a>(
    operation: &Operation<'a>,
    parameters: &[Parameter<'a>],
    system: &SystemDraft<'_>,
    draft: &mut ToolDraft,
) {
    for parameter in parameters {
        // A model must never be asked for a credential.
        if system.is_credential(parameter.name, parameter.place) {
            draft
                .notes
                .push(format!("`{}` is a credential, so it is no argument. Its system must send it", parameter.name));
            continue;
        }
        match parameter.place {
            Place::Path => {}
            Place::Query => {
                style::add("query", parameter.name, parameter.field(operation), parameter.definition, draft)
            }
            Place::Header => add_header(operation, parameter, draft),
            Place::Cookie => parameter.leave_out("cookie", draft),
        }
    }
}

fn add_header<'a>(operation: &Operation<'a>, parameter: &Parameter<'a>, draft: &mut ToolDraft) {
    let name = parameter.name;
    if is_one_of(name, OWN_HEADERS) {
        return;
    }
    let words = snake_case(name);
    let takes_key = words.contains("idempoten") && !words.contains("expir") || is_one_of(name, KEY_HEADERS);
    if !is_header_name(name) || is_reserved_header(name) && !takes_key {
        return parameter.leave_out("header", draft);
    }
    if takes_key {
        if operation.may_write() {
            let own_name = Some(name).filter(|name| !name.eq_ignore_ascii_case("idempotency-key"));
            draft.set_key(own_name, &operation.schema_of(parameter.definition));
        } else {
            parameter.leave_out("header", draft);
        }
        return;
    }

    let mut field = parameter.field(operation);
    style::prefer_a_list(&mut field);
    let is_list = field.kind.is_list_of_single_values();
    if field.kind.is_compound() && !is_list {
        field.block("it is an object, and a header takes one value. Make it `text`, and describe its form");
    }
    let argument = reference(&draft.add_argument("header", name, field));
    draft.send("headers", sent_as(name, if is_list { Node::map([("$join", argument)]) } else { argument }));
}

impl<'a> Parameter<'a> {
    fn is_required(&self) -> bool {
        self.place == Place::Path || flag(self.definition, "required") == Some(true)
    }

    pub(super) fn field(&self, operation: &Operation<'a>) -> Field {
        let mut field = match media::offered(self.definition).first() {
            Some(media) => Field {
                description: prose::shorten(&format!("Written as {}.", media.name), ARGUMENT_CHARS),
                ..Field::noted(
                    Kind::Text,
                    "`text`, as it is a document of its own. No rule sees its parts, so give it a `pattern`",
                )
            },
            None => operation.drafter(Encoding::Text).field(self.name, &operation.schema_of(self.definition)),
        };
        let mut description = prose::shorten(text(self.definition, "description").unwrap_or_default(), ARGUMENT_CHARS);
        // The schema often repeats its parameter's words.
        let more = field.description.strip_prefix(&description).unwrap_or(&field.description);
        prose::append(&mut description, more.trim_start_matches(['.', ' ']));
        field.description = description;
        field.optional = !self.is_required();
        field
    }

    fn leave_out(&self, kind: &str, draft: &mut ToolDraft) {
        if self.is_required() {
            draft.block(format!(
                "It requires the {kind} `{}`, which Remit cannot send. Have a gateway add it",
                self.name
            ));
        } else {
            draft.notes.push(format!("The optional {kind} `{}` is left out, since Remit cannot send it", self.name));
        }
    }
}
