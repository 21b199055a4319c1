-- How recently and how often a project or pipeline was used, to order suggestions.
CREATE TABLE remote_use (
    list TEXT NOT NULL,
    id TEXT NOT NULL,
    used_at INTEGER NOT NULL,
    use_count INTEGER NOT NULL,
    PRIMARY KEY (list, id)
) STRICT, WITHOUT ROWID;
