//! What is around every page.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};
use remit_types::limits;

use super::text::text;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tab {
    Inbox,
    Queues,
    Tasks,
    Receipts,
    Profiles,
    You,
}

const TABS: [(Tab, &str, &str); 5] = [
    (Tab::Inbox, "/", "Inbox"),
    (Tab::Queues, "/queues", "Queues"),
    (Tab::Tasks, "/tasks", "Tasks"),
    (Tab::Receipts, "/receipts", "Receipts"),
    (Tab::Profiles, "/profiles", "Profiles"),
];

/// For somebody who is logged in as `person`. Only operators and auditors have a use for the tabs.
pub(crate) fn page(person: &str, shows_tabs: bool, tab: Tab, title: &str, body: &Markup) -> Html<String> {
    let current = |own: Tab| (own == tab).then_some("page");
    let header = html! {
        @if shows_tabs {
            nav aria-label="Sections" { @for (own, path, name) in TABS { a href=(path) aria-current=[current(own)] { (name) } } }
        }
        a.you href="/you" aria-current=[current(Tab::You)] { (text(person)) }
    };
    document(title, &header, body)
}

/// For somebody who may not be logged in.
pub(crate) fn bare_page(title: &str, body: &Markup) -> Html<String> {
    document(title, &html! {}, &html! { section.card.notice { h1 { (title) } (body) } })
}

fn document(title: &str, header: &Markup, body: &Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Remit" }
                link rel="stylesheet" href="/console.css";
                link rel="icon" href="/icon.svg";
                script type="module" src="/passkey.js" {}
            }
            body {
                a.skip href="#main" { "Skip to the page" }
                header { div { a.brand href="/" { img src="/icon.svg" alt=""; "Remit" } (header) } }
                main #main { (body) }
            }
        }
    };
    Html(page.into_string())
}

/// A link to the next page, if there is one.
pub(crate) fn next_page_link(label: &str, query: &[(&str, &str)], after: Option<impl ToString>) -> Markup {
    let link = |after: String| {
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).append_pair("after", &after).finish()
    };
    html! { @if let Some(after) = after { p.more { a.button href={ "?" (link(after.to_string())) } { (label) } } } }
}

/// Each thing that an operator does takes a reason, for its receipt.
pub(crate) fn reason_form(path: &str, verb: &str, fields: &Markup) -> Markup {
    html! { form.inline method="post" action=(path) {
        (fields)
        input name="reason" required maxlength=(limits::REASON_BYTES) aria-label={ "Why: " (verb) } placeholder="Why, for the receipt";
        button { (verb) }
    } }
}
