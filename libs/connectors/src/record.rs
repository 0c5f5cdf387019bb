//! Reads one lookup's record: out of its envelope, or from all the pages of its list.

use remit_contract::language::request::SystemRequest;
use remit_contract::task::limit_exceeded::LimitExceeded;
use remit_contract::terms::lookup::RecordLocation;
use remit_contract::terms::paging::{Pager, PagingError};
use remit_contract::terms::reply::{ListPath, MoreSign, ReplyValue};
use remit_types::field_path::{FieldPath, PathStep};
use remit_types::json::Json;
use remit_types::limits;
use tokio::time::Instant;

use crate::access::SystemAccess;
use crate::connector::Connectors;
use crate::memory::MemoryLease;
use crate::reply::{RecordReply, UnusableReply};

/// Why a lookup has no answer.
pub(crate) enum RecordError {
    /// Asking again would not help.
    OverLimit(LimitExceeded),
    Unusable(UnusableReply),
}

/// `None` if there is no such record.
pub(crate) async fn read(
    connectors: &Connectors,
    request: &SystemRequest,
    location: Option<&RecordLocation>,
    memory: &MemoryLease,
) -> Result<Option<Json>, RecordError> {
    let started_at = Instant::now();
    let Some(mut page) = fetch(connectors, request, memory).await? else { return Ok(None) };
    let (rows, more, next) = match location {
        None if matches!(&page.body, Json::Array(rows) if page.as_page().headers_show_more(None, rows.len())) => {
            return Err(RecordError::OverLimit(LimitExceeded::Pages));
        }
        None => return Ok(Some(page.body)),
        Some(RecordLocation::Inside(at)) => {
            require_readable(&page, at.path())?;
            return Ok(inside(&page.body, at)?.cloned());
        }
        Some(RecordLocation::List { rows, more, next }) => (rows, more.as_ref(), next.as_ref()),
    };

    let mut pager = Pager::new(rows, more, next, request);
    let mut items = Vec::new();
    let mut bytes = 0;
    loop {
        bytes += page.body.to_string().len();
        if bytes > limits::RECORD_BYTES {
            return Err(RecordError::OverLimit(LimitExceeded::RecordBytes));
        }
        let signs = more.into_iter().flat_map(MoreSign::values).filter_map(ReplyValue::body_path);
        for path in signs.chain([&rows.path().join(&[PathStep::Each])]) {
            require_readable(&page, path)?;
        }
        let found = rows.items(&page.body);
        let found = found.ok_or_else(|| unusable(format!("its reply has no list at `{}`", rows.path())))?;
        items.extend_from_slice(found);
        let next = match pager.after(page.as_page(), started_at.elapsed().into()) {
            Ok(Some(next)) => next,
            Ok(None) => return Ok(Some(Json::Array(items))),
            Err(PagingError::TooManyPages) => return Err(RecordError::OverLimit(LimitExceeded::Pages)),
            Err(problem) => return Err(unusable(problem.to_string())),
        };
        page = fetch(connectors, &next, memory).await?.ok_or_else(|| unusable("a later page was not found".into()))?;
    }
}

async fn fetch(
    connectors: &Connectors,
    request: &SystemRequest,
    memory: &MemoryLease,
) -> Result<Option<RecordReply>, RecordError> {
    let reply = connectors.send(request, SystemAccess::Lookup, None, None, memory).await;
    if reply.is_too_large {
        return Err(RecordError::OverLimit(LimitExceeded::RecordBytes));
    }
    Ok(reply.into_record()?)
}

/// A flaw reads as `null`, which must not pass for no record, no rows or the last page.
fn require_readable(page: &RecordReply, path: &FieldPath) -> Result<(), RecordError> {
    if page.may_be_flawed_at(path) {
        return Err(unusable(format!("its reply is not well-formed, and `{path}` cannot be read")));
    }
    Ok(())
}

/// The one record in an envelope, or `None` if the envelope shows that there is none.
fn inside<'a>(body: &'a Json, at: &ListPath) -> Result<Option<&'a Json>, RecordError> {
    let path = at.path();
    match path.values(body)[..] {
        [record] => Ok(Some(record)),
        [] => {
            let first_list = path.up_to_first_list();
            let is_empty = *body == Json::Null || first_list.get(body) == Some(&Json::Null) || path.is_found_in(body);
            let is_left_out = at.is_left_out_of(body).unwrap_or(false);
            if is_empty || is_left_out { Ok(None) } else { Err(unusable(format!("its reply has no `{path}`"))) }
        }
        // Which of them comes first is the system's choice, and no rule may rest on that.
        _ => Err(unusable(format!("its reply has several records at `{path}`"))),
    }
}

fn unusable(remark: String) -> RecordError {
    RecordError::Unusable(UnusableReply { remark, is_lasting: false })
}

impl From<UnusableReply> for RecordError {
    fn from(reply: UnusableReply) -> Self {
        Self::Unusable(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_envelope_has_one_record_or_none() {
        for (path, body, expected) in [
            ("data", r#"{"data": {"id": 1}}"#, Ok(Some(r#"{"id":1}"#))),
            ("data", r#"{"errors": []}"#, Err(())),
            ("Invoices[]", r#"{"Invoices": [{"id": 1}]}"#, Ok(Some(r#"{"id":1}"#))),
            ("Invoices[]", r#"{"Invoices": []}"#, Ok(None)),
            ("Invoices[]", r#"{"Invoices": null}"#, Ok(None)),
            ("Invoices[]", r#"{"Invoices": [{"id": 1}, {"id": 2}]}"#, Err(())),
            ("Invoices[]", r#"{"invoices": []}"#, Err(())),
            ("edges[].node", r#"{"edges": [{"node": 7}]}"#, Ok(Some("7"))),
        ] {
            let body = Json::parse(body).unwrap();
            let found = inside(&body, &ListPath::Required(path.parse().unwrap())).map_err(drop);
            assert_eq!(found.map(|record| record.map(Json::to_string)), expected.map(|text| text.map(str::to_owned)));
        }
    }
}
