//! What a response says happened.

use http::{Response, StatusCode};
use hyper::body::Incoming;
use remit_contract::State;

use super::BodyReader;
use crate::reading::{Parsed, Reading, Unread};
use crate::{Expected, Reply};

/// The status alone says what happened. A body that cannot be read changes nothing about that.
pub(super) async fn read(response: Response<Incoming>, reading: &Reading<'_>) -> Reply {
    let status = response.status();
    let answered = Reply::new(state_of(status), format!("it answered {}", status.as_u16()));
    let reply = Reply { is_not_found: status == StatusCode::NOT_FOUND, ..answered };
    match parse(response, reading).await {
        Ok(parsed) => reply.with_parsed(parsed),
        Err(problem) if status.is_success() => Reply { remark: format!("{}, and {problem}", reply.remark), ..reply },
        Err(_) => reply,
    }
}

async fn parse(response: Response<Incoming>, reading: &Reading<'_>) -> Result<Parsed, Unread> {
    let state = state_of(response.status());
    let text = BodyReader::new(response, reading, reading.access.most_bytes(), 1).text().await?;
    if reading.access.expected() == Expected::Text {
        reading.text(text).await
    } else if state == State::Rejected {
        reading.refusal(text).await
    } else {
        reading.json(text.trim_start_matches('\u{feff}')).await
    }
}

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
