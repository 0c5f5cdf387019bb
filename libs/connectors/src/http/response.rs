//! What a response says happened.

use http::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use http::{Response, StatusCode};
use hyper::body::Incoming;
use remit_contract::language::request::ReplyFormat;
use remit_types::json::Json;
use remit_types::outcome::State;

use super::body::BodyReader;
use super::retry_after::retry_after;
use crate::access::ExpectedShape;
use crate::charset::Charset;
use crate::reply::RawReply;
use crate::reply_reader::{BodyError, ParsedBody, ReplyReader};

/// The status alone says what happened. A body that cannot be read changes nothing about that.
pub(super) async fn read(response: Response<Incoming>, reader: &ReplyReader<'_>) -> RawReply {
    let status = response.status();
    let listed = reader.tool.and_then(|tool| tool.statuses.get(&status.as_u16()));
    if status == StatusCode::TOO_MANY_REQUESTS && listed.is_none() {
        return RawReply::slow_down(retry_after(response.headers()));
    }
    let reply = RawReply {
        is_not_found: status == StatusCode::NOT_FOUND,
        // Remit follows no redirect. That a lookup met one would tell of its record.
        is_lasting: status.is_redirection() && reader.tool.is_some(),
        has_listed_status: listed.is_some(),
        headers: headers_as_json(response.headers()),
        ..RawReply::new(listed.copied().unwrap_or(state_of(status)), format!("it answered {}", status.as_u16()))
    };
    match parse(response, reply.state, reader).await {
        Ok(parsed) => reply.with_parsed(parsed),
        Err(problem) if status.is_success() => {
            let is_lasting =
                matches!(problem, BodyError::UnexpectedXml | BodyError::FlawedField | BodyError::NotText(_));
            RawReply { remark: format!("{}, and {problem}", reply.remark), is_lasting, ..reply }
        }
        Err(_) => reply,
    }
}

async fn parse(response: Response<Incoming>, state: State, reader: &ReplyReader<'_>) -> Result<ParsedBody, BodyError> {
    let has_no_content = response.status() == StatusCode::NO_CONTENT;
    let mut body = BodyReader::new(response, reader, reader.access.max_reply_bytes(), 1);
    let headers = body.last_headers().clone();
    let bytes = body.bytes().await?;
    let charset = match reader.format {
        ReplyFormat::Json => Charset::declared_in(&headers),
        ReplyFormat::Xml { .. } => Charset::of_xml(&headers, &bytes),
    };

    if reader.access.expected() == ExpectedShape::Text {
        return reader.text(charset.decode_owned(bytes).map_err(BodyError::NotText)?).await;
    }
    if state == State::Rejected {
        return reader.refusal(charset.decode_owned(bytes).map_err(BodyError::NotText)?).await;
    }
    if has_no_content {
        return Ok(ParsedBody::whole(Json::Null));
    }
    if let ReplyFormat::Xml { lists } = reader.format {
        let text = charset.decode_owned(bytes).map_err(BodyError::NotText)?;
        return reader.xml(text.trim_start_matches('\u{feff}'), lists).await;
    }
    let text = charset.decode_json(bytes).map_err(BodyError::NotText)?;
    match reader.json(text.trim_start_matches('\u{feff}')).await {
        Err(BodyError::Malformed(_)) if is_xml(&headers) => Err(BodyError::UnexpectedXml),
        parsed => parsed,
    }
}

fn is_xml(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).is_some_and(|media| media.contains("xml"))
}

/// A header that repeats is one list, with commas. None is left out, since a missing `Link` ends a list.
fn headers_as_json(headers: &HeaderMap) -> Json {
    let joined = |name: &HeaderName| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        (name.to_string(), Json::String(Vec::from_iter(values).join(", ")))
    };
    Json::object(headers.keys().map(joined))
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
