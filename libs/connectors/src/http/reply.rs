//! What a response says happened.

use remit_contract::{Json, State};
use reqwest::{Response, StatusCode};

use crate::charset::Charset;
use crate::{Access, Expected, Reply};

/// The status alone says what happened. A body that cannot be read changes nothing about that.
pub(super) async fn read(response: Response, access: Access<'_>) -> Reply {
    let (status, as_text) = (response.status(), access.expected() == Expected::Text);
    let state = state_of(status);
    let body = read_text(response, access.most_bytes()).await.and_then(|text| {
        match Json::parse(text.trim_start_matches('\u{feff}')) {
            Ok(json) if !as_text => Ok(json),
            Err(_) if !as_text && state != State::Rejected => Err("its body is not well-formed JSON".to_owned()),
            _ => Ok(Json::String(text)),
        }
    });
    let trouble = body.as_ref().err().filter(|_| status.is_success()).map(|problem| format!(", and {problem}"));
    let remark = format!("it answered {}{}", status.as_u16(), trouble.unwrap_or_default());
    Reply { is_not_found: status == StatusCode::NOT_FOUND, body: body.ok(), ..Reply::new(state, remark) }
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

pub(super) async fn read_text(response: Response, most_bytes: usize) -> Result<String, String> {
    let charset = Charset::declared_in(response.headers());
    let bytes = read_body(response, most_bytes).await?;
    charset.decode(&bytes).map_err(|problem| format!("its body {problem}"))
}

pub(crate) async fn read_body(mut response: Response, most_bytes: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|_| "its body broke off")? {
        if bytes.len() + chunk.len() > most_bytes {
            return Err(format!("its body is over {most_bytes} bytes"));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
