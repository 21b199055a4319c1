-- `record` is JSON. While `falls_back_to` is set, the files may be in either state, and recovery
-- restores them and gives the change that state.
CREATE TABLE changes (
    id BLOB PRIMARY KEY,
    repository_id BLOB NOT NULL REFERENCES repositories,
    task_id BLOB,
    falls_back_to TEXT,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX changes_by_task ON changes (task_id);
CREATE INDEX changes_by_repository ON changes (repository_id);
CREATE INDEX unsettled_changes ON changes (id) WHERE falls_back_to IS NOT NULL;

-- The journal. Null means that the file does not exist.
CREATE TABLE change_files (
    change_id BLOB NOT NULL REFERENCES changes ON DELETE CASCADE,
    path TEXT NOT NULL,
    mode INTEGER,
    new_folders INTEGER NOT NULL,
    before BLOB,
    after BLOB
) STRICT;
CREATE INDEX change_files_by_change ON change_files (change_id);
