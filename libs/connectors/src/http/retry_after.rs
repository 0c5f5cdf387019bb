//! How long a system that answers 429 asks to be left alone.

use std::time::{Duration, SystemTime};

use http::header::{DATE, HeaderMap, HeaderName, RETRY_AFTER};
use remit_types::limits::{self, defaults};
use remit_types::outcome::whole_seconds;
use remit_types::time::Period;

/// In whole seconds, from one up to [`limits::RETRY_AFTER`].
pub(crate) fn retry_after(headers: &HeaderMap) -> Period {
    let Some(wait) = requested_wait(headers) else { return defaults::RETRY_AFTER };
    let wait = Period::from(wait.clamp(Duration::from_secs(1), limits::RETRY_AFTER.duration()));
    Period::seconds(whole_seconds(wait))
}

fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: HeaderName| headers.get(name)?.to_str().ok();
    let requested = text(RETRY_AFTER)?;
    if let Ok(seconds) = requested.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }

    // A date is by the system's clock, so it is held against that clock if the reply shows it.
    let now = text(DATE).and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or_else(SystemTime::now);
    Some(httpdate::parse_http_date(requested).ok()?.duration_since(now).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_a_number_of_seconds_or_a_date() {
        for (requested, wait) in [
            ("30", Period::seconds(30)),
            ("2.5", Period::seconds(3)),
            ("0", Period::seconds(1)),
            ("99999999999", limits::RETRY_AFTER),
            ("Mon, 04 Jan 2027 12:02:00 GMT", Period::minutes(2)),
            ("Mon, 04 Jan 2027 11:00:00 GMT", Period::seconds(1)),
            ("-1", defaults::RETRY_AFTER),
            ("soon", defaults::RETRY_AFTER),
        ] {
            let headers = [(RETRY_AFTER, requested), (DATE, "Mon, 04 Jan 2027 12:00:00 GMT")];
            let headers = HeaderMap::from_iter(headers.map(|(name, value)| (name, value.parse().unwrap())));
            assert_eq!(retry_after(&headers), wait, "{requested}");
        }
        assert_eq!(retry_after(&HeaderMap::new()), defaults::RETRY_AFTER);
    }
}
