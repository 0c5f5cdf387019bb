ALTER TABLE log ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
UPDATE log SET size = tree ->> 'size';

ALTER TABLE notices ADD COLUMN task TEXT;
UPDATE notices SET task = body ->> '$.notice.task';

-- The column keeps its declared type, which SQLite does not hold a blob to.
ALTER TABLE actions RENAME COLUMN body TO document;
UPDATE actions SET document = CAST(document AS BLOB);
