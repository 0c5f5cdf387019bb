//! One action: the vote on it while it waits, and otherwise its history.

use axum::extract::{Form, Path};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use remit_evidence::receipt::{ActionEntry, Payload, Receipt};
use remit_evidence::vote::Vote;
use remit_proto::v1::ListedAction;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::State;
use serde::Deserialize;

use super::{approval, parse};
use crate::error::{PageError, PageResult};
use crate::view::{Tab, badge, budgets, facts, id_link, money, parsed_time, row, stages, text, time, value};
use crate::visitor::Visitor;

const RESOLUTIONS: [(State, &str); 4] = [
    (State::Committed, "It happened"),
    (State::Partial, "Part of it happened"),
    (State::Rejected, "The system refused it"),
    (State::FailedBeforeEffect, "It never arrived"),
];

#[derive(Deserialize)]
struct ReceiptLine {
    receipt: Receipt,
    payload: Option<Payload>,
}

#[derive(Deserialize)]
pub(crate) struct ResolutionForm {
    state: State,
    evidence: String,
    reference: String,
}

pub(crate) async fn show(visitor: Visitor, Path(action): Path<String>) -> PageResult {
    let action: ActionId = action.parse().map_err(|_| PageError::not_found())?;
    match visitor.client.waiting_action(&action).await.map_err(PageError::from) {
        Ok(waiting) => {
            Ok(visitor.page(Tab::Inbox, waiting.summary.tool.as_str(), &approval::describe(&visitor, &waiting)?))
        }
        Err(error) => {
            // It does not wait, or not for them. Only operators and auditors may see what became of it.
            if error.status.is_client_error() && visitor.is_operator_or_auditor() {
                return show_history(&visitor, &action).await;
            }
            Err(error)
        }
    }
}

async fn show_history(visitor: &Visitor, action: &ActionId) -> PageResult {
    // One that is still being sent has no receipt, and one that was erased has nothing else.
    let listed = visitor.client.action(action).await?;
    let lines = match visitor.client.receipts_of(action).await.map_err(PageError::from) {
        Err(error) if error.status == StatusCode::NOT_FOUND && listed.is_some() => Vec::new(),
        lines => lines?,
    };
    let steps = lines
        .iter()
        .map(|line| serde_json::from_str(line))
        .collect::<Result<Vec<ReceiptLine>, _>>()
        .map_err(PageError::malformed)?;
    let last = steps
        .iter()
        .rev()
        .find_map(|step| Some((step, step.receipt.action.as_ref().filter(|entry| entry.id == *action)?)));
    let mut states = steps.iter().filter_map(|step| Some(step.receipt.action.as_ref()?.state));
    let was_in_doubt = states.any(|state| matches!(state, State::Unknown | State::Accepted));
    let body = html! { div.columns {
        div {
            @match last {
                Some((step, entry)) => (outcome(step, entry)),
                None => p.card.empty { "It is being sent. Look again in a moment." },
            }
            @if let Some(open) = listed.filter(|listed| visitor.is_operator_in(&listed.tenant)) {
                @if matches!(&*open.state, "unknown" | "accepted") { (resolution_form(&open)) }
                @else if was_in_doubt && matches!(&*open.state, "rejected" | "failed_before_effect") {
                    details { summary { "It happened after all" } (resolution_form(&open)) }
                }
            }
        }
        aside {
            section.card { h2 { "Timeline" } ol.timeline { @for step in &steps { (timeline_entry(&step.receipt, action)) } } }
            @if let Some((step, entry)) = last {
                section.card { h2 { "Whose it is" } (parties(&step.receipt, entry)) }
                section.card { h2 { "Budget, afterwards" } (budgets(&entry.budgets, None)) }
            }
        }
    } };
    Ok(visitor.page(Tab::Receipts, "Action", &body))
}

