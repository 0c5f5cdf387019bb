//! The ledger's connections log in as libpq's would, and end when they are dropped.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::time::timeout;

use super::tls_postgres::{TlsPostgres, Variables, connect, server};
use crate::support::database::execute_sql;

const SESSION: &str = "
    SELECT concat_ws(' ', current_user, current_database(), CASE WHEN ssl THEN 'tls' END,
        nullif(current_setting('application_name'), ''), current_setting('a.b', true), current_setting('c.d', true))
    FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn a_login_comes_from_the_address_or_a_variable_or_the_password_file() {
    let postgres = TlsPostgres::prepare().await;
    let fill = |text: &str| text.replace("PORT", &postgres.port.to_string()).replace("./", &postgres.path(""));
    let try_to_connect = async |address: &str, variables: Variables<'_>| {
        let filled = variables.iter().chain(&[("HOME", "./")]).map(|(name, value)| (*name, fill(value)));
        let filled = Vec::from_iter(filled);
        let variables = Vec::from_iter(filled.iter().map(|(name, value)| (*name, value.as_str())));
        server(&fill(&format!("postgres://{address}")), &variables).unwrap().connect().await
    };
    postgres.start(Some("private")).await;
    let admin = fill("postgres://remit@127.0.0.1:PORT/postgres");
    execute_sql(&admin, "CREATE ROLE clerk LOGIN PASSWORD 'p:@ss'; CREATE ROLE holder LOGIN").await;
    execute_sql(&admin, "CREATE DATABASE clerk").await;
    for (file, mode) in [("own/.pgpass", 0o600), ("shared/.pgpass", 0o644)] {
        postgres.save(file, &fill("elsewhere:*:*:*:wrong\nlocalhost:PORT:*:clerk:p\\:@ss\n"));
        fs::set_permissions(postgres.path(file), Permissions::from_mode(mode)).unwrap();
    }

    let password = ("PGPASSWORD", "p:@ss");
    let logins: [(&str, Variables<'_>, &str); 10] = [
        ("clerk:p%3A%40ss@localhost:PORT/postgres", &[("PGPASSWORD", "wrong")], "clerk postgres tls"),
        ("clerk@localhost:PORT?sslrootcert=./private.pem", &[password], "clerk clerk tls"),
        ("other@localhost:PORT/other?user=clerk&dbname=postgres&password=p:@ss&sslmode=allow", &[], "clerk postgres"),
        ("localhost:PORT", &[("PGUSER", "clerk"), ("PGDATABASE", "postgres"), password], "clerk postgres tls"),
        ("clerk@localhost:PORT?sslmode=disable", &[("HOME", "./own")], "clerk clerk"),
        ("clerk@localhost:PORT?sslmode=require", &[("PGPASSFILE", "./own/.pgpass")], "clerk clerk tls"),
        ("?user=clerk&host=./&port=PORT", &[("HOME", "./own"), ("PGAPPNAME", "audit")], "clerk clerk audit"),
        ("clerk@localhost:PORT?application_name=pay&options=-c%20a.b=1", &[password], "clerk clerk tls pay 1"),
        ("clerk@localhost:PORT?options[c.d]=x%20y", &[password, ("PGOPTIONS", "-c a.b=2")], "clerk clerk tls 2 x y"),
        (
            "holder@localhost:PORT/clerk?sslmode=require&sslcert=./private-holder.pem&sslkey=./private-holder.pem",
            &[],
            "holder clerk tls",
        ),
    ];
    for (address, variables, expected) in logins {
        let connection = try_to_connect(address, variables).await.unwrap_or_else(|error| panic!("{address}: {error}"));
        assert_eq!(connection.query_one(SESSION, &[]).await.unwrap().get::<_, &str>(0), expected, "{address}");
    }

    let refusals: [(&str, Variables<'_>, &str); 4] = [
        ("clerk:wrong@localhost:PORT", &[], "password authentication failed"),
        ("clerk@localhost:PORT", &[("HOME", "./shared")], "password missing"),
        ("clerk@localhost:PORT/missing", &[password], "does not exist"),
        ("clerk@localhost:PORT?sslmode=verify-full", &[password], "add `sslrootcert=FILE`"),
    ];
    for (address, variables, expected) in refusals {
        let error = try_to_connect(address, variables).await.unwrap_err();
        assert!(!error.is_transient(), "{address}: {error}");
        assert!(error.to_string().contains(expected), "{address}: {error}");
    }

    execute_sql(&admin, "ALTER ROLE clerk CONNECTION LIMIT 0").await;
    for address in ["clerk@localhost:PORT", "?user=clerk&host=./own&port=PORT"] {
        let error = try_to_connect(address, &[password]).await.unwrap_err();
        assert!(error.is_transient(), "{address}: {error}");
    }
}

#[tokio::test]
async fn dropping_a_connection_closes_its_socket_though_an_answer_is_due() {
    const LOGGED_IN_AND_READY: &[u8] = b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://remit:unused@{}?sslmode=disable", listener.local_addr().unwrap());
    let accept = async {
        let (mut socket, _) = listener.accept().await.unwrap();
        socket.write_all(LOGGED_IN_AND_READY).await.unwrap();
        socket
    };
    let (connection, mut socket) = tokio::join!(connect(&url, &[]), accept);
    let connection = connection.unwrap();
    timeout(Duration::from_millis(100), connection.batch_execute("SELECT 1")).await.unwrap_err();

    drop(connection);
    let mut received = Vec::new();
    timeout(Duration::from_secs(10), socket.read_to_end(&mut received)).await.unwrap().unwrap();
    assert!(received.ends_with(b"SELECT 1\0"), "{received:?}");
}
