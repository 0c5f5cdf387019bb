//! Systems that are databases. Here `Database` is the system's kind, and the ledger's too.

use remit_client::OpenedTask;
use remit_types::outcome::{Outcome, ReasonCode, State};
use serde_json::json;

use crate::support::database::{execute_sql, query_column};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    a_value_is_bound_and_stays_exact,
    the_database_itself_keeps_a_read_from_writing,
    a_write_happens_once_or_not_at_all,
    a_lookup_finds_one_record_or_none,
    a_slow_statement_is_stopped,
    what_the_database_converts_gains_nothing,
);

const SCHEMA: &str = "
    CREATE TABLE accounts (id BIGINT PRIMARY KEY, owner TEXT, pence BIGINT CHECK (pence >= 0), last_key TEXT);
    INSERT INTO accounts VALUES (1, 'ana', 1000, NULL), (9007199254740993, 'ana', 5, NULL), (3, 'ben', 700, NULL);";

const SETTINGS: &str = "
format: 1
systems: {books: {sql: '${BOOKS}', lookup_sql: '${BOOKS_FOR_LOOKUPS}', timeout: 2s}}
lookups:
  account: {params: [id], system: books, sql: SELECT owner FROM accounts WHERE id = $id}
  by_owner: {params: [owner], system: books, sql: SELECT id FROM accounts WHERE owner = $owner}
routes: [{router: router, profiles: [p], workloads: [agent]}]
people: {compliance: {roles: [operator, auditor]}}";

/// A task whose one tool runs a statement on a database of accounts.
struct SqlFixture {
    env: TestEnv,
    task: OpenedTask,
    url: String,
}

impl SqlFixture {
    /// With one tool, `run`, that has this statement and these rules.
    async fn start(database: Database, duty: &str, statement: &str, rules: &str) -> Self {
        let writes = if duty == "read" {
            ""
        } else {
            "effects: [], reversible: true, object: [], once_per: [id, words, amount],"
        };
        let tool = format!(
            "run: {{version: 1, owner: a, description: a, duty: {duty}, risk: low, {writes} sends_to: [], currency: GBP, \
             args: {{id: {{type: id, optional: true}}, words: {{type: text, optional: true}}, amount: {{type: money, optional: true}}, \
             ratio: {{type: decimal, optional: true}}}}, \
             call: {{system: books, sql: \"{statement}\", money: minor_units}}, \
             returns: {{rows: ., fields: [id, owner, pence], max_rows: 2, errors: true}}}}"
        );
        let args = "id: {any: true}, words: {any: true}, amount: {any: true}, ratio: {any: true}";
        let profile = format!(
            "{{profile: p, lifetime_s: 600, tools: {{run: {{args: {{{args}}}, budget: {{calls: 20}}, {rules}}}}}}}"
        );
        let mut builder = TestEnvBuilder::new(database).await;
        let url = database.create(builder.folder.path()).await;
        execute_sql(&url, SCHEMA).await;
        builder.variables = vec![("BOOKS", url.clone()), ("BOOKS_FOR_LOOKUPS", url.clone())];
        let env = builder
            .start(&BundleFiles::new([
                ("remit.yaml", SETTINGS),
                ("tools/t.yaml", &tool),
                ("profiles/p.yaml", &profile),
            ]))
            .await;
        Self { task: env.try_open_task("p", "agent", "ana", &[]).await.unwrap(), env, url }
    }

    async fn run(&self, arguments: serde_json::Value) -> Outcome {
        self.env.propose(&self.task, "run", arguments).await
    }

    async fn rows(&self, arguments: serde_json::Value) -> String {
        let outcome = self.run(arguments).await;
        outcome.result.as_ref().unwrap_or_else(|| panic!("{outcome:?}")).to_string()
    }

    async fn balances(&self) -> Vec<String> {
        query_column(&self.url, "SELECT CAST(pence AS TEXT) FROM accounts ORDER BY id").await
    }
}

