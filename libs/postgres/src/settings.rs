//! What an address, libpq's variables and its default files say together about where a server is, and how it is known.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use remit_types::database_location::DatabaseLocation;
use url::Url;

use crate::endpoint::{PostgresEndpoint, socket_name};
use crate::error::PostgresSettingsError;
use crate::tls::{TlsSettings, TrustedAuthorities};

const DEFAULT_PORT: u16 = 5432;
/// Where a server's socket is looked for, when no host is named.
const SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/private/tmp", "/tmp"];

/// Each stands in for a parameter that the address lacks. Those for the user and the database are read at login.
const VARIABLES: [(&str, &str); 19] = [
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGREQUIRESSL", "requiressl"),
    ("PGSERVICE", "service"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLCERTMODE", "sslcertmode"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
];

pub(crate) struct ConnectionSettings {
    /// For sqlx. With a pin, it has sqlx speak plain text, and still lacks the relay's socket.
    pub(crate) driver_url: Url,
    pub(crate) endpoint: PostgresEndpoint,
    pub(crate) parameters: Parameters,
}

/// libpq's parameters, by name. None has an empty value.
pub(crate) struct Parameters(BTreeMap<String, String>);

impl ConnectionSettings {
    pub(crate) fn resolve(
        address: &Url,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, PostgresSettingsError> {
        let written = Parameters::of(address);
        let mut parameters = Parameters::of(address);
        parameters.fill_in(environment)?;
        let mode = ssl_mode(&written, &parameters).to_owned();
        parameters.set("sslmode", &mode);
        // The variables may contradict the address, or each other.
        if !parameters.is_for_a_socket() {
            require_valid(&parameters.written_into(address))?;
        }
        let endpoint = endpoint(&parameters, environment)?;
        if endpoint.pinned_tls().is_some() {
            parameters.set("sslmode", "disable");
        }
        // Or sqlx would read PGSSLROOTCERT, and trust that too.
        parameters.set("sslrootcert", "/dev/null");
        Ok(Self { driver_url: parameters.written_into(address), endpoint, parameters })
    }
}

/// PostgreSQL's own default would talk to any server that answers, and fall back to plain text.
fn ssl_mode<'a>(written: &'a Parameters, all: &'a Parameters) -> &'a str {
    if all.is_for_a_socket() {
        return "disable";
    }
    if let Some(mode) = written.get("sslmode") {
        return mode;
    }
    // A variable may be meant for another program, so it never weakens this.
    if !all.is_for_loopback() || written.get("sslrootcert").is_some() {
        return "verify-full";
    }
    match (all.get("sslmode"), all.get("sslrootcert")) {
        (Some(mode), _) => mode,
        (None, Some(_)) => "verify-full",
        (None, None) => "prefer",
    }
}

fn endpoint(
    parameters: &Parameters,
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<PostgresEndpoint, PostgresSettingsError> {
    let port = parameters.get("port").unwrap_or_default().parse().or(Err(PostgresSettingsError::Port))?;
    let mode = parameters.get("sslmode");
    let needs_tls = matches!(mode, Some("require" | "verify-ca" | "verify-full"));
    let socket_folder = match parameters.get("host") {
        Some(host) => parameters.is_for_a_socket().then_some(host),
        None if needs_tls => None,
        None => SOCKET_FOLDERS.into_iter().find(|folder| Path::new(folder).join(socket_name(port)).exists()),
    };
    if let Some(folder) = socket_folder {
        return Ok(PostgresEndpoint::Unix { folder: folder.into(), port });
    }

    let name = parameters.get("host").unwrap_or("localhost");
    let host = parameters.get("hostaddr").unwrap_or(name).to_owned();
    if matches!(mode, Some("disable" | "allow")) {
        return Ok(PostgresEndpoint::Tcp { host, port, tls: None });
    }
    let tls = TlsSettings {
        name: name.to_owned(),
        verifies_name: mode == Some("verify-full"),
        authorities: if needs_tls { authorities(parameters, environment)? } else { TrustedAuthorities::Unchecked },
        is_optional: !needs_tls,
        client_certificate: parameters.get("sslcert").map(PathBuf::from),
        client_key: parameters.get("sslkey").map(PathBuf::from),
    };
    Ok(PostgresEndpoint::Tcp { host, port, tls: Some(tls) })
}

/// As in libpq, a file of authorities makes `require` verify the chain.
fn authorities(
    parameters: &Parameters,
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<TrustedAuthorities, PostgresSettingsError> {
    let default_file = |name: &str| {
        let path = Path::new(&environment("HOME")?).join(".postgresql").join(name);
        // A link to nothing counts, and fails when it is read.
        path.symlink_metadata().is_ok().then_some(path)
    };
    let file = match parameters.get("sslrootcert") {
        Some("system") => return Ok(TrustedAuthorities::Machine),
        Some(path) => Some(PathBuf::from(path)),
        None => default_file("root.crt"),
    };
    let Some(file) = file else {
        return match parameters.get("sslmode") {
            Some("require") => Ok(TrustedAuthorities::Unchecked),
            // The machine's authorities vouch for anybody's server, under its own name.
            Some("verify-ca") => Err(PostgresSettingsError::VerifyCaWithoutFile),
            _ => Ok(TrustedAuthorities::Machine),
        };
    };
    if default_file("root.crl").is_some() {
        return Err(PostgresSettingsError::RevocationList);
    }
    Ok(TrustedAuthorities::File(file))
}

fn require_valid(address: &Url) -> Result<(), PostgresSettingsError> {
    address.as_str().parse::<DatabaseLocation>().map(drop).map_err(PostgresSettingsError::Address)
}

impl Parameters {
    /// With the host and the port among them, wherever the address has those.
    fn of(address: &Url) -> Self {
        let mut parameters = BTreeMap::new();
        if let Some(host) = address.host_str() {
            let host = percent_encoding::percent_decode_str(host).decode_utf8().unwrap_or(host.into());
            parameters.insert("host".to_owned(), host.trim_matches(['[', ']']).to_owned());
        }
        if let Some(port) = address.port() {
            parameters.insert("port".to_owned(), port.to_string());
        }
        parameters.extend(address.query_pairs().into_owned());
        parameters.retain(|_, value| !value.is_empty());
        Self(parameters)
    }

    fn fill_in(&mut self, environment: &dyn Fn(&str) -> Option<String>) -> Result<(), PostgresSettingsError> {
        for (variable, name) in VARIABLES {
            let Some(value) = environment(variable).filter(|value| !value.is_empty()) else { continue };
            if self.get(name).is_some() {
                continue;
            }
            let alone = Url::parse_with_params("postgres://", [(name, &value)]).map_err(PostgresSettingsError::Url)?;
            match alone.as_str().parse() {
                Ok(DatabaseLocation::Postgres(kept)) => self.0.extend(kept.query_pairs().into_owned()),
                Ok(DatabaseLocation::Sqlite(_)) => {}
                Err(cause) => return Err(PostgresSettingsError::Variable { name: variable, cause }),
            }
        }
        self.0.entry("port".to_owned()).or_insert(DEFAULT_PORT.to_string());
        if let Some(address) = self.0.get("hostaddr").cloned() {
            self.0.entry("host".to_owned()).or_insert(address);
        }
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// libpq has no TLS on a Unix socket.
    fn is_for_a_socket(&self) -> bool {
        self.get("host").is_some_and(|host| host.starts_with('/'))
    }

    /// With no host at all, a connection stays on this machine.
    fn is_for_loopback(&self) -> bool {
        let Some(host) = self.get("hostaddr").or(self.get("host")) else { return true };
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    fn written_into(&self, address: &Url) -> Url {
        let mut url = address.clone();
        url.query_pairs_mut().clear().extend_pairs(&self.0);
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mode, or else what the server is pinned to.
    fn resolve(address: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        let Ok(DatabaseLocation::Postgres(address)) = address.parse() else { panic!("{address}") };
        let environment =
            |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string());
        let settings = ConnectionSettings::resolve(&address, &environment).map_err(|error| error.to_string())?;
        Ok(match settings.endpoint.pinned_tls() {
            Some(TlsSettings { authorities: TrustedAuthorities::File(file), verifies_name: true, name, .. }) => {
                format!("{} for {name}", file.display())
            }
            Some(TlsSettings { authorities: TrustedAuthorities::File(file), .. }) => file.display().to_string(),
            _ => Parameters::of(&settings.driver_url).get("sslmode").unwrap().to_owned(),
        })
    }

    #[test]
    fn a_remote_database_is_verified_unless_its_address_says_otherwise() {
        for (address, variables, expected) in [
            ("postgres://remit@db.internal/remit", &[][..], "verify-full"),
            ("postgres://remit@localhost/remit?host=db.internal", &[], "verify-full"),
            ("postgres:///remit?hostaddr=192.0.2.1&host=localhost", &[], "verify-full"),
            ("postgres://remit@localhost/remit", &[("PGHOSTADDR", "192.0.2.1")], "verify-full"),
            ("postgres:///remit", &[("PGHOST", "db.internal")], "verify-full"),
            ("postgres://remit@db.internal/remit", &[("PGSSLMODE", "disable")], "verify-full"),
            ("postgres://remit@db.internal/remit?sslmode=", &[], "verify-full"),
            ("postgres://remit@db.internal/remit?sslmode=disable", &[], "disable"),
            ("postgres://remit@127.0.0.1:5432/remit", &[], "prefer"),
            ("postgres://remit@127.0.0.1:5432/remit", &[("PGSSLMODE", "require")], "require"),
            ("postgres://remit@[::1]/remit", &[], "prefer"),
            ("postgres:///remit?host=/run/postgresql", &[("PGSSLROOTCERT", "system")], "disable"),
            ("postgres://%2Frun%2Fpostgresql/remit", &[], "disable"),
        ] {
            assert_eq!(resolve(address, variables).unwrap(), expected, "{address} {variables:?}");
        }
    }

    #[test]
    fn a_file_of_authorities_pins_the_server_wherever_it_is_named() {
        for (address, variables, expected) in [
            ("postgres://db/?sslrootcert=ca.pem", &[][..], "ca.pem for db"),
            ("postgres://localhost/?sslrootcert=ca.pem", &[], "ca.pem for localhost"),
            ("postgres://db/?sslrootcert=ca.pem&sslmode=require", &[], "ca.pem"),
            ("postgres://db/?sslrootcert=ca.pem&sslmode=verify-ca", &[("PGSSLROOTCERT", "other.pem")], "ca.pem"),
            ("postgres://db/?sslmode=require", &[("PGSSLROOTCERT", "ca.pem")], "ca.pem"),
            ("postgres://db/?sslmode=require", &[], "require"),
            ("postgres://localhost/?sslrootcert=system", &[("PGSSLROOTCERT", "ca.pem")], "verify-full"),
        ] {
            assert_eq!(resolve(address, variables).unwrap(), expected, "{address} {variables:?}");
        }
    }

    #[test]
    fn what_would_protect_less_than_it_says_is_refused() {
        for (address, variables, advice) in [
            ("postgres://db/?sslmode=verify-ca", &[][..], "needs `sslrootcert=FILE`"),
            ("postgres://db/?sslmode=require", &[("PGSSLROOTCERT", "system")], "needs `sslmode=verify-full`"),
            ("postgres://db/?sslmode=prefer", &[("PGSSLROOTCERT", "ca.pem")], "would pin nothing"),
            ("postgres://localhost/", &[("PGSSLMODE", "verify")], "PGSSLMODE"),
            ("postgres://db/", &[("PGCHANNELBINDING", "require")], "PGCHANNELBINDING"),
            ("postgres://db/", &[("PGSSLCRL", "revoked.pem")], "PGSSLCRL"),
        ] {
            let refusal = resolve(address, variables).unwrap_err();
            assert!(refusal.contains(advice), "{address}: {refusal}");
        }
    }
}
