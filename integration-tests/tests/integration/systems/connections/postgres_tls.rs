//! A PostgreSQL server with TLS is trusted exactly when `psql` trusts it, or less.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use remit_connectors::access::SystemAccess;
use tempfile::TempDir;

use super::{TestConnector, sql, sql_backend};
use crate::support::command::{remit, run};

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
    folder: TempDir,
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

fn program(name: &str) -> String {
    format!(
        "{}/{name}",
        std::env::var("REMIT_TEST_POSTGRES_BIN").expect("set REMIT_TEST_POSTGRES_BIN to initdb's folder")
    )
}

impl TlsPostgres {
    pub(super) async fn prepare() -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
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

    /// `place` is `USER@HOST`. In `query` and `variables`, `./` stands for the folder.
    async fn assert_trust(&self, place: &str, query: &str, variables: Variables<'_>, expected: Trusted) {
        let url = format!("postgres://{place}:{}/postgres?{}", self.port, query.replace("./", &self.path("")));
        let owned = [("HOME", "./"), ("SSL_CERT_FILE", "./public.pem")].iter().chain(variables);
        let owned = Vec::from_iter(owned.map(|(name, value)| (*name, value.replace("./", &self.path("")))));
        let variables = Vec::from_iter(owned.iter().rev().map(|(name, value)| (*name, value.as_str())));

        let mut psql = Command::new(program("psql"));
        psql.args([&url, "--no-password", "--command", "SELECT 1"]).env_clear().envs(owned.clone());
        let psql = run(psql).await;
        if expected != Trusted::OnlyByRemit {
            assert_eq!(psql.code == 0, expected != Trusted::ByNeither, "{url}: {psql:?}");
        }

        let mut migrate = remit(self.folder.path(), &["migrate", "--database", &url]);
        migrate.envs(owned.clone());
        let ledger = run(migrate).await;
        assert_eq!(ledger.code == 0, matches!(expected, Trusted::ByBoth | Trusted::OnlyByRemit), "{url}: {ledger:?}");
        if ledger.code != 0 && !query.contains("sslrootcert=system") {
            assert!(ledger.stderr.contains("`sslrootcert"), "{url}: {ledger:?}");
        }

        // This process cannot be given other authorities for its machine's own.
        if expected != Trusted::OnlyByRemit {
            let system = match TestConnector::try_to(sql_backend(&url), &variables) {
                Ok(system) => system
                    .send(sql("SELECT 1 AS one"), SystemAccess::Lookup)
                    .await
                    .into_record()
                    .map_err(|error| error.remark),
                Err(problem) => Err(problem),
            };
            assert_eq!(system.is_ok(), expected == Trusted::ByBoth, "{url}: {system:?}");
            let connection = super::postgres_logins::connect(&url, &variables).await;
            assert_eq!(connection.is_ok(), expected == Trusted::ByBoth, "{url}: {connection:?}");
        }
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

/// Which of `psql` and Remit are expected to accept the server.
#[derive(Clone, Copy, PartialEq)]
enum Trusted {
    ByBoth,
    ByNeither,
    /// libpq connects with no proof, though the address asks for one.
    OnlyByPsql,
    /// By the machine's authorities, which libpq can use only from version 16.
    OnlyByRemit,
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn sslrootcert_pins_the_ledger_and_a_system_as_it_does_in_psql() {
    use Trusted::{ByBoth, ByNeither, OnlyByPsql, OnlyByRemit};
    let postgres = TlsPostgres::prepare().await;
    let pins: [(&str, Variables<'_>); 6] = [
        ("sslmode=verify-full&sslrootcert=./private.pem", &[]),
        ("sslmode=verify-ca&sslrootcert=./private.pem", &[]),
        ("sslmode=require&sslrootcert=./private.pem", &[("PGSSLROOTCERT", "./public.pem")]),
        ("sslmode=require", &[("PGSSLROOTCERT", "./private.pem")]),
        ("", &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", "./private.pem")]),
        ("sslmode=require", &[("HOME", "./home")]),
    ];
    for (authority, expected) in [(None, ByNeither), (Some("public"), ByNeither), (Some("private"), ByBoth)] {
        postgres.start(authority).await;
        for (query, variables) in pins {
            postgres.assert_trust("remit@localhost", query, variables, expected).await;
        }
    }

    let add_holder = "CREATE ROLE holder LOGIN SUPERUSER";
    crate::support::database::execute_sql(
        &format!("postgres://remit@127.0.0.1:{}/postgres", postgres.port),
        add_holder,
    )
    .await;
    let as_holder =
        "sslmode=verify-full&sslrootcert=./private.pem&sslcert=./private-holder.pem&sslkey=./private-holder.pem";
    for (place, query, expected) in [
        ("holder@localhost", as_holder, ByBoth),
        ("remit@127.0.0.1", "sslmode=verify-full&sslrootcert=./private.pem", ByNeither),
        ("remit@127.0.0.1", "sslmode=verify-ca&sslrootcert=./private.pem", ByBoth),
        ("remit@localhost", "sslmode=verify-full&sslrootcert=./private.pem&hostaddr=127.0.0.1", ByBoth),
        ("remit@localhost", "sslmode=verify-full&sslrootcert=./empty.pem", ByNeither),
        ("remit@localhost", "sslmode=verify-full&sslrootcert=system", ByNeither),
        ("remit@localhost", "sslmode=require", ByBoth),
        ("remit@localhost", "sslmode=require&sslrootcert=./missing.pem", OnlyByPsql),
    ] {
        postgres.assert_trust(place, query, &[], expected).await;
    }

    postgres.start(Some("public")).await;
    for (query, expected) in [
        ("sslmode=verify-full", OnlyByRemit),
        ("sslrootcert=system", OnlyByRemit),
        ("sslmode=verify-ca", ByNeither),
        ("sslrootcert=./private.pem", OnlyByPsql),
        ("sslmode=prefer&sslrootcert=./private.pem", OnlyByPsql),
    ] {
        postgres.assert_trust("remit@localhost", query, &[], expected).await;
    }

    postgres.start(Some("own")).await;
    postgres.assert_trust("remit@localhost", "sslmode=verify-full&sslrootcert=./own.pem", &[], ByBoth).await;
    postgres.assert_trust("remit@localhost", "sslmode=require&sslrootcert=./private.pem", &[], ByNeither).await;
}
