//! A statement that is written once, for both databases and for any number of rows.

/// Its body reads the table `given`, which has these columns, and then `place`: each row's number, from 1.
///
/// PostgreSQL gets all the rows at once, as one array for each column. SQLite runs it once for each row.
#[derive(Debug)]
pub(crate) struct Statement {
    pub(crate) given: &'static [(&'static str, ColumnType)],
    pub(crate) body: &'static str,
    /// In place of `body`, where SQLite lacks something that it uses.
    pub(crate) sqlite_body: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ColumnType {
    Integer,
    Text,
    Bytes,
}

impl Statement {
    pub(crate) const fn new(given: &'static [(&'static str, ColumnType)], body: &'static str) -> Self {
        Self { given, body, sqlite_body: None }
    }

    pub(crate) const fn on_sqlite(self, body: &'static str) -> Self {
        Self { sqlite_body: Some(body), ..self }
    }

    pub(super) fn for_postgres(&self) -> String {
        let array = |(number, (_, kind)): (usize, &(&str, ColumnType))| match kind {
            ColumnType::Integer => format!("${number}::bigint[]"),
            ColumnType::Text => format!("${number}::text[]"),
            ColumnType::Bytes => format!("${number}::bytea[]"),
        };
        let arrays = Vec::from_iter((1..).zip(self.given).map(array)).join(", ");
        let rows = if arrays.is_empty() {
            "SELECT 1".to_owned()
        } else {
            format!("SELECT * FROM unnest({arrays}) WITH ORDINALITY")
        };
        self.with_given(&rows, self.body)
    }

    pub(super) fn for_sqlite(&self) -> String {
        let parameters = vec!["?"; self.given.len() + 1].join(", ");
        self.with_given(&format!("VALUES ({parameters})"), self.sqlite_body.unwrap_or(self.body))
    }

    fn with_given(&self, rows: &str, body: &str) -> String {
        let columns = Vec::from_iter(self.given.iter().map(|(name, _)| *name).chain(["place"])).join(", ");
        format!("WITH RECURSIVE given ({columns}) AS ({rows}) {body}")
    }
}
