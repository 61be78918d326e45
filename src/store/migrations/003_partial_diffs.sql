-- The diffs of single commits, and between two versions. `id` is the name that clients know, and
-- `diff_id` names the rows of `diff_files`. One that is not `is_final` is made again when asked for.
CREATE TABLE partial_diffs (
    target   TEXT NOT NULL,
    id       TEXT NOT NULL,
    scope    TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    diff_id  TEXT NOT NULL,
    diff_gap TEXT,
    caveats  TEXT NOT NULL,
    is_final INTEGER NOT NULL,
    PRIMARY KEY (target, id)
) STRICT;
