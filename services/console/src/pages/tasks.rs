//! Tasks: what each has left, and what it has done.

use axum::extract::{Form, Path, Query};
use axum::response::{IntoResponse, Redirect};
use maud::html;
use remit_client::ClientError;
use remit_client::Search;
use remit_client::TaskReport;
use remit_contract::task::lineage::Lineage;
use remit_proto::convert::InvalidField;
use remit_types::names::TaskId;

use super::receipts::rows;
use super::{PageQuery, ReasonForm, parse};
use crate::error::{PageError, PageResult};
use crate::view::{Tab, badge, budgets, id_link, next_page_link, parsed_time, reason_form, row, text, time, values};
use crate::visitor::Visitor;

const RECEIPTS_SHOWN: u32 = 50;

pub(crate) async fn list(visitor: Visitor, Query(PageQuery { after }): Query<PageQuery>) -> PageResult {
    visitor.require_operator_or_auditor()?;
    let (tasks, next) = visitor.client.tasks(false, after).await?;
    let body = html! {
        h1 { "Tasks" }
        @if tasks.is_empty() { p.card.empty { "There are no tasks here." } } @else {
            ul.card.rows { @for task in &tasks { li { a.line href={ "/tasks/" (task.task) } {
                div {
                    strong { (task.profile) } " for " (text(&task.principal)) span.quiet { " in " (text(&task.tenant)) }
                    div.id.quiet { (task.task) }
                }
                (badge(&task.state))
                span.quiet { (parsed_time(&task.opened_at)) }
            } } } }
        }
        (next_page_link("Older", &[], next))
    };
    Ok(visitor.page(Tab::Tasks, "Tasks", &body))
}

pub(crate) async fn show(
    visitor: Visitor,
    Path(task): Path<String>,
    Query(PageQuery { after }): Query<PageQuery>,
) -> PageResult {
    visitor.require_operator_or_auditor()?;
    let task: TaskId = task.parse().map_err(|_| PageError::not_found())?;
    let TaskReport { state, tainted, contracts, budgets: readings } = visitor.client.task(&task).await?;
    let lineage =
        Lineage::parse(&contracts).map_err(|error| ClientError::from(InvalidField::new("contracts", error)))?;
    let before = after.as_deref().map(parse).transpose()?;
    let search = Search { words: vec![task.to_string()], profile: None, before, most: RECEIPTS_SHOWN };
    let remit_client::Found { receipts, next, .. } = visitor.client.search_receipts(search).await?;
    let terms = &lineage.own().terms;
    let own = lineage.task();
    let is_live = matches!(&*state, "open" | "quarantined");
    let body = html! { div.columns {
        div {
            section.card {
                div.split { (badge(&state)) span.quiet { "opened " (time(own.opened_at)) } }
                h1.action { (terms.profile) }
                @if !terms.purpose.is_empty() { p.quiet { (text(&terms.purpose)) } }
                @if tainted { p.banner.wary { "It has read untrusted content." } }
                (budgets(&readings, None))
            }
            h2 { "Timeline of its whole tree, newest first" }
            (rows(&receipts))
            (next_page_link("Older", &[], next))
        }
        aside {
            section.card { h2 { "Whose it is" } dl {
                (row("For", text(&own.principal))) (row("Agent", text(&own.workload))) (row("Tenant", text(&own.tenant)))
                (row("Opened by", text(&own.router)))
                @if is_live { (row("Ends", time(own.expires_at))) }
                @if let Some(parent) = lineage.contracts().nth(1) { (row("Child of", id_link(&parent.task.id))) }
                (row("Task", html! { span.id { (task) } }))
            } }
            @if !own.inputs.is_empty() { section.card {
                h2 { "Inputs" @if own.parent.is_some() { ", from a model" } } (values(&own.inputs))
            } }
            @if !own.bindings.is_empty() { section.card { h2 { "Bound when it opened" } (values(&own.bindings)) } }
            @if is_live && visitor.is_operator_in(own.tenant.as_str()) { section.card {
                h2 { "Step in" }
                @if state == "quarantined" { (reason_form(&format!("/tasks/{task}/release"), "Release", &html! {})) }
                details {
                    summary { "Revoke it" }
                    p.banner.bad { "This ends it and its children for good, with all that waits for approval." }
                    (reason_form(&format!("/tasks/{task}/revoke"), "Revoke", &html! {}))
                }
            } }
        }
    } };
    Ok(visitor.page(Tab::Tasks, terms.profile.as_str(), &body))
}

pub(crate) async fn release(visitor: Visitor, Path(task): Path<String>, Form(form): Form<ReasonForm>) -> PageResult {
    let task = parse(&task)?;
    visitor.client.release_task(&task, &form.reason).await?;
    Ok(Redirect::to(&format!("/tasks/{task}")).into_response())
}

pub(crate) async fn revoke(visitor: Visitor, Path(task): Path<String>, Form(form): Form<ReasonForm>) -> PageResult {
    let task = parse(&task)?;
    visitor.client.end_task(&task, true, Some(form.reason)).await?;
    Ok(Redirect::to(&format!("/tasks/{task}")).into_response())
}
