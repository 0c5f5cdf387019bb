//! An operation's path, and the arguments in it.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::operation::{Operation, Place};
use super::parameters::Parameter;
use crate::import::draft::{ToolDraft, literal, sent_as};
use crate::import::schema::{flag, text};
use crate::import::types::{Field, Kind};
use crate::import::yaml::{Entry, Node};

/// What a path cannot hold as it is.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'[').add(b']').add(b'\\').add(b'^').add(b'`').add(b'|');

pub(super) fn add<'a>(operation: &Operation<'a>, parameters: &[Parameter<'a>], draft: &mut ToolDraft) {
    let (address, fragment) = operation.path.split_once('#').unwrap_or((operation.path, ""));
    if !fragment.is_empty() {
        draft.block(format!("Its path ends in `#{fragment}`, which is never sent. Add whatever that stands for"));
    }
    let (mut rest, query) = address.split_once('?').unwrap_or((address, ""));
    add_fixed_query(query, parameters, draft);

    let declared = Vec::from_iter(parameters.iter().filter(|parameter| parameter.place == Place::Path));
    let mut holes = HashMap::new();
    let mut path = String::new();
    while let Some((before, (written, after))) =
        rest.split_once('{').and_then(|(before, more)| Some((before, more.split_once('}')?)))
    {
        // `{+name}` is RFC 6570's way to say that it has slashes, and `{name+}` is AWS's.
        let name = written.trim_matches('+');
        let parameter = declared.iter().find(|parameter| parameter.name.trim_matches('+') == name).copied();
        path += &fixed(before);
        path += holes.entry(name).or_insert_with(|| hole(name, name != written, parameter, operation, draft));
        rest = after;
    }
    path += &fixed(rest);

    for unused in declared.iter().filter(|parameter| !holes.contains_key(parameter.name.trim_matches('+'))) {
        draft.block(format!(
            "Its path has no `{{{}}}` for the parameter of that name. Add it where it goes",
            unused.name
        ));
    }
    draft.target.push(Entry::new(operation.method, Node::text(&path)));
}

fn fixed(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string().replace('$', "$$")
}

/// OpenAPI allows no query in a path, but descriptions have them, to tell two operations apart.
fn add_fixed_query(query: &str, parameters: &[Parameter<'_>], draft: &mut ToolDraft) {
    let pairs = Vec::from_iter(url::form_urlencoded::parse(query.as_bytes()));
    for (name, value) in &pairs {
        let is_declared = parameters.iter().any(|parameter| parameter.place == Place::Query && parameter.name == name);
        if is_declared || query.contains('{') || pairs.iter().filter(|(other, _)| other == name).count() > 1 {
            draft.block(format!("Its path has `{name}={value}` in a query. Make `query` send that"));
        } else {
            draft.send("query", sent_as(name, literal(value)));
        }
    }
}

/// Takes an argument, and returns what stands for it in the path.
fn hole<'a>(
    name: &str,
    is_greedy: bool,
    parameter: Option<&Parameter<'a>>,
    operation: &Operation<'a>,
    draft: &mut ToolDraft,
) -> String {
    let mut field = match parameter {
        Some(parameter) => parameter.field(operation),
        None => Field::noted(Kind::Id, "It is not described, so `id` is a guess"),
    };
    let says = |key| parameter.is_some_and(|parameter| flag(parameter.definition, key) == Some(true));
    let has_segments = is_greedy || says("x-multi-segment") || says("allowReserved") || says("x-ms-skip-url-encoding");
    match &field.kind {
        Kind::Todo => {}
        Kind::List { of, .. } if !of.is_compound() => {
            field.kind = (**of).clone();
            field.note("It takes a list, and a path in Remit takes one value. Make a call for each");
        }
        kind if kind.is_compound() => {
            field.block("it is an object, and a path takes single values. Give each part a hole")
        }
        _ if has_segments => {
            field.kind = Kind::Path;
            field.notes.clear();
        }
        Kind::Path => {
            field.note("Its slashes are sent as %2F. If the system takes them as they are, write `{+..}` in the path")
        }
        _ => {}
    }
    if field.kind == Kind::Text {
        field.kind = Kind::Id;
    }

    let mark = if has_segments && field.kind == Kind::Path { "+" } else { "" };
    let argument = draft.add_argument("path", name, field);
    match parameter.and_then(|parameter| text(parameter.definition, "style")) {
        Some("label") => format!(".{{{mark}{argument}}}"),
        Some("matrix") => format!(";{}={{{mark}{argument}}}", fixed(name)),
        _ => format!("{{{mark}{argument}}}"),
    }
}
