//! Times, as distances from now. The exact instant is beside each.

use maud::{Markup, html};
use remit_types::clock::Clock;
use remit_types::time::{Period, Timestamp};

pub(crate) fn time(instant: Timestamp) -> Markup {
    let now = Clock::system_now();
    html! { time datetime=(instant) title=(instant) {
        @if instant > now + Period::seconds(1) { "in " (duration(instant.since(now))) }
        @else if now.since(instant) < Period::days(1) { (duration(now.since(instant))) " ago" }
        @else { (jiff::Timestamp::from(instant).strftime("%-d %b %Y, %H:%M UTC")) }
    } }
}

pub(crate) fn parsed_time(text: &str) -> Markup {
    text.parse().map(time).unwrap_or_default()
}

pub(crate) fn duration(period: Period) -> String {
    match period.millis() / 1_000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
