//! Where errors become pages.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;
use remit_client::ClientError;
use tonic::Code;

use crate::view::{bare_page, prose};

pub(crate) type PageResult<T = Response> = Result<T, PageError>;

/// An error that is shown as a page of its own.
#[derive(Debug)]
pub(crate) struct PageError {
    pub(crate) status: StatusCode,
    message: String,
}

impl PageError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is nothing here for you. Check the address")
    }

    pub(crate) fn malformed(problem: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("This cannot be used: {problem}"))
    }
}

impl From<ClientError> for PageError {
    fn from(error: ClientError) -> Self {
        if error.is_passing() {
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string());
        }
        let status = match error {
            ClientError::Refused { code: Code::Unauthenticated, .. } => StatusCode::UNAUTHORIZED,
            ClientError::Refused { code: Code::PermissionDenied, .. } => StatusCode::FORBIDDEN,
            ClientError::Refused { code: Code::NotFound, .. } => StatusCode::NOT_FOUND,
            ClientError::Refused { code: Code::InvalidArgument | Code::FailedPrecondition, .. } => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let title = match self.status {
            StatusCode::UNAUTHORIZED => "You are not logged in",
            StatusCode::FORBIDDEN => "That is not allowed",
            StatusCode::NOT_FOUND => "Nothing here",
            status if status.is_client_error() => "That was not done",
            _ => "Remit could not answer",
        };
        let body = html! {
            p.sentence { (prose(&self.message)) "." }
            @if self.status == StatusCode::UNPROCESSABLE_ENTITY { p { "Your browser's Back button returns to what you typed." } }
            p { a href="/" { @if self.status == StatusCode::UNAUTHORIZED { "Try again" } @else { "Go to the inbox" } } }
        };
        (self.status, bare_page(title, &body)).into_response()
    }
}
