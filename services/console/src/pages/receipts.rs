//! Search over the log.

use axum::extract::Query;
use maud::{Markup, html};
use remit_client::Found;
use remit_client::Search;
use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::receipt::Receipt;
use remit_types::outcome::State;
use serde::Deserialize;

use crate::error::{PageError, PageResult};
use crate::view::{Tab, badge, next_page_link, stages, text, time};
use crate::visitor::Visitor;

const PAGE_SIZE: u32 = 50;

#[derive(Deserialize)]
pub(crate) struct SearchQuery {
    #[serde(default)]
    words: String,
    after: Option<i64>,
}

#[derive(Deserialize)]
struct CheckpointLine {
    checkpoint: Checkpoint,
}

pub(crate) async fn search(visitor: Visitor, Query(SearchQuery { words, after }): Query<SearchQuery>) -> PageResult {
    visitor.require_operator_or_auditor()?;
    let search = Search {
        words: words.split_whitespace().map(str::to_owned).collect(),
        profile: None,
        before: after,
        most: PAGE_SIZE,
    };
    let Found { receipts, next, archived_until } = visitor.client.search_receipts(search).await?;
    let checkpoint = latest_checkpoint(&visitor).await?;
    let is_on_hold = visitor.client.hold().await?.is_some();
    let body = html! {
        h1 { "Receipts" }
        p.banner.bad[is_on_hold].plain[!is_on_hold] {
            @if is_on_hold { strong { "The log has lost receipts, and takes no more. " } }
            @if let Some(checkpoint) = checkpoint {
                "The log holds " strong { (checkpoint.size) } " receipts"
                @if checkpoint.era > 0 { ", and has been restored from a backup" }
                ". Its root is " span.id { (checkpoint.root) } ". To verify it, run " code { "remit receipts export > FILE" } " and " code { "remit receipts verify FILE" } "."
            } @else {
                "These are the receipts of your tenants. To verify them, an auditor runs "
                code { "remit receipts export > FILE" } " and " code { "remit receipts verify FILE --excerpt" } "."
            }
        }
        form.inline role="search" {
            input type="search" name="words" value=(words) aria-label="Words to look for" placeholder="An id, tool, state, rule, person, object or amount";
            button { "Search" }
        }
        @if receipts.is_empty() { p.card.empty { "Nothing matches" @if next.is_some() { " in this stretch of the log" } "." } }
        (rows(&receipts))
        (next_page_link("Further back", &[("words", &words)], next))
        @if let Some(until) = archived_until {
            p.quiet { "The receipts up to " (time(until)) " have been archived, and are not searched. To verify the log, name their archives before the export." }
        }
    };
    Ok(visitor.page(Tab::Receipts, "Receipts", &body))
}

/// `None` for somebody who is limited to tenants, since its size counts the receipts of all.
async fn latest_checkpoint(visitor: &Visitor) -> PageResult<Option<Checkpoint>> {
    if visitor.overseen_tenants().is_some() {
        return Ok(None);
    }
    let CheckpointLine { checkpoint } =
        serde_json::from_str(&visitor.client.checkpoint().await?).map_err(PageError::malformed)?;
    Ok(Some(checkpoint))
}

pub(super) fn rows(receipts: &[Receipt]) -> Markup {
    html! { @if !receipts.is_empty() { ul.card.rows { @for receipt in receipts { li { (line(receipt)) } } } } }
}

fn line(Receipt { at, task, event, action, .. }: &Receipt) -> Markup {
    let link = action
        .as_ref()
        .map(|action| format!("/actions/{}", action.id))
        .or(task.as_ref().map(|task| format!("/tasks/{}", task.task)));
    let whose = html! { @if let Some(task) = task { (task.profile) " for " (text(&task.principal)) } };
    html! { a.line href=[link] {
        @if let Some(action) = action {
            div {
                strong { (text(&action.tool)) } @if let Some(cost) = action.cost { " " (cost) }
                div.quiet { (whose) @if let Some(reason) = &action.reason { " · " (text(&reason.rule)) } }
                (stages(action.stage, action.state))
            }
            // A receipt is of one moment, and a later one may have followed it.
            @if action.state != State::PendingApproval { (badge(action.state)) }
            @else if action.votes.is_empty() { (badge("sent for approval")) }
            @else { (badge("approved, and delayed")) }
        } @else if let Some(event) = event {
            div {
                (whose) @if let Some(detail) = &event.detail { " " (text(detail)) }
                div.quiet { "by " (text(&event.by)) @if let Some(reason) = &event.reason { ": " (text(reason)) } }
            }
            (badge(event.kind))
        }
        span.quiet { (time(*at)) }
    } }
}
