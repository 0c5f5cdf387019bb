//! What a response says happened.

use http::{Response, StatusCode};
use hyper::body::Incoming;
use remit_types::outcome::State;

use super::body::BodyReader;
use super::retry_after::retry_after;
use crate::access::ExpectedShape;
use crate::reply::RawReply;
use crate::reply_reader::{BodyError, ParsedBody, ReplyReader};

/// The status alone says what happened. A body that cannot be read changes nothing about that.
pub(super) async fn read(response: Response<Incoming>, reader: &ReplyReader<'_>) -> RawReply {
    let status = response.status();
    if status == StatusCode::TOO_MANY_REQUESTS {
        return RawReply::slow_down(retry_after(response.headers()));
    }
    let answered = RawReply::new(state_of(status), format!("it answered {}", status.as_u16()));
    let reply = RawReply { is_not_found: status == StatusCode::NOT_FOUND, ..answered };
    match parse(response, reader).await {
        Ok(parsed) => reply.with_parsed(parsed),
        Err(problem) if status.is_success() => RawReply { remark: format!("{}, and {problem}", reply.remark), ..reply },
        Err(_) => reply,
    }
}

async fn parse(response: Response<Incoming>, reader: &ReplyReader<'_>) -> Result<ParsedBody, BodyError> {
    let state = state_of(response.status());
    let text = BodyReader::new(response, reader, reader.access.max_reply_bytes(), 1).text().await?;
    if reader.access.expected() == ExpectedShape::Text {
        reader.text(text).await
    } else if state == State::Rejected {
        reader.refusal(text).await
    } else {
        reader.json(text.trim_start_matches('\u{feff}')).await
    }
}

/// The state that a write is in once its system has answered with `status`.
pub(crate) fn state_of(status: StatusCode) -> State {
    match status.as_u16() {
        200 | 201 | 204 => State::Committed,
        202 => State::Accepted,
        // A timeout or a conflict may be about this very request, half done.
        408 | 409 => State::Unknown,
        400..=499 => State::Rejected,
        _ => State::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_says_what_became_of_a_write() {
        for (statuses, state) in [
            (&[200, 201, 204][..], State::Committed),
            (&[202], State::Accepted),
            (&[400, 401, 403, 404, 410, 422, 429, 499], State::Rejected),
            (&[408, 409], State::Unknown),
            (&[100, 203, 205, 206, 207, 301, 302, 303, 304, 307, 399], State::Unknown),
            (&[500, 501, 502, 503, 504, 999], State::Unknown),
        ] {
            for status in statuses {
                assert_eq!(state_of(StatusCode::from_u16(*status).unwrap()), state, "{status}");
            }
        }
    }
}
