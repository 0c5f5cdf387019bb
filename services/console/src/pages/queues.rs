//! What needs an operator or an auditor.

use axum::extract::Form;
use axum::response::{IntoResponse, Redirect};
use futures_util::try_join;
use maud::{Markup, html};
use remit_client::{ActionQuery, ListedStop, OpenReview};
use remit_contract::State;
use serde::Deserialize;

use crate::problem::Answer;
use crate::view::{Tab, badge, id, parsed_time, reason_form, text};
use crate::visitor::Visitor;

const SHOWN: usize = 25;
const REVIEWS: [(&str, &str); 3] =
    [("break_glass", "Broken glass"), ("redress", "Redress"), ("late_success", "Late successes")];

#[derive(Deserialize)]
pub(crate) struct Closing {
    review: String,
    reason: String,
}

pub(crate) async fn show(visitor: Visitor) -> Answer {
    visitor.require_oversight()?;
    let (client, in_state) = (&visitor.client, |state| ActionQuery { states: vec![state], ..ActionQuery::default() });
    let (unknown, accepted) = (in_state(State::Unknown), in_state(State::Accepted));
    let (unknown, accepted, (quarantined, later), reviews, stops, hold) = try_join!(
        client.actions(&unknown, SHOWN + 1),
        client.actions(&accepted, SHOWN + 1),
        client.tasks(true, None),
        client.reviews(),
        client.stops(),
        client.hold(),
    )?;
    let body = html! {
        h1 { "Queues" }
        @if let Some(hold) = hold { p.banner.bad {
            strong { "The ledger takes no writes." } " It was found to have lost records " (parsed_time(&hold.since))
            ". See " code { "remit restore show" } "."
        } }
        @for stop in &stops { (stopped(stop)) }
        @for (title, actions) in [("Unknown outcomes", unknown), ("Accepted, and not finished", accepted)] {
            (queue(title, actions.iter().map(|it| html! {
                div.split {
                    span { strong { (it.tool) } " " (it.cost.as_deref().unwrap_or_default()) " " (badge(&it.state)) }
                    a.button href={ "/actions/" (it.action) } { @if visitor.operates(&it.tenant) { "Resolve" } @else { "Open" } }
                }
                div.quiet { (text(it.objects.join(", "))) " in " (text(&it.tenant)) " · " (parsed_time(&it.proposed_at)) }
            }), false))
        }
        (queue("Quarantined tasks", quarantined.iter().map(|it| html! {
            div { strong { (it.profile) } " for " (text(&it.principal)) " in " (text(&it.tenant)) }
            div.quiet { (id(&it.task)) " · opened " (parsed_time(&it.opened_at)) }
            @if visitor.operates(&it.tenant) { (reason_form(&format!("/tasks/{}/release", it.task), "Release", &html! {})) }
        }), later.is_some()))
        @for (kind, title) in REVIEWS {
            (queue(title, reviews.iter().filter(|it| it.review.starts_with(kind)).map(review), false))
        }
    };
    Ok(visitor.page(Tab::Queues, "Queues", &body))
}

fn queue(title: &str, items: impl Iterator<Item = Markup>, has_more: bool) -> Markup {
    let items = Vec::from_iter(items.take(SHOWN + 1));
    let has_more = has_more || items.len() > SHOWN;
    html! { section.card.queue {
        div.split {
            h2 { (title) }
            @if items.is_empty() { span.quiet { "none" } }
            @else { span.badge.wary { (items.len().min(SHOWN)) @if has_more { ", and more behind them" } } }
        }
        @if !items.is_empty() { ul.rows { @for item in items.iter().take(SHOWN) { li { (item) } } } }
    } }
}

fn review(OpenReview { review, tenant, opened_at, summary, .. }: &OpenReview) -> Markup {
    html! {
        div { (text(summary)) }
        div.quiet { (id(review.rsplit(':').next().unwrap_or_default())) " in " (text(tenant)) " · " (parsed_time(opened_at)) }
        (reason_form("/reviews/close", "Close", &html! { input type="hidden" name="review" value=(review); }))
    }
}

fn stopped(ListedStop { switch, by, at, reason }: &ListedStop) -> Markup {
    let switch = switch.clone().unwrap_or_default();
    let parts =
        [("tool", switch.tool), ("profile", switch.profile), ("workload", switch.workload), ("tenant", switch.tenant)];
    let parts = Vec::from_iter(parts.into_iter().filter_map(|(kind, name)| Some(format!("the {kind} {}", name?))));
    html! { p.banner.wary {
        strong { "Stopped: " @if parts.is_empty() { "everything" } @else { (text(parts.join(", "))) } "." }
        " " (text(by)) ", " (parsed_time(at)) @if !reason.is_empty() { ": " (text(reason)) } br; span.quiet { code { "remit stop off" } " ends it." }
    } }
}

pub(crate) async fn close_review(visitor: Visitor, Form(Closing { review, reason }): Form<Closing>) -> Answer {
    visitor.client.close_review(&review, &reason).await?;
    Ok(Redirect::to("/queues").into_response())
}
