//! A time is held against a day in a zone that the profile names.

use crate::support::one_tool::{TestTask, assert_refused_then_accepted};

const TOOL: &str = "args: {id: {type: id, optional: true}, at: {type: datetime, optional: true}, on_day: {type: date, optional: true}}";
const NAMES: &str = "profile: {inputs: {day: date, start: datetime}, bindings: {due: day, opened: now}}";
const INPUTS: [(&str, &str); 2] = [("day", "2027-06-10"), ("start", "2027-06-10T21:00:00-04:00")];
const RECORDS: &str = "a: {day: '2027-06-10', start: '2027-06-11T01:00:00Z'}";

fn with(rules: &str) -> String {
    format!("{TOOL}, {NAMES}, rules: {{{rules}}}")
}

#[test]
fn a_time_against_a_day_needs_a_zone() {
    let time = with("at: {days: 0, within_days_of: @}");
    let day = with("on_day: {days: 0, within_days_of: @}");
    assert_refused_then_accepted(&[
        (&time, "day", "day, zone: America/New_York", "add the `zone`"),
        (&time, "order(args.id).day", "now", "add the `zone`"),
        (&time, "start", "opened", "add the `zone`"),
        (&time, "day, zone: New York", "day, zone: UTC", "IANA name"),
        (&day, "start", "start, zone: UTC", "add the `zone`"),
        (&day, "due, zone: UTC", "due", "remove `zone`"),
        (&with("at: {any: true, @}"), "zone: UTC", "", "goes with `within_days_of`"),
    ]);
}

#[test]
fn no_other_rule_compares_a_time_with_a_day() {
    let rules = with("@");
    let words = "compares a `datetime` with a `date`";
    assert_refused_then_accepted(&[
        (&rules, "at: {max: day}", "at: {max: start}", words),
        (&rules, "at: {max: day}", "at: {max: day, zone: UTC}", words),
        (&rules, "at: {min: due}", "at: {min: opened}", words),
        (&rules, "on_day: {equals: start}", "on_day: {equals: now}", words),
        (&rules, "at: {where: at <= due}", "at: {where: now <= due}", words),
        (&rules, "at: {where: on_day == at}", "at: {where: on_day >= now}", words),
    ]);
}

#[test]
fn days_are_counted_in_the_zone() {
    let rule =
        |name: &str, date: &str| with(&format!("{name}: {{within_days_of: {date}, days: 0, zone: America/New_York}}"));
    for date in ["day", "start", "order(args.id).day", "order(args.id).start"] {
        TestTask::open(&rule("at", date), &INPUTS, RECORDS).assert_decides(&[
            ("id: a, at: '2027-06-10T21:00:00-04:00'", "allowed"),
            ("id: a, at: '2027-06-11T03:59:59Z'", "allowed"),
            ("id: a, at: '2027-06-09T21:00:00-04:00'", "it.args.at.within_days_of"),
            ("id: a, at: '2027-06-10T23:00:00-08:00'", "it.args.at.within_days_of"),
        ]);
    }
    TestTask::open(&rule("on_day", "order(args.id).start"), &INPUTS, RECORDS).assert_decides(&[
        ("id: a, on_day: '2027-06-10'", "allowed"),
        ("id: a, on_day: '2027-06-11'", "it.args.on_day.within_days_of"),
    ]);
}

#[test]
fn a_time_against_a_day_in_a_record_passes_only_if_it_would_in_every_zone() {
    TestTask::open(&with("at: {min: order(args.id).day}"), &INPUTS, RECORDS).assert_decides(&[
        ("id: a, at: '2027-06-09T21:00:00-04:00'", "it.args.at.min"),
        ("id: a, at: '2027-06-10T12:00:00Z'", "allowed"),
    ]);
}

#[test]
fn beside_a_day_now_is_today_in_utc() {
    let rules = "on_day: {min: now, equals: now}, id: {where: [order(id).day == now, now >= order(id).day]}";
    TestTask::open(&with(rules), &INPUTS, RECORDS).assert_decides(&[
        ("id: a, on_day: '2027-06-10'", "allowed"),
        ("on_day: '2027-06-09'", "it.args.on_day.equals"),
    ]);
}

#[test]
fn with_a_zone_equals_min_and_max_compare_days() {
    for day in ["day", "start", "order(args.id).day", "order(args.id).start", "2027-06-10"] {
        for (rules, [early, late]) in
            [(format!("equals: {day}"), ["equals"; 2]), (format!("min: {day}, max: {day}"), ["min", "max"])]
        {
            TestTask::open(&with(&format!("at: {{{rules}, zone: America/New_York}}")), &INPUTS, RECORDS)
                .assert_decides(&[
                    ("id: a, at: '2027-06-10T00:00:00-04:00'", "allowed"),
                    ("id: a, at: '2027-06-10T23:59:59-04:00'", "allowed"),
                    ("id: a, at: '2027-06-09T23:59:59-04:00'", &format!("it.args.at.{early}")),
                    ("id: a, at: '2027-06-11T00:00:00-04:00'", &format!("it.args.at.{late}")),
                ]);
        }
    }
}
