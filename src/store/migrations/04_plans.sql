CREATE TABLE plans (
    id BLOB PRIMARY KEY,
    repository_id BLOB REFERENCES repositories,
    title TEXT NOT NULL,
    objective TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX plans_by_repository ON plans (repository_id);

-- `depends_on` is a JSON list of tasks of the same plan.
CREATE TABLE tasks (
    id BLOB PRIMARY KEY,
    plan_id BLOB NOT NULL REFERENCES plans ON DELETE CASCADE,
    position INTEGER NOT NULL,
    key TEXT NOT NULL,
    parent_id BLOB,
    depends_on TEXT NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    priority INTEGER NOT NULL,
    classification TEXT,
    needs_research INTEGER NOT NULL,
    assignee TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    description TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_plan ON tasks (plan_id, position);

-- `citations` is JSON. Each keeps its own path, lines, hash and excerpt, so it outlives the chunk.
CREATE TABLE guides (
    id BLOB PRIMARY KEY,
    repository_id BLOB REFERENCES repositories,
    task_id BLOB REFERENCES tasks ON DELETE SET NULL,
    title TEXT NOT NULL,
    kind TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    content TEXT NOT NULL,
    citations TEXT NOT NULL
) STRICT;
CREATE INDEX guides_by_task ON guides (task_id);
CREATE INDEX guides_by_repository ON guides (repository_id);

-- Work that a restart must finish. `call` is a digest of the call that may still join it, and
-- `outcome` is JSON, null while it runs.
CREATE TABLE jobs (
    id BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    call BLOB,
    task_id BLOB REFERENCES tasks ON DELETE CASCADE,
    starts INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    outcome TEXT,
    input TEXT NOT NULL
) STRICT;
CREATE INDEX jobs_by_call ON jobs (call);
CREATE INDEX jobs_by_task ON jobs (task_id);
CREATE INDEX unfinished_jobs ON jobs (kind) WHERE outcome IS NULL;

CREATE INDEX summaries_by_hash ON summaries (hash);