async fn a_value_is_bound_and_stays_exact(database: Database) {
    let statement =
        "SELECT id, owner FROM accounts WHERE (id = $id OR $id IS NULL) AND owner <> $words ORDER BY id; -- $x";
    let fixture = SqlFixture::start(database, "read", statement, "").await;
    let big = r#"{"rows":[{"id":9007199254740993,"owner":"ana"}],"truncated":false}"#;
    assert_eq!(fixture.rows(json!({"id": "9007199254740993", "words": ""})).await, big);
    let cut = r#"{"rows":[{"id":1,"owner":"ana"},{"id":3,"owner":"ben"}],"truncated":true}"#;
    assert_eq!(fixture.rows(json!({"words": "'; DROP TABLE accounts; -- $1 \\"})).await, cut);
    assert_eq!(fixture.rows(json!({"id": 4, "words": ""})).await, r#"{"rows":[],"truncated":false}"#);
}

async fn the_database_itself_keeps_a_read_from_writing(database: Database) {
    for statement in [
        "DELETE FROM accounts",
        "UPDATE accounts SET pence = 0 RETURNING id",
        "WITH gone AS (DELETE FROM accounts RETURNING id) SELECT id FROM gone",
        "DROP TABLE accounts",
    ] {
        let fixture = SqlFixture::start(database, "read", statement, "").await;
        assert_state(&fixture.run(json!({})).await, State::Rejected);
        assert_eq!(fixture.balances().await, ["1000", "700", "5"], "{statement}");
    }
}

async fn a_write_happens_once_or_not_at_all(database: Database) {
    for returning in ["", " RETURNING pence"] {
        let statement =
            format!("UPDATE accounts SET pence = pence - $amount, last_key = $key WHERE owner = $words{returning}");
        let fixture = SqlFixture::start(database, "prepare", &statement, "").await;
        let first = fixture.run(json!({"words": "ben", "amount": "2.50"})).await;
        assert_state(&first, State::Committed);
        assert_eq!(first.result.unwrap().to_string().contains(r#"{"pence":450}"#), !returning.is_empty());
        assert!(fixture.run(json!({"words": "ben", "amount": 2.5})).await.replayed);
        // One of Ana's two accounts would be overdrawn, and nobody is called Cal.
        for owner in ["ana", "cal"] {
            assert_state(&fixture.run(json!({"words": owner, "amount": 1})).await, State::Rejected);
        }
        assert_eq!(fixture.balances().await, ["1000", "450", "5"]);
        let keys = query_column(&fixture.url, "SELECT last_key FROM accounts WHERE id = 3").await;
        assert_eq!(fixture.env.receipts().await[1]["receipt"]["action"]["idempotency_key"], keys[0]);
    }
}

async fn a_lookup_finds_one_record_or_none(database: Database) {
    let fixture = SqlFixture::start(database, "read", "SELECT 1 AS id", "where: account(id).owner == principal").await;
    assert_state(&fixture.run(json!({"id": 1})).await, State::Committed);
    for id in ["3", "4", "abc", "1 OR 1=1", "99999999999999999999"] {
        assert_denied(&fixture.run(json!({"id": id})).await, ReasonCode::RuleFailed);
    }
    let fixture = SqlFixture::start(database, "read", "SELECT 1 AS id", "where: by_owner(principal).id == 1").await;
    assert!(fixture.env.agent.propose(&fixture.task.contract, "run", "{}", "").await.is_err(), "Ana has two");
}

async fn a_slow_statement_is_stopped(database: Database) {
    let endless = "WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n)";
    let fixture = SqlFixture::start(database, "read", &format!("{endless} SELECT id FROM n"), "").await;
    assert_eq!(fixture.rows(json!({})).await, r#"{"rows":[{"id":1},{"id":2}],"truncated":true}"#);

    let fixture = SqlFixture::start(
        database,
        "prepare",
        &format!("UPDATE accounts SET pence = ({endless} SELECT MAX(id) FROM n)"),
        "",
    )
    .await;
    assert_state(&fixture.run(json!({})).await, State::FailedBeforeEffect);
    // This would wait for the statement's locks, if it were still running.
    execute_sql(&fixture.url, "UPDATE accounts SET pence = pence + 1").await;
    assert_eq!(fixture.balances().await, ["1001", "701", "6"]);
}

async fn what_the_database_converts_gains_nothing(database: Database) {
    let fixture =
        SqlFixture::start(database, "prepare", "UPDATE accounts SET pence = pence + 1 WHERE id = $id", "").await;
    assert_state(&fixture.run(json!({"id": "3"})).await, State::Committed);
    for id in ["03", "+3", " 3"] {
        assert_denied(&fixture.run(json!({"id": id})).await, ReasonCode::DuplicateAction);
    }

    let guarded = "UPDATE accounts SET owner = 'cal' WHERE id = 3 AND pence + 1.0 <= $ratio";
    let fixture = SqlFixture::start(database, "prepare", guarded, "").await;
    assert_state(&fixture.run(json!({"ratio": 0.5})).await, State::Rejected);

    let list =
        if database == Database::Sqlite { r#"json_group_array(id) AS \"id:json\""# } else { "array_agg(id) AS id" };
    let fixture =
        SqlFixture::start(database, "read", &format!("SELECT {list} FROM accounts WHERE owner = 'ben'"), "").await;
    assert_eq!(fixture.rows(json!({})).await, r#"{"rows":[{"id":[3]}],"truncated":false}"#);

    if database == Database::Postgres {
        let fixture = SqlFixture::start(database, "prepare", "INSERT INTO codes VALUES ($words)", "").await;
        execute_sql(&fixture.url, "CREATE DOMAIN code AS varchar(4); CREATE TABLE codes (code code)").await;
        assert_state(&fixture.run(json!({"words": "123456"})).await, State::Rejected);
        assert_state(&fixture.run(json!({"words": "1234"})).await, State::Committed);
    }
}

/// `debit` refuses to overdraw, commits by itself for `ben`, and is slow for `cal`.
const PROCEDURES: &str = r#"
    CREATE TYPE mood AS ENUM ('calm');
    CREATE DOMAIN code AS varchar(4);
    CREATE TYPE pair AS (mood mood, codes code[]);
    CREATE PROCEDURE debit(who text, amount bigint) LANGUAGE plpgsql AS $$ BEGIN
        UPDATE accounts SET pence = pence - amount WHERE id = 1;
        IF who = 'ben' THEN COMMIT; END IF;
        IF who = 'cal' THEN PERFORM pg_sleep(5); END IF;
        IF who = 'dan' THEN RAISE 'dan is blocked'; END IF;
    END $$;
    CREATE PROCEDURE debit_and_tell(INOUT id bigint, amount bigint, OUT pence numeric, OUT owner pair, OUT "a ""b" date)
    LANGUAGE plpgsql AS $$ BEGIN
        UPDATE accounts SET pence = accounts.pence - amount WHERE accounts.id = debit_and_tell.id
        RETURNING accounts.pence + 0.10000000000000000001 INTO pence;
        owner := ROW('calm', ARRAY['a', NULL]);
    END $$;
    CREATE PROCEDURE owner_of(who bigint, OUT owner text) LANGUAGE sql AS 'SELECT owner FROM accounts WHERE id = who';"#;

async fn with_procedures(duty: &str, statement: &str) -> SqlFixture {
    let fixture = SqlFixture::start(Database::Postgres, duty, statement, "").await;
    execute_sql(&fixture.url, PROCEDURES).await;
    fixture
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_procedure_is_committed_whole_or_not_at_all() {
    let fixture = with_procedures("prepare", "/* once */ call debit($words, $amount);").await;
    for (who, amount, state) in [
        ("ana", 1, State::Committed),
        ("ana", 99, State::Rejected),
        ("ben", 1, State::Rejected),
        ("cal", 1, State::FailedBeforeEffect),
        ("dan", 1, State::Rejected),
    ] {
        assert_state(&fixture.run(json!({"words": who, "amount": amount})).await, state);
        assert_eq!(fixture.balances().await, ["900", "700", "5"], "{who}");
    }

    let fixture = with_procedures("read", "CALL debit($words, $amount)").await;
    assert_state(&fixture.run(json!({"words": "ana", "amount": 1})).await, State::Rejected);
    assert_eq!(fixture.balances().await, ["1000", "700", "5"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_procedures_out_parameters_are_its_row() {
    let fixture = with_procedures("prepare", "CALL debit_and_tell($id, $amount, NULL, NULL, NULL)").await;
    let row = r#"{"id":9007199254740993,"owner":{"codes":["a",null],"mood":"calm"},"pence":3.10000000000000000001}"#;
    let rows = fixture.rows(json!({"id": "9007199254740993", "amount": "0.02"})).await;
    assert_eq!(rows, format!(r#"{{"rows":[{row}],"truncated":false}}"#));
    assert_eq!(fixture.balances().await, ["1000", "700", "3"]);

    let fixture = with_procedures("read", "CALL owner_of(who => $id, owner => NULL)").await;
    assert_eq!(fixture.rows(json!({"id": 3})).await, r#"{"rows":[{"owner":"ben"}],"truncated":false}"#);
}
