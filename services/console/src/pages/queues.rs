//! What needs an operator or an auditor.

use axum::extract::Form;
use axum::response::{IntoResponse, Redirect};
use futures_util::try_join;
use maud::{Markup, html};
use remit_client::ActionQuery;
use remit_proto::v1::{ListedStop, OpenReview};
use remit_types::outcome::State;
use serde::Deserialize;

use crate::error::PageResult;
use crate::view::{Tab, badge, id_link, parsed_time, reason_form, text};
use crate::visitor::Visitor;

const PAGE_SIZE: usize = 25;
const REVIEWS: [(&str, &str); 3] =
    [("break_glass", "Broken glass"), ("redress", "Redress"), ("late_success", "Late successes")];

#[derive(Deserialize)]
pub(crate) struct CloseReviewForm {
    review: String,
    reason: String,
}

pub(crate) async fn show(visitor: Visitor) -> PageResult {
    visitor.require_operator_or_auditor()?;
    let client = &visitor.client;
    let in_state = |state| ActionQuery { states: vec![state], ..ActionQuery::default() };
    let unknown = in_state(State::Unknown);
    let accepted = in_state(State::Accepted);
    let (unknown, accepted, (quarantined, later), reviews, stops, hold) = try_join!(
        client.actions(&unknown, PAGE_SIZE + 1),
        client.actions(&accepted, PAGE_SIZE + 1),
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
        @for stop in &stops { (stop_banner(stop)) }
        @for (title, actions) in [("Unknown outcomes", unknown), ("Accepted, and not finished", accepted)] {
            (queue(title, actions.iter().map(|action| html! {
                div.split {
                    span { strong { (action.tool) } " " (action.cost.as_deref().unwrap_or_default()) " " (badge(&action.state)) }
                    a.button href={ "/actions/" (action.action) } { @if visitor.is_operator_in(&action.tenant) { "Resolve" } @else { "Open" } }
                }
                div.quiet { (text(action.objects.join(", "))) " in " (text(&action.tenant)) " · " (parsed_time(&action.proposed_at)) }
            }), false))
        }
        (queue("Quarantined tasks", quarantined.iter().map(|task| html! {
            div { strong { (task.profile) } " for " (text(&task.principal)) " in " (text(&task.tenant)) }
            div.quiet { (id_link(&task.task)) " · opened " (parsed_time(&task.opened_at)) }
            @if visitor.is_operator_in(&task.tenant) { (reason_form(&format!("/tasks/{}/release", task.task), "Release", &html! {})) }
        }), later.is_some()))
        @for (kind, title) in REVIEWS {
            (queue(title, reviews.iter().filter(|open| open.review.starts_with(kind)).map(review), false))
        }
    };
    Ok(visitor.page(Tab::Queues, "Queues", &body))
}

fn queue(title: &str, items: impl Iterator<Item = Markup>, has_more: bool) -> Markup {
    let items = Vec::from_iter(items.take(PAGE_SIZE + 1));
    let has_more = has_more || items.len() > PAGE_SIZE;
    html! { section.card.queue {
        div.split {
            h2 { (title) }
            @if items.is_empty() { span.quiet { "none" } }
            @else { span.badge.wary { (items.len().min(PAGE_SIZE)) @if has_more { ", and more behind them" } } }
        }
        @if !items.is_empty() { ul.rows { @for item in items.iter().take(PAGE_SIZE) { li { (item) } } } }
    } }
}

fn review(OpenReview { review, tenant, opened_at, summary, .. }: &OpenReview) -> Markup {
    html! {
        div { (text(summary)) }
        div.quiet { (id_link(review.rsplit(':').next().unwrap_or_default())) " in " (text(tenant)) " · " (parsed_time(opened_at)) }
        (reason_form("/reviews/close", "Close", &html! { input type="hidden" name="review" value=(review); }))
    }
}

fn stop_banner(ListedStop { switch, by, at, reason }: &ListedStop) -> Markup {
    let switch = switch.clone().unwrap_or_default();
    let parts =
        [("tool", switch.tool), ("profile", switch.profile), ("workload", switch.workload), ("tenant", switch.tenant)];
    let parts = Vec::from_iter(parts.into_iter().filter_map(|(kind, name)| Some(format!("the {kind} {}", name?))));
    html! { p.banner.wary {
        strong { "Stopped: " @if parts.is_empty() { "everything" } @else { (text(parts.join(", "))) } "." }
        " " (text(by)) ", " (parsed_time(at)) @if !reason.is_empty() { ": " (text(reason)) } br; span.quiet { code { "remit stop off" } " ends it." }
    } }
}

pub(crate) async fn close_review(
    visitor: Visitor,
    Form(CloseReviewForm { review, reason }): Form<CloseReviewForm>,
) -> PageResult {
    visitor.client.close_review(&review, &reason).await?;
    Ok(Redirect::to("/queues").into_response())
}
