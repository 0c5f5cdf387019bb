//! An action that waits, and the vote on it. All that a vote signs comes before the buttons.

use axum::extract::{Form, Path};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use remit_client::WaitingAction;
use remit_evidence::vote::{Vote, VoteVerdict};
use remit_types::digest::Digest;
use remit_types::limits;
use serde::Deserialize;

use super::parse;
use crate::error::{PageError, PageResult};
use crate::view::{badge, budgets, facts, id_link, money, prose, row, text, time, value, values};
use crate::visitor::Visitor;

/// They limit what goes wrong, which is no guide to an approver.
const HIDDEN_DIMENSIONS: [&str; 4] = [".denials", ".failures", ".pending", ".retries"];

#[derive(Deserialize)]
pub(crate) struct VoteForm {
    verdict: VoteVerdict,
    /// Of what the page showed.
    digest: Digest,
    comment: String,
    /// With a passkey, the vote and its signature.
    statement: Option<String>,
    signature: Option<String>,
}

pub(super) fn describe(visitor: &Visitor, waiting: &WaitingAction) -> PageResult<Markup> {
    let WaitingAction { summary, sends_to, .. } = waiting;
    let spent =
        waiting.budgets.iter().filter(|reading| !HIDDEN_DIMENSIONS.iter().any(|end| reading.budget.ends_with(end)));
    let (sums, counts): (Vec<_>, Vec<_>) = spent.partition(|reading| reading.budget.ends_with(".sum_amount"));
    let sums = sums
        .into_iter()
        .filter(|reading| summary.cost.is_some_and(|cost| reading.left.ends_with(&cost.currency().to_string())));
    let is_quoted = |(name, _): &(&String, _)| waiting.from_a_model.contains(name);
    let (quoted, shown): (Vec<_>, Vec<_>) = summary.record_facts().partition(is_quoted);
    let (quoted_sends, sends): (Vec<_>, Vec<_>) = summary.sends.iter().partition(is_quoted);
    Ok(html! { div.columns {
        article.card {
            div.split { (badge("pending_approval")) span.quiet { "ends " (time(waiting.waits_until)) } }
            h1.action { (summary.tool) @if let Some(cost) = summary.cost { " " span.amount { (money(cost)) } } }
            @for recipient in sends_to.iter().filter_map(|name| summary.arguments.get(name).or(summary.facts.get(name))) {
                div.to.large { "to " (value(recipient)) }
            }
            p.quiet { (text(&waiting.description)) }
            p.banner.bad[!waiting.reversible].plain[waiting.reversible] {
                strong { @if waiting.reversible { "Can be undone." } @else { "Cannot be undone." } }
                " " span.sentence { (text(waiting.effects.join(", "))) }
            }
            @if let Some(switch) = &waiting.stopped {
                p.banner.wary { strong { "An operator has stopped " (prose(switch)) "." } " It cannot be approved until that is over." }
            }
            @for refusal in summary.refusals() {
                p.banner.bad { strong { "Refused before." } " " (text(refusal)) }
            }
            @if waiting.tainted {
                p.banner.wary { strong { "This task has read untrusted content." } " An outsider may be steering its model." }
            }
            @if !shown.is_empty() || !sends.is_empty() {
                section.records {
                    h2 { "From your records" }
                    @if !shown.is_empty() { (facts(shown)) }
                    @if !sends.is_empty() { h3 { "Sent with the call" } (facts(sends)) }
                }
            }
            section.model {
                h2 { "Written by the model" }
                (values(&summary.arguments))
                @if !quoted.is_empty() { h3 { "Taken from what a model wrote" } (facts(quoted)) }
                @if !quoted_sends.is_empty() { h3 { "Sent with the call" } (facts(quoted_sends)) }
                @if !waiting.why.is_empty() { h3 { "Its reason, which nothing has checked" } blockquote { (text(&waiting.why)) } }
            }
            @if waiting.may_vote { (vote_form(visitor, waiting)?) }
            @else { p.banner.plain { "It waits for somebody else." } }
        }
        aside {
            section.card {
                h2 { "Votes" }
                dl {
                    (row("Needs", text(waiting.needs.join(", and "))))
                    @for given in &waiting.approved_by {
                        (row(text(&given.voter), html! { "approved" @if let Some(comment) = &given.comment { ": " (text(comment)) } }))
                    }
                }
                @if waiting.approved_by.is_empty() { p.quiet { "Nobody has voted yet." } }
            }
            section.card { h2 { "Budget, before this runs" } (budgets(sums.chain(counts), summary.cost))
                @if summary.cost.is_some() { p.quiet { "The paler part of a bar is this action." } }
            }
            section.card {
                h2 { "Who asked" }
                dl {
                    (row("For", text(&waiting.principal)))
                    @if !waiting.purpose.is_empty() { (row("Purpose", text(&waiting.purpose))) }
                    (row("Agent", text(&waiting.workload)))
                    (row("Profile", text(&waiting.profile)))
                    (row("Tenant", text(&waiting.tenant)))
                    (row("Asked", time(waiting.action.created_at())))
                    (row("Tool", html! { (summary.tool) ", version " (text(&summary.version)) }))
                    (row("Task", html! { @if visitor.is_operator_or_auditor() { (id_link(&summary.task)) } @else { span.id { (summary.task) } } }))
                }
            }
        }
    } })
}

fn vote_form(visitor: &Visitor, waiting: &WaitingAction) -> PageResult<Markup> {
    let passkeys = visitor.passkeys();
    let needs_a_passkey = waiting.needs_a_key && visitor.token.is_some();
    let draft = visitor.client.draft_vote(waiting, VoteVerdict::Approve)?;
    let to_sign = serde_json::json!({"vote": draft, "keys": passkeys}).to_string();
    Ok(html! { form.vote method="post" action={ "/actions/" (waiting.action) "/vote" } {
        input type="hidden" name="digest" value=(draft.digest);
        // Not an input, in which Enter would press a button.
        label { "Comment, for the receipt" textarea name="comment" rows="1" maxlength=(limits::REASON_BYTES / 4) {} }
        p.banner.bad role="alert" hidden {}
        div.buttons {
            button.danger name="verdict" value="reject" { "Reject" }
            @if waiting.stopped.is_some() { button disabled { "Stopped" } }
            @else if !needs_a_passkey { button.primary name="verdict" value="approve" { "Approve" } }
            @else if passkeys.is_empty() { a.button href="/you" { "To approve, add a passkey" } }
            @else { button.primary type="button" data-sign=(to_sign) { "Approve with passkey" } }
        }
    } })
}

pub(crate) async fn vote(visitor: Visitor, Path(action): Path<String>, Form(form): Form<VoteForm>) -> PageResult {
    let client = &visitor.client;
    let action = parse(&action)?;
    let decided = match form.statement.zip(form.signature) {
        Some((statement, signature)) => client.cast_signed(&action, statement, signature).await?,
        None => {
            let draft = client.draft_vote(&client.waiting_action(&action).await?, form.verdict)?;
            if draft.digest != form.digest {
                return Err(PageError::new(
                    StatusCode::CONFLICT,
                    "This is not the action that you were shown. Look at it again",
                ));
            }
            let comment = Some(form.comment.trim().to_owned()).filter(|comment| !comment.is_empty());
            client.cast(&Vote { comment, ..draft }).await?
        }
    };
    let done = match (form.verdict, decided) {
        (VoteVerdict::Reject, _) => "rejected",
        (_, true) => "approved",
        (_, false) => "counted",
    };
    Ok(Redirect::to(&format!("/?done={done}")).into_response())
}
