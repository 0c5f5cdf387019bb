//! An operation's request body.

use serde_json::Value;

use super::media::{self, Format, Media};
use super::operation::Operation;
use super::style;
use crate::import::draft::{ToolDraft, literal, reference};
use crate::import::schema::{Schema, flag, resolve, text};
use crate::import::types::{Encoding, Field, Fields, Kind};
use crate::import::yaml::{Entry, Node};

/// Returns how the body is written, if one is drafted.
pub(super) fn add(operation: &Operation<'_>, draft: &mut ToolDraft) -> Option<Encoding> {
    let body = match resolve(operation.document, operation.own.get("requestBody")?) {
        Ok(body) => body,
        Err(reference) => {
            draft.block(format!(
                "Its body, `{reference}`, cannot be followed. Write it, or import a file that holds it"
            ));
            return None;
        }
    };
    let offered = media::offered(body);
    let Some(media) = offered.first() else {
        draft.block("Its body has no media type. Write it under `json`, `form` or `xml`");
        return None;
    };
    let encoding = match media.format {
        Format::Json | Format::MergePatch | Format::OtherJson | Format::Any => Encoding::Json,
        Format::Form => Encoding::Text,
        Format::Xml => Encoding::Xml,
        Format::Text | Format::Other => {
            draft.block(format!("Its body is {}, and Remit writes only JSON, forms and XML", media.name));
            return None;
        }
    };

    let schema = operation.schema_of(media.definition);
    let mut field = operation.drafter(encoding).field("", &schema);
    field.optional = flag(body, "required") != Some(true);
    prefer_an_object(&mut field);
    let is_empty = matches!(&field.kind, Kind::Record(fields) if fields.is_empty());
    if is_empty && (field.optional || !operation.may_write()) {
        return None;
    }
    if !operation.may_write() {
        draft.block(
            "It has a body, which Remit does not send with a GET. Use `query` or `post`, if the system takes those",
        );
        return None;
    }

    match (encoding, field.kind) {
        (_, Kind::Record(fields)) => {
            draft.notes.extend(field.notes.iter().map(|note| format!("Its body: {note}")));
            match encoding {
                Encoding::Json => add_json(fields, &schema, draft),
                Encoding::Text => add_form(fields, media, &schema, draft),
                Encoding::Xml => add_xml(fields, &schema, draft),
            }
        }
        (Encoding::Json, kind) => {
            let argument = draft.add_argument("request", "body", Field { kind, ..field });
            draft.options.push(Entry::new("json", reference(&argument)));
        }
        _ => draft.block(format!("Its {} body has no named fields. Write them under `form` or `xml`", media.name)),
    }
    add_content_type(media, &offered, draft);
    Some(encoding)
}

/// Where a body may be an object or something else, the object's fields can be arguments that rules see.
fn prefer_an_object(body: &mut Field) {
    if let Kind::Json(forms) = &body.kind
        && let Some(object) = forms.iter().find(|form| matches!(form, Kind::Record(_)))
    {
        body.kind = object.clone();
        body.notes.retain(|note| note.starts_with("TODO"));
        body.note("Of its forms, only the object is drafted. For another, write `json: $body` with that type");
    }
}

fn add_json(fields: Fields, schema: &Schema<'_>, draft: &mut ToolDraft) {
    if fields.is_empty() {
        draft.options.push(Entry::new("json", Node::map([])));
    }
    for (name, field) in fields {
        let entry = draft.add_property("body", &name, field, schema);
        draft.send("json", entry);
    }
}

fn add_form(fields: Fields, media: &Media<'_>, schema: &Schema<'_>, draft: &mut ToolDraft) {
    for (name, mut field) in fields {
        let definition = media.definition.get("encoding").and_then(|all| all.get(&name)).unwrap_or(&Value::Null);
        let has_style = definition.get("style").or(definition.get("explode")).is_some();
        if !has_style && text(definition, "contentType").is_some_and(|kind| kind.contains("json")) {
            field.block("it is sent as JSON text. Make it `text`, and describe its form");
        }
        if field.kind.is_compound() {
            style::add("form", &name, field, definition, draft);
        } else {
            let entry = draft.add_property("form", &name, field, schema);
            draft.send("form", entry);
        }
    }
}

fn add_xml(fields: Fields, schema: &Schema<'_>, draft: &mut ToolDraft) {
    let hints = schema.get("xml").unwrap_or(&Value::Null);
    let component = schema.text("$ref").and_then(|reference| reference.rsplit('/').next());
    let root = text(hints, "name").or(component).unwrap_or_else(|| {
        draft.block("Its XML has no name for the root element. Write it in place of `Root`");
        "Root"
    });
    if text(hints, "prefix").is_some() {
        draft.block("Its root element has a prefix. Write it in the element's name and in `@xmlns`");
    }
    let mut children = Vec::from_iter(text(hints, "namespace").map(|name| Entry::new("@xmlns", literal(name))));
    children.extend(fields.into_iter().map(|(name, field)| draft.add_property("body", &name, field, schema)));
    draft.send("xml", Entry::new(root, Node::Block(children)));
}

fn add_content_type(chosen: &Media<'_>, offered: &[Media<'_>], draft: &mut ToolDraft) {
    if chosen.format == Format::Any {
        draft.notes.push(format!("Its body is described as {}, so JSON is a guess", chosen.name));
        return;
    }
    if ["application/json", "application/x-www-form-urlencoded", "application/xml"].contains(&chosen.name) {
        return;
    }
    let others = Vec::from_iter(offered.iter().skip(1).map(|media| media.name)).join(", ");
    let note = (!others.is_empty()).then(|| format!("It also takes {others}, which may mean something else"));
    draft.send("headers", Entry::new("Content-Type", literal(chosen.name)).with_notes(note));
}
