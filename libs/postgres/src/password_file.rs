//! libpq's password file, whose lines are `HOST:PORT:DATABASE:USER:PASSWORD`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// What a line must match.
pub(crate) struct PasswordQuery<'a> {
    /// Any one of them will do.
    pub(crate) hosts: &'a [&'a str],
    pub(crate) port: u16,
    pub(crate) database: &'a str,
    pub(crate) user: &'a str,
}

/// The password on the first line that matches. As in libpq, a file that others may read is passed over.
pub(crate) fn find(file: &Path, query: &PasswordQuery<'_>) -> Option<String> {
    if fs::metadata(file).ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!(file = %file.display(), "the password file is ignored, since others may use it. Set its mode to 600");
        return None;
    }
    let bytes = fs::read(file).ok()?;
    String::from_utf8_lossy(&bytes).lines().find_map(|line| password_on(line, query))
}

fn password_on(line: &str, query: &PasswordQuery<'_>) -> Option<String> {
    if line.starts_with('#') {
        return None;
    }
    let [host, port, database, user, password] = fields(line).try_into().ok()?;
    let matches = |field: &str, wanted: &str| field == "*" || field == wanted;
    let is_match = query.hosts.iter().any(|wanted| matches(&host, wanted))
        && matches(&port, &query.port.to_string())
        && matches(&database, query.database)
        && matches(&user, query.user);
    is_match.then_some(password)
}

/// A backslash escapes the next character. The fifth field runs to the end of the line.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.extend(characters.next()),
            ':' if fields.len() < 4 => fields.push(std::mem::take(&mut field)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_its_password_only_if_every_field_matches() {
        let query = PasswordQuery { hosts: &["::1"], port: 5432, database: "ledger", user: "remit" };
        for (line, expected) in [
            (r"\:\:1:5432:ledger:remit:a\:b\\c", Some(r"a:b\c")),
            ("*:*:*:*:a:b", Some("a:b")),
            ("db:*:*:*:secret", None),
            ("*:5433:*:*:secret", None),
            ("*:*:other:*:secret", None),
            ("*:*:*:other:secret", None),
            ("*:*:*:secret", None),
            ("#*:*:*:*:secret", None),
        ] {
            assert_eq!(password_on(line, &query).as_deref(), expected, "{line}");
        }
    }
}
