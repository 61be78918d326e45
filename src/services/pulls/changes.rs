//! What differs between two stored copies of a pull request.

use std::collections::HashMap;

use crate::pull::{Pull, PullSnapshot, Thread};
use crate::services::events::{ChangedPart, MAX_THREADS_NAMED};

/// The ids of the threads that were added, changed or removed, unless they are too many.
pub fn changed_threads(before: &Pull, after: &Pull) -> Option<Vec<String>> {
    let mut old: HashMap<&String, &Thread> =
        before.discussion.threads.known().iter().map(|thread| (&thread.id, thread)).collect();
    let differing = after
        .discussion
        .threads
        .known()
        .iter()
        .filter(|thread| old.remove(&thread.id) != Some(*thread));
    let mut ids: Vec<String> = differing.map(|thread| thread.id.clone()).collect();
    ids.extend(old.into_keys().cloned());
    (ids.len() <= MAX_THREADS_NAMED).then_some(ids)
}

pub fn changed_parts(before: &PullSnapshot, after: &PullSnapshot) -> Vec<ChangedPart> {
    let old = &before.pull;
    let new = &after.pull;
    let differences = [
        (ChangedPart::Head, before.version.head_sha != after.version.head_sha),
        (ChangedPart::Diff, before.version.diff_id != after.version.diff_id),
        (ChangedPart::Metadata, old.metadata != new.metadata || old.commits != new.commits),
        (ChangedPart::Discussion, old.discussion != new.discussion),
    ];
    differences.into_iter().filter_map(|(change, differs)| differs.then_some(change)).collect()
}
