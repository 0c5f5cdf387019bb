//! Remit in front of the example payment service.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use futures_util::future::join_all;
use remit_guard::{Journal, VerifiedAction};
use remit_types::outcome::State;
use sqlx::AnyPool;
use tower::ServiceExt;

use super::{guard, open, paid, pay, payment_service, serve};
use crate::support::database::execute_sql;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, assert_state};

on_both_ledgers!(
    the_owners_limit_holds_whatever_the_bundle_allows,
    a_lost_request_is_closed_and_a_lost_reply_is_found,
    a_429_leaves_the_key_open_in_the_journal,
);

async fn the_owners_limit_holds_whatever_the_bundle_allows(database: Database) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let guard = guard(&builder.state, "payments").await;
    let (service, database_url) = payment_service(&guard, database, &builder.state).await;
    builder.variables = vec![("PAYMENTS_URL", serve(guard, service).await)];
    let env = builder.start(&BundleFiles::example("payment-service").set("systems.payments.timeout", "30s")).await;

    let invoices = Vec::from_iter((10..20).map(|number| format!("INV-{number}")));
    let mut tasks = Vec::new();
    for invoice in &invoices {
        execute_sql(&database_url, &format!("INSERT INTO invoices VALUES ('{invoice}', 'Paper Mill', 30000)")).await;
        tasks.push(open(&env, invoice).await);
    }
    let outcomes = join_all(tasks.iter().zip(&invoices).map(|(task, invoice)| pay(&env, task, invoice, "300"))).await;
    let refused = Vec::from_iter(outcomes.iter().filter(|outcome| outcome.state == State::Rejected));
    assert_eq!(paid(&database_url).await.len(), 3, "{outcomes:?}");
    assert_eq!(refused.len(), 7, "{outcomes:?}");
    assert!(format!("{:?}", refused[0]).contains("pence a day"), "{refused:?}");

    // What was refused has used none of the limit.
    assert_state(&pay(&env, &open(&env, "INV-1").await, "INV-1", "100").await, State::Committed);
}

async fn a_lost_request_is_closed_and_a_lost_reply_is_found(database: Database) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let guard = guard(&builder.state, "payments").await;
    let (service, database_url) = payment_service(&guard, database, &builder.state).await;
    let held = Arc::new(Mutex::new(Vec::<Request>::new()));
    let holding = held.clone();
    // The first payment is held up on its way. Every later one arrives, and its reply is lost.
    let network = from_fn(move |request: Request, next: Next| {
        let held = holding.clone();
        async move {
            if request.uri().path() != "/payments" {
                return next.run(request).await;
            }
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, axum::body::to_bytes(body, 1 << 20).await.unwrap().into());
            if held.lock().unwrap().is_empty() {
                held.lock().unwrap().push(request);
            } else {
                next.run(request).await;
            }
            StatusCode::BAD_GATEWAY.into_response()
        }
    });
    builder.variables = vec![("PAYMENTS_URL", serve(guard, service.clone().layer(network)).await)];
    // So that the late copy's token has not expired.
    builder.clock.advance("1h".parse().unwrap());
    let env = builder.start(&BundleFiles::example("payment-service")).await;
    let task = open(&env, "INV-1").await;

    let first = pay(&env, &task, "INV-1", "240").await;
    assert_state(&first, State::Unknown);
    assert_state(&env.final_outcome(&task, &first).await, State::Rejected);
    let late = std::mem::take(&mut held.lock().unwrap()[0]);
    assert_eq!(service.oneshot(late).await.unwrap().status(), StatusCode::GONE);
    assert_eq!(paid(&database_url).await, [""; 0]);

    let second = env.final_outcome(&task, &pay(&env, &task, "INV-1", "240").await).await;
    assert_state(&second, State::Committed);
    assert!(second.result.unwrap().to_string().starts_with(r#"{"id":"pay_"#));
    assert_eq!(paid(&database_url).await, ["INV-1 24000 for queue"]);
}

async fn a_429_leaves_the_key_open_in_the_journal(database: Database) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let guard = guard(&builder.state, "payments").await;
    let (service, database_url) = payment_service(&guard, database, &builder.state).await;
    let pool = AnyPool::connect(&database_url).await.unwrap();
    let journal = Journal::open(pool).await.unwrap();
    // It takes the key in the same journal, and then finds that it is over a rate limit.
    let turn_away = async move |action: VerifiedAction| {
        drop(journal.begin(&action).await.unwrap());
        (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")])
    };
    let limited = Arc::new(Mutex::new(Some(Router::new().fallback(turn_away).layer(guard.actions()))));
    let first_is_limited = from_fn(move |request: Request, next: Next| {
        let limited = if request.uri().path() == "/payments" { limited.lock().unwrap().take() } else { None };
        async move {
            match limited {
                Some(limited) => limited.oneshot(request).await.unwrap(),
                None => next.run(request).await,
            }
        }
    });
    builder.variables = vec![("PAYMENTS_URL", serve(guard, service.layer(first_is_limited)).await)];
    let env = builder.start(&BundleFiles::example("payment-service")).await;
    let task = open(&env, "INV-1").await;

    assert_eq!(pay(&env, &task, "INV-1", "240").await.retry_after_s, Some(1));
    env.clock.advance("1s".parse().unwrap());
    assert_state(&pay(&env, &task, "INV-1", "240").await, State::Committed);
    assert_eq!(paid(&database_url).await, ["INV-1 24000 for queue"]);
}
