-- One row for each project of a repository. `dependencies` is JSON: the last list that could be read.
CREATE TABLE catalogues (
    repository_id BLOB NOT NULL REFERENCES repositories ON DELETE CASCADE,
    manager TEXT NOT NULL,
    folder TEXT NOT NULL,
    dependencies TEXT NOT NULL,
    problem TEXT,
    PRIMARY KEY (repository_id, manager, folder)
) STRICT;

-- One row for each version of a package that has documentation or was registered. `state` is JSON.
-- Its pages are in `stored_files`.
CREATE TABLE packages (
    id BLOB PRIMARY KEY,
    state TEXT NOT NULL
) STRICT;
