//! Asking a system what became of a write, and reading its answer.

use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::limits;
use serde::{Deserialize, Serialize};

use crate::language::reference::{NoValue, Reference, Root, follow_untyped};
use crate::language::request::{OperationTemplate, SystemRequest};
use crate::terms::reconcile::{Reconcile, ReconcileSearch};
use crate::terms::returns::ResultShape;
use crate::terms::tool::Tool;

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
pub enum ReconcileAnswer<R> {
    /// The system has this record of it.
    Record(R),
    /// The system has no record of it now, though one may yet appear.
    Absent,
    /// The system has made sure that it never happens.
    Closed,
    /// The answer shows neither, for this reason.
    Unclear(String),
}

impl<R> ReconcileAnswer<R> {
    /// The same, with its record changed by `change`.
    pub fn map<S>(self, change: impl FnOnce(R) -> S) -> ReconcileAnswer<S> {
        match self {
            Self::Record(record) => ReconcileAnswer::Record(change(record)),
            Self::Absent => ReconcileAnswer::Absent,
            Self::Closed => ReconcileAnswer::Closed,
            Self::Unclear(reason) => ReconcileAnswer::Unclear(reason),
        }
    }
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
}

impl Reconcile {
    /// What it shows that the system said "not found".
    pub fn when_not_found<R>(&self) -> ReconcileAnswer<R> {
        if self.search.is_some() {
            return ReconcileAnswer::Unclear("the list to search was not found".into());
        }
        ReconcileAnswer::Absent
    }

    /// What one page of the query's answer shows. A search shows that a write is absent only once every page has.
    pub fn interpret(&self, page: &Json, key: &str, tool: &Tool) -> ReconcileAnswer<Json> {
        if let Some(search) = &self.search {
            return search.find(key, page);
        }
        if *page != Json::Null && (self.is_judged_by_outcome() || self.is_a_record(page, tool)) {
            return ReconcileAnswer::Record(page.clone());
        }
        ReconcileAnswer::Unclear(
            "the answer lacks the tool's `reference`. Set that, or give the query an `outcome`. A list needs `search`"
                .into(),
        )
    }

    /// A filter that matches nothing also answers 200, as some errors do. Neither must pass for the write's record.
    fn is_a_record(&self, answer: &Json, tool: &Tool) -> bool {
        // A database gives no row for either.
        if matches!(self.query.operation, OperationTemplate::Sql { .. }) {
            return !answer.is_blank();
        }
        let status = self.outcomes.as_ref().map(|outcomes| &outcomes.field);
        let has = |path: &FieldPath| {
            !path.is_empty() && Some(path) != status && path.values(answer).iter().any(|value| !value.is_blank())
        };
        let reference = tool.write.as_ref().and_then(|write| write.reference.body_path());
        if reference.is_some_and(has) {
            return true;
        }

        let returns = &tool.returns;
        let fields = returns.record_paths();
        match &returns.shape {
            ResultShape::Rows { list, .. } if list.items(answer).is_some_and(|rows| !rows.is_empty()) => true,
            ResultShape::Text => false,
            // Its record is known to have the reference, and an error may have another of its fields, such as `status`.
            _ if fields.iter().any(|path| Some(&**path) == reference) => false,
            // A field at the top may be one that every envelope has.
            _ if !returns.nested.is_empty() => returns.nested.values().any(has),
            _ => fields.iter().any(|path| has(path)),
        }
    }
}

impl ReconcileSearch {
    fn find(&self, key: &str, page: &Json) -> ReconcileAnswer<Json> {
        let Some(rows) = self.rows.items(page) else {
            return ReconcileAnswer::Unclear("the answer has no list".into());
        };
        let has_the_key = |row: &&Json| self.key.values(row).into_iter().any(|held| held.as_text() == Some(key));
        if let Some(row) = rows.iter().find(has_the_key) {
            return ReconcileAnswer::Record(row.clone());
        }
        // As when XML repeats its element, or a bank pads a reference or changes its case.
        if rows.iter().any(|row| row.to_string().to_ascii_lowercase().contains(key)) {
            return ReconcileAnswer::Unclear(format!("a row holds its key, but not as the whole of `{}`", self.key));
        }
        ReconcileAnswer::Absent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_the_row_that_holds_the_key() {
        let search: ReconcileSearch =
            serde_json::from_str(r#"{"rows": ["data"], "key": ["tags[]", "key"], "more": ["next"]}"#).unwrap();
        let find = |page| search.find("c0ffee", &Json::parse(page).unwrap());
        assert!(matches!(find(r#"{"data": [1, {"tags": [{}, {"key": "c0ffee"}]}]}"#), ReconcileAnswer::Record(_)));
        for page in [r#"{"data": [{"tags": [{"key": "j"}]}]}"#, r#"{"data": null}"#] {
            assert_eq!(find(page), ReconcileAnswer::Absent, "{page}");
        }
        for page in [r#"{"next": false}"#, "[]", r#"{"data": [{"tags": [{"key": ["C0FFEE ", "j"]}]}]}"#] {
            assert!(matches!(find(page), ReconcileAnswer::Unclear(_)), "{page}");
        }
    }
}
