-- Fills a ledger with copies of the few tasks that it holds. It learns the schema from the catalogue, so it names no
-- table or column. The copies have sizes and keys like real rows, and stand outside the signed log.

-- Another value of the same length. Equal values stay equal within a copy, so its rows still refer to each other.
CREATE FUNCTION pg_temp.vary(value bytea, copy int) RETURNS bytea LANGUAGE sql
    RETURN overlay(value PLACING substr(sha256(value || int4send(copy)), 1, length(value)) FROM 1);

-- An id keeps its prefix, such as `act_`.
CREATE FUNCTION pg_temp.vary(value text, copy int) RETURNS text LANGUAGE sql
    RETURN overlay(
        value
        PLACING left(encode(sha256(textsend(value) || int4send(copy)), 'hex'), length(value) - strpos(left(value, 4), '_'))
        FROM strpos(left(value, 4), '_') + 1
    );

CREATE FUNCTION pg_temp.vary(value uuid, copy int) RETURNS uuid LANGUAGE sql
    RETURN md5(uuid_send(value) || int4send(copy))::uuid;

-- A place in the log moves below zero, where the log never looks.
CREATE FUNCTION pg_temp.vary(value bigint, copy int) RETURNS bigint LANGUAGE sql
    RETURN value - copy * 1000000::bigint;

-- What a copy has in this column. It varies if it is a key: indexed, and with a value for each task or more.
-- A number is a key only if it is unique by itself, unlike a time or a place in a chain.
CREATE FUNCTION pg_temp.copied(field pg_attribute, tasks int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    is_key boolean := EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = field.attrelid AND field.attnum = ANY (indkey) AND (
            field.atttypid = ANY ('{text, bytea, uuid}'::regtype[])
            OR field.atttypid = 'bigint'::regtype AND indisunique AND indnkeyatts = 1
        )
    );
BEGIN
    IF is_key THEN
        EXECUTE format('SELECT count(DISTINCT %I) >= $1 FROM %s', field.attname, field.attrelid::regclass)
            INTO is_key USING tasks;
    END IF;
    RETURN format(CASE WHEN is_key THEN 'pg_temp.vary(original.%I, copy)' ELSE 'original.%I' END, field.attname);
END $$;

CREATE PROCEDURE pg_temp.fill(tasks int, copies int) LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    fields text;
BEGIN
    -- Foreign keys are not checked, so the tables can be filled in any order.
    SET LOCAL session_replication_role = replica;
    FOR relation IN SELECT relid FROM pg_stat_user_tables LOOP
        SELECT string_agg(pg_temp.copied(field, tasks), ', ' ORDER BY attnum) INTO fields
            FROM pg_attribute AS field WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
        -- A table with no such key does not grow with the tasks.
        CONTINUE WHEN fields NOT LIKE '%pg_temp.vary%';
        EXECUTE format(
            'INSERT INTO %1$s OVERRIDING SYSTEM VALUE SELECT %2$s FROM %1$s AS original, generate_series(1, $1) AS copy',
            relation, fields
        ) USING copies;
    END LOOP;
END $$;
