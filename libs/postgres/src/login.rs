//! Who logs in, to which database, and with what options.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use url::Url;

use crate::endpoint::PostgresEndpoint;
use crate::error::PostgresSettingsError;
use crate::password_file::{self, PasswordQuery};
use crate::settings::Parameters;

/// A parameter counts before the address's own part, and that before a variable.
///
/// The startup message names no setting that was not asked for, since a pooler refuses those that it does not know.
pub(crate) fn resolve(
    address: &Url,
    parameters: &Parameters,
    endpoint: &PostgresEndpoint,
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<Config, PostgresSettingsError> {
    let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
    let setting =
        |parameter: &'static str, part: &str, variable_name: &str| -> Result<Option<String>, PostgresSettingsError> {
            let part = percent_decode_str(part).decode_utf8().map_err(|_| PostgresSettingsError::NotUtf8(parameter))?;
            let written = parameters.get(parameter).unwrap_or(&part);
            Ok(if written.is_empty() { variable(variable_name) } else { Some(written.to_owned()) })
        };

    let user = match setting("user", address.username(), "PGUSER")? {
        Some(user) => user,
        None => whoami::username().or(Err(PostgresSettingsError::NoUser))?,
    };
    let database = setting("dbname", address.path().trim_start_matches('/'), "PGDATABASE")?;
    let database = database.unwrap_or_else(|| user.clone());
    let password = setting("password", address.password().unwrap_or_default(), "PGPASSWORD")?.or_else(|| {
        let home = variable("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let files = [variable("PGPASSFILE").map(PathBuf::from), home.map(|home| home.join(".pgpass"))];
        let hosts = host_names(parameters, endpoint);
        let query = PasswordQuery { hosts: &hosts, port: endpoint.port(), database: &database, user: &user };
        files.iter().flatten().find_map(|file| password_file::find(file, &query))
    });

    let mut config = Config::new();
    // The driver is handed a stream whose TLS is already made.
    config.ssl_mode(SslMode::Disable).user(user).dbname(database);
    if let Some(password) = password {
        config.password(password);
    }
    if let Some(name) = setting("application_name", "", "PGAPPNAME")? {
        config.application_name(name);
    }
    let options = Vec::from_iter(variable("PGOPTIONS").into_iter().chain(parameters.iter().filter_map(as_option)));
    if !options.is_empty() {
        config.options(options.join(" "));
    }
    Ok(config)
}

/// What a password file may call the server.
fn host_names<'a>(parameters: &'a Parameters, endpoint: &'a PostgresEndpoint) -> Vec<&'a str> {
    match endpoint {
        PostgresEndpoint::Unix { folder, .. } => folder.to_str().into_iter().chain(["localhost"]).collect(),
        PostgresEndpoint::Tcp { host, .. } => vec![parameters.get("host").unwrap_or(host)],
    }
}

/// `options` as it is, and `options[NAME]=VALUE` as `-c NAME=VALUE`.
fn as_option((parameter, value): (&str, &str)) -> Option<String> {
    if parameter == "options" {
        return Some(value.to_owned());
    }
    let name = parameter.strip_prefix("options[")?.strip_suffix(']')?;
    let escaped = format!("{name}={value}").replace('\\', r"\\").replace(' ', r"\ ");
    Some(format!("-c {escaped}"))
}
