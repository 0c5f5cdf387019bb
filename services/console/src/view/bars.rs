//! Bars, drawn in SVG so that no style need be inline.

use maud::{Markup, Render, html};
use remit_types::budget_reading::BudgetReading;
use remit_types::money::Money;
use rust_decimal::Decimal;

/// `parts` are drawn end to end, each with its class.
pub(crate) fn bar(label: impl Render, figure: impl Render, parts: &[(&str, Decimal)], whole: Decimal) -> Markup {
    let percent = |amount: Decimal| {
        (amount.checked_div(whole).unwrap_or_default().min(Decimal::ONE) * Decimal::ONE_HUNDRED).round_dp(1)
    };
    let ends = parts.iter().scan(Decimal::ZERO, |sum, (class, amount)| {
        *sum = sum.saturating_add(*amount);
        Some((class, percent(*sum)))
    });
    html! { div.bar {
        span { (label) } span.figure { (figure) }
        svg aria-hidden="true" { @for (class, end) in Vec::from_iter(ends).into_iter().rev() {
            rect class=(class) width={ (end) "%" } height="100%" {}
        } }
    } }
}

/// `cost` is what an action would add to those that count its currency.
pub(crate) fn budgets<'a>(readings: impl IntoIterator<Item = &'a BudgetReading>, cost: Option<Money>) -> Markup {
    let number =
        |text: &str| text.split(' ').next().and_then(|amount| amount.parse::<Decimal>().ok()).unwrap_or_default();
    html! { @for BudgetReading { budget, used, left } in readings {
        @let added = cost.filter(|cost| left.ends_with(&cost.currency().to_string())).map(Money::amount).unwrap_or_default();
        @let figure = html! {
            (used) " used, " strong { (left) " left" }
            @if added > number(left) { " " span.badge.bad { "this no longer fits" } }
        };
        (bar(budget_label(budget), figure, &[("used", number(used)), ("added", added)], number(used) + number(left)))
    } }
}

fn budget_label(place: &str) -> Markup {
    let (scope, dimension) = place.rsplit_once('.').unwrap_or_default();
    let scope = match scope.strip_prefix("budgets.") {
        Some(shared) => format!("in {shared}, shared"),
        None if scope == "budget" => "in the whole task".to_owned(),
        None => format!("for {}", scope.trim_end_matches(".budget").replace("/budget", ", an ancestor")),
    };
    html! { span title=(place) { (dimension.replace("sum_amount", "money").replace('_', " ")) " " span.quiet { (scope) } } }
}
