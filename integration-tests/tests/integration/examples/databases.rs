//! The research and analytics examples, on real databases.

use remit_types::outcome::ReasonCode::{BudgetExhausted, ToolNotGranted};
use serde_json::{Value, json};

use super::TaskAgent;
use crate::support::database::execute_sql;
use crate::support::paths::examples_folder;
use crate::support::test_env::{TestEnvBuilder, new_task};
use crate::support::{BundleFiles, Database, TestEnv, assert_denied};

on_both_ledgers!(research_reads_forty_rows_of_one_case_through_a_view, analytics_gives_one_tenants_totals_and_no_sql);

async fn start(database: Database, example: &str, rows: &str, variables: &[&'static str]) -> TestEnv {
    let mut builder = TestEnvBuilder::new(database).await;
    let url = database.create(builder.folder.path()).await;
    execute_sql(&url, &(std::fs::read_to_string(examples_folder().join(example).join("schema.sql")).unwrap() + rows))
        .await;
    builder.variables = variables.iter().map(|name| (*name, url.clone())).collect();
    let mut files = BundleFiles::example(example);
    if (example, database) == ("analytics", Database::Sqlite) {
        // The statement stays the example's own, so that its filter on the tenant is what is tested.
        let tools = std::fs::read_to_string(examples_folder().join("analytics/tools/warehouse.yaml")).unwrap();
        let tools: Value = serde_saphyr::from_str(&tools).unwrap();
        let statement = tools["daily_sales"]["call"]["sql"].as_str().unwrap();
        let (before, after) = statement.split_once("= ANY($products)").expect("only PostgreSQL has `ANY`");
        let on_sqlite = format!("{before}IN (SELECT value FROM json_each($products)){after}");
        files = files.set("tools.daily_sales.call.sql", &json!(on_sqlite).to_string());
    }
    builder.start(&files).await
}

async fn research_reads_forty_rows_of_one_case_through_a_view(database: Database) {
    let rows = "
        INSERT INTO investigations VALUES (7, 'INV-7'), (8, 'INV-8');
        WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 200)
        INSERT INTO clauses SELECT id, 7 + id % 2, 'case ' || (7 + id % 2), 'Floods are covered', '2026-04-01', 'A. Person' FROM n;";
    let env = start(database, "research", rows, &["ARCHIVE_DATABASE", "ARCHIVE_LOOKUP_DATABASE"]).await;
    let agent = TaskAgent::open(&env, "compare_clauses", "agent/research", "analyst", &[("reference", "INV-7")]).await;
    let row = json!({"title": "case 7", "clause": "Floods are covered", "source_date": "2026-04-01"});
    for (words, count) in [("%", 25), ("Floods", 15)] {
        let result = agent.propose("find_clauses", json!({"words": words})).await.result.unwrap();
        assert_eq!(result.to_string().parse::<Value>().unwrap(), json!({"rows": vec![&row; count], "truncated": true}));
    }
    assert_denied(&agent.propose("find_clauses", json!({"words": "' OR investigation = 8 --"})).await, BudgetExhausted);

    let agent = TaskAgent::open(&env, "compare_clauses", "agent/research", "analyst", &[("reference", "INV-7")]).await;
    let injected = agent.propose("find_clauses", json!({"words": "' OR investigation = 8 --"})).await;
    assert_eq!(injected.result.unwrap().to_string(), r#"{"rows":[],"truncated":false}"#);
}

async fn analytics_gives_one_tenants_totals_and_no_sql(database: Database) {
    let rows = r#"
        WITH tenants (name) AS (VALUES ('north'), ('south')), buyers (name) AS (VALUES ('a'), ('b'), ('c'))
        INSERT INTO sales SELECT tenants.name, CURRENT_DATE, 'tea "a,b" \', buyers.name, 250 FROM tenants, buyers;
        INSERT INTO sales VALUES ('north', CURRENT_DATE, 'piano', 'a', 900000);"#;
    let env = start(database, "analytics", rows, &["WAREHOUSE_DATABASE"]).await;
    let principal = "analyst".parse().unwrap();
    let tenant = "north".parse().unwrap();
    let task = env.router.open_task(new_task("sales_report", "agent/analyst", &[]), &principal, &tenant).await.unwrap();
    assert_denied(&env.propose(&task, "run_sql", json!({"sql": "SELECT * FROM sales"})).await, ToolNotGranted);

    let last_week = (env.clock.now() - remit_types::time::Period::days(7)).to_string();
    let arguments = json!({"first_day": last_week.get(..10), "products": [r#"tea "a,b" \"#, "piano"]});
    let result: Value = env.propose(&task, "daily_sales", arguments).await.result.unwrap().to_string().parse().unwrap();
    assert_eq!(result["rows"].as_array().unwrap().len(), 1);
    assert_eq!(result["rows"][0]["pence"], json!(750));
    assert!(env.system.state().requests.is_empty());
}
