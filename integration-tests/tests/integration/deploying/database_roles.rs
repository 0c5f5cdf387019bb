//! What each database role is refused. Every other test on PostgreSQL shows that it is enough.

use remit_evidence::service::Service::{self, Approval, ContractIssuer, Executor, StateResolver};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::support::database::{query_column, url_for_role};
use crate::support::{Database, TestEnv};

async fn is_refused(env: &TestEnv, service: Service, statement: &str) -> bool {
    let mut connection = PgConnection::connect(&url_for_role(service, &env.ledger_url)).await.unwrap();
    let tried = sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {statement}; ROLLBACK"))).execute(&mut connection).await;
    tried.is_err_and(|error| error.as_database_error().unwrap().code().unwrap() == "42501")
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn each_role_works_and_writes_only_what_is_its_own() {
    let env = TestEnv::refunds(Database::Postgres).await;
    let task = env.open_task().await;
    let waiting = env.refund(&task, "230").await;
    env.vote("supervisor", &waiting, remit_evidence::vote::VoteVerdict::Approve).await.unwrap();
    env.final_outcome(&task, &waiting).await;
    assert_eq!(env.system.refunded(), [23_000]);

    let first_columns = "SELECT table_name || ' ' || column_name FROM information_schema.columns
                         WHERE table_schema = 'public' AND ordinal_position = 1";
    for line in query_column(&env.ledger_url, first_columns).await {
        let (table, first) = line.split_once(' ').unwrap();
        let writers: &[Service] = match table {
            "_sqlx_migrations" => &[],
            "terms" | "tasks" | "task_events" | "precedents" | "usage" | "setbacks" => &[ContractIssuer, Executor],
            "votes" | "releases" => &[Approval],
            _ => &[Executor],
        };
        for service in [ContractIssuer, StateResolver, Approval, Executor] {
            let row_changes = [
                format!("INSERT INTO {table} DEFAULT VALUES"),
                format!("UPDATE {table} SET {first} = DEFAULT"),
                format!("DELETE FROM {table}"),
            ];
            let mut forbidden = vec![format!("TRUNCATE {table} CASCADE"), format!("DROP TABLE {table} CASCADE")];
            if !writers.contains(&service) {
                forbidden.extend(row_changes);
            }
            for statement in &forbidden {
                assert!(is_refused(&env, service, statement).await, "{service} may {statement}");
            }
        }
    }
    for (service, statement) in [
        (Executor, "INSERT INTO tasks DEFAULT VALUES"),
        (Executor, "INSERT INTO terms DEFAULT VALUES"),
        (Executor, "UPDATE tasks SET body = ''"),
        (Executor, "UPDATE receipts SET leaf = 0"),
        (Executor, "UPDATE receipts SET body = ''"),
        (Executor, "DELETE FROM receipts"),
        (Executor, "DELETE FROM log_nodes"),
        (Executor, "UPDATE log SET archived_size = 1"),
        (Executor, "DELETE FROM refusals"),
        (ContractIssuer, "DELETE FROM usage"),
        (Executor, "UPDATE log_nodes SET hash = ''"),
        (ContractIssuer, "UPDATE tasks SET body = ''"),
        (ContractIssuer, "UPDATE terms SET body = ''"),
        (ContractIssuer, "DELETE FROM task_events"),
        (StateResolver, "SELECT document FROM actions"),
        (StateResolver, "SELECT payload FROM receipts"),
        (Approval, "SELECT document FROM actions"),
        (Approval, "CREATE TABLE own ()"),
    ] {
        assert!(is_refused(&env, service, statement).await, "{service} may {statement}");
    }
    assert!(!is_refused(&env, Approval, "DELETE FROM votes").await);
}
