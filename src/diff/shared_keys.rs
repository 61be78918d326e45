//! The keys of reviewed marks in a diff of a part of the history, such as one commit.
//!
//! A key is made of a hunk's text, so a mark counts wherever that hunk is shown. But two commits can
//! make the same change to two places, and neither's diff shows that the other exists.

use super::{Diff, FileDiff, Hunk};

impl Diff {
    /// This diff, with the keys that its hunks have in `whole`. A hunk that only looks like one of
    /// those gets a key of its own.
    pub(crate) fn keyed_like(&self, whole: &Self) -> Self {
        let keys_of = |(position, file): (usize, &FileDiff)| {
            let mut keys = self.keys_at(position).to_vec();
            for (key, hunk) in keys.iter_mut().zip(file.hunks()) {
                if let Some(shared) = whole.key_for(file, hunk) {
                    *key = shared;
                }
            }
            keys
        };
        self.with_keys(self.files.iter().enumerate().map(keys_of).collect())
    }

    /// The key for a hunk of another diff. `None` if no hunk here has its text.
    fn key_for(&self, their_file: &FileDiff, theirs: &Hunk) -> Option<String> {
        let mut files = self.files_at(&their_file.path);
        let (position, file) = files.find(|(_, file)| file.path == their_file.path)?;
        let mut alike: Vec<&Hunk> =
            file.hunks().iter().filter(|hunk| hunk.text == theirs.text).collect();
        if alike.is_empty() {
            return None;
        }
        alike.retain(|hunk| {
            if file.has_the_result_of(their_file) {
                hunk.new_start == theirs.new_start
            } else if file.has_the_base_of(their_file) {
                hunk.old_start == theirs.old_start
            } else {
                hunk.context == theirs.context
            }
        });
        match alike[..] {
            [same] => self.key_of(position, same),
            _ => Some(their_file.key(&format!("{}\0{}", theirs.old_start, theirs.text))),
        }
    }
}
