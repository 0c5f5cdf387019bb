-- Runs after this folder's file for the database in use.

-- A receipt gets its leaf when it is written. `log.size` says how many of them the tree has hashed.
UPDATE receipts SET leaf = (SELECT size FROM log) + unplaced.place
    FROM (SELECT chain, sequence, ROW_NUMBER() OVER (ORDER BY at, chain, sequence) - 1 AS place
          FROM receipts WHERE leaf IS NULL) AS unplaced
    WHERE receipts.chain = unplaced.chain AND receipts.sequence = unplaced.sequence;
DROP INDEX receipts_unfolded;

-- The server that the executor last saw. A later timeline means that a standby has been promoted.
ALTER TABLE log ADD COLUMN timeline BIGINT;
ALTER TABLE log ADD COLUMN is_synchronous BIGINT NOT NULL DEFAULT 0;

-- The keys that have signed receipts here. They tie the ledger to its deployment and keyring.
CREATE TABLE signers (
    key        TEXT PRIMARY KEY,
    deployment TEXT NOT NULL
);

-- An object's version is how many receipts there were once its last writer had settled. A free object needs its row
-- only while a recheck may rest on records from before that, and `objects_pruned_to` refuses any such recheck.
DELETE FROM objects WHERE holder IS NULL;
UPDATE objects SET version = 0;
ALTER TABLE log ADD COLUMN objects_pruned_to BIGINT NOT NULL DEFAULT 0;

-- `document` is JSON in format 1, and compressed JSON in format 2.
ALTER TABLE actions ADD COLUMN format BIGINT NOT NULL DEFAULT 1;
-- The sequence of the receipt that holds its entry and payload, where the document does not.
ALTER TABLE actions ADD COLUMN receipt BIGINT;
-- Set only while a later call may have to find this action, so that one index serves that and the whole tree.
DROP INDEX actions_by_root;
DROP INDEX actions_by_state;
DROP INDEX actions_repeatable;
DROP INDEX actions_unanswered;
ALTER TABLE actions DROP COLUMN fingerprint;
ALTER TABLE actions RENAME COLUMN kin TO tree_fingerprint;
CREATE INDEX actions_by_call ON actions (root, tree_fingerprint);
CREATE INDEX actions_by_state ON actions (state, id) WHERE state <> 'committed';
-- Recovery takes turns between systems, so that one which hangs delays no other.
ALTER TABLE actions ADD COLUMN system TEXT;

-- Provenance is erased with its tree. Rows from before have no root, and go once their tasks have expired.
ALTER TABLE provenance ADD COLUMN root TEXT;
CREATE INDEX provenance_by_root ON provenance (root);
ALTER TABLE log ADD COLUMN rootless_until BIGINT NOT NULL DEFAULT 0;
UPDATE log SET rootless_until = (SELECT COALESCE(MAX(ends_at), 0) FROM tasks);

-- A task's own meter has its `root`, and is erased with it. A shared one has its `budget` and `window_ms`, and is pruned
-- once that window has passed. A meter's name starts with its task's id, or with `shared/`.
ALTER TABLE usage ADD COLUMN root TEXT;
ALTER TABLE usage ADD COLUMN budget TEXT;
ALTER TABLE usage ADD COLUMN window_ms BIGINT NOT NULL DEFAULT 0;
UPDATE usage SET root = tasks.root FROM tasks WHERE tasks.id = substr(meter, 1, 36);
DELETE FROM usage WHERE root IS NULL AND meter NOT LIKE 'shared/%';
CREATE INDEX usage_by_root ON usage (root);
-- A task's own meter now keeps what is reserved in the bucket of what is spent.
INSERT INTO usage (meter, bucket, used, root)
    SELECT meter, bucket - 1, used, root FROM usage WHERE root IS NOT NULL AND bucket = 9223372036854775807
    ON CONFLICT (meter, bucket) DO UPDATE SET used = usage.used + excluded.used;
DELETE FROM usage WHERE root IS NOT NULL AND bucket = 9223372036854775807;

ALTER TABLE members ADD COLUMN root TEXT;
ALTER TABLE members ADD COLUMN budget TEXT;
ALTER TABLE members ADD COLUMN window_ms BIGINT NOT NULL DEFAULT 0;
UPDATE members SET root = tasks.root FROM tasks WHERE tasks.id = substr(meter, 1, 36);
DELETE FROM members WHERE root IS NULL AND meter NOT LIKE 'shared/%';
CREATE INDEX members_by_root ON members (root);

CREATE INDEX tasks_by_terms ON tasks (terms);
-- Accepting a restore revokes these.
CREATE INDEX tasks_open_roots ON tasks (ends_at) WHERE parent IS NULL AND ended IS NULL;

-- A notice that has not been posted is erased with its task.
CREATE INDEX notices_by_task ON notices (task) WHERE task IS NOT NULL;

-- How many receipts are in archives, and up to what time. Only the tables' owner can change these.
ALTER TABLE log ADD COLUMN archived_size BIGINT NOT NULL DEFAULT 0;
ALTER TABLE log ADD COLUMN archived_until BIGINT NOT NULL DEFAULT 0;
