ALTER TABLE log ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
UPDATE log SET size = (tree::json ->> 'size')::bigint;

ALTER TABLE notices ADD COLUMN task TEXT;
UPDATE notices SET task = body::json -> 'notice' ->> 'task';

ALTER TABLE actions RENAME COLUMN body TO document;
ALTER TABLE actions ALTER COLUMN document TYPE BYTEA USING convert_to(document, 'UTF8');

-- So that an executor of an earlier version, which has been left running, can write no receipt.
ALTER TABLE receipts ADD CONSTRAINT receipts_have_a_leaf CHECK (leaf IS NOT NULL) NOT VALID;

-- A usual receipt is just long enough to have parts moved out of its row, and the default method cannot shorten it.
-- `MAIN` compresses first. It must be on every text, or the others are moved out before that is tried.
ALTER TABLE receipts
    ALTER COLUMN chain SET STORAGE MAIN, ALTER COLUMN tenant SET STORAGE MAIN, ALTER COLUMN action SET STORAGE MAIN,
    ALTER COLUMN origin SET STORAGE MAIN, ALTER COLUMN body SET STORAGE MAIN, ALTER COLUMN signature SET STORAGE MAIN,
    ALTER COLUMN payload SET STORAGE MAIN;
DO $$ BEGIN
    EXECUTE 'ALTER TABLE receipts ALTER COLUMN body SET COMPRESSION lz4, ALTER COLUMN payload SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    NULL; -- A server without LZ4 stores a little more.
END $$;
