//! A record holds exactly what its system said, or there is none.

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::any;
use remit_config::system::Backend;
use remit_connectors::access::{ExpectedShape, SystemAccess};
use remit_contract::language::request::Method;
use remit_types::json::Json;
use remit_types::outcome::State;
use serde_json::Value;

use super::{
    READ, TestConnector, WRITE, grpc, grpc_call, http, http_system, mcp_answer, mcp_call, mcp_child, sql, sql_backend,
};
use crate::support::database::{execute_sql, query_column};
use crate::support::{Database, serve_http};

on_both_ledgers!(two_columns_with_one_name_fail_and_are_named);

const LATIN_1_RECORD: &[u8] = b"{\"payer\": \"M\xfcller\"}";
const LATIN_1_RESULT: &[u8] = b"{\"content\": [], \"structuredContent\": {\"payer\": \"M\xfcller\"}}";

fn record() -> Option<Json> {
    Some(Json::object([("payer", "Müller".into())]))
}

async fn two_columns_with_one_name_fail_and_are_named(kind: Database) {
    let folder = tempfile::tempdir().unwrap();
    let url = kind.create(folder.path()).await;
    let schema = "CREATE TABLE orders (status TEXT); INSERT INTO orders VALUES ('cancelled');
                  CREATE TABLE buyers (status TEXT); INSERT INTO buyers VALUES ('active');";
    execute_sql(&url, schema).await;
    let connector = TestConnector::to(sql_backend(&url));
    for statement in [
        "SELECT o.status, b.status FROM orders o, buyers b",
        "SELECT * FROM orders, buyers WHERE 1 = 0",
        "SELECT * FROM (SELECT * FROM orders, buyers) AS joined",
        r#"SELECT status, '[]' AS "status:json" FROM orders"#,
    ] {
        for access in [SystemAccess::Lookup, READ, SystemAccess::Read(ExpectedShape::Rows { max_rows: 5 })] {
            let problem = connector.send(sql(statement), access).await.into_record().unwrap_err().remark;
            assert!(problem.contains("more than one column named `status`"), "{statement}: {problem}");
        }
    }
    let named = sql("SELECT o.status, b.status AS buyer FROM orders o, buyers b");
    let found = connector.send(named, SystemAccess::Lookup).await.into_record().unwrap().unwrap();
    assert_eq!(found.body.to_string(), r#"{"buyer":"active","status":"cancelled"}"#);

    let write = connector.send(sql("UPDATE orders SET status = 'paid' RETURNING status, 1 AS status"), WRITE).await;
    assert_eq!(write.state, State::FailedBeforeEffect, "{write:?}");
    assert!(write.remark.contains("`status`"), "{write:?}");
    assert_eq!(query_column(&url, "SELECT status FROM orders").await, ["cancelled"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_text_that_is_no_text_is_in_no_record() {
    let folder = tempfile::tempdir().unwrap();
    let url = Database::Sqlite.create(folder.path()).await;
    execute_sql(
        &url,
        "CREATE TABLE charges (state, payer); INSERT INTO charges VALUES ('open', CAST(x'4dfc' AS TEXT))",
    )
    .await;
    let connector = TestConnector::to(sql_backend(&url));
    let problem =
        connector.send(sql("SELECT payer FROM charges"), SystemAccess::Lookup).await.into_record().unwrap_err().remark;
    assert!(problem.contains("`payer` holds bytes that are not text"), "{problem}");

    let write = connector.send(sql("UPDATE charges SET state = 'void' RETURNING payer"), WRITE).await;
    assert_eq!(write.state, State::FailedBeforeEffect);
    assert_eq!(query_column(&url, "SELECT state FROM charges").await, ["open"]);

    let blobs = connector.send(sql("SELECT x'4dfc' AS a, x'4df6' AS b"), SystemAccess::Lookup).await;
    assert_eq!(blobs.body.unwrap().to_string(), r#"{"a":"4dfc","b":"4df6"}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_http_reply_is_read_in_its_charset_or_not_at_all_and_keeps_its_state() {
    let answer = async |Path((status, charset)): Path<(u16, String)>| {
        let content_type = format!("application/json; charset={charset}").replace("; charset=none", "");
        (StatusCode::from_u16(status).unwrap(), [("content-type", content_type)], LATIN_1_RECORD)
    };
    let address = serve_http(Router::new().route("/{status}/{charset}", any(answer))).await;
    let connector = TestConnector::to(Backend::Http(http_system(format!("http://{address}"))));
    let send = async |path: String, access| connector.send(http(Method::Post, &path, None), access).await;

    assert_eq!(send("/200/ISO-8859-1".to_owned(), SystemAccess::Lookup).await.body, record());
    for charset in ["none", "utf-8", "unheard-of"] {
        // In UTF-8, only the damaged field is lost.
        let rest = (charset != "unheard-of").then(|| Json::object([("payer", Json::Null)]));
        assert_eq!(send(format!("/200/{charset}"), SystemAccess::Lookup).await.body, rest, "{charset}");
        assert_eq!(
            send(format!("/200/{charset}"), SystemAccess::Read(ExpectedShape::Text)).await.body,
            None,
            "{charset}"
        );
        for (status, state) in [(200, State::Committed), (202, State::Accepted), (422, State::Rejected)] {
            let write = send(format!("/{status}/{charset}"), WRITE).await;
            assert_eq!(write.state, state, "{charset}");
            assert_eq!(write.body, rest.clone().filter(|_| state != State::Rejected), "{charset}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_mcp_reply_is_read_in_its_charset_or_not_at_all_and_keeps_its_state() {
    const REFUSAL: &[u8] = b"{\"isError\": true, \"content\": [{\"text\": \"M\xfcller\"}]}";
    for (content_type, result, state, body) in [
        ("application/json; charset=ISO-8859-1", LATIN_1_RESULT, State::Committed, record()),
        ("text/event-stream; charset=ISO-8859-1", LATIN_1_RESULT, State::Committed, record()),
        (
            "text/event-stream",
            r#"{"content": [], "structuredContent": {"payer": "Müller"}}"#.as_bytes(),
            State::Committed,
            record(),
        ),
        ("application/json", LATIN_1_RESULT, State::Committed, None),
        ("text/event-stream", LATIN_1_RESULT, State::Committed, None),
        ("application/json", REFUSAL, State::Rejected, None),
    ] {
        let answer = async move |axum::Json(message): axum::Json<Value>| {
            let mut answer = mcp_answer(&message, result);
            if content_type.starts_with("text/event-stream") {
                answer = ["\u{feff}data: ".as_bytes(), &answer, b"\n\n"].concat();
            }
            ([("content-type", content_type)], answer)
        };
        let address = serve_http(Router::new().fallback(answer)).await;
        let connector = TestConnector::to(Backend::Mcp(http_system(format!("http://{address}"))));
        let found = connector.send(mcp_call(""), SystemAccess::Lookup).await.into_record();
        assert_eq!(found.ok().flatten().map(|found| found.body), body, "{content_type}");
        let write = connector.send(mcp_call(""), WRITE).await;
        assert_eq!(write.state, state, "{content_type}");
        assert_eq!(write.body, body, "{content_type}");
    }

    let answer = r#"read -r _; printf '{"id":3,"result":{"content":[{"text":"\\"M\374ller\\""}]}}\n'; read -r _"#;
    let child = TestConnector::to(mcp_child(answer));
    child.list_tools().await;
    let write = child.send(mcp_call(""), WRITE).await;
    assert_eq!(write.state, State::Committed);
    assert_eq!(write.body, None);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_grpc_code_counts_though_its_words_are_no_text() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let refuse = async || [("grpc-status", "3"), ("grpc-message", "M%FCller"), ("grpc-status-details-bin", "?")];
    let routes = tonic::service::Routes::from(Router::new().fallback(refuse));
    let incoming = tokio_stream::wrappers::TcpListenerStream::new(listener);
    tokio::spawn(tonic::transport::Server::builder().add_routes(routes).serve_with_incoming(incoming));

    let folder = tempfile::tempdir().unwrap();
    let write =
        TestConnector::to(grpc(http_system(format!("http://{address}")), folder.path())).send(grpc_call(), WRITE).await;
    assert_eq!(write.state, State::Rejected);
    assert_eq!(write.body, None);
}