fn outcome(ReceiptLine { receipt, payload }: &ReceiptLine, entry: &ActionEntry) -> Markup {
    let payload = payload.as_ref();
    let entry = entry.clone().with_agent_text(payload);
    html! { article.card {
        div.split { (badge(entry.state)) span.quiet { (time(receipt.at)) } }
        h1.action { (text(&entry.tool)) @if let Some(cost) = entry.cost { " " span.amount { (money(cost)) } } }
        (stages(entry.stage, entry.state))
        @if let Some(explanation) = payload.and_then(|payload| payload.explanation.as_ref()) {
            section.verdict {
                h2 { "Why" }
                p { code { (text(&explanation.place)) } " requires " code { (text(&explanation.rule)) } }
                @if !explanation.values.is_empty() { h3 { "The values compared" } (facts(&explanation.values)) }
            }
        }
        @if let Some(reason) = &entry.reason { p { span.quiet { "The agent was told: " } (text(&reason.message)) } }
        @for policy in entry.policies.iter().flat_map(|policy_decision| &policy_decision.deciding) { p { "Decided by the policy " code { (text(policy)) } } }
        @if let Some(external) = entry.policies.as_ref().and_then(|policy_decision| policy_decision.external.as_ref()) { p { "Decision point: " (text(external)) } }
        @match payload {
            None => p.banner.plain { "Its arguments and result have been erased." },
            Some(Payload { arguments, why, records, records_omitted, summary, result, error_text, .. }) => {
                @if let Some(signed) = summary.as_ref().filter(|summary| !summary.facts.is_empty() || !summary.sends.is_empty()) {
                    section.records { h2 { "What its approvers were shown" } (facts(signed.facts.iter().chain(&signed.sends))) }
                }
                @if *records_omitted { p.banner.plain { "The records that were read were too large to keep." } }
                @if let Some(records) = records { section.records {
                    h2 { "From your records" }
                    @for record in &records.0 {
                        h3 { (record.lookup) "(" (text(record.params.join(", "))) ")" }
                        @if record.fields == Json::Null { p { "There was no such record." } } @else { (value(&record.fields)) }
                    }
                } }
                section.model {
                    h2 { "Written by the model" }
                    @if let Some(arguments) = arguments { (value(arguments)) }
                    @if let Some(why) = why { h3 { "Its reason, which nothing has checked" } blockquote { (text(why)) } }
                }
                @if let Some(result) = result { section.reply { h2 { "What the agent was given" } (value(result)) } }
                @if let Some(words) = error_text { section.reply { h2 { "What the system said" } (text(words)) } }
            }
        }
    } }
}

fn parties(receipt: &Receipt, entry: &ActionEntry) -> Markup {
    html! { dl {
        @if let Some(task) = &receipt.task {
            (row("For", text(&task.principal))) (row("Profile", text(&task.profile))) (row("Task", id_link(&task.task)))
        }
        (row("Agent", text(&entry.proposer)))
        @if let Some(tenant) = &receipt.tenant { (row("Tenant", text(tenant))) }
        @for object in &entry.objects { (row("Object", text(object))) }
        @if let Some(reference) = &entry.external_reference { (row("Reference", text(reference))) }
        (row("Action", html! { span.id { (entry.id) } }))
    } }
}

fn timeline_entry(receipt: &Receipt, own: &ActionId) -> Markup {
    html! { @if let Some(entry) = &receipt.action { li {
        div.split { (badge(entry.state)) span.quiet { (time(receipt.at)) } }
        @if entry.id != *own { p { (text(&entry.tool)) " " (id_link(&entry.id)) } }
        @if let Some(event) = &receipt.event {
            p { "Resolved by " (text(&event.by)) ": " (text(event.reason.as_deref().unwrap_or_default())) }
        } @else { @for vote in &entry.votes { p {
            (text(&vote.voter)) " voted to " (vote.verdict) ", by " (vote.proof)
            @if let Ok(Vote { comment: Some(comment), .. }) = serde_json::from_str(&vote.statement) { ": " (text(comment)) }
        } } }
    } } }
}

fn resolution_form(action: &ListedAction) -> Markup {
    let can_be = |state: State| match &*action.state {
        "unknown" => true,
        "accepted" => state != State::FailedBeforeEffect,
        _ => state.had_effect(),
    };
    html! { form.card method="post" action={ "/actions/" (action.action) "/resolve" } {
        h2 { "Resolve it" }
        p { "Look for it in its system first." }
        p.banner.wary {
            "That it happened is final. That it did not frees its budget and its objects, so "
            strong { "if that is wrong, it can happen twice." }
        }
        dl {
            (row("Proposed", parsed_time(&action.proposed_at)))
            @if let Some(key) = &action.idempotency_key { (row("Idempotency key", html! { span.id { (key) } })) }
        }
        fieldset {
            legend { "What became of it?" }
            @for (state, words) in RESOLUTIONS.into_iter().filter(|(state, _)| can_be(*state)) {
                label.choice { input type="radio" name="state" value=(state) required; (words) }
            }
        }
        label { "How you know, for the receipt" textarea name="evidence" rows="2" required maxlength=(limits::REASON_BYTES) {} }
        label { "The system's own id for it, if it has one" input name="reference"; }
        button.primary { "Resolve" }
    } }
}

pub(crate) async fn resolve(
    visitor: Visitor,
    Path(action): Path<String>,
    Form(form): Form<ResolutionForm>,
) -> PageResult {
    let action = parse(&action)?;
    let reference = Some(form.reference.trim().to_owned()).filter(|reference| !reference.is_empty());
    visitor.client.resolve(&action, form.state, &form.evidence, reference).await?;
    Ok(Redirect::to(&format!("/actions/{action}")).into_response())
}
