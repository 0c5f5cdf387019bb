//! Pays invoices, and only as Remit has permitted.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use remit_guard::{Guard, Halt, Journal, Limit, Period, VerifiedAction};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{Any, AnyPool};

/// The owner's own, whatever any bundle says.
const DAILY_PENCE: Limit<'_> = Limit { name: "pence a day", most: 100_000, window: Period::days(1) };

#[derive(Deserialize)]
struct Order {
    invoice: String,
    pence: i64,
}

/// `database` is a URL of PostgreSQL or SQLite.
pub async fn app(guard: &Guard, database: &str) -> sqlx::Result<Router> {
    sqlx::any::install_default_drivers();
    let pool = AnyPool::connect(database).await?;
    sqlx::raw_sql(include_str!("../schema.sql")).execute(&pool).await?;

    let journal = Journal::open(pool.clone()).await?;
    Ok(Router::new()
        .route("/payments", post(pay).with_state(journal.clone()).layer(guard.actions()))
        .route("/invoices/{id}", get(invoice).with_state(pool).layer(guard.lookups()))
        .merge(journal.routes(guard)))
}

async fn pay(journal: State<Journal<Any>>, action: VerifiedAction, order: Json<Order>) -> Result<Json<Value>, Halt> {
    let mut work = journal.begin(&action).await?.spend(order.pence, DAILY_PENCE).await?;
    if action.cost.is_none_or(|cost| cost.currency().to_string() != "GBP" || cost.minor_units() < order.pence) {
        return Err(work.refuse("this is more than Remit has charged for it").await);
    }
    let deduct = sqlx::query("UPDATE invoices SET unpaid = unpaid - $2 WHERE id = $1 AND unpaid >= $2");
    if deduct.bind(&order.invoice).bind(order.pence).execute(work.connection()).await?.rows_affected() == 0 {
        return Err(work.refuse("no such invoice has that much unpaid").await);
    }
    let id = action.id.as_str().replace("act_", "pay_");
    let record = sqlx::query("INSERT INTO payments VALUES ($1, $2, $3, $4)").bind(&id).bind(&order.invoice);
    record.bind(order.pence).bind(action.principal.as_str()).execute(work.connection()).await?;
    work.commit(json!({"id": id})).await.map(Json)
}

async fn invoice(pool: State<AnyPool>, Path(id): Path<String>) -> Result<Json<Value>, StatusCode> {
    let row = sqlx::query_as("SELECT payee, unpaid FROM invoices WHERE id = $1").bind(id).fetch_optional(&*pool).await;
    let (payee, unpaid): (String, i64) =
        row.or(Err(StatusCode::INTERNAL_SERVER_ERROR))?.ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(json!({"payee": payee, "unpaid": unpaid})))
}
