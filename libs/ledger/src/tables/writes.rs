//! Every statement of the write step. None of them decides anything.

use super::status::log_size;
use crate::database::statement::ColumnType::{Bytes, Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::SqlValue;

/// One row for one statement, with its values in the order of the statement's columns.
#[derive(Clone, Debug)]
pub(crate) struct WriteRow {
    pub(crate) statement: Write,
    pub(crate) values: Vec<SqlValue>,
}

/// One row for a statement, written as a struct: `row!(AddLabels { task, label: "tainted" })`.
///
/// Each value is anything that converts to a [`SqlValue`]. A column that is misnamed or left out does not compile.
macro_rules! row {
    ($statement:ident { $($column:ident $(: $value:expr)?),* $(,)? }) => {
        $crate::tables::writes::columns::$statement { $($column: row!(@value $column $($value)?)),* }
    };
    (@value $column:ident) => { $crate::database::value::SqlValue::from($column) };
    (@value $column:ident $value:expr) => { $crate::database::value::SqlValue::from($value) };
}
pub(crate) use row;

/// Declares each statement by its name, the columns of its `given` table, and its text.
macro_rules! statements {
    ($($(#[$doc:meta])* $name:ident($($column:ident: $kind:ident),*) = $body:expr $(, on sqlite $sqlite:expr)?;)*) => {
        /// The statements of the write step. They run in the order in which they are listed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Write {
            $($(#[$doc])* $name,)*
        }

        /// For each statement, a struct with a field for each column of its `given` table. [`row`] makes one.
        pub(crate) mod columns {
            $(
                #[derive(Debug)]
                pub(crate) struct $name {
                    $(pub(crate) $column: crate::database::value::SqlValue,)*
                }
            )*
        }

        $(impl From<columns::$name> for WriteRow {
            fn from(columns::$name { $($column),* }: columns::$name) -> Self {
                Self { statement: Write::$name, values: vec![$($column),*] }
            }
        })*

        impl Write {
            pub(crate) fn statement(self) -> &'static Statement {
                match self {
                    $(Self::$name => {
                        &const { Statement::new(&[$((stringify!($column), $kind)),*], $body)$(.on_sqlite($sqlite))? }
                    })*
                }
            }
        }
    };
}

// `WHERE true` keeps SQLite from taking the `ON` of `ON CONFLICT` for that of a join.
statements! {
    AddTerms(digest: Text, body: Text) =
        "INSERT INTO terms (digest, body) SELECT digest, body FROM given WHERE true ON CONFLICT DO NOTHING";
    AddTasks(id: Text, parent: Text, root: Text, tenant: Text, ends_at: Integer, terms: Text, body: Text) =
        "INSERT INTO tasks (id, parent, root, tenant, ends_at, terms, body)
         SELECT id, parent, root, tenant, ends_at, terms, body FROM given";
    AddPrecedents(action: Text, root: Text) =
        "INSERT INTO precedents (action, root) SELECT action, root FROM given WHERE true ON CONFLICT DO NOTHING";
    CountDelegations(task: Text, change: Integer) =
        "UPDATE tasks SET delegations = delegations + (SELECT SUM(change) FROM given WHERE task = id)
         WHERE id IN (SELECT task FROM given)";
    EndTasks(task: Text, how: Text, at: Integer) =
        "UPDATE tasks SET ended = how, ends_at = CASE WHEN at < ends_at THEN at ELSE ends_at END
         FROM given WHERE id = task AND ended IS NULL";
    AddEvents(root: Text, task: Text, kind: Text, at: Integer, body: Text) =
        "INSERT INTO task_events (root, task, kind, at, body) SELECT root, task, kind, at, body FROM given";
    RemoveEvents(root: Text, task: Text, kind: Text) =
        "DELETE FROM task_events WHERE (root, task, kind) IN (SELECT root, task, kind FROM given)";
    AddLabels(task: Text, label: Text) =
        "INSERT INTO labels (task, label) SELECT task, label FROM given WHERE true ON CONFLICT DO NOTHING";
    RemoveLabels(task: Text, label: Text) =
        "DELETE FROM labels WHERE (task, label) IN (SELECT task, label FROM given)";
    AddProvenance(digest: Text, root: Text) =
        "INSERT INTO provenance (digest, root) SELECT digest, root FROM given WHERE true ON CONFLICT DO NOTHING";

    /// This and the next go before `UpdateActions`, whose rows already have whatever they would change.
    PostponeActions(action: Text, until: Integer) =
        "UPDATE actions SET due_at = until FROM given WHERE id = given.action";
    WakeWaitingActions(root: Text, now: Integer) =
        "UPDATE actions SET due_at = now FROM given
         WHERE actions.root = given.root AND asked = 1 AND state = 'pending_approval'";
    /// Where a transaction knows whether a row exists, it inserts or updates. An upsert would log each row twice.
    AddActions(
        id: Text, state: Text, tree_fingerprint: Text, identity: Text, repeat_until: Integer, asked: Integer,
        unanswered: Integer, witness_for: Text, due_at: Integer, system: Text, receipt: Integer, format: Integer,
        document: Bytes, task: Text, root: Text, tenant: Text
    ) =
        "INSERT INTO actions (id, state, tree_fingerprint, identity, repeat_until, asked, unanswered, witness_for, due_at,
                              system, receipt, format, document, task, root, tenant)
         SELECT id, state, tree_fingerprint, identity, repeat_until, asked, unanswered, witness_for, due_at,
                system, receipt, format, document, task, root, tenant FROM given";
    UpdateActions(
        id: Text, state: Text, tree_fingerprint: Text, identity: Text, repeat_until: Integer, asked: Integer,
        unanswered: Integer, witness_for: Text, due_at: Integer, system: Text, receipt: Integer, format: Integer,
        document: Bytes
    ) =
        "UPDATE actions SET state = given.state, tree_fingerprint = given.tree_fingerprint, identity = given.identity,
             repeat_until = given.repeat_until, asked = given.asked, unanswered = given.unanswered,
             witness_for = given.witness_for, due_at = given.due_at, system = given.system, receipt = given.receipt,
             format = given.format, document = given.document
         FROM given WHERE actions.id = given.id";
    AddIdentities(identity: Text, generation: Integer, holder: Text, held_until: Integer, done_until: Integer) =
        "INSERT INTO identities (identity, generation, holder, held_until, done_until)
         SELECT identity, generation, holder, held_until, done_until FROM given";
    UpdateIdentities(identity: Text, generation: Integer, holder: Text, held_until: Integer, done_until: Integer) =
        "UPDATE identities SET generation = given.generation, holder = given.holder, held_until = given.held_until,
                               done_until = given.done_until
         FROM given WHERE identities.identity = given.identity";
    SaveFailedAttempts(root: Text, identity: Text, attempts: Integer) =
        "INSERT INTO failed_attempts (root, identity, attempts) SELECT root, identity, attempts FROM given WHERE true
         ON CONFLICT (root, identity) DO UPDATE SET attempts = excluded.attempts";
    AddRefusals(subject: Text, action: Text, body: Text) =
        "INSERT INTO refusals (subject, action, body) SELECT subject, action, body FROM given WHERE true
         ON CONFLICT DO NOTHING";
    UpdateUsage(meter: Text, bucket: Integer, amount: Integer) =
        "UPDATE usage SET used = used + amount FROM given WHERE usage.meter = given.meter AND usage.bucket = given.bucket";
    AddUsage(meter: Text, bucket: Integer, amount: Integer, root: Text, budget: Text, window_ms: Integer) =
        "INSERT INTO usage (meter, bucket, used, root, budget, window_ms)
         SELECT meter, bucket, amount, root, budget, window_ms FROM given WHERE true
         ON CONFLICT (meter, bucket) DO UPDATE SET used = usage.used + excluded.used,
             window_ms = CASE WHEN excluded.window_ms > usage.window_ms THEN excluded.window_ms ELSE usage.window_ms END";
    SaveMembers(
        meter: Text, member: Text, reserved: Integer, bucket: Integer, root: Text, budget: Text, window_ms: Integer
    ) =
        "INSERT INTO members (meter, member, reserved, bucket, root, budget, window_ms)
         SELECT meter, member, reserved, bucket, root, budget, window_ms FROM given WHERE true
         ON CONFLICT (meter, member) DO UPDATE SET reserved = excluded.reserved, bucket = excluded.bucket,
             window_ms = CASE WHEN excluded.window_ms > members.window_ms THEN excluded.window_ms ELSE members.window_ms END";
    SaveSetbacks(root: Text, kind: Text, spent: Integer, refilled_at: Integer) =
        "INSERT INTO setbacks (root, kind, spent, refilled_at) SELECT root, kind, spent, refilled_at FROM given WHERE true
         ON CONFLICT (root, kind) DO UPDATE SET spent = excluded.spent, refilled_at = excluded.refilled_at";

    AddWaiting(action: Text, body: Text, envelope: Text) =
        "INSERT INTO waiting (action, body, envelope) SELECT action, body, envelope FROM given";
    RemoveWaiting(action: Text) =
        "DELETE FROM waiting WHERE action IN (SELECT action FROM given)";
    SaveVotes(action: Text, voter: Text, statement: Text, signature: Text, login: Text) =
        "INSERT INTO votes (action, voter, statement, signature, login)
         SELECT action, voter, statement, signature, login FROM given WHERE true
         ON CONFLICT (action, voter) DO UPDATE SET
             statement = excluded.statement, signature = excluded.signature, login = excluded.login";
    SaveReleases(action: Text, due_at: Integer) =
        "INSERT INTO releases (action, due_at) SELECT action, due_at FROM given WHERE true
         ON CONFLICT (action) DO UPDATE SET due_at = excluded.due_at";
    RemoveReleases(action: Text) =
        "DELETE FROM releases WHERE action IN (SELECT action FROM given)";
    RemoveObsoleteVotes() =
        "DELETE FROM votes WHERE NOT EXISTS (SELECT 1 FROM waiting WHERE waiting.action = votes.action)";

    AddReviews(id: Text, root: Text, tenant: Text, body: Text) =
        "INSERT INTO reviews (id, root, tenant, body) SELECT id, root, tenant, body FROM given WHERE true
         ON CONFLICT DO NOTHING";
    RemoveReviews(id: Text) =
        "DELETE FROM reviews WHERE id IN (SELECT id FROM given)";
    AddNotices(id: Text, webhook: Text, due_at: Integer, task: Text, body: Text) =
        "INSERT INTO notices (id, webhook, due_at, task, body) SELECT id, webhook, due_at, task, body FROM given WHERE true
         ON CONFLICT DO NOTHING";
    PostponeNotices(notice: Text, until: Integer) =
        "UPDATE notices SET due_at = until FROM given WHERE id = notice";
    FinishNotices(notice: Text, quiet_until: Integer) =
        "UPDATE notices SET due_at = quiet_until, task = NULL, body = NULL FROM given WHERE id = notice";
    /// Those that are done, and those of other webhooks that no executor has tried for days.
    ForgetNotices(own_webhook: Text, now: Integer, long_ago: Integer) =
        "DELETE FROM notices WHERE EXISTS (
             SELECT 1 FROM given WHERE due_at <= now AND (body IS NULL OR webhook <> own_webhook AND due_at <= long_ago))";
    AddStops(id: Text, body: Text) =
        "INSERT INTO stops (id, body) SELECT id, body FROM given";
    RemoveStops(id: Text) =
        "DELETE FROM stops WHERE id IN (SELECT id FROM given)";

    AddLogNodes(node: Integer, hash: Text) =
        "INSERT INTO log_nodes (node, hash) SELECT node, hash FROM given";
    SaveLog(new_size: Integer, new_tree: Text) =
        "UPDATE log SET size = new_size, tree = new_tree FROM given";
    SaveEra(new_era: Integer) =
        "UPDATE log SET era = new_era FROM given";
    SaveServer(new_timeline: Integer, is_now_synchronous: Integer) =
        "UPDATE log SET timeline = new_timeline, is_synchronous = is_now_synchronous FROM given";
    SaveHold(body: Text) =
        "INSERT INTO hold (id, body) SELECT 1, body FROM given WHERE true
         ON CONFLICT (id) DO UPDATE SET body = excluded.body";
    RemoveHold() =
        "DELETE FROM hold";
    AddSigners(key: Text, deployment: Text) =
        "INSERT INTO signers (key, deployment) SELECT key, deployment FROM given WHERE true ON CONFLICT DO NOTHING";

    /// A row that another transaction is changing is no longer one to prune, and waiting for it could deadlock.
    PruneObjects(up_to: Integer) =
        "DELETE FROM objects WHERE object IN (
             SELECT object FROM objects WHERE holder IS NULL AND version <= (SELECT up_to FROM given)
             LIMIT 20000 FOR UPDATE SKIP LOCKED)",
        on sqlite "DELETE FROM objects WHERE holder IS NULL AND version <= (SELECT up_to FROM given)";
    /// This and the next run under the locks of their counters, and delete only a row that is still as it was found.
    PruneUsage(meter: Text, bucket: Integer, used: Integer) =
        "DELETE FROM usage WHERE (meter, bucket) IN (SELECT meter, bucket FROM given JOIN usage USING (meter, bucket, used))";
    PruneMembers(meter: Text, member: Text, last_bucket: Integer) =
        "DELETE FROM members WHERE (meter, member) IN (
             SELECT meter, member FROM given JOIN members USING (meter, member)
             WHERE reserved = 0 AND COALESCE(bucket, 0) = last_bucket)";
    PruneTerms() =
        "DELETE FROM terms WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.terms = terms.digest)";
    /// What the first release kept has no root, so it goes once every task of that time has expired.
    PruneRootlessProvenance(now: Integer, most: Integer) =
        "DELETE FROM provenance WHERE digest IN (
             SELECT digest FROM provenance WHERE root IS NULL AND (SELECT now FROM given) > (SELECT rootless_until FROM log)
             LIMIT (SELECT most FROM given))";
    SaveObjectsPrunedTo(up_to: Integer) =
        "UPDATE log SET objects_pruned_to = up_to FROM given WHERE objects_pruned_to < up_to";

    /// Only the tables' owner may run this and the next two.
    SaveArchived(new_size: Integer, new_until: Integer) =
        "UPDATE log SET archived_size = new_size, archived_until = new_until FROM given";
    RemoveReceipts(leaf: Integer) =
        "DELETE FROM receipts WHERE leaf IN (SELECT leaf FROM given)";
    RemoveLogNodes(node: Integer) =
        "DELETE FROM log_nodes WHERE node IN (SELECT node FROM given)";

    /// An action goes with its first receipt, and so no later than the payload that it points at.
    ErasePageOfActions(root: Text, start: Integer, stop: Integer) =
        "DELETE FROM actions WHERE id IN (
             SELECT action FROM given JOIN receipts ON chain = given.root AND sequence >= start AND sequence < stop)";
    ErasePageOfPayloads(root: Text, start: Integer, stop: Integer) =
        "UPDATE receipts SET payload = NULL FROM given
         WHERE chain = root AND sequence >= start AND sequence < stop AND payload IS NOT NULL";
    ErasePageOfProvenance(root: Text, most: Integer) =
        "DELETE FROM provenance WHERE digest IN (
             SELECT digest FROM provenance WHERE root = (SELECT root FROM given) LIMIT (SELECT most FROM given))";
    ErasePayloads(root: Text) =
        "UPDATE receipts SET payload = NULL WHERE chain IN (SELECT root FROM given) AND payload IS NOT NULL";
    EraseActions(root: Text) =
        "DELETE FROM actions WHERE root IN (SELECT root FROM given)";
    ErasePrecedents(root: Text) =
        "DELETE FROM precedents WHERE root IN (SELECT root FROM given)";
    EraseFailedAttempts(root: Text) =
        "DELETE FROM failed_attempts WHERE root IN (SELECT root FROM given)";
    EraseSetbacks(root: Text) =
        "DELETE FROM setbacks WHERE root IN (SELECT root FROM given)";
    EraseProvenance(root: Text) =
        "DELETE FROM provenance WHERE root IN (SELECT root FROM given)";
    EraseUsage(root: Text) =
        "DELETE FROM usage WHERE root IN (SELECT root FROM given)";
    EraseMembers(root: Text) =
        "DELETE FROM members WHERE root IN (SELECT root FROM given)";
    EraseLabels(root: Text) =
        "DELETE FROM labels WHERE task IN (SELECT id FROM tasks WHERE root IN (SELECT root FROM given))";
    EraseNotices(root: Text) =
        "DELETE FROM notices WHERE task IN (SELECT id FROM tasks WHERE root IN (SELECT root FROM given))";
    EraseTasks(root: Text) =
        "DELETE FROM tasks WHERE root IN (SELECT root FROM given)";

    /// This and the next run under the lock on the end of the log.
    AddReceipts(
        chain: Text, sequence: Integer, at: Integer, tenant: Text, action: Text, origin: Text, body: Text,
        signature: Text, payload: Text
    ) = concat!(
        "INSERT INTO receipts (chain, sequence, at, tenant, action, origin, body, signature, payload, leaf)
         SELECT chain, sequence, at, tenant, action, origin, body, signature, payload, ", log_size!(), " + place - 1
         FROM given RETURNING leaf"
    ), on sqlite concat!(
        "INSERT INTO receipts (chain, sequence, at, tenant, action, origin, body, signature, payload, leaf)
         SELECT chain, sequence, at, tenant, action, origin, body, signature, payload, ", log_size!(), "
         FROM given RETURNING leaf"
    );
    SaveObjects(object: Text, holder: Text) = concat!(
        "INSERT INTO objects (object, version, holder) SELECT object, ", log_size!(), ", holder FROM given WHERE true
         ON CONFLICT (object) DO UPDATE SET version = excluded.version, holder = excluded.holder"
    );
}
