-- The least that each service needs. `remit migrate --grant` runs this, and `remit doctor` holds a role against it,
-- so keep to one verb and one role in a statement, with any columns in alphabetical order.

REVOKE ALL
    ON _sqlx_migrations, actions, failed_attempts, hold, identities, labels, log, log_nodes, members, notices, objects,
       precedents, provenance, receipts, refusals, releases, reviews, setbacks, signers, stops, task_events, tasks, terms,
       usage, votes, waiting
    FROM remit_issuer, remit_resolver, remit_approval, remit_executor;

-- The issuer opens and ends tasks. It reads an action that a new task follows, and charges a try to delegate.
GRANT SELECT
    ON _sqlx_migrations, actions, hold, labels, log, receipts, setbacks, signers, stops, tasks, terms, usage
    TO remit_issuer;
GRANT INSERT ON precedents, setbacks, task_events, tasks, terms, usage TO remit_issuer;
GRANT UPDATE ON setbacks, usage TO remit_issuer;
GRANT UPDATE (delegations, ended, ends_at) ON tasks TO remit_issuer;

-- The resolver writes nothing, and sees no action's arguments or result.
GRANT SELECT
    ON _sqlx_migrations, failed_attempts, hold, identities, labels, log, members, provenance, refusals, setbacks, signers,
       stops, tasks, terms, usage
    TO remit_resolver;
GRANT SELECT (asked, id, identity, repeat_until, root, state, task, tree_fingerprint, unanswered)
    ON actions TO remit_resolver;
GRANT SELECT (leaf) ON receipts TO remit_resolver;

-- The approval service keeps votes.
GRANT SELECT
    ON _sqlx_migrations, hold, labels, log, releases, signers, stops, tasks, terms, usage, votes, waiting
    TO remit_approval;
GRANT SELECT (leaf) ON receipts TO remit_approval;
GRANT INSERT ON releases, votes TO remit_approval;
GRANT UPDATE ON releases, votes TO remit_approval;
GRANT DELETE ON releases, votes TO remit_approval;

-- The executor keeps the rest. It cannot open a task, cast a vote, or change or delete what it has signed.
GRANT SELECT
    ON _sqlx_migrations, actions, failed_attempts, hold, identities, labels, log, log_nodes, members, notices, objects,
       precedents, provenance, receipts, refusals, reviews, setbacks, signers, stops, task_events, tasks, terms, usage,
       waiting
    TO remit_executor;
GRANT INSERT
    ON actions, failed_attempts, hold, identities, labels, log_nodes, members, notices, objects, provenance, receipts,
       refusals, reviews, setbacks, signers, stops, task_events, usage, waiting
    TO remit_executor;
GRANT UPDATE ON actions, failed_attempts, hold, identities, members, notices, objects, setbacks, usage TO remit_executor;
GRANT UPDATE (era, is_synchronous, objects_pruned_to, size, timeline, tree) ON log TO remit_executor;
GRANT UPDATE (payload) ON receipts TO remit_executor;
GRANT UPDATE (ended, ends_at) ON tasks TO remit_executor;
GRANT DELETE
    ON actions, failed_attempts, hold, labels, members, notices, objects, precedents, provenance, reviews, setbacks, stops,
       task_events, tasks, terms, usage, waiting
    TO remit_executor;
