//! The browser keeps the session, so that any replica can answer. Only a one-time link's key stays in the console.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use axum::response::AppendHeaders;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cookie::{Cookie, SameSite};
use remit_types::time::Period;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::state::Console;

/// Browsers keep 4,096 bytes of one cookie.
const PIECE_BYTES: usize = 3_800;
const PIECES: usize = 3;

pub(crate) type SetCookies = AppendHeaders<Vec<(HeaderName, String)>>;

/// A value that the browser keeps, split over the cookies of one name.
pub(crate) trait CookieValue: Serialize + DeserializeOwned {
    const NAME: &str;
}

impl Console {
    pub(crate) fn read_cookie<T: CookieValue>(&self, headers: &HeaderMap) -> Option<T> {
        let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let all = Vec::from_iter(lines.flat_map(Cookie::split_parse).flatten());
        let piece = |index| all.iter().find(|cookie| cookie.name() == self.cookie_name::<T>(index)).map(Cookie::value);
        serde_json::from_slice(&BASE64.decode(String::from_iter((0..PIECES).map_while(piece))).ok()?).ok()
    }

    pub(crate) fn set_cookie<T: CookieValue>(&self, value: &T, lifetime: Period) -> SetCookies {
        self.cookie_headers::<T>(&BASE64.encode(serde_json::to_vec(value).unwrap_or_default()), lifetime)
    }

    pub(crate) fn clear_cookie<T: CookieValue>(&self) -> SetCookies {
        self.cookie_headers::<T>("", Period::default())
    }

    fn cookie_headers<T: CookieValue>(&self, text: &str, lifetime: Period) -> SetCookies {
        let set = |index: usize| {
            let piece = text.get(index * PIECE_BYTES..text.len().min((index + 1) * PIECE_BYTES)).unwrap_or_default();
            let seconds = if piece.is_empty() { 0 } else { lifetime.millis() / 1_000 };
            let cookie = Cookie::build((self.cookie_name::<T>(index), piece)).path("/").http_only(true);
            // Lax, so that a link in a message opens the action.
            let cookie = cookie.secure(self.url.scheme() == "https").same_site(SameSite::Lax);
            (SET_COOKIE, cookie.max_age(cookie::time::Duration::seconds(seconds)).to_string())
        };
        AppendHeaders((0..PIECES).map(set).collect())
    }

    /// No sibling host can set one with that prefix. On loopback, every port gets the same cookies.
    fn cookie_name<T: CookieValue>(&self, index: usize) -> String {
        match self.url.scheme() {
            "https" => format!("__Host-{}-{index}", T::NAME),
            _ => format!("remit-{}-{}-{index}", self.url.port().unwrap_or_default(), T::NAME),
        }
    }
}
