-- The ports and memory that each instance has reserved, as JSON.
CREATE TABLE claims (id TEXT PRIMARY KEY, claim TEXT NOT NULL) WITHOUT ROWID;
