//! A PostgreSQL server with certificates from several authorities, and Remit's own connections to it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use remit_postgres::PostgresServer;
use remit_postgres::connection::PostgresConnection;
use remit_types::database_location::DatabaseLocation;
use tempfile::TempDir;

use crate::support::command::run;
use crate::support::free_address;

pub(super) type Variables<'a> = &'a [(&'a str, &'a str)];

const WHO_MAY_LOG_IN: &str = "
hostssl all holder 127.0.0.1/32 cert
host all remit 127.0.0.1/32 trust
host all clerk 127.0.0.1/32 scram-sha-256
local all clerk scram-sha-256
";

/// A PostgreSQL server with TLS. Its folder has `private.pem`, the authority to pin, and `public.pem`, which stands for
/// the machine's own.
pub(super) struct TlsPostgres {
    pub(super) folder: TempDir,
    pub(super) port: u16,
}

fn params(name: &str, is_ca: bool) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    if is_ca {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    params
}

pub(super) fn program(name: &str) -> String {
    format!(
        "{}/{name}",
        std::env::var("REMIT_TEST_POSTGRES_BIN").expect("set REMIT_TEST_POSTGRES_BIN to initdb's folder")
    )
}

impl TlsPostgres {
    pub(super) async fn prepare() -> Self {
        let port = free_address().port();
        let postgres = Self { folder: TempDir::with_prefix("postgres").unwrap(), port };
        fs::set_permissions(postgres.folder.path(), Permissions::from_mode(0o777)).unwrap();
        for authority in ["private", "public"] {
            let issuer = CertifiedIssuer::self_signed(params(authority, true), KeyPair::generate().unwrap()).unwrap();
            postgres.save(&format!("{authority}.pem"), &issuer.pem());
            for name in ["localhost", "holder"] {
                let key = KeyPair::generate().unwrap();
                let certificate = params(name, false).signed_by(&key, &issuer).unwrap();
                postgres.save(&format!("{authority}-{name}.pem"), &(certificate.pem() + &key.serialize_pem()));
            }
        }
        let key = KeyPair::generate().unwrap();
        let own = params("localhost", true).self_signed(&key).unwrap().pem();
        postgres.save("own.pem", &own);
        postgres.save("own-localhost.pem", &(own + &key.serialize_pem()));
        postgres.save("empty.pem", "");
        postgres.save("home/.postgresql/root.crt", &fs::read_to_string(postgres.path("private.pem")).unwrap());
        postgres.save("hba.conf", WHO_MAY_LOG_IN);
        fs::set_permissions(postgres.path("private-holder.pem"), Permissions::from_mode(0o600)).unwrap();
        let initdb = ["--pgdata", "data", "--username", "remit", "--no-locale", "--no-sync"];
        run(postgres.as_owner(&program("initdb"), &initdb)).await.exits(0);
        postgres
    }

    /// With a certificate for `localhost` from this authority, or with no TLS.
    pub(super) async fn start(&self, authority: Option<&str>) {
        let mut options =
            format!("-h 127.0.0.1 -p {} -k {} -c hba_file={}", self.port, self.path(""), self.path("hba.conf"));
        if let Some(authority) = authority {
            let install = ["-m", "600", &format!("{authority}-localhost.pem"), "data/own.pem"];
            run(self.as_owner("install", &install)).await.exits(0);
            options += " -c ssl=on -c ssl_cert_file=own.pem -c ssl_key_file=own.pem -c ssl_ca_file=../private.pem";
        }
        let args = ["restart", "--pgdata", "data", "--mode", "fast", "--log", "log", "--options", &options];
        run(self.as_owner(&program("pg_ctl"), &args)).await.exits(0);
    }

    pub(super) fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub(super) fn save(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// PostgreSQL refuses to run as root.
    fn as_owner(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new("env");
        if self.folder.path().metadata().unwrap().uid() == 0 {
            command.args(["runuser", "-u", "postgres", "--"]);
        }
        command.arg(program).args(args).current_dir(&self.folder);
        command
    }
}

impl Drop for TlsPostgres {
    fn drop(&mut self) {
        drop(self.as_owner(&program("pg_ctl"), &["stop", "--pgdata", "data", "--mode", "immediate"]).output());
    }
}

pub(super) fn server(url: &str, variables: Variables<'_>) -> Result<PostgresServer, String> {
    let DatabaseLocation::Postgres(url) = url.parse::<DatabaseLocation>().map_err(|error| error.to_string())? else {
        panic!("{url}")
    };
    PostgresServer::new(&url, &|name| {
        variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string())
    })
    .map_err(|error| error.to_string())
}

pub(super) async fn connect(url: &str, variables: Variables<'_>) -> Result<PostgresConnection, String> {
    server(url, variables)?.connect().await.map_err(|error| error.to_string())
}
