//! The parts of a large reply that a tool can use, read from its text without parsing the rest.

use std::collections::BTreeMap;

use remit_types::field_path::FieldPath;
use remit_types::json::{Json, JsonError};
use remit_types::limits;
use remit_types::raw_json::RawJson;

use super::filtered_result::{FilteredResult, ResultLimits};
use crate::language::reference::{ReferenceStep, Root};
use crate::terms::tool::{ResultShape, Returns, Tool};

/// What a tool can return of a reply.
#[derive(Clone, Debug)]
pub struct ReplyExcerpt {
    /// In the reply's own shape.
    returned: Json,
    /// Some of it was left out for want of memory.
    is_truncated: bool,
    parsed_bytes: usize,
}

impl ReplyExcerpt {
    /// Of a list, it keeps one row more than `most_rows`, which shows that there were more.
    pub fn of(reply: RawJson<'_>, returns: &Returns, max_rows: usize) -> Result<Self, JsonError> {
        let mut excerpt = Self { returned: Json::Null, is_truncated: false, parsed_bytes: 0 };
        match &returns.shape {
            ResultShape::Record if reply.is_object() => excerpt.returned = excerpt.record(reply, returns)?,
            ResultShape::Rows { path, .. } => {
                if let Some(list) = reply.at(path)?.filter(|list| list.is_array()) {
                    excerpt.returned = path.wrap(excerpt.rows(list, returns, max_rows)?);
                }
            }
            ResultShape::Record | ResultShape::Text => {}
        }
        Ok(excerpt)
    }

    /// The single values that say how a write ended, what its system calls it, and how to ask about it later. They are
    /// kept apart from what is returned, so that no size of result can crowd them out.
    pub fn status_of(reply: RawJson<'_>, tool: &Tool) -> Result<Json, JsonError> {
        let mut status = Json::Null;
        for path in Self::status_paths(tool) {
            if let Some(value) = reply.at(&path)?.map(RawJson::to_scalar).transpose()?.flatten() {
                path.set(&mut status, value);
            }
        }
        Ok(status)
    }

    /// Where a reply has what [`Self::status_of`] keeps.
    pub fn status_paths(tool: &Tool) -> Vec<FieldPath> {
        let Some(write) = &tool.write else { return Vec::new() };
        let field_name =
            |step: &ReferenceStep| if let ReferenceStep::Field(name) = step { Some(name.clone()) } else { None };
        let references = write.reconcile.iter().flat_map(|reconcile| reconcile.query.references());
        let of_result = references.filter(|reference| reference.root == Root::Result);
        let mut paths: Vec<_> =
            of_result.filter_map(|reference| reference.steps.iter().map(field_name).collect()).collect();
        paths.push(write.reference.clone());
        paths.extend(write.outcomes.iter().map(|outcomes| outcomes.field.clone()));
        paths
    }

    /// What the agent may see of it. `None` if the reply does not have the shape that the tool declares.
    pub fn filter(&self, returns: &Returns, result_limits: &ResultLimits) -> Option<FilteredResult> {
        let mut filtered = FilteredResult::of(&self.returned, returns, result_limits)?;
        filtered.truncated |= self.is_truncated;
        Some(filtered)
    }

    /// About how much memory it takes.
    pub fn parsed_bytes(&self) -> usize {
        self.parsed_bytes
    }

    /// Notes that the reply had already lost rows before it was read.
    pub fn mark_truncated(&mut self) {
        self.is_truncated = true;
    }

    /// The same, with its values changed by `change`.
    pub fn map(self, change: impl FnOnce(Json) -> Json) -> Self {
        Self { returned: change(self.returned), ..self }
    }

    /// A field is given whole or not at all.
    fn record(&mut self, record: RawJson<'_>, returns: &Returns) -> Result<Json, JsonError> {
        let mut kept = BTreeMap::new();
        for (name, value) in record.fields(|name| returns.fields.contains(name))? {
            if self.try_reserve(Json::parsed_bytes(value.text())) {
                kept.insert(name, Json::parse(value.text())?);
            }
        }
        Ok(Json::Object(kept))
    }

