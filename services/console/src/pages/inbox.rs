//! What is waiting.

use axum::extract::Query;
use maud::{Markup, html};
use remit_client::WaitingAction;
use remit_types::json::Json;
use serde::Deserialize;

use crate::error::PageResult;
use crate::view::{Tab, money, next_page_link, text, time, value};
use crate::visitor::Visitor;

const PAGE_SIZE: usize = 25;

#[derive(Deserialize)]
pub(crate) struct InboxQuery {
    after: Option<String>,
    done: Option<String>,
}

pub(crate) async fn show(visitor: Visitor, Query(InboxQuery { mut after, done }): Query<InboxQuery>) -> PageResult {
    let mut actions = Vec::new();
    loop {
        let (page, next) = visitor.client.waiting_page(after).await?;
        actions.extend(page);
        after = next;
        if after.is_none() || actions.len() >= PAGE_SIZE {
            break;
        }
    }
    let (own, others): (Vec<_>, Vec<_>) = actions.iter().partition(|action| action.may_vote);
    let news = match done.as_deref() {
        Some("approved") => Some("Approved. It will be checked again, and then run."),
        Some("counted") => Some("Your approval counts, and it needs somebody else's too."),
        Some("rejected") => Some("Rejected. It will not run."),
        _ => None,
    };
    let body = html! {
        @if let Some(news) = news { p.banner.good role="status" { (news) } }
        h1 { "Waiting for you" }
        @if own.is_empty() { p.card.empty { "Nothing is waiting for you" @if after.is_some() { " among the oldest" } "." } }
        (list(&own))
        @if !others.is_empty() { h2 { "Waiting for others" } (list(&others)) }
        (next_page_link("Newer", &[], after))
    };
    Ok(visitor.page(Tab::Inbox, "Inbox", &body))
}

fn list(actions: &[&WaitingAction]) -> Markup {
    html! { ul.cards { @for WaitingAction { action, summary, principal, tenant, tainted, reversible, waits_until, sends_to, .. } in actions {
        li { a.card href={ "/actions/" (action) } {
            div.split { strong { (summary.tool) } @if let Some(cost) = summary.cost { strong.figure { (money(cost)) } } }
            @for recipient in sends_to.iter().filter_map(|name| summary.arguments.get(name).or(summary.facts.get(name))) { div.to { "to " (value(recipient)) } }
            div.to.quiet { @for (name, argument) in summary.arguments.iter().filter(|(name, argument)| !sends_to.contains(name) && is_brief(argument)) {
                (name) " " (value(argument)) " "
            } }
            div.quiet { "for " (text(principal)) " in " (text(tenant)) " · ends " (time(*waits_until)) }
            div.badges {
                @if !reversible { span.badge.bad { "cannot be undone" } }
                @if !summary.refusals().is_empty() { span.badge.bad { "refused before" } }
                @if *tainted { span.badge.wary { "read untrusted content" } }
            }
        } }
    } } }
}

/// Enough to tell two rows apart. The action's page has the rest.
fn is_brief(argument: &Json) -> bool {
    matches!(argument, Json::String(text) if text.len() <= 32 && !text.contains(' '))
}
