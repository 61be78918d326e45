-- `target` is a pull request's URL, or `FOLDER:BASE..HEAD`. Times are microseconds since 1970.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- The small columns come first, so that reading them does not walk through the JSON.
CREATE TABLE pulls (
    target     TEXT PRIMARY KEY,
    head_sha   TEXT NOT NULL,
    digest     TEXT NOT NULL,
    diff_id    TEXT NOT NULL,
    terms      TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    fetched_at INTEGER NOT NULL,
    revision   TEXT NOT NULL,
    diff_gap   TEXT,
    metadata   TEXT NOT NULL,
    commits    TEXT NOT NULL,
    discussion TEXT NOT NULL
) STRICT;

CREATE INDEX pulls_by_revision ON pulls (revision);

-- A large pull request's first screen, which holds while `stamp` is that of its inputs.
CREATE TABLE openings (
    target TEXT PRIMARY KEY,
    stamp  TEXT NOT NULL,
    screen TEXT NOT NULL
) STRICT;

CREATE TABLE diff_files (
    diff_id  TEXT NOT NULL,
    position INTEGER NOT NULL,
    file     TEXT NOT NULL,
    PRIMARY KEY (diff_id, position)
) STRICT;

CREATE TABLE list_rows (
    position INTEGER PRIMARY KEY,
    workflow TEXT NOT NULL,
    section  TEXT NOT NULL,
    target   TEXT NOT NULL,
    summary  TEXT NOT NULL
) STRICT;

CREATE TABLE AIResults (
    target     TEXT NOT NULL,
    feature    TEXT NOT NULL,
    head_sha   TEXT NOT NULL,
    digest     TEXT NOT NULL,
    diff_id    TEXT NOT NULL,
    terms      TEXT NOT NULL,
    quality    TEXT NOT NULL,
    brief      TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    content    TEXT NOT NULL,
    PRIMARY KEY (target, feature, head_sha, digest, terms)
) STRICT;

CREATE INDEX results_by_time ON AIResults (updated_at, brief);

-- Apart from the results, so that a failure never replaces one.
CREATE TABLE ai_failures (
    target   TEXT NOT NULL,
    feature  TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    digest   TEXT NOT NULL,
    diff_id  TEXT NOT NULL,
    terms    TEXT NOT NULL,
    message  TEXT NOT NULL,
    PRIMARY KEY (target, feature)
) STRICT;

CREATE TABLE plugin_results (
    target   TEXT NOT NULL,
    plugin   TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    diff_id  TEXT NOT NULL,
    content  TEXT NOT NULL,
    PRIMARY KEY (target, plugin)
) STRICT;

-- How one process tells the others what it changed.
CREATE TABLE events (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    origin TEXT NOT NULL,
    event  TEXT NOT NULL
) STRICT;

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

-- What the deep review remembers. `subject` is a target or a repository, as the kind says.
CREATE TABLE documents (
    kind    TEXT NOT NULL,
    subject TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (kind, subject)
) STRICT;
