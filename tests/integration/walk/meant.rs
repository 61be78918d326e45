//! What the user meant, and whether GitHub and the daemon have kept to it.

use std::collections::{BTreeMap, HashSet};

use super::FILE;
use crate::support::*;

#[derive(Default)]
pub struct Meant {
    /// By their words, which nothing else has.
    texts: BTreeMap<String, Text>,
    /// Counts the user's actions, to tell which of two came later.
    clock: usize,
    last_verdict_in_the_browser: Option<(usize, String)>,
    /// By the node id of the comment.
    last_edit_in_the_browser: BTreeMap<String, usize>,
    /// The texts that others can see, or once could.
    published: HashSet<String>,
}

struct Text {
    kind: Kind,
    /// When the user last asked for it to go out. `None` if they have not, or have taken it back.
    asked_at: Option<usize>,
    /// The daemon has said that it has it, and the user has not since done away with it.
    must_be_kept: bool,
}

pub enum Kind {
    /// With the line that it was written on, if it is on one.
    Draft {
        code: Option<String>,
    },
    /// With the head and the base that were read.
    Summary {
        head: String,
        base: String,
    },
    Comment,
    Edit,
    FromTheBrowser,
}

/// A review, a comment or the description on GitHub.
struct Post<'a> {
    fields: &'a Value,
    thread: Option<&'a Value>,
}

impl Meant {
    /// Writing anything but a draft is asking to send it, and a summary takes the drafts along.
    pub fn write(&mut self, words: &str, kind: Kind) {
        let now = self.tick();
        if matches!(kind, Kind::Summary { .. }) {
            for text in self.texts.values_mut() {
                match text.kind {
                    Kind::Draft { .. } => text.asked_at = Some(now),
                    // The new summary takes the place of one that has not gone out.
                    Kind::Summary { .. } => text.must_be_kept = false,
                    _ => {}
                }
            }
        }
        let asked_at = (!matches!(kind, Kind::Draft { .. })).then_some(now);
        self.texts.insert(words.into(), Text { kind, asked_at, must_be_kept: false });
    }

    pub fn acknowledged(&mut self, words: &str) {
        let text = self.texts.get_mut(words).unwrap();
        // An edit that a later one replaces need never show.
        text.must_be_kept = !matches!(text.kind, Kind::Edit);
    }

    pub fn ask_to_send(&mut self, words: &str) {
        let now = self.tick();
        self.texts.get_mut(words).unwrap().asked_at = Some(now);
    }

    /// `body` is that of an outbox item or a draft, which may hold several of the user's texts.
    pub fn take_back(&mut self, body: &str) {
        assert!(self.texts.keys().any(|words| body.contains(words)), "{body:?} is none of ours");
        let texts = self.texts.iter_mut().filter(|(words, _)| body.contains(*words));
        for (_, text) in texts.filter(|(_, text)| !matches!(text.kind, Kind::FromTheBrowser)) {
            text.asked_at = None;
            text.must_be_kept = matches!(text.kind, Kind::Draft { .. });
        }
    }

    pub fn give_a_verdict_in_the_browser(&mut self, state: &str) {
        self.last_verdict_in_the_browser = Some((self.tick(), state.into()));
    }

    pub fn edit_in_the_browser(&mut self, comment: &str) {
        let now = self.tick();
        self.last_edit_in_the_browser.insert(comment.into(), now);
    }

    pub fn published(&self) -> usize {
        self.published.len()
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }

    /// `kept` is what the daemon holds for the user. What it has sent since the last check is judged
    /// by the pull request as it is now, so a check must come before anybody else changes that.
    pub fn check(&mut self, pull: &Value, kept: &Value, repo: &Repo) -> Result<(), String> {
        let posts = posts_of(pull);
        let kept = kept.to_string();
        for (words, text) in &self.texts {
            let has_it = |post: &&Post<'_>| post.fields["body"].as_str().unwrap().contains(words);
            let found: Vec<&Post<'_>> = posts.iter().filter(has_it).collect();
            let was_published = self.published.contains(words);
            match found[..] {
                [] if text.must_be_kept && !was_published && !kept.contains(words) => {
                    return Err(format!("{words} is lost"));
                }
                [post] if post.fields["state"] != "PENDING" && !was_published => {
                    self.check_new_post(text, post, pull, repo)
                        .map_err(|fault| format!("{words} {fault}: {}", post.fields))?;
                    self.published.insert(words.clone());
                }
                [] | [_] => {}
                _ => return Err(format!("{words} is on GitHub twice")),
            }
        }
        Ok(())
    }

    fn check_new_post(
        &self,
        text: &Text,
        post: &Post<'_>,
        pull: &Value,
        repo: &Repo,
    ) -> Result<(), &'static str> {
        let asked_at = text.asked_at.ok_or("was posted unasked")?;
        let is_the_description = post.fields["id"] == pull["id"];
        if post.fields["author"]["login"] != "me" && !is_the_description {
            return Err("went out under another account");
        }
        match &text.kind {
            Kind::Draft { code } if code_under(post, repo) != *code => Err("is on other code"),
            Kind::Summary { head, base } => {
                let state = post.fields["state"].as_str().unwrap();
                let is_as_read = pull["headRefOid"] == *head && pull["baseRefOid"] == *base;
                let undoes = |(at, later): &(usize, String)| *at > asked_at && later != state;
                if state == "APPROVED" && !is_as_read {
                    Err("approves code that was not read")
                } else if state != "COMMENTED"
                    && self.last_verdict_in_the_browser.iter().any(undoes)
                {
                    Err("undoes a later verdict")
                } else {
                    Ok(())
                }
            }
            Kind::Edit => {
                let edited_at =
                    self.last_edit_in_the_browser.get(post.fields["id"].as_str().unwrap());
                if edited_at > Some(&asked_at) { Err("undoes a later edit") } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }
}

fn code_under(post: &Post<'_>, repo: &Repo) -> Option<String> {
    let thread = post.thread?;
    let line = usize::try_from(thread["line"].as_u64()?).unwrap();
    let file = repo.git(&["show", &format!("{}:{FILE}", thread["countedAt"].as_str().unwrap())]);
    file.lines().nth(line - 1).map(Into::into)
}

fn posts_of(pull: &Value) -> Vec<Post<'_>> {
    let entries = |list: &'static str| pull[list].as_array().unwrap().iter();
    let outside_threads = entries("reviews").chain(entries("comments"));
    let description = [pull];
    let mut posts: Vec<_> =
        outside_threads.chain(description).map(|fields| Post { fields, thread: None }).collect();
    for thread in entries("reviewThreads") {
        let comments = thread["comments"].as_array().unwrap().iter();
        posts.extend(comments.map(|fields| Post { fields, thread: Some(thread) }));
    }
    posts
}
