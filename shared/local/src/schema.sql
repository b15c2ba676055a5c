-- Rows keep a rowid, because SQLite stores large values badly in a table without one.
CREATE TABLE items (
    workspace  TEXT NOT NULL,
    partition  TEXT NOT NULL,
    sort       TEXT NOT NULL,
    tag        TEXT NOT NULL,
    count      INTEGER NOT NULL,
    expires_at INTEGER,
    body       TEXT NOT NULL,
    UNIQUE (workspace, partition, sort)
) STRICT;
CREATE INDEX items_by_expiry ON items (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE blobs (
    path    TEXT NOT NULL UNIQUE,
    content BLOB NOT NULL
) STRICT;

-- The outbox and all queues. Only `owner` delivers a message, for as long as that process lives.
CREATE TABLE messages (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    owner    TEXT NOT NULL,
    job_id   TEXT NOT NULL,
    due_at   INTEGER NOT NULL,
    receives INTEGER NOT NULL,
    envelope TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_job ON messages (job_id);

-- Only an execution that has had to retry or wait has a row. `owner` is null while it waits.
CREATE TABLE executions (
    name       TEXT PRIMARY KEY,
    owner      TEXT,
    definition TEXT NOT NULL,
    journal    TEXT NOT NULL,
    alarm      INTEGER
) STRICT;

-- Every state machine file that has been current, so that a job keeps its own across an upgrade.
CREATE TABLE definitions (
    sha256 TEXT PRIMARY KEY,
    source TEXT NOT NULL
) STRICT;
