-- What each project last declared of routes and gateways, as JSON. A row with none of either records their removal.
CREATE TABLE routes (project TEXT PRIMARY KEY, declaration TEXT NOT NULL);

-- The manifest that owns each project, with what its files define, as JSON. A row lasts until the project's data is deleted.
CREATE TABLE owners (project TEXT PRIMARY KEY, outline TEXT NOT NULL);

-- The projects whose data is to be deleted once their services are gone, and when that was asked for.
CREATE TABLE deletions (project TEXT PRIMARY KEY, requested TEXT NOT NULL);
