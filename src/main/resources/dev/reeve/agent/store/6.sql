-- What each project last declared of routes and gateways, as JSON. A row with none of either records their removal.
CREATE TABLE routes (project TEXT PRIMARY KEY, declaration TEXT NOT NULL);
