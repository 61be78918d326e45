//! What the user does through the daemon.

use super::meant::Kind;
use super::{FILE, Shown, Walk};
use crate::support::*;

/// A request that puts something in the outbox.
pub struct Write {
    pub method: &'static str,
    pub params: Value,
}

impl Walk {
    pub fn look(&mut self) {
        self.log.push("look".into());
        self.daemon.ask("SyncPR");
        self.shown = Shown {
            diff_id: self.daemon.ask("OpenPR")["diff_id"].clone(),
            head: self.world.github.head(1),
            base: self.world.github.edit(1, |pull| pull["baseRefOid"].as_str().unwrap().into()),
            code: self.code.clone(),
        };
    }

    pub fn draft(&mut self) {
        let text = self.texts.comment();
        let line = (self.rng.u8(..4) > 0).then(|| self.rng.usize(1..=self.shown.code.len()));
        self.log.push(format!("draft {text} on {line:?}"));
        let draft =
            json!({"Filename": FILE, "Line": line, "Body": text, "DiffID": self.shown.diff_id});
        self.daemon.call("AddComment", draft);
        let code = line.map(|line| self.shown.code[line - 1].clone());
        self.meant.write(&text, Kind::Draft { code });
        self.meant.acknowledged(&text);
    }

    pub fn choose_a_write(&mut self) -> Write {
        let text = self.texts.comment();
        let outline = self.daemon.ask("GetPROutline");
        let comments = outline["conversation"].as_array().unwrap().iter();
        let comments: Vec<_> = comments.filter(|post| post["action"] == "commented").collect();
        let Shown { head, base, diff_id, .. } = &self.shown;
        let (kind, method, params) = match (self.rng.u8(..7), self.rng.choice(comments)) {
            (0, Some(comment)) => {
                (Kind::Edit, "EditComment", json!({"ID": comment["id"], "Body": text}))
            }
            (0 | 1, _) => (Kind::Comment, "PostComment", json!({"Body": text})),
            (2, _) => {
                let thread =
                    self.world.github.edit(1, |pull| pull["reviewThreads"][0]["id"].clone());
                let reply = json!({"ThreadID": thread, "Body": text, "Resolve": self.rng.bool()});
                (Kind::Comment, "PostReply", reply)
            }
            (3, _) => (Kind::Edit, "UpdatePR", json!({"Body": text, "Draft": self.rng.bool()})),
            _ => {
                let event = self.rng.choice(["APPROVE", "APPROVE", "COMMENT", "REQUEST_CHANGES"]);
                let params = json!({"Event": event, "Body": text, "HeadSHA": head, "DiffID": diff_id, "KeepOrphans": true});
                (Kind::Summary { head: head.clone(), base: base.clone() }, "SubmitReview", params)
            }
        };
        self.meant.write(&text, kind);
        Write { method, params }
    }

    /// Holds the daemon to its reply to a write.
    pub fn note_the_reply(&mut self, write: &Write, reply: &Value) {
        self.log.push(format!("  {}", fields(reply, "result/state result/message error/message")));
        let text = write.params["Body"].as_str().unwrap();
        if reply["error"].is_null() {
            self.meant.acknowledged(text);
        }
        let is_there = self.world.github.edit(1, |pull| pull.to_string().contains(text));
        self.require(is_there || reply["result"]["state"] != "sent", "it was not sent");
    }

    pub fn take_back(&mut self) {
        let state = self.daemon.ask("GetDrafts");
        let Some(item) = self.rng.choice(state["outbox"].as_array().unwrap()) else { return };
        let id = self.daemon.send("CancelOutbox", json!({"ID": item["id"]}));
        let reply = self.daemon.reply(id);
        self.log.push(format!("take back {}: {reply}", item["body"]));
        if reply["result"]["okay"] != true {
            return;
        }
        let has_drafts = item["kind"] == "review" && item["state"] != "stopped";
        let drafts = state["drafts"].as_array().unwrap().iter();
        // The item that only clears what a review left pending on GitHub has no text of its own.
        let only_clears_up = item["state"] == "withdrawing" && item["body"] == "";
        let with_text = (!only_clears_up && item["kind"] != "resolve").then_some(item);
        for post in drafts.filter(|draft| has_drafts && draft["queued"] == true).chain(with_text) {
            self.meant.take_back(post["body"].as_str().unwrap());
        }
    }

    pub fn retry(&mut self) {
        let items = self.daemon.ask("RetryOutbox")["items"].clone();
        self.log.push(format!("retry, which leaves {}", column(&items, "message")));
    }
}
