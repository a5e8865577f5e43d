-- The baseline: this script creates a new store. Times are in milliseconds since the epoch.
-- Facts about the machine and the store. 'boot' is the kernel's boot id when services were last booted.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- The desired state of each service, as JSON.
CREATE TABLE goals (project TEXT NOT NULL, service TEXT NOT NULL, goal TEXT NOT NULL, PRIMARY KEY (project, service));
-- The stored state of each instance, as JSON.
CREATE TABLE instances (id TEXT PRIMARY KEY, memory TEXT NOT NULL) WITHOUT ROWID;
-- The projects that are still starting.
CREATE TABLE boots (project TEXT PRIMARY KEY, layers_complete INTEGER NOT NULL) WITHOUT ROWID;
-- Only the oldest rows are deleted, so cursors are never reused.
CREATE TABLE events (
    cursor INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    type TEXT NOT NULL,
    project TEXT,
    service TEXT,
    replica INTEGER,
    state TEXT,
    health TEXT,
    exit_code INTEGER,
    layer INTEGER,
    message TEXT NOT NULL
);
-- The ports and memory that each instance has reserved, as JSON.
CREATE TABLE claims (id TEXT PRIMARY KEY, claim TEXT NOT NULL) WITHOUT ROWID;
-- The versions of secrets, encrypted.
CREATE TABLE secrets (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    created INTEGER NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (name, version)
);
-- The records that this node has received from its fleet, and its cursor, as JSON.
CREATE TABLE fleet (key TEXT PRIMARY KEY, value TEXT NOT NULL);
