-- Facts about the machine: 'boot' is the kernel's boot id when services were last booted.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- What is wanted of each service, as JSON.
CREATE TABLE goals (project TEXT NOT NULL, service TEXT NOT NULL, goal TEXT NOT NULL, PRIMARY KEY (project, service));

-- What each instance remembers, as JSON.
CREATE TABLE instances (id TEXT PRIMARY KEY, memory TEXT NOT NULL) WITHOUT ROWID;

-- Projects that are on their way up.
CREATE TABLE boots (project TEXT PRIMARY KEY, layers_complete INTEGER NOT NULL) WITHOUT ROWID;

-- The oldest rows are deleted, never the newest, so cursors are never reused. Time is in milliseconds since the epoch.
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
