//! What happens on GitHub behind the daemon's back: by the author, or by the user in the browser.

use super::meant::Kind;
use super::{FILE, Walk};
use crate::support::*;

impl Walk {
    pub fn act_elsewhere(&mut self) {
        // GitHub has no way to make a write depend on what was just read, so no try may be under way.
        self.cut_off_the_daemon();
        self.check();
        match self.rng.u8(..11) {
            0 | 1 => self.push(),
            2 => self.rebase(),
            3 => self.change_the_base(),
            4 => self.give_a_verdict(),
            5 => self.edit_a_comment(),
            6 => self.retry_with_another_token(),
            7 => self.edit_the_description(),
            _ => self.work_on_a_pending_review(),
        }
        self.check();
        self.world.github.intercept(|_, _| None);
    }

    fn push(&mut self) {
        self.log.push("push".into());
        let file = self.edit_the_code();
        self.world.github.push(1, &[(FILE, &file)]);
    }

    /// Leaves the pull request on top of the branch `stack`, whose own change shows only against `main`.
    pub fn rebase(&mut self) {
        self.log.push("rebase".into());
        let (file, landed) = (self.edit_the_code(), self.texts.line_of_code());
        self.world.github.retarget(1, "main");
        self.world.github.rebase(1, &[("landed.py", &landed)], &[("stacked.py", "unread()\n")]);
        self.world.repo.git(&["branch", "-f", "stack", "topic-1"]);
        self.world.github.push(1, &[(FILE, &file)]);
        self.world.github.retarget(1, "stack");
    }

    fn edit_the_code(&mut self) -> String {
        let (at, line) = (self.rng.usize(..self.code.len()), self.texts.line_of_code());
        match self.rng.bool() {
            true => self.code.insert(at, line),
            false => self.code[at] = line,
        }
        self.code.join("\n") + "\n"
    }

    fn change_the_base(&mut self) {
        let is_stacked = self.world.github.edit(1, |pull| pull["baseRefName"] == "stack");
        self.log.push("change the base".into());
        self.world.github.retarget(1, if is_stacked { "main" } else { "stack" });
    }

    fn give_a_verdict(&mut self) {
        let state = self.rng.choice(["APPROVED", "CHANGES_REQUESTED"]).unwrap();
        self.log.push(format!("in the browser: {state}"));
        self.world.github.review(1, "me", state, "");
        self.meant.give_a_verdict_in_the_browser(state);
    }

    fn edit_a_comment(&mut self) {
        let comments = self.world.github.edit(1, |pull| pull["comments"].clone());
        let Some(comment) = self.rng.choice(comments.as_array().unwrap()) else { return };
        let text = self.texts.comment();
        self.log.push(format!("in the browser: edit {} to {text}", comment["body"]));
        let edit = json!({"comment": comment["id"], "body": text});
        assert!(self.world.github.in_the_browser("EditComment", edit));
        self.meant.write(&text, Kind::FromTheBrowser);
        self.meant.edit_in_the_browser(comment["id"].as_str().unwrap());
    }

    fn edit_the_description(&mut self) {
        let text = self.texts.comment();
        self.log.push(format!("in the browser: describe it as {text}"));
        let id = self.world.github.edit(1, |pull| {
            pull["body"] = text.clone().into();
            pull["id"].as_str().unwrap().to_owned()
        });
        self.meant.write(&text, Kind::FromTheBrowser);
        self.meant.edit_in_the_browser(&id);
    }

    fn retry_with_another_token(&mut self) {
        self.log.push("another token, for one retry".into());
        self.world.github.log_in_as("other");
        self.world.github.intercept(|_, _| None);
        self.retry();
        self.cut_off_the_daemon();
        self.world.github.log_in_as("me");
        // Offline, a write is meant for the account that the daemon last saw, so it must see this one.
        self.world.github.intercept(|_, _| None);
        self.daemon.ask("RefreshPR");
        self.cut_off_the_daemon();
    }

    fn work_on_a_pending_review(&mut self) {
        let pull = self.world.github.edit(1, |pull| pull.clone());
        let mut reviews = pull["reviews"].as_array().unwrap().iter();
        let pending =
            reviews.find(|review| review["state"] == "PENDING").map(|review| &review["id"]);
        let text = self.texts.comment();
        self.meant.write(&text, Kind::FromTheBrowser);
        let thread = json!({"pullRequestReviewId": pending, "path": FILE, "line": 1, "body": text});
        let (mutation, given) = match (pending, self.rng.u8(..3)) {
            (None, _) => {
                ("BeginReview", json!({"commit": pull["headRefOid"], "threads": [thread]}))
            }
            (_, 0) => ("AddThread", json!({"input": thread})),
            (_, 1) => ("DiscardReview", json!({"review": pending})),
            _ => {
                for thread in pull["reviewThreads"].as_array().unwrap() {
                    self.meant.ask_to_send(thread["comments"][0]["body"].as_str().unwrap());
                }
                ("SubmitReview", json!({"review": pending, "event": "COMMENT", "body": text}))
            }
        };
        self.log.push(format!("in the browser: {mutation} {text}"));
        assert!(self.world.github.in_the_browser(mutation, given));
    }
}
