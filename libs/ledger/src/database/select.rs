//! A query that is put together from parts. Its text is always the code's own, and never holds a value.

use super::value::SqlValue;

#[derive(Clone, Debug)]
pub(crate) struct Select {
    pub(super) text: String,
    pub(super) values: Vec<SqlValue>,
}

impl Select {
    pub(crate) fn new(text: &'static str) -> Self {
        Self { text: text.to_owned(), values: Vec::new() }
    }

    pub(crate) fn push(mut self, text: &'static str) -> Self {
        self.text.extend([" ", text]);
        self
    }

    /// Adds a placeholder for `value`.
    pub(crate) fn bind(mut self, value: impl Into<SqlValue>) -> Self {
        self.values.push(value.into());
        self.text += &format!(" ${}", self.values.len());
        self
    }

    /// Adds `AND`, the `comparison` and the value, if there is one.
    pub(crate) fn and(self, comparison: &'static str, value: Option<impl Into<SqlValue>>) -> Self {
        match value {
            Some(value) => self.push("AND").push(comparison).bind(value),
            None => self,
        }
    }

    /// Requires `column` to be one of `values`. `None` requires nothing, and an empty list lets nothing through.
    pub(crate) fn and_in(self, column: &'static str, values: Option<impl IntoIterator<Item: Into<SqlValue>>>) -> Self {
        let Some(mut values) = values.map(IntoIterator::into_iter) else { return self };
        let Some(first) = values.next() else { return self.push("AND 1 = 0") };
        let opened = self.push("AND").push(column).push("IN (").bind(first);
        values.fold(opened, |select, value| select.push(",").bind(value)).push(")")
    }

    pub(crate) fn limit(self, rows: usize) -> Self {
        self.push("LIMIT").bind(rows)
    }
}
