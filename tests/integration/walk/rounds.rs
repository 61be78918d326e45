//! The same walk for local work: an agent edits, commits and replies, while the user drafts and hands
//! back, and either is killed. Each text must be kept once, and on the code that it was written on.

use std::collections::BTreeMap;
use std::process::Stdio;

use fastrand::Rng;

use super::texts::UniqueTexts;
use super::{FILE, STEPS};
use crate::support::*;

struct RoundsWalk {
    daemon: Daemon,
    world: World,
    rng: Rng,
    /// The lines of `FILE` on disk. No two are alike.
    code: Vec<String>,
    shown_code: Vec<String>,
    shown_diff: Value,
    /// The line that each comment of the user's was written on, by its text.
    comments: BTreeMap<String, String>,
    /// Whether each reply of the agent's was acknowledged, by its text.
    replies: BTreeMap<String, bool>,
    texts: UniqueTexts,
    log: Vec<String>,
}

#[test]
fn every_comment_of_a_round_is_kept_once_and_on_its_code() {
    let mut handed_back = 0;
    for seed in seeds(2) {
        let mut walk = RoundsWalk::begin(seed);
        for _ in 0..STEPS {
            walk.step();
            walk.check();
        }
        handed_back += walk.world.open_threads().as_array().unwrap().len();
    }
    println!("{handed_back} comments were handed back");
    assert!(handed_back > 0, "nothing was handed back, so nothing was put to the test");
}

impl RoundsWalk {
    fn begin(seed: u64) -> Self {
        let world = World::with_work();
        let mut walk = Self {
            daemon: world.serve_work(),
            world,
            rng: Rng::with_seed(seed),
            code: Vec::new(),
            shown_code: Vec::new(),
            shown_diff: Value::Null,
            comments: BTreeMap::new(),
            replies: BTreeMap::new(),
            texts: UniqueTexts::default(),
            log: vec![format!("seed {seed}")],
        };
        walk.code = (0..12).map(|_| walk.texts.line_of_code()).collect();
        walk.edit();
        walk.look();
        walk
    }

    fn step(&mut self) {
        match self.rng.u8(..16) {
            0..2 => self.look(),
            2..6 => self.draft(),
            6..9 => self.edit(),
            9..11 => self.hand_back(),
            11 => self.hand_back_and_be_killed(),
            12..14 => self.reply(),
            14 => self.commit(),
            _ => drop(self.world.agent(&["request"])),
        }
    }

    fn look(&mut self) {
        self.log.push("look".into());
        self.shown_diff = self.daemon.ask("OpenPR")["diff_id"].clone();
        self.shown_code = self.code.clone();
    }

    fn draft(&mut self) {
        let text = self.texts.comment();
        let row = self.rng.usize(..self.shown_code.len());
        self.log.push(format!("draft {text} on {}", self.shown_code[row]));
        let draft =
            json!({"Filename": FILE, "Line": row + 1, "Body": text, "DiffID": self.shown_diff});
        self.daemon.call("AddComment", draft);
        self.comments.insert(text, self.shown_code[row].clone());
    }

    fn edit(&mut self) {
        let row = self.rng.usize(..self.code.len());
        let line = self.texts.line_of_code();
        match self.rng.bool() {
            true => self.code.insert(row, line),
            false => self.code[row] = line,
        }
        self.log.push(format!("edit row {row}"));
        self.world.repo.write(FILE, self.code.join("\n") + "\n");
    }

    fn commit(&mut self) {
        self.log.push("commit".into());
        self.world.repo.git(&["add", "--all"]);
        self.world.repo.git(&["commit", "--quiet", "--allow-empty", "--message", "Work"]);
    }

    fn send_a_round(&mut self) -> (u64, bool) {
        let event = self.rng.choice(["APPROVE", "COMMENT", "REQUEST_CHANGES"]).unwrap();
        self.log.push(format!("hand back {event}"));
        let round =
            json!({"Event": event, "Body": self.texts.comment(), "DiffID": self.shown_diff});
        (self.daemon.send("SubmitReview", round), event == "APPROVE")
    }

    fn hand_back(&mut self) {
        let (request, is_an_approval) = self.send_a_round();
        let reply = self.daemon.reply(request);
        let must_be_refused = is_an_approval && self.shown_code != self.code;
        self.require(reply["error"].is_null() != must_be_refused, &format!("it answered {reply}"));
    }

    /// The round trips in between let the kill fall before, in or after the hand-back.
    fn hand_back_and_be_killed(&mut self) {
        self.send_a_round();
        for _ in 0..self.rng.usize(..40) {
            self.daemon.ask("GetOutbox");
        }
        self.log.push("kill the daemon".into());
        kill(self.daemon.id());
        self.daemon = self.world.serve_work();
    }

    fn reply(&mut self) {
        let threads = self.world.open_threads();
        let Some(thread) = self.rng.choice(threads.as_array().unwrap()) else { return };
        let text = self.texts.comment();
        let arguments = ["agent", "reply", thread["id"].as_str().unwrap(), &text, "--done"];
        let mut command = self.world.command_in_the_repository(&arguments);
        let mut agent = command.stdout(Stdio::null()).spawn().unwrap();
        let is_killed = self.rng.u8(..3) == 0;
        if is_killed {
            self.daemon.ask("GetPR");
            agent.kill().unwrap();
        }
        let is_acknowledged = agent.wait().unwrap().success();
        self.log.push(format!("the agent replies {text}, killed: {is_killed}"));
        self.require(is_acknowledged || is_killed, "the reply was refused");
        self.replies.insert(text, is_acknowledged);
    }

    fn check(&mut self) {
        let drafts = self.daemon.ask("GetDrafts")["drafts"].clone();
        let threads = self.world.open_threads();
        let threads = threads.as_array().unwrap();
        let mut bodies: Vec<&Value> =
            drafts.as_array().unwrap().iter().map(|draft| &draft["body"]).collect();
        for thread in threads {
            let comments = thread["comments"].as_array().unwrap();
            bodies.extend(comments.iter().map(|comment| &comment["body"]));
            self.check_the_place_of(thread);
        }
        let comments = self.comments.keys().map(|text| (text, &true));
        for (text, is_acknowledged) in comments.chain(&self.replies) {
            let count = bodies.iter().filter(|body| **body == text).count();
            let is_kept_once = count == 1 || count == 0 && !is_acknowledged;
            self.require(is_kept_once, &format!("{text} is there {count} times"));
        }
    }

    fn check_the_place_of(&self, thread: &Value) {
        let written_on = &self.comments[thread["comments"][0]["body"].as_str().unwrap()];
        let row = self.code.iter().position(|line| line == written_on);
        let is_right = thread["code_then"] == format!("{written_on}\n")
            && thread["code_changed"] == row.is_none()
            && row.is_none_or(|row| thread["line"] == row + 1);
        self.require(is_right, &format!("{written_on} is in row {row:?}, and has {thread}"));
    }

    #[track_caller]
    fn require(&self, holds: bool, fault: &str) {
        assert!(holds, "{fault}\nafter:\n{}", self.log.join("\n"));
    }
}
