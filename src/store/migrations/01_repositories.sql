-- A repository with no version has been forgotten, and stays only for what refers to it.
CREATE TABLE repositories (
    id BLOB PRIMARY KEY,
    identifier TEXT NOT NULL UNIQUE,
    last_path TEXT NOT NULL,
    used_at INTEGER NOT NULL,
    use_count INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX repositories_by_path ON repositories (last_path);

-- The highest version of a repository follows its folder; the others are frozen.
CREATE TABLE versions (
    id BLOB PRIMARY KEY,
    repository_id BLOB NOT NULL REFERENCES repositories,
    version INTEGER NOT NULL,
    path TEXT NOT NULL,
    chunk_size INTEGER NOT NULL,
    batch_size INTEGER NOT NULL,
    exclude TEXT NOT NULL,
    files_at_creation INTEGER NOT NULL,
    recommended_file_limit INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (repository_id, version)
) STRICT;
CREATE INDEX versions_by_path ON versions (path);

-- Files that no folder holds for us, such as those of a frozen version.
CREATE TABLE stored_files (
    owner BLOB NOT NULL,
    path TEXT NOT NULL,
    hash BLOB NOT NULL,
    PRIMARY KEY (owner, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX stored_files_by_hash ON stored_files (hash);

CREATE TABLE stored_texts (
    hash BLOB PRIMARY KEY,
    lz4_text BLOB NOT NULL
) STRICT;

-- `state` is JSON: the run under way, its limits, and what has been spent.
CREATE TABLE progress (
    collection BLOB PRIMARY KEY,
    state TEXT NOT NULL
) STRICT;

-- `vector_keys` holds 16 bytes for each chunk, in order.
CREATE TABLE processed_files (
    collection BLOB NOT NULL,
    recipe TEXT NOT NULL,
    path TEXT NOT NULL,
    hash BLOB NOT NULL,
    vector_keys BLOB NOT NULL,
    PRIMARY KEY (collection, recipe, path, hash)
) STRICT, WITHOUT ROWID;

-- `key` is a digest of the model's name and the embedded text; `vector` is an f32 scale, then int8s.
CREATE TABLE vectors (
    key BLOB NOT NULL UNIQUE,
    vector BLOB NOT NULL
) STRICT;

CREATE TABLE models (
    name TEXT PRIMARY KEY,
    width INTEGER NOT NULL
) STRICT;
