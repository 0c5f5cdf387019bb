//! PostgreSQL's `CALL`, which cannot stand inside a query that would turn its row into JSON.

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArgumentBuffer, PgRow, PgTypeInfo};
use sqlx::{AssertSqlSafe, Column, Encode, PgConnection, Postgres, Row, Type, ValueRef};

/// The value of an `OUT` parameter, in the binary form in which it came, to be sent back as it is.
struct OutValue<'a> {
    kind: PgTypeInfo,
    bytes: Option<&'a [u8]>,
}

/// Whether the first word of `statement`, after any comments, is `CALL`.
pub(super) fn is_call(statement: &str) -> bool {
    let mut rest = statement.trim_start();
    while rest.starts_with("--") || rest.starts_with("/*") {
        let end = if rest.starts_with("--") { "\n" } else { "*/" };
        rest = rest.split_once(end).map_or("", |(_, after)| after.trim_start());
    }
    let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next();
    word.is_some_and(|word| word.eq_ignore_ascii_case("call"))
}

/// A procedure's `OUT` and `INOUT` parameters as a JSON object. The server writes it, as it does any other row.
pub(super) async fn outputs_as_json(connection: &mut PgConnection, outputs: &PgRow) -> sqlx::Result<String> {
    let columns = outputs
        .columns()
        .iter()
        .map(|column| format!("${} AS \"{}\"", column.ordinal() + 1, column.name().replace('"', "\"\"")));
    let columns = Vec::from_iter(columns).join(", ");
    let text = format!("SELECT row_to_json(remit_row.*)::text FROM (SELECT {columns}) AS remit_row");

    let mut query = sqlx::query_scalar(AssertSqlSafe(text));
    for column in outputs.columns() {
        let value = outputs.try_get_raw(column.ordinal())?;
        let bytes = if value.is_null() { None } else { Some(value.as_bytes().map_err(sqlx::Error::Decode)?) };
        query = query.bind(OutValue { kind: column.type_info().clone(), bytes });
    }
    query.fetch_one(connection).await
}

impl Type<Postgres> for OutValue<'_> {
    /// Never used, since each value says which type it [produces](Encode::produces).
    fn type_info() -> PgTypeInfo {
        <[u8] as Type<Postgres>>::type_info()
    }
}

impl Encode<'_, Postgres> for OutValue<'_> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        let Some(bytes) = self.bytes else { return Ok(IsNull::Yes) };
        buffer.extend_from_slice(bytes);
        Ok(IsNull::No)
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(self.kind.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_known_by_its_first_word() {
        for (statement, expected) in [
            ("CALL pay($1)", true),
            (" -- pays\n /* once */ call\"Pay\"()", true),
            ("CALL/**/pay()", true),
            ("SELECT call FROM calls", false),
            ("-- CALL pay()\nSELECT 1", false),
            ("call_back", false),
            ("/* CALL", false),
        ] {
            assert_eq!(is_call(statement), expected, "{statement}");
        }
    }
}
