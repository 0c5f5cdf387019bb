//! The parts of a reply that a tool can use. Of a large reply, nothing else is parsed.

use remit_types::field_path::{FieldPath, PathStep};
use remit_types::json::{Json, JsonError};
use remit_types::json_parts::{JsonKind, JsonNode, MemoryLeft, paths_below, pick};
use remit_types::limits;

use crate::language::reference::{ReferenceStep, Root};
use crate::terms::reply::ListPath;
use crate::terms::returns::{ResultShape, Returns};
use crate::terms::tool::Tool;

/// What a tool can return of a reply, whichever grant it is called under.
#[derive(Clone, Debug)]
pub struct ReplyExcerpt {
    /// The rows, or the one record or text. `None` if the reply does not have the shape that the tool declares.
    pub(super) records: Option<Vec<Json>>,
    /// What is read outside the records, in the reply's own shape.
    pub(super) envelope: Json,
    /// The reply is more than `null`, which a 204 is read as.
    pub(super) has_body: bool,
    /// Some of it was left out for want of memory.
    pub(super) is_truncated: bool,
    parsed_bytes: usize,
}

impl ReplyExcerpt {
    /// Of a list, it keeps one row more than `max_rows`, which shows that there were more.
    pub fn of(reply: impl JsonNode, returns: &Returns, max_rows: usize) -> Result<Self, JsonError> {
        match Self::of_expected_shape(reply, returns, max_rows) {
            Err(JsonError::UnexpectedShape) => Ok(Self::unreadable()),
            excerpt => excerpt,
        }
    }

    fn of_expected_shape(reply: impl JsonNode, returns: &Returns, max_rows: usize) -> Result<Self, JsonError> {
        let paths = returns.record_paths();
        let paths = Vec::from_iter(paths.iter().map(|path| path.steps()));
        let mut reader = RecordReader { paths: &paths, memory: MemoryLeft(limits::PARSED_BYTES), is_truncated: false };

        let envelope_paths = Vec::from_iter(returns.envelope_paths().map(FieldPath::steps));
        let envelope = pick(reply, &envelope_paths, &mut reader.memory)?.unwrap_or(Json::Null);
        let records = match (&returns.shape, reply.kind()) {
            (ResultShape::Rows { list, .. }, _) => reader.rows(reply, list, max_rows)?,
            (ResultShape::Record, JsonKind::Object) => Some(vec![reader.record(reply)?]),
            (ResultShape::Text, JsonKind::Scalar) => Some(vec![reply.to_json(&mut reader.memory)?]),
            (ResultShape::Record | ResultShape::Text, _) => None,
        };
        let parsed_bytes = limits::PARSED_BYTES - reader.memory.0;
        let has_body = reply.kind() != JsonKind::Null;
        Ok(Self { records, envelope, has_body, is_truncated: reader.is_truncated, parsed_bytes })
    }

    /// Of a reply in which something that the tool returns cannot be read.
    pub fn unreadable() -> Self {
        Self { records: None, envelope: Json::Null, has_body: false, is_truncated: false, parsed_bytes: 0 }
    }

    /// The single values that say how a call ended, what its system calls it, and how to ask about it later. They are
    /// kept apart from what is returned, so that no size of result can crowd them out.
    pub fn status_of(reply: impl JsonNode, tool: &Tool) -> Result<Json, JsonError> {
        let mut paths = Vec::new();
        for path in Self::status_paths(tool) {
            if reply.at(&path)?.is_some_and(|value| value.kind() == JsonKind::Scalar) {
                paths.push(path);
            }
        }
        let paths = Vec::from_iter(paths.iter().map(FieldPath::steps));
        Ok(pick(reply, &paths, &mut MemoryLeft(usize::MAX))?.unwrap_or(Json::Null))
    }

    /// Where a reply has what [`Self::status_of`] keeps.
    pub fn status_paths(tool: &Tool) -> Vec<FieldPath> {
        let mut paths = Vec::from_iter(tool.outcomes().map(|outcomes| outcomes.field.clone()));
        if let Some(write) = &tool.write {
            let references = write.reconcile.iter().flat_map(|reconcile| reconcile.query.references());
            let of_result = references.filter(|reference| reference.root == Root::Result);
            paths.extend(of_result.map(|reference| ReferenceStep::to_path(&reference.steps)));
            paths.extend(write.reference.body_path().cloned());
        }
        paths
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
    pub fn map(self, change: impl Fn(Json) -> Json) -> Self {
        let records = self.records.map(|records| records.into_iter().map(&change).collect());
        Self { records, envelope: change(self.envelope), ..self }
    }
}

/// Takes a tool's fields out of records, for as long as there is memory.
struct RecordReader<'a> {
    paths: &'a [&'a [PathStep]],
    memory: MemoryLeft,
    is_truncated: bool,
}

