-- Written by the executor.

-- What people have refused. It outlives its task, and erasure.
CREATE TABLE refusals (
    subject TEXT NOT NULL, -- the action's identity, or its tool with one of its objects
    action  TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (subject, action)
);
INSERT INTO refusals (subject, action, body)
    SELECT identity, id, '{"action":"' || id || '"}' FROM actions
    WHERE asked = 1 AND state = 'denied' AND identity IS NOT NULL;

-- The allowances that pay for answers which are not the agent's fault. The issuer writes those for delegating.
CREATE TABLE setbacks (
    root        TEXT NOT NULL,
    kind        TEXT NOT NULL,
    spent       BIGINT NOT NULL,
    refilled_at BIGINT NOT NULL,
    PRIMARY KEY (root, kind)
);

-- Somebody who is limited to tenants pages through their own receipts, and counts no others.
CREATE INDEX receipts_by_tenant ON receipts (tenant, leaf) WHERE leaf IS NOT NULL;
