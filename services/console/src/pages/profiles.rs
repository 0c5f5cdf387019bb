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
    for receipt in receipts.iter().rev() {
        usage.add(receipt, None, false);
    }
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
    let measures = approved.measures().into_iter().filter(|measure| !approved.upper_bound(*measure).is_zero());
    let per = WorstCase::new(terms, None, WorstCaseMode::Daily).shared_per().into_iter();
    let per = Vec::from_iter(["tenant".to_owned()].into_iter().chain(per)).join(", ");
    html! { @for measure in measures { (worst_case_bars(terms, measure, &per)) } }
}

/// One bar for each mode, all on one scale. `per` is what a daily figure is for each of.
fn worst_case_bars(terms: &Terms, measure: Measure, per: &str) -> Markup {
    let bounds = COLUMNS.map(|(mode, ..)| WorstCase::new(terms, None, mode).upper_bound(measure));
    let largest = bounds.iter().filter_map(|bound| bound.amount).max().unwrap_or(1).max(1);
    // A bar with no end must look far longer than any that has one.
    let has_no_end = bounds.iter().any(|bound| bound.amount.is_none());
    let scale = if has_no_end { largest.saturating_mul(3) } else { largest };

    html! {
        h3.sentence { (measure.label()) }
        @for ((mode, label, class), bound) in COLUMNS.into_iter().zip(bounds) {
            @let rules = Vec::from_iter(bound.set_by.iter().map(String::as_str)).join(", ");
            @let label = html! { span title=(rules) { (label) @if mode == WorstCaseMode::Daily { ", per " (per) } } };
            @let class = if bound.amount.is_some() { class } else { "endless" };
            @let length = Decimal::from(bound.amount.unwrap_or(scale));
            (bar(label, measure.show(bound.amount), &[(class, length)], Decimal::from(scale)))
        }
    }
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
