//! The inputs digest: what a result that read the discussion depends on.

use serde_json::json;

use super::{Comment, Discussion};

impl Discussion {
    /// A digest of the discussion. It covers ids, bodies and states, and which lists are not whole.
    /// Order and reactions are left out.
    pub(crate) fn digest(&self) -> String {
        let threads = self.threads.known();
        let reviews = self.reviews.known();
        // As JSON, no entry can run into the next or pass for another.
        let mut entries: Vec<String> = self
            .comments()
            .map(|Comment { id, body, .. }| json!(["comment", id, body]))
            .chain(reviews.iter().map(|r| json!(["review", r.comment.id, r.state, r.comment.body])))
            .chain(threads.iter().map(|t| json!(["thread", t.id, t.resolved, t.outdated])))
            .chain(
                threads
                    .iter()
                    .filter_map(|t| Some(json!(["test", t.id, t.local.as_ref()?.test_passes?]))),
            )
            .chain(self.gaps().iter().map(|(what, _)| json!(["gap", what])))
            .map(|entry| entry.to_string())
            .collect();
        entries.sort_unstable();
        blake3::hash(entries.concat().as_bytes()).to_hex().to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pull::{Listing, Reaction, Review, ReviewState, Thread};

    fn discussion(rows: &[(usize, String)]) -> Discussion {
        let comments = |kind: &'static str| {
            rows.iter().map(move |(id, body)| Comment {
                id: format!("{kind}{id}"),
                body: body.clone(),
                ..Comment::default()
            })
        };
        let thread = |root: Comment| Thread { id: root.id.clone(), root, ..Thread::default() };
        let review = |comment| Review { comment, state: ReviewState::Approved, commit: None };
        Discussion {
            threads: comments("t").map(thread).collect::<Vec<_>>().into(),
            conversation: comments("c").collect::<Vec<_>>().into(),
            reviews: comments("r").map(review).collect::<Vec<_>>().into(),
            pending: None,
        }
    }

    const EDITS: [fn(&mut Discussion); 10] = [
        |d| d.threads.items[0].resolved = Some(false),
        |d| d.threads.items[0].outdated = true,
        |d| d.threads.items[0].root.body.push(' '),
        |d| d.threads.items[0].replies.push(Comment::default()),
        |d| d.conversation.items[0].body.push('"'),
        |d| d.conversation.items[0].id.push('x'),
        |d| drop(d.conversation.items.pop()),
        |d| d.reviews.items[0].state = ReviewState::Dismissed,
        |d| d.reviews.items[0].comment.body.push('x'),
        |d| d.reviews = Listing::new(d.reviews.items.clone(), Some("refused".into())),
    ];

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn order_and_reactions_do_not_count_and_all_else_does(
            rows in prop::collection::vec(".{0,6}", 1..6)
                .prop_map(|bodies| bodies.into_iter().enumerate().collect::<Vec<_>>())
                .prop_shuffle()
        ) {
            let mut sorted = rows.clone();
            sorted.sort();
            let mut same = discussion(&sorted);
            same.conversation.items[0].reactions = vec![Reaction { emoji: "👍".into(), count: 1, mine: false }];
            prop_assert_eq!(same.digest(), discussion(&rows).digest());
            for edit in EDITS {
                let mut edited = same.clone();
                edit(&mut edited);
                prop_assert_ne!(edited.digest(), same.digest());
            }
        }
    }
}
