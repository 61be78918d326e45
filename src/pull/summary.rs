//! A pull request as the list knows it, and whose turn it is.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Author, Metadata, ReviewOrder, ReviewState};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Without its body and failing checks.
    pub metadata: Metadata,
    /// The login that `asked` and whose turn it is are judged for.
    pub me: String,
    pub approvals: usize,
    pub comment_count: usize,
    pub asked: Option<Asked>,
    /// Known even where the token may not read the teams' names.
    pub asks_a_team: bool,
    pub head_committed_at: Option<Timestamp>,
    /// The latest reviews and comments, and my own last review however old.
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Asked {
    Me,
    Team,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// A review's node id.
    #[serde(default)]
    pub id: String,
    pub author: Author,
    pub at: Timestamp,
    /// `Commented` for a comment in the conversation, too.
    pub state: ReviewState,
    /// The head that a review was given for.
    pub commit: Option<String>,
}

impl Summary {
    /// My review is asked for, or someone pushed or answered since I last spoke.
    pub fn waits_on_me(&self) -> bool {
        let me = &self.me;
        let is_mine = self.metadata.author.has_login(me);
        let opened = is_mine.then_some(self.metadata.created_at);
        let Some(spoke_at) = self.remarks_of(me).map(|remark| remark.at).max().or(opened) else {
            return self.asked == Some(Asked::Me);
        };
        let answered = self.remarks.iter().any(|remark| {
            // Another reviewer's verdict answers the author, not me.
            let is_answer = is_mine || remark.state == ReviewState::Commented;
            remark.at > spoke_at && !remark.author.bot && is_answer
        });
        self.asked == Some(Asked::Me) || answered || !is_mine && self.pushed_since_seen_by(me)
    }

    /// The author has yet to push or answer after my review or, on my own, after a reviewer's.
    pub fn waits_on_author(&self) -> bool {
        let me = &self.me;
        if self.metadata.author.has_login(me) {
            return self.waits_on_me();
        }
        self.remarks_of(me).next().is_some() && !self.waits_on_me()
    }

    /// Takes in a review that we sent. GitHub's data may be from before it (`is_newer`), and after a
    /// force-push it names a commit that I never read.
    pub fn reckon_with(&mut self, review: &ReviewOrder, is_newer: bool) {
        let Some(id) = review.review_id().cloned() else { return };
        if is_newer && self.remarks.iter().all(|remark| remark.id != id) {
            let at = self
                .remarks
                .iter()
                .map(|remark| remark.at)
                .chain(review.sent_at)
                .max()
                .unwrap_or_default();
            self.remarks.push(Remark {
                id: id.clone(),
                author: Author::named(&self.me),
                at,
                state: review.event.state(),
                commit: None,
            });
            self.asked = None;
        }
        for remark in self.remarks.iter_mut().filter(|remark| remark.id == id) {
            remark.commit = Some(review.head_sha.clone());
        }
    }

    fn remarks_of(&self, login: &str) -> impl Iterator<Item = &Remark> {
        self.remarks.iter().filter(move |remark| remark.author.has_login(login))
    }

    fn pushed_since_seen_by(&self, me: &str) -> bool {
        self.remarks_of(me).max_by_key(|remark| remark.at).is_some_and(|last| match &last.commit {
            Some(reviewed) => *reviewed != self.metadata.head_sha,
            None => self.head_committed_at.is_none_or(|committed| committed > last.at),
        })
    }
}
