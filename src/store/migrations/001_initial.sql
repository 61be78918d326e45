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
