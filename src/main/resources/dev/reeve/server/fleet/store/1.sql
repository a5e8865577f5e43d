-- One row, which every writer locks. So numbers are given in the order of commits, and no reader can skip one.
-- Deletions up to 'floor' are no longer in the log.
CREATE TABLE reeve_head (epoch TEXT NOT NULL, seq BIGINT NOT NULL, floor BIGINT NOT NULL);

-- The log, with the latest entry for each key. 'value' is JSON, or NULL for a deletion.
CREATE TABLE reeve_records (kind TEXT NOT NULL, key TEXT NOT NULL, seq BIGINT NOT NULL, value TEXT, PRIMARY KEY (kind, key));
CREATE INDEX reeve_records_by_seq ON reeve_records (seq);

-- The oldest rows of these two are deleted, never the newest, so numbers are never reused. 'entry' is JSON.
CREATE TABLE reeve_events (number BIGINT PRIMARY KEY, project TEXT, service TEXT, entry TEXT NOT NULL);
CREATE TABLE reeve_audit (number BIGINT PRIMARY KEY, project TEXT, service TEXT, entry TEXT NOT NULL);
