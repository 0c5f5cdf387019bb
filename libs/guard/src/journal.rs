//! Each action's key, its result and the owner's limits, kept in the same transaction as its effect.

use axum::Router;
use axum::extract::Path;
use axum::routing::post;
use remit_types::clock::Clock;
use remit_types::limits;
use remit_types::time::Period;
use serde_json::{Value, json};
use sqlx::{Pool, Transaction};

use crate::guard::Guard;
use crate::halt::{Done, Halt};
use crate::store::Store;
use crate::verify::VerifiedAction;

/// A row of `remit_actions` is never changed once it is committed, and never deleted.
const TABLES: [&str; 2] = [
    "CREATE TABLE IF NOT EXISTS remit_actions (
         idempotency_key TEXT PRIMARY KEY, action TEXT NOT NULL UNIQUE, entry TEXT NOT NULL, at_ms BIGINT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS remit_spending (
         name TEXT NOT NULL, until_ms BIGINT NOT NULL, amount BIGINT NOT NULL, PRIMARY KEY (name, until_ms))",
];
/// It waits for any transaction that has the same key or action, so of two copies that race, only one goes on.
const TAKE_KEY: &str = "INSERT INTO remit_actions (idempotency_key, action, entry, at_ms) VALUES ($1, $2, $3, $4)
                        ON CONFLICT DO NOTHING RETURNING idempotency_key";
const READ_ENTRY: &str = "SELECT entry FROM remit_actions WHERE idempotency_key = $1";
const WRITE_ENTRY: &str = "UPDATE remit_actions SET entry = $2 WHERE idempotency_key = $1";
const ADD_SPENDING: &str = "INSERT INTO remit_spending (name, until_ms, amount) VALUES ($1, $2, $3)
                            ON CONFLICT (name, until_ms) DO UPDATE SET amount = remit_spending.amount + $3";
const DROP_SPENDING: &str = "DELETE FROM remit_spending WHERE name = $1 AND until_ms <= $2";
const FITS: &str = "SELECT name FROM remit_spending WHERE name = $1 GROUP BY name HAVING SUM(amount) <= $2";

/// Makes each action happen at most once, by recording its idempotency key in the system's own database.
#[derive(Debug)]
pub struct Journal<DB: Store>(Pool<DB>);

/// The transaction of an action that has not been done before. Dropping it undoes everything.
#[derive(Debug)]
pub struct Work<DB: Store> {
    journal: Journal<DB>,
    transaction: Transaction<'static, DB>,
    action: VerifiedAction,
    key: String,
}

/// The most that may be spent under one name in any stretch of time, such as pence from one account in a day.
#[derive(Clone, Copy, Debug)]
pub struct Limit<'a> {
    /// Spending under the same name counts toward the same limit.
    pub name: &'a str,
    /// The most that may be spent within any one window, in the unit that [`Work::spend`] is given.
    pub most: i64,
    /// How long an amount counts after it is spent.
    pub window: Period,
}

impl<DB: Store> Journal<DB> {
    /// Creates its two tables if they are not there.
    pub async fn open(pool: Pool<DB>) -> sqlx::Result<Self> {
        for table in TABLES {
            DB::run(&mut *pool.acquire().await?, table, &[], &[]).await?;
        }
        Ok(Self(pool))
    }

    /// A repeat halts here, with whatever the first copy was told.
    pub async fn begin(&self, action: &VerifiedAction) -> Result<Work<DB>, Halt> {
        let key = action.idempotency_key().ok_or(Halt::NotAWrite)?;
        let mut transaction = self.0.begin().await?;
        match take_key(&mut transaction, key, action.id.as_str(), &json!({})).await? {
            None => Ok(Work { journal: self.clone(), transaction, action: action.clone(), key: key.to_owned() }),
            Some(entry) => Err(halt_for_entry(key, &entry, Some(action))),
        }
    }

    /// The result of the action with this key. If there is none there never will be: a late copy is refused.
    pub async fn reconcile(&self, key: &str) -> Result<Done, Halt> {
        match self.close(key, None, "it had not arrived when Remit asked about it").await {
            Halt::Done(done) => Ok(done),
            other => Err(other),
        }
    }

