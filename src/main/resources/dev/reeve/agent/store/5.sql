-- What a fleet has told this node, with the cursor up to which it has, as JSON. Goals may now hold allocated replicas.
CREATE TABLE fleet (key TEXT PRIMARY KEY, value TEXT NOT NULL);
