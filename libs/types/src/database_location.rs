//! Where a database is, and the parameters of a PostgreSQL address. The driver ignores parameters that it does not
//! know, so they are refused here.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use url::Url;

use crate::database_location;

const HONOURED: [&str; 13] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

/// The driver's own spellings.
const ALIASES: [(&str, &str); 5] = [
    ("ssl-ca", "sslrootcert"),
    ("ssl-cert", "sslcert"),
    ("ssl-key", "sslkey"),
    ("ssl-mode", "sslmode"),
    ("ssl-root-cert", "sslrootcert"),
];

const SSL_MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/// Values that ask for nothing but what Remit does anyway.
const ALREADY_MET: [(&str, &[&str]); 10] = [
    ("channel_binding", &["disable", "prefer"]),
    ("client_encoding", &["UTF8", "UTF-8"]),
    ("gssencmode", &["disable", "prefer"]),
    ("load_balance_hosts", &["disable"]),
    ("requiressl", &["0"]),
    ("ssl_min_protocol_version", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcertmode", &["allow"]),
    ("sslcompression", &["0"]),
    ("sslnegotiation", &["postgres"]),
    ("target_session_attrs", &["any"]),
];

/// The same address, with each parameter once and under libpq's name. As in libpq, the last of two counts.
pub fn normalize_postgres_url(mut url: Url) -> Result<Url, DatabaseLocationError> {
    let mut parameters = BTreeMap::new();
    for (written, value) in url.query_pairs() {
        let name = ALIASES.iter().find(|(alias, _)| *alias == written).map_or(&*written, |(_, name)| name);
        if HONOURED.contains(&name) || name.starts_with("options[") && name.ends_with(']') {
            parameters.insert(name.to_owned(), value.into_owned());
        } else if !is_already_met(name, &value) {
            return Err(DatabaseLocationError::Unsupported(unsupported_parameter(name)));
        }
    }
    if url.host_str().into_iter().chain(parameters.get("host").map(String::as_str)).any(|host| host.contains(',')) {
        return Err(unsupported("Remit connects to one host. Name the one that always leads to the primary"));
    }
    check_tls(parameters.get("sslmode").map(String::as_str), parameters.get("sslrootcert").map(String::as_str))?;
    url.set_query(None);
    if !parameters.is_empty() {
        url.query_pairs_mut().extend_pairs(parameters);
    }
    Ok(url)
}

fn is_already_met(name: &str, value: &str) -> bool {
    let values = ALREADY_MET.iter().filter(|(known, _)| *known == name).flat_map(|(_, values)| *values);
    values.into_iter().any(|met| met.eq_ignore_ascii_case(value))
}

fn check_tls(mode: Option<&str>, authorities: Option<&str>) -> Result<(), DatabaseLocationError> {
    let Some(mode) = mode.filter(|mode| !mode.is_empty()) else { return Ok(()) };
    if !SSL_MODES.contains(&mode) {
        return Err(unsupported(&format!("`sslmode` is one of {}", SSL_MODES.join(", "))));
    }
    // Anybody can get a certificate from a public authority, so there only the name in it proves anything.
    if authorities == Some("system") && mode != "verify-full" {
        return Err(unsupported("`sslrootcert=system` needs `sslmode=verify-full`"));
    }
    if authorities.is_some_and(|path| !path.is_empty()) && matches!(mode, "allow" | "prefer") {
        let problem = format!("`sslmode={mode}` falls back to plain text, so `sslrootcert` would pin nothing");
        return Err(unsupported(&format!("{problem}. Write `sslmode=verify-full`")));
    }
    Ok(())
}

fn unsupported_parameter(name: &str) -> String {
    let instead = match name {
        "channel_binding" | "gssencmode" | "require_auth" | "requiressl" => {
            "Remove it, and have the server prove who it is with `sslmode=verify-full`"
        }
        "sslcrl" | "sslcrldir" => "Remove it, and keep only authorities that you still trust in `sslrootcert`",
        "target_session_attrs" => "Remove it, and name a host that always leads to the primary",
        "connect_timeout" => "Remove it: Remit has its own deadlines",
        "passfile" => "Remove it, and set PGPASSFILE",
        "service" => "Remove it, and write the service's parameters in the address",
        // A password with a bare `&` in it ends in what looks like a parameter.
        _ if !name.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte)) => {
            return "the address has a parameter that Remit does not know. Percent-encode any `&` in a value"
                .to_owned();
        }
        _ => &format!("Remove it. It takes {}", HONOURED.join(", ")),
    };
    format!("Remit would not honour this `{name}`. {instead}")
}

fn unsupported(advice: &str) -> DatabaseLocationError {
    DatabaseLocationError::Unsupported(advice.to_owned())
}

/// Where a database is.
#[derive(Clone)]
pub enum DatabaseLocation {
    /// Its query has each parameter once, under libpq's name. It does not yet say all that a connection must do.
    Postgres(Url),
    /// The path of a SQLite file.
    Sqlite(PathBuf),
}

/// It never repeats the address, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseLocationError {
    /// It is neither a PostgreSQL URL nor a SQLite path.
    #[error("a database is `postgres://USER@HOST/DATABASE`, or `sqlite:` and the path of a file")]
    Malformed,
    /// It asks for something that Remit would not do. The text says what to write.
    #[error("{0}")]
    Unsupported(String),
}

impl FromStr for DatabaseLocation {
    type Err = DatabaseLocationError;

    fn from_str(text: &str) -> Result<Self, DatabaseLocationError> {
        match text.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                database_location::normalize_postgres_url(text.parse().or(Err(DatabaseLocationError::Malformed))?)
                    .map(Self::Postgres)
            }
            Some(("sqlite", path)) => Ok(Self::Sqlite(path.strip_prefix("//").unwrap_or(path).into())),
            _ => Err(DatabaseLocationError::Malformed),
        }
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for DatabaseLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Postgres(_) => f.write_str("PostgreSQL"),
            Self::Sqlite(path) => write!(f, "SQLite at {}", path.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(query: &str) -> Result<String, String> {
        let url = normalize_postgres_url(format!("postgres://remit@db/remit?{query}").parse().unwrap());
        url.map(|url| url.query().unwrap_or_default().to_owned()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_parameter_that_would_be_ignored_is_refused_with_what_to_write() {
        for (query, advice) in [
            ("sslmod=require", "`sslmod`. Remove it. It takes"),
            ("sslmode=verify_full", "verify-ca, verify-full"),
            ("sslmode=prefer&sslrootcert=ca.pem", "Write `sslmode=verify-full`"),
            ("sslmode=require&sslrootcert=system", "needs `sslmode=verify-full`"),
            ("channel_binding=require", "`channel_binding`. Remove it"),
            ("sslcrl=revoked.pem", "`sslcrl`. Remove it"),
            ("ssl_min_protocol_version=TLSv1.3", "`ssl_min_protocol_version`. Remove it"),
            ("target_session_attrs=read-write", "leads to the primary"),
            ("host=a,b", "one host"),
        ] {
            let refusal = check(query).unwrap_err();
            assert!(refusal.contains(advice), "{query}: {refusal}");
        }
        assert!(!check("password=a&Secret7").unwrap_err().contains("Secret7"));
    }

    #[test]
    fn each_parameter_is_kept_once_under_its_usual_name() {
        let query = "sslmode=disable&ssl-mode=require&ssl-ca=ca.pem&gssencmode=disable";
        assert_eq!(check(query).unwrap(), "sslmode=require&sslrootcert=ca.pem");
    }
}
