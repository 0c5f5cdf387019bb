//! Instants and periods, in whole milliseconds. Callers bring the time; nothing here reads a clock.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde_with::{DeserializeFromStr, SerializeDisplay};

/// An instant, written in RFC 3339 form in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// An instant that the calendar does not reach becomes its nearest end.
    pub fn from_millis(millis: i64) -> Self {
        let ends = (jiff::Timestamp::MIN.as_second() * 1000, jiff::Timestamp::MAX.as_second() * 1000);
        Self(jiff::Timestamp::from_millisecond(millis.clamp(ends.0, ends.1)).unwrap_or_default())
    }

    /// The last instant that can be written, for what does not expire.
    pub fn never() -> Self {
        Self::from_millis(i64::MAX)
    }

    /// Milliseconds since the Unix epoch.
    pub fn millis(self) -> i64 {
        self.0.as_millisecond()
    }

    /// How long after `earlier` this is, or zero if it is not later.
    pub fn since(self, earlier: Self) -> Period {
        Period::from_millis(self.millis() - earlier.millis())
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(instant: Timestamp) -> Self {
        instant.0
    }
}

impl Add<Period> for Timestamp {
    type Output = Self;

    fn add(self, period: Period) -> Self {
        Self::from_millis(self.millis().saturating_add(period.0))
    }
}

impl Sub<Period> for Timestamp {
    type Output = Self;

    fn sub(self, period: Period) -> Self {
        Self::from_millis(self.millis().saturating_sub(period.0))
    }
}

impl FromStr for Timestamp {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self::from_millis(text.parse::<jiff::Timestamp>()?.as_millisecond()))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

/// A length of time that is not negative, written `500ms`, `30s`, `10m`, `24h` or `7d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Period(i64);

/// The text is not a period, or is too long a one.
#[derive(Debug, thiserror::Error)]
#[error("a duration is a whole number and a unit, such as `30s`, `10m`, `24h` or `7d`")]
pub struct PeriodError;

const UNITS: [(&str, i64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];

impl Period {
    /// A negative count becomes zero.
    pub const fn from_millis(millis: i64) -> Self {
        Self(if millis < 0 { 0 } else { millis })
    }

    /// So many seconds.
    pub const fn seconds(count: u32) -> Self {
        Self(count as i64 * 1_000)
    }

    /// So many minutes.
    pub const fn minutes(count: u32) -> Self {
        Self(count as i64 * 60_000)
    }

    /// So many days of 24 hours.
    pub const fn days(count: u32) -> Self {
        Self(count as i64 * 86_400_000)
    }

    /// Its length in milliseconds.
    pub const fn millis(self) -> i64 {
        self.0
    }

    /// The same length, for timers.
    pub const fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }
}

/// Rounded down to whole milliseconds.
impl From<Duration> for Period {
    fn from(duration: Duration) -> Self {
        Self(duration.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for Period {
    type Err = PeriodError;

    fn from_str(text: &str) -> Result<Self, PeriodError> {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).ok_or(PeriodError)?);
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit).ok_or(PeriodError)?;
        digits.parse::<i64>().ok().and_then(|count| count.checked_mul(*scale)).map(Self).ok_or(PeriodError)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, scale) = UNITS.into_iter().find(|(_, scale)| self.0 % scale == 0).unwrap_or(("ms", 1));
        write!(f, "{}{unit}", self.0 / scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_read_back_as_written() {
        for (text, millis) in [("500ms", 500), ("90s", 90_000), ("10m", 600_000), ("36h", 129_600_000)] {
            let period: Period = text.parse().unwrap();
            assert_eq!((period.millis(), period.to_string().as_str()), (millis, text));
        }
        for text in ["", "10", "m", "-1s", "1.5h", "1 s", "99999999999999999d"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_instant_past_the_calendar_stays_late() {
        let now: Timestamp = "2027-03-09T10:00:00.123456789+01:00".parse().unwrap();
        assert_eq!(now.to_string(), "2027-03-09T09:00:00.123Z");
        assert!(now + Period::from_millis(i64::MAX) > now);
    }
}