    /// A row is given whole or not at all, and none is given after one that was left out.
    fn rows(&mut self, list: RawJson<'_>, returns: &Returns, max_rows: usize) -> Result<Json, JsonError> {
        let mut kept = Vec::new();
        list.for_each_item(|row| {
            if self.is_truncated || kept.len() > max_rows {
                return Ok(());
            }
            let fields = row.fields(|name| returns.fields.contains(name))?;
            let contents = fields.iter().map(|(name, value)| name.len() + Json::parsed_bytes(value.text()));
            if self.try_reserve(Json::object_bytes(fields.len()) + contents.sum::<usize>()) {
                let parsed = fields.into_iter().map(|(name, value)| Ok((name, Json::parse(value.text())?)));
                kept.push(Json::Object(parsed.collect::<Result<_, JsonError>>()?));
            }
            Ok(())
        })?;
        Ok(Json::Array(kept))
    }

    fn try_reserve(&mut self, bytes: usize) -> bool {
        let fits = self.parsed_bytes + bytes <= limits::PARSED_BYTES;
        if fits {
            self.parsed_bytes += bytes;
        } else {
            self.is_truncated = true;
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use remit_types::time::Period;

    use super::*;
    use crate::terms::tool::TrustedFields;

    fn returns(shape: ResultShape) -> Returns {
        let fields = ["id".to_owned(), "text".to_owned()].into();
        Returns { shape, fields, trusted: TrustedFields::Everything, max_bytes: limits::RESULT_BYTES, errors: false }
    }

    fn result_limits(returns: &Returns, rows: i64, bytes: i64) -> ResultLimits {
        ResultLimits { fields: returns.fields.clone(), rows, bytes, time: Period::seconds(1), is_narrowed: false }
    }

    fn rows_at(path: &str) -> ResultShape {
        ResultShape::Rows { path: path.into(), max_rows: i64::MAX }
    }

    #[test]
    fn an_excerpt_discloses_what_the_whole_reply_would() {
        let list = r#"[{"id": 1.50, "card": "4000"}, 7, {"text": {"a": [null]}, "\u0069d": "x"}, {}, {"id": 5}]"#;
        let replies =
            [list.to_owned(), format!(r#"{{"page": {{"rows": {list}}}, "id": 2, "text": "é"}}"#), "3".to_owned()];
        for reply in &replies {
            for shape in [ResultShape::Record, rows_at("."), rows_at("page.rows"), rows_at("page"), rows_at("id.rows")]
            {
                let returns = returns(shape);
                for (rows, bytes) in [(0, 99), (2, 99), (5, 99), (9, 12), (9, 0)] {
                    let allowed = result_limits(&returns, rows, bytes);
                    let excerpt = ReplyExcerpt::of(RawJson::parse(reply).unwrap(), &returns, rows.try_into().unwrap());
                    let whole = FilteredResult::of(&Json::parse(reply).unwrap(), &returns, &allowed);
                    assert_eq!(excerpt.unwrap().filter(&returns, &allowed), whole, "{reply} {returns:?} {allowed:?}");
                }
            }
        }
    }

    #[test]
    fn rows_that_would_take_too_much_memory_are_cut_and_say_so() {
        let reply = format!("[{}{{}}]", r#"{"id":0},"#.repeat(100_000));
        let returns = returns(rows_at("."));
        let excerpt = ReplyExcerpt::of(RawJson::parse(&reply).unwrap(), &returns, usize::MAX).unwrap();
        let filtered = excerpt.filter(&returns, &result_limits(&returns, i64::MAX, limits::RESULT_BYTES)).unwrap();
        assert!(filtered.truncated && (30_000..40_000).contains(&filtered.rows()), "{}", filtered.rows());
    }

    #[test]
    fn a_returned_field_that_appears_twice_is_refused() {
        let reply = RawJson::parse(r#"[{"id": 1, "\u0069d": 2}]"#).unwrap();
        assert!(matches!(ReplyExcerpt::of(reply, &returns(rows_at(".")), 9), Err(JsonError::RepeatedKey)));
    }
}
