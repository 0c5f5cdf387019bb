//! Which field of a record each column becomes.

use std::collections::BTreeSet;

use super::error::StatementError;

/// Marks a column of SQLite whose text is JSON. It is no part of the field's name.
pub(super) const JSON_SUFFIX: &str = ":json";

/// A record has one value for each name, and no rule may rest on which of two columns that is.
pub(super) fn require_distinct<'a>(columns: impl Iterator<Item = &'a str>) -> Result<(), StatementError> {
    let mut fields = BTreeSet::new();
    for column in columns {
        let field = column.strip_suffix(JSON_SUFFIX).unwrap_or(column);
        if !fields.insert(field) {
            return Err(StatementError::RepeatedColumn(field.to_owned()));
        }
    }
    // In a view or a subquery, SQLite renames the second `status` to `status:1`.
    match fields.iter().filter_map(|field| without_number(field)).find(|original| fields.contains(original)) {
        Some(original) => Err(StatementError::RepeatedColumn(original.to_owned())),
        None => Ok(()),
    }
}

fn without_number(field: &str) -> Option<&str> {
    let (name, number) = field.rsplit_once(':')?;
    number.parse::<u32>().is_ok().then_some(name)
}
