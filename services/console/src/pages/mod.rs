//! One module for each page, with the forms that it posts.

pub(crate) mod account;
pub(crate) mod action;
pub(crate) mod approval;
pub(crate) mod inbox;
pub(crate) mod profiles;
pub(crate) mod queues;
pub(crate) mod receipts;
pub(crate) mod tasks;

use std::fmt::Display;
use std::str::FromStr;

use serde::Deserialize;

use crate::error::{PageError, PageResult};

#[derive(Deserialize)]
pub(crate) struct PageQuery {
    after: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct ReasonForm {
    reason: String,
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> PageResult<T> {
    text.parse().map_err(PageError::malformed)
}
