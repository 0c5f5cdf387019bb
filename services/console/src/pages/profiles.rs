//! Each profile's worst case, and what is granted against what is used.

use axum::extract::Path;
use maud::{Markup, html};
use remit_analysis::unused::{LimitUsage, UsageCollector};
use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_client::Search;
use remit_contract::terms::profile::Terms;
use remit_types::limits;
use rust_decimal::Decimal;

use crate::error::{PageError, PageResult};
use crate::view::{Tab, bar, duration, text};
use crate::visitor::Visitor;

const COLUMNS: [(WorstCaseMode, &str, &str); 3] = [
    (WorstCaseMode::Unattended, "one task, unattended", "used"),
    (WorstCaseMode::Approved, "with every approval", "used"),
    (WorstCaseMode::Daily, "a day", "added"),
];

pub(crate) async fn list(visitor: Visitor) -> PageResult {
    visitor.require_operator_or_auditor()?;
    let body = html! {
        h1 { "Profiles" }
        ul.cards { @for terms in visible_profiles(&visitor) { li { a.card href={ "/profiles/" (terms.profile) } {
            @let case = WorstCase::new(terms, None, WorstCaseMode::Approved);
            @let money = case.measures().into_iter().filter(|measure| matches!(measure, Measure::Money(_)));
            div.split {
                strong { (terms.profile) }
                span.figure { @for (index, measure) in money.enumerate() {
                    @if index == 0 { span.quiet { "at worst " } } @else { ", " } (measure.show(case.upper_bound(measure).amount))
                } }
            }
            div.quiet { (text(&terms.purpose)) }
        } } } }
    };
    Ok(visitor.page(Tab::Profiles, "Profiles", &body))
}

pub(crate) async fn show(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    visitor.require_operator_or_auditor()?;
    let terms =
        visible_profiles(&visitor).find(|terms| terms.profile.as_str() == name).ok_or_else(PageError::not_found)?;
    let most = limits::RECEIPTS_FOUND.try_into().unwrap_or(u32::MAX);
    let search = Search { words: Vec::new(), profile: Some(name.clone()), before: None, most };
    let receipts = visitor.client.search_receipts(search).await?.receipts;
    let mut usage = UsageCollector::default();
    receipts.iter().rev().for_each(|receipt| usage.add(receipt, None, false));
    let peaks = usage.limit_usage(terms);
    let body = html! {
        h1 { (name) }
        p.quiet { (text(&terms.purpose)) }
        div.halves {
            section.card {
                h2 { "The worst case" }
                p.quiet { "If its model is fully compromised. A task lasts " (duration(terms.lifetime)) "." }
                (worst_case(terms))
                p.quiet { "A bar in amber has no end." }
            }
            section.card {
                h2 { "Granted against used" }
                p.quiet { "The most that one task has used, in the latest " (receipts.len()) " receipts." }
                @for LimitUsage { place, peak, limit, unit } in peaks {
                    @let figure = html! { @if peak.is_zero() { "none" } @else { (peak) } " of " (limit) " " (unit) };
                    (bar(place, figure, &[("used", peak)], limit))
                }
                p.quiet { code { "remit unused" } " reads the whole log, and writes tighter limits." }
            }
        }
    };
    Ok(visitor.page(Tab::Profiles, &name, &body))
}

fn worst_case(terms: &Terms) -> Markup {
    let approved = WorstCase::new(terms, None, WorstCaseMode::Approved);
    let per = WorstCase::new(terms, None, WorstCaseMode::Daily).shared_per().into_iter();
    let per = Vec::from_iter(["tenant".to_owned()].into_iter().chain(per)).join(", ");
    html! { @for measure in approved.measures().into_iter().filter(|measure| !approved.upper_bound(*measure).is_zero()) {
        @let figures = COLUMNS.map(|(column, label, class)| (WorstCase::new(terms, None, column).upper_bound(measure), column, label, class));
        @let largest = figures.iter().filter_map(|(most, ..)| most.amount).max().unwrap_or(1).max(1);
        @let largest = largest.saturating_mul(if figures.iter().any(|(most, ..)| most.amount.is_none()) { 3 } else { 1 });
        h3.sentence { (measure.label()) }
        @for (most, column, label, class) in figures {
            @let rules = Vec::from_iter(most.set_by.iter().map(String::as_str)).join(", ");
            @let part = most.amount.map_or(("endless", largest), |amount| (class, amount));
            (bar(html! { span title=(rules) { (label) @if column == WorstCaseMode::Daily { ", per " (per) } } }, measure.show(most.amount), &[(part.0, part.1.into())], Decimal::from(largest)))
        }
    } }
}

/// Somebody who is limited to tenants sees only the profiles that can be opened there.
fn visible_profiles(visitor: &Visitor) -> impl Iterator<Item = &Terms> {
    let bundle = &visitor.console.bundle;
    let tenants = visitor.overseen_tenants();
    bundle.profiles.values().map(|terms| &**terms).filter(move |terms| {
        let Some(tenants) = &tenants else { return true };
        tenants.iter().flat_map(|tenant| bundle.profiles_in(tenant)).any(|own| own.profile == terms.profile)
    })
}
