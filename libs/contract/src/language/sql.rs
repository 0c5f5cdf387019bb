//! A SQL statement. Its text is the bundle's own, and values only ever reach the database as bound parameters.

use serde::{Deserialize, Serialize};

/// SQL text with parameters in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SqlStatement(pub Vec<SqlPart>);

/// One part of a [`SqlStatement`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SqlPart {
    /// SQL, as the bundle has it.
    Text(String),
    /// The index of a value.
    Parameter(usize),
}

impl SqlStatement {
    /// With `$1`, `$2` and so on, which both databases take.
    pub fn to_numbered_sql(&self) -> String {
        self.to_sql(|index| format!("${}", index + 1))
    }

    /// The SQL text, with `placeholder` giving the mark for each parameter's index.
    pub fn to_sql(&self, placeholder: impl Fn(usize) -> String) -> String {
        let write = |part: &SqlPart| match part {
            SqlPart::Text(text) => text.clone(),
            SqlPart::Parameter(index) => placeholder(*index),
        };
        self.0.iter().map(write).collect()
    }
}

/// One text for every spelling that a column might convert to the same value, such as `7`, `07`, ` +7.0` and `0x7`.
pub(crate) fn canonical_sql_value(text: &str) -> String {
    let text = text.trim().to_lowercase();

    let bare_uuid = text.replace(['-', '{', '}'], "");
    if bare_uuid.len() == 32 && bare_uuid.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return bare_uuid;
    }

    let digits = text.replace('_', "");
    for (prefix, radix) in [("", 10), ("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(rest) = digits.trim_start_matches('+').strip_prefix(prefix)
            && let Ok(integer) = i128::from_str_radix(rest, radix)
        {
            return integer.to_string();
        }
    }

    match digits.parse::<f64>() {
        Ok(number) if number.is_finite() => number.to_string(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::canonical_sql_value;

    #[test]
    fn spellings_that_a_database_merges_are_one_identity() {
        for text in ["7", "07", " +7 ", "7.0", "7e0", "0x7", "0_7", "7.00000000000000000000001"] {
            assert_eq!(canonical_sql_value(text), "7", "{text}");
        }
        assert_eq!(
            canonical_sql_value("{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}"),
            canonical_sql_value("a0eebc999c0b4ef8bb6d6bb9bd380a11")
        );
        assert_ne!(canonical_sql_value("9007199254740993"), canonical_sql_value("9007199254740992"));
    }
}
