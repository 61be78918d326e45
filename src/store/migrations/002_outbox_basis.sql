-- `basis` is what a write was decided on, as JSON. It is null for one that crs 0.1.0 queued.
ALTER TABLE outbox ADD COLUMN basis TEXT;

-- Until then, GitHub may still apply the last request that was sent for the item.
ALTER TABLE outbox ADD COLUMN may_land_until INTEGER;

-- crs 0.1.0 kept in the JSON when a comment was last sent, and no such time for a review's first step.
UPDATE outbox SET may_land_until = CAST(1000000 * (15 + coalesce(
    unixepoch(write ->> '$.comment.tried_at', 'subsec'),
    unixepoch('now', 'subsec')
)) AS INTEGER)
WHERE state IN ('"queued"', '"withdrawing"')
  AND coalesce(write ->> '$.comment.earlier', write ->> '$.review.plan') IS NOT NULL;
