//! A PostgreSQL server with TLS is trusted exactly when `psql` trusts it, or less.

use std::process::Command;

use remit_connectors::access::SystemAccess;

use super::tls_postgres::{TlsPostgres, Variables, connect, program};
use super::{TestConnector, sql, sql_backend};
use crate::support::command::{remit, run};
use crate::support::database::execute_sql;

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

impl TlsPostgres {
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
            let connection = connect(&url, &variables).await;
            assert_eq!(connection.is_ok(), expected == Trusted::ByBoth, "{url}: {connection:?}");
        }
    }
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
    execute_sql(&format!("postgres://remit@127.0.0.1:{}/postgres", postgres.port), add_holder).await;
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