    /// Answers `POST /remit/actions/{key}`.
    pub fn routes<S: Clone + Send + Sync + 'static>(&self, guard: &Guard) -> Router<S> {
        let journal = self.clone();
        let reconcile = move |Path(key): Path<String>| async move { journal.reconcile(&key).await };
        Router::new().route("/remit/actions/{key}", post(reconcile)).route_layer(guard.reconciling())
    }

    /// Records that `key` will never have an effect, unless another copy has got there first, whose answer then stands.
    async fn close(&self, key: &str, action: Option<&VerifiedAction>, why: &str) -> Halt {
        let id = action.map_or(key, |action| action.id.as_str());
        let entry = json!({"closed": why});
        let taken = async {
            let mut transaction = self.0.begin().await?;
            let earlier = take_key(&mut transaction, key, id, &entry).await?;
            transaction.commit().await.map(|()| earlier)
        };
        match taken.await {
            Ok(earlier) => halt_for_entry(key, earlier.as_ref().unwrap_or(&entry), action),
            Err(error) => Halt::Database(error),
        }
    }
}

impl<DB: Store> Work<DB> {
    /// For the effect itself.
    pub fn connection(&mut self) -> &mut DB::Connection {
        &mut self.transaction
    }

    /// Refuses the action if `amount` does not fit. Spend against several limits in the same order everywhere.
    pub async fn spend(mut self, amount: i64, Limit { name, most, window }: Limit<'_>) -> Result<Self, Halt> {
        let now = Clock::system_now();
        let names = [name];
        // A negative amount would give budget back, and a huge one could overflow the sum.
        if amount < 0 || amount > most.min(limits::QUANTITY) {
            return Err(self.refuse_over_limit(name).await);
        }

        // In buckets, rounded against the spender, so that checking costs the same however much was done.
        let width = (window.millis() / limits::WINDOW_BUCKETS).max(1);
        let until = ((now + window).millis() / width + 1) * width;
        // A row that never lapses is this limit's lock.
        DB::run(self.connection(), ADD_SPENDING, &names, &[i64::MAX, 0]).await?;
        DB::run(self.connection(), DROP_SPENDING, &names, &[now.millis()]).await?;
        DB::run(self.connection(), ADD_SPENDING, &names, &[until, amount]).await?;

        let fits = !DB::run(self.connection(), FITS, &names, &[most]).await?.is_empty();
        if !fits {
            return Err(self.refuse_over_limit(name).await);
        }
        Ok(self)
    }

    async fn refuse_over_limit(self, name: &str) -> Halt {
        self.refuse(&format!("this does not fit the limit `{name}`")).await
    }

    /// Commits the effect together with `result`, which a repeat or a reconcile query will be given. Returns `result`.
    pub async fn commit(mut self, result: Value) -> Result<Value, Halt> {
        let entry = json!({"action": self.action.id, "request": self.action.request, "result": result}).to_string();
        DB::run(&mut self.transaction, WRITE_ENTRY, &[&self.key, &entry], &[]).await?;
        self.transaction.commit().await?;
        Ok(result)
    }

    /// Undoes the work, and records the refusal so that no copy can succeed later.
    pub async fn refuse(self, why: &str) -> Halt {
        match self.transaction.rollback().await {
            Ok(()) => self.journal.close(&self.key, Some(&self.action), why).await,
            Err(error) => error.into(),
        }
    }
}

impl<DB: Store> Clone for Journal<DB> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Writes `entry` under `key`, or else gives the entry that is there.
async fn take_key<DB: Store>(
    transaction: &mut Transaction<'static, DB>,
    key: &str,
    action: &str,
    entry: &Value,
) -> sqlx::Result<Option<Value>> {
    if !DB::run(transaction, TAKE_KEY, &[key, action, &entry.to_string()], &[Clock::system_now().millis()])
        .await?
        .is_empty()
    {
        return Ok(None);
    }
    // With no row for this key, the action has come before under another.
    let text = DB::run(transaction, READ_ENTRY, &[key], &[]).await?.pop().unwrap_or("{}".to_owned());
    serde_json::from_str(&text).map(Some).map_err(|error| sqlx::Error::Decode(error.into()))
}

/// What to answer, given the journal's `entry` for `key`. `asking` is `None` for a reconcile query.
fn halt_for_entry(key: &str, entry: &Value, asking: Option<&VerifiedAction>) -> Halt {
    if let Some(why) = entry.get("closed").and_then(Value::as_str) {
        return Halt::Closed { key: key.to_owned(), why: why.to_owned() };
    }
    let Some(result) = entry.get("result") else { return Halt::Reused };
    // The result of one request must not pass for that of another which has the same key.
    if let Some(asking) = asking
        && entry.get("request") != Some(&json!(asking.request))
    {
        return Halt::Reused;
    }
    let action = entry.get("action").and_then(Value::as_str).unwrap_or_default().to_owned();
    Halt::Done(Done { action, result: result.clone() })
}
