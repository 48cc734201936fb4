-- pd's audit table. Run this again each month: it adds what is missing, and changes nothing else.
BEGIN ISOLATION LEVEL READ COMMITTED;
-- Two runs at once would both find the same things missing.
DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('agent_audit_log')); END $$;
-- Inserts queue behind a change that is waiting for a reader.
SET LOCAL lock_timeout = '5s';
SET LOCAL TimeZone = 'UTC';
SET LOCAL DateStyle = 'ISO';

CREATE TABLE IF NOT EXISTS agent_audit_log (
    id                      UUID NOT NULL,
    timestamp               TIMESTAMPTZ NOT NULL,
    agent_id                TEXT NOT NULL,
    session_id              UUID NOT NULL,
    conversation_id         UUID,
    action_type             TEXT NOT NULL,
    action_name             TEXT NOT NULL,
    action_details          JSONB,
    outcome_status          TEXT NOT NULL,
    outcome_result          JSONB,
    outcome_error           JSONB,
    tokens_input            BIGINT,
    tokens_output           BIGINT,
    duration_ms             BIGINT,
    cost_usd                DECIMAL(10,6),
    permission_level        TEXT,
    resources_accessed      JSONB,
    sensitive_data_accessed BOOLEAN,
    PRIMARY KEY (id, timestamp)
) PARTITION BY RANGE (timestamp);

DO $$
DECLARE
    audit CONSTANT regclass := 'agent_audit_log';
    indexed text;
    fallback regclass;
    months timestamptz[];
    since timestamptz;
    until timestamptz;
    part text;
BEGIN
    FOREACH indexed IN ARRAY ARRAY['agent_id', 'timestamp', 'action_type', 'session_id'] LOOP
        IF NOT EXISTS (
            SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = audit AND attname = indexed
        ) THEN
            EXECUTE format('CREATE INDEX ON agent_audit_log (%I)', indexed);
        END IF;
    END LOOP;

    -- For `pd status --from`, which works without them but then reads every row.
    IF to_regclass('agent_audit_log_machine') IS NULL THEN
        CREATE INDEX agent_audit_log_machine
            ON agent_audit_log ((action_details -> 'source' ->> 'machine') COLLATE "C", "timestamp")
            WHERE action_details -> 'self_reported' IS NULL;
    END IF;
    IF to_regclass('agent_audit_log_findings') IS NULL THEN
        CREATE INDEX agent_audit_log_findings ON agent_audit_log ("timestamp")
            WHERE action_details -> 'security' -> 'risk' > '0';
    END IF;

    SELECT partdefid INTO fallback FROM pg_partitioned_table WHERE partrelid = audit;
    IF NOT FOUND THEN
        RETURN;
    ELSIF fallback::oid = 0 THEN
        CREATE TABLE agent_audit_log_default PARTITION OF agent_audit_log DEFAULT;
        fallback := 'agent_audit_log_default';
    END IF;

    -- This month, the next three, and those with rows in the default partition, unless from a wrong clock.
    EXECUTE format($months$ SELECT ARRAY(
        SELECT generate_series(date_trunc('month', now()), now() + '3 months', '1 month')
        UNION SELECT date_trunc('month', "timestamp") FROM %s
        WHERE "timestamp" BETWEEN '2020-01-01' AND now() + '5 years' ORDER BY 1
    ) $months$, fallback) INTO months;

    FOREACH since IN ARRAY months LOOP
        part := 'agent_audit_log_' || to_char(since, 'YYYY_MM');
        until := since + '1 month';
        CONTINUE WHEN to_regclass(part) IS NOT NULL;
        LOCK TABLE agent_audit_log;
        BEGIN
            -- A month cannot be made in place while the default partition has rows of it.
            EXECUTE format('CREATE TABLE %I (LIKE agent_audit_log INCLUDING DEFAULTS INCLUDING CONSTRAINTS)', part);
            EXECUTE format('WITH moved AS (
                DELETE FROM agent_audit_log WHERE tableoid = $1 AND "timestamp" >= $2 AND "timestamp" < $3 RETURNING *
            ) INSERT INTO %I SELECT * FROM moved', part) USING fallback, since, until;
            EXECUTE format('ALTER TABLE agent_audit_log ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', part, since, until);
        EXCEPTION WHEN invalid_object_definition THEN
            RAISE NOTICE '% is left out, as it overlaps another partition', part;
        END;
    END LOOP;
END $$;
COMMIT;
