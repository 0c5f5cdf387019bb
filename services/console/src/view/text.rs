//! Text that somebody else wrote. It is shown whole, and cannot hide or move anything.

use std::collections::BTreeMap;

use maud::{Markup, Render, html};
use remit_types::invisible::{TextRun, text_runs};
use remit_types::json::Json;
use remit_types::money::Money;

pub(crate) fn text(content: impl ToString) -> Markup {
    html! { bdi dir="ltr" { @for run in text_runs(&content.to_string()) { @match run {
        TextRun::Plain(run) => (run),
        TextRun::RightToLeft(run) => { bdi { (run.trim_end()) } (run.get(run.trim_end().len()..).unwrap_or_default()) }
        TextRun::Invisible('\n') => { mark.break title="line break" { "↵" } br; }
        TextRun::Invisible(unseen) => mark title="a character that cannot be seen" { (format!("U+{:04X}", u32::from(unseen))) },
    } } } }
}

/// One of Remit's own messages, which have code between backticks.
pub(crate) fn prose(message: &str) -> Markup {
    html! { @for (index, part) in message.split('`').enumerate() {
        @if index % 2 == 1 { code { (text(part)) } } @else { (text(part)) }
    } }
}

pub(crate) fn value(json: &Json) -> Markup {
    html! { @match json {
        Json::String(words) if !words.is_empty() => (text(words)),
        Json::Array(items) if !items.is_empty() => ol.items { @for item in items { li { (value(item)) } } },
        Json::Object(fields) if !fields.is_empty() => (values(fields)),
        Json::Number(_) | Json::Bool(_) => (json),
        _ => span.quiet { (json) },
    } }
}

pub(crate) fn values<'a>(fields: impl IntoIterator<Item = (&'a String, &'a Json)>) -> Markup {
    html! { dl { @for (name, json) in BTreeMap::from_iter(fields) { (row(text(name), value(json))) } } }
}

/// Values that go by their references in a profile.
pub(crate) fn facts<'a>(fields: impl IntoIterator<Item = (&'a String, &'a Json)>) -> Markup {
    html! { dl { @for (name, json) in BTreeMap::from_iter(fields) { (row(text(name.strip_prefix("task.").unwrap_or(name)), value(json))) } } }
}

pub(crate) fn row(name: impl Render, content: Markup) -> Markup {
    html! { div { dt { (name) } dd { (content) } } }
}

/// Thousands are set apart by space alone, since a comma is a decimal point to many.
pub(crate) fn money(amount: Money) -> Markup {
    let written = amount.to_string();
    let (whole, rest) = written.split_at(written.find(['.', ' ']).unwrap_or(written.len()));
    html! { @for group in whole.as_bytes().rchunks(3).rev() { span.thousands { (String::from_utf8_lossy(group)) } } (rest) }
}

/// A link to an action or a task.
pub(crate) fn id_link(id_link: impl ToString) -> Markup {
    let id = id_link.to_string();
    html! { a.id href={ @if id.starts_with("act_") { "/actions/" } @else { "/tasks/" } (id) } { (id) } }
}

/// For a state or an event.
pub(crate) fn badge(word: impl ToString) -> Markup {
    let word = word.to_string();
    let tone = match &*word {
        "committed" | "completed" | "approve" => "good",
        "denied" | "rejected" | "reject" | "failed_before_effect" | "quarantined" | "revoked" | "broke_glass" => "bad",
        "pending_approval" | "unknown" | "accepted" | "partial" | "executing" | "review_opened" | "stopped" => "wary",
        _ => "plain",
    };
    html! { span class={ "badge " (tone) } { (word.replace('_', " ")) } }
}