impl RecordReader<'_> {
    /// A field at the top is given whole or not at all.
    fn record(&mut self, record: impl JsonNode) -> Result<Json, JsonError> {
        let mut kept = Vec::new();
        for (name, field) in record.fields(|name| !paths_below(self.paths, name).is_empty())? {
            if let Some(part) = self.pick_if_it_fits(field, &paths_below(self.paths, &name))? {
                kept.push((name, part));
            }
        }
        Ok(Json::object(kept))
    }

    /// A row is given whole or not at all, and none is given after one that was left out.
    fn rows(&mut self, reply: impl JsonNode, list: &ListPath, max_rows: usize) -> Result<Option<Vec<Json>>, JsonError> {
        // No body at all, as with 204, is no rows too.
        let found = if reply.kind() == JsonKind::Null { Some(reply) } else { reply.at(list.path())? };
        let Some(rows) = found else {
            return Ok(list.is_left_out_of(reply)?.then(Vec::new));
        };
        if !matches!(rows.kind(), JsonKind::Array | JsonKind::Null) {
            return Ok(None);
        }

        let mut kept = Vec::new();
        rows.for_each_item(&mut |row| {
            if self.is_truncated || kept.len() > max_rows {
                return Ok(());
            }
            self.is_truncated = self.memory.take(Json::object_bytes(0)).is_err();
            let row = self.pick_if_it_fits(row, self.paths)?;
            if !self.is_truncated {
                kept.push(row.unwrap_or(Json::Null));
            }
            Ok(())
        })?;
        Ok(Some(kept))
    }

    fn pick_if_it_fits(&mut self, node: impl JsonNode, paths: &[&[PathStep]]) -> Result<Option<Json>, JsonError> {
        let left_before = self.memory.0;
        match pick(node, paths, &mut self.memory) {
            Err(JsonError::TooLarge) => {
                self.memory.0 = left_before;
                self.is_truncated = true;
                Ok(None)
            }
            picked => picked,
        }
    }
}

#[cfg(test)]
mod tests {
    use remit_types::raw_json::RawJson;

    use super::*;

    fn returns(rows: Option<&str>) -> Returns {
        let rows_at = |path: &str| ResultShape::Rows { list: ListPath::Required(path.parse().unwrap()), max_rows: 9 };
        Returns {
            shape: rows.map_or(ResultShape::Record, rows_at),
            fields: ["id", "text.a[]"].map(str::to_owned).into(),
            nested: [("text.a[]".to_owned(), "text.a[]".parse().unwrap())].into(),
            ..Returns::default()
        }
    }

    #[test]
    fn text_gives_the_same_excerpt_as_the_parsed_reply() {
        let list = r#"[{"id": 1.50, "card": "4000"}, 7, {"text": {"a": [null]}, "\u0069d": "x"}, {}, {"id": 5}]"#;
        let enveloped = format!(r#"{{"page": {{"rows": {list}}}, "pages": [{list}], "id": 2, "text": "é"}}"#);
        for reply in [list, &enveloped, "3", "null"] {
            for rows in [None, Some("."), Some("page.rows"), Some("pages[-1]"), Some("page"), Some("id.rows")] {
                for max_rows in [0, 2, 9] {
                    let of_text = ReplyExcerpt::of(RawJson::parse(reply).unwrap(), &returns(rows), max_rows);
                    let of_parsed = ReplyExcerpt::of(&Json::parse(reply).unwrap(), &returns(rows), max_rows);
                    assert_eq!(of_text.unwrap().records, of_parsed.unwrap().records, "{reply} {rows:?} {max_rows}");
                }
            }
        }
    }

    #[test]
    fn rows_that_would_take_too_much_memory_are_cut_and_say_so() {
        let reply = format!("[{}{{}}]", r#"{"id":0},"#.repeat(100_000));
        let excerpt = ReplyExcerpt::of(RawJson::parse(&reply).unwrap(), &returns(Some(".")), usize::MAX).unwrap();
        let rows = excerpt.records.unwrap().len();
        assert!(excerpt.is_truncated && (30_000..40_000).contains(&rows), "{rows}");
    }

    #[test]
    fn a_returned_field_that_appears_twice_is_refused() {
        let reply = RawJson::parse(r#"[{"id": 1, "\u0069d": 2}]"#).unwrap();
        assert!(matches!(ReplyExcerpt::of(reply, &returns(Some(".")), 9), Err(JsonError::RepeatedKey)));
    }
}
