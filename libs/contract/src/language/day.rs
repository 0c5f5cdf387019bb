//! Calendar days, and the day on which an instant falls.

use std::fmt;
use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::{self, TimeZone};
use serde::{Deserialize, Serialize};

use super::type_error::TypeError;
use super::value::Value;
use super::value_type::parse_date;

/// The offsets, in hours, of the last and the first place on earth to begin a day.
const OFFSETS: [i8; 2] = [-12, 14];

/// The IANA name of a time zone, such as `Europe/London`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Zone(String);

impl Zone {
    /// A date as it is, and for an instant, the day that it is then in this zone.
    pub(crate) fn day_of(&self, value: &Value) -> Option<Date> {
        match instant_of(value) {
            Some(instant) => Some(TimeZone::get(&self.0).ok()?.to_datetime(instant).date()),
            None => plain_day(value),
        }
    }
}

impl FromStr for Zone {
    type Err = TypeError;

    fn from_str(text: &str) -> Result<Self, TypeError> {
        let zone = TimeZone::get(text).ok();
        let name = zone.as_ref().and_then(TimeZone::iana_name);
        name.map(|name| Self(name.to_owned()))
            .ok_or_else(|| TypeError::new("must be the IANA name of a time zone, such as `Europe/London` or `UTC`"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The day that a date, or a record's time, is written with. A `datetime` has none: its offset is not kept.
pub(super) fn written_day(value: &Value) -> Option<Date> {
    let of_a_time = || instant_of(value).and_then(|_| parse_date(value.as_text()?.get(..10)?));
    plain_day(value).or_else(of_a_time)
}

/// The same, and for a `datetime`, its day in UTC.
pub(crate) fn day_of(value: &Value) -> Option<Date> {
    match value {
        Value::DateTime(instant) => Some(TimeZone::UTC.to_datetime(*instant).date()),
        other => written_day(other),
    }
}

/// Beside a day, or a list with one in it, `now` is today in UTC.
pub(crate) fn now_compared_with(now: Value, other: &Value) -> Value {
    if other.items().iter().all(|item| plain_day(item).is_none()) {
        return now;
    }
    day_of(&now).map_or(now, Value::Date)
}

/// If `value` is a `datetime` and `other` is a day: each day that it is somewhere at that instant.
pub(crate) fn possible_days(value: &Value, other: &Value) -> Option<Vec<Value>> {
    let Value::DateTime(instant) = value else { return None };
    plain_day(other)?;
    let [first, last] = OFFSETS.map(|hours| tz::offset(hours).to_datetime(*instant).date());
    let days = std::iter::successors(Some(first), |day| day.tomorrow().ok());
    Some(days.take_while(|day| *day <= last).map(Value::Date).collect())
}

/// A date with no time.
fn plain_day(value: &Value) -> Option<Date> {
    match value {
        Value::Date(day) => Some(*day),
        other => parse_date(other.as_text()?),
    }
}

/// A `datetime`, or text that is written as one.
pub(super) fn instant_of(value: &Value) -> Option<jiff::Timestamp> {
    match value {
        Value::DateTime(instant) => Some(*instant),
        other => other.as_text()?.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use remit_types::json::Json;

    use super::*;
    use crate::language::condition::ComparisonOperator;

    fn record(text: &str) -> Value {
        Value::Untyped(Json::from(text))
    }

    fn instant(text: &str) -> Value {
        Value::DateTime(text.parse().unwrap())
    }

    #[test]
    fn a_written_day_does_not_shift() {
        assert_eq!(day_of(&record("2027-03-09T23:30:00-08:00")).unwrap().to_string(), "2027-03-09");
    }

    #[test]
    fn a_zone_gives_an_instant_its_day_in_summer_and_in_winter() {
        let zone: Zone = "america/new_york".parse().unwrap();
        assert_eq!(zone.to_string(), "America/New_York");
        for (value, day) in [
            (instant("2027-06-11T04:30:00Z"), "2027-06-11"),
            (instant("2027-01-11T04:30:00Z"), "2027-01-10"),
            (record("2027-06-11T01:00:00Z"), "2027-06-10"),
            (record("2027-06-11"), "2027-06-11"),
        ] {
            assert_eq!(zone.day_of(&value).unwrap().to_string(), day);
        }
        for text in ["", "-04:00", "New York", "Etc/Unknown"] {
            assert!(text.parse::<Zone>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_instant_is_compared_with_a_day_only_where_every_zone_agrees() {
        let day = record("2027-06-10");
        for (at, operator, expected) in [
            ("2027-06-10T09:59:59Z", ComparisonOperator::AtMost, Some(true)),
            ("2027-06-10T10:00:00Z", ComparisonOperator::AtMost, None),
            ("2027-06-11T12:00:00Z", ComparisonOperator::AtMost, Some(false)),
            ("2027-06-09T21:00:00-04:00", ComparisonOperator::AtLeast, None),
            ("2027-06-10T11:00:00Z", ComparisonOperator::Equal, None),
            ("2027-06-10T11:00:00Z", ComparisonOperator::NotEqual, None),
            ("2027-06-13T12:00:00Z", ComparisonOperator::NotEqual, Some(true)),
        ] {
            assert_eq!(operator.holds(&instant(at), &day), expected, "{at} {operator}");
            assert_eq!(operator.reversed().unwrap().holds(&day, &instant(at)), expected, "{at} {operator}");
        }
    }
}
