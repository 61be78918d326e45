-- `diff_id` is the diff that the draft was last found in, which is kept for following it further.
CREATE TABLE drafts (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    target    TEXT NOT NULL,
    diff_id   TEXT,
    queued_in INTEGER,
    subject   TEXT NOT NULL,
    body      TEXT NOT NULL
) STRICT;

CREATE INDEX drafts_by_target ON drafts (target);

CREATE TABLE feedback (
    target TEXT PRIMARY KEY,
    body   TEXT NOT NULL
) STRICT;

-- A pull request's last sent reviews stay here, so that asking again sends nothing.
CREATE TABLE outbox (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    target     TEXT NOT NULL,
    state      TEXT NOT NULL,
    message    TEXT NOT NULL,
    write      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    refusal    TEXT
) STRICT;

-- Diffs that were shown to the reviewer (`read_at`), or that a review of theirs was of (`review`).
CREATE TABLE readings (
    target   TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    diff_id  TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    diff_gap TEXT,
    read_at  INTEGER,
    review   TEXT,
    PRIMARY KEY (target, head_sha, diff_id)
) STRICT;

CREATE TABLE marks (
    target TEXT NOT NULL,
    key    TEXT NOT NULL,
    PRIMARY KEY (target, key)
) STRICT, WITHOUT ROWID;

-- Whole files at a head, for more context. A null text means that there is no such file.
CREATE TABLE head_files (
    target   TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    path     TEXT NOT NULL,
    text     TEXT,
    PRIMARY KEY (target, head_sha, path)
) STRICT;

-- `subject` is a target, or `SERVER/LOGIN`.
CREATE TABLE trust (
    subject TEXT PRIMARY KEY,
    trusted INTEGER NOT NULL
) STRICT;
