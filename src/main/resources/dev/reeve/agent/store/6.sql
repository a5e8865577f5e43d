-- Each project's latest routes and gateways, as JSON. A row with neither records their removal.
CREATE TABLE routes (project TEXT PRIMARY KEY, declaration TEXT NOT NULL);

-- The manifest that owns each project, and what its files define, as JSON. A row stays until the project's data is deleted.
CREATE TABLE owners (project TEXT PRIMARY KEY, outline TEXT NOT NULL);

-- The projects whose data will be deleted once their services are gone, and when that was requested.
CREATE TABLE deletions (project TEXT PRIMARY KEY, requested TEXT NOT NULL);
