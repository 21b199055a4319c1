-- What outside agents supply. It is keyed by repository and path, so it outlives versions.

-- `hash` is that of the file when the summary was given.
CREATE TABLE summaries (
    id BLOB PRIMARY KEY,
    repository_id BLOB NOT NULL REFERENCES repositories,
    path TEXT NOT NULL,
    hash BLOB,
    text TEXT NOT NULL,
    model TEXT,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX summaries_by_file ON summaries (repository_id, path);

CREATE TABLE supplied_edges (
    repository_id BLOB NOT NULL REFERENCES repositories,
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (repository_id, source, target)
) STRICT, WITHOUT ROWID;

-- The text of a posted file is in `stored_files`, under its repository's id.
CREATE TABLE posted_paths (
    repository_id BLOB NOT NULL REFERENCES repositories,
    path TEXT NOT NULL,
    is_directory INTEGER NOT NULL,
    PRIMARY KEY (repository_id, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE synced_files (
    repository_id BLOB NOT NULL REFERENCES repositories ON DELETE CASCADE,
    path TEXT NOT NULL,
    hash BLOB NOT NULL,
    PRIMARY KEY (repository_id, path)
) STRICT, WITHOUT ROWID;

-- Collections of stored files that belong to a repository, such as its summaries.
CREATE TABLE side_collections (
    id BLOB PRIMARY KEY,
    repository_id BLOB REFERENCES repositories
) STRICT;
