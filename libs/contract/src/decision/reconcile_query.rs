//! Asking a system what became of a write, and reading its answer.

use remit_types::json::Json;
use remit_types::limits;
use serde::{Deserialize, Serialize};

use crate::language::reference::{NoValue, Reference, Root, follow_untyped};
use crate::language::request::SystemRequest;
use crate::terms::reconcile::{Reconcile, ReconcileSearch};
use crate::terms::tool::{ResultShape, Tool};

/// A [`Reconcile`] for one action, with all that it takes to ask, so that any executor can.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReconcileQuery {
    /// How to ask, and how to read the answer.
    pub reconcile: Reconcile,
    /// The idempotency key that the write was sent with.
    pub key: String,
    /// As they are sent. `None` for an optional that was left out.
    pub(crate) values: Vec<(Reference, Option<Json>)>,
}

/// What the answer to a reconcile query says of a write.
#[derive(Debug, PartialEq, Eq)]
pub enum ReconcileAnswer {
    /// The system has this record of it.
    Record(Json),
    /// The system has no record of it now, though one may yet appear.
    Absent,
    /// The system has made sure that it never happens.
    Closed,
    /// The answer shows neither, for this reason.
    Unclear(&'static str),
}

impl ReconcileQuery {
    /// `None` while it lacks a value from the write's reply.
    pub fn request(&self) -> Option<SystemRequest> {
        self.reconcile.query.render_sent(&|wanted| match self.values.iter().find(|(known, _)| known == wanted) {
            Some((_, value)) => value.clone().ok_or(NoValue::Omitted),
            None => Err(NoValue::Missing),
        })
    }

    /// Whether it can be sent, once the write's reply has given what it takes from there.
    pub(crate) fn is_sendable(&self) -> bool {
        let mut answered = self.clone();
        let later = self.reconcile.query.references().into_iter().filter(|reference| reference.root == Root::Result);
        answered.values.extend(later.map(|reference| (reference.clone(), Some(Json::from("id")))));
        answered.request().is_some()
    }

    /// Keeps what the query needs of the system's record of the write.
    pub fn fill_from_result(&mut self, record: &Json) {
        for reference in
            self.reconcile.query.references().into_iter().filter(|reference| reference.root == Root::Result)
        {
            let value = follow_untyped(record, &reference.steps).map(|value| value.to_json()).ok();
            let value = value.filter(|json| json.as_text().is_some_and(|text| text.len() <= limits::ID_BYTES));
            if value.is_some() && self.values.iter().all(|(known, _)| known != reference) {
                self.values.push((reference.clone(), value));
            }
        }
    }

    /// `answer` is `None` if the system said "not found".
    pub fn interpret(&self, answer: Option<Json>, tool: &Tool) -> ReconcileAnswer {
        match (&self.reconcile.search, answer) {
            (None, Some(answer)) if self.reconcile.outcomes.is_none() && is_a_listing(&answer, tool) => {
                ReconcileAnswer::Unclear("the answer is null or a list, and no record. A list needs `search`")
            }
            (None, Some(record)) => ReconcileAnswer::Record(record),
            (None, None) => ReconcileAnswer::Absent,
            (Some(_), None) => ReconcileAnswer::Unclear("the list to search was not found"),
            (Some(search), Some(page)) => search.find(&self.key, &page),
        }
    }
}

/// A filter that matches nothing also answers 200, and that must not pass for the write's record.
fn is_a_listing(answer: &Json, tool: &Tool) -> bool {
    // For a tool that returns rows, some rows are the write's record.
    if let ResultShape::Rows { path, .. } = &tool.returns.shape
        && let Some(Json::Array(rows)) = path.get(answer)
        && !rows.is_empty()
    {
        return false;
    }

    match answer {
        Json::Null | Json::Array(_) => true,
        Json::Object(fields) => {
            let has_reference = tool.write.as_ref().is_some_and(|write| write.reference.get(answer).is_some());
            let is_known = has_reference || fields.keys().any(|name| tool.returns.fields.contains(name));
            !is_known && fields.values().any(|field| matches!(field, Json::Array(_)))
        }
        _ => false,
    }
}

impl ReconcileSearch {
    fn find(&self, key: &str, page: &Json) -> ReconcileAnswer {
        let Some(Json::Array(rows)) = self.rows.get(page) else {
            return ReconcileAnswer::Unclear("the answer has no list");
        };
        let is_end = |more: &Json| matches!(more, Json::Bool(false) | Json::Null) || more.as_text() == Some("");
        match rows.iter().find(|row| self.key.get(row).and_then(Json::as_text) == Some(key)) {
            Some(row) => ReconcileAnswer::Record(row.clone()),
            // A field that is not there may be a mistyped one, so it does not end the list.
            None if self.more.as_ref().is_none_or(|more| more.get(page).is_some_and(is_end)) => ReconcileAnswer::Absent,
            None => ReconcileAnswer::Unclear("the list may go on past this page"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(page: &str) -> ReconcileAnswer {
        let search = ReconcileSearch { rows: "data".into(), key: "tags.key".into(), more: Some("next".into()) };
        search.find("k", &Json::parse(page).unwrap())
    }

    #[test]
    fn a_search_shows_absence_only_in_a_whole_list() {
        assert!(matches!(find(r#"{"data": [1, {"tags": {"key": "k"}}], "next": true}"#), ReconcileAnswer::Record(_)));
        for end in ["false", "null", "\"\""] {
            assert_eq!(
                find(&format!(r#"{{"data": [{{"tags": {{"key": "j"}}}}], "next": {end}}}"#)),
                ReconcileAnswer::Absent
            );
        }
        for page in [r#"{"data": [], "next": "cursor"}"#, r#"{"data": []}"#, r#"{"next": false}"#, "[]"] {
            assert!(matches!(find(page), ReconcileAnswer::Unclear(_)), "{page}");
        }
    }
}
