//! A seeded random walk through the real daemon: drafts, writes, pushes, rebases, new bases, actions in
//! the browser, faults and kills. After every step, GitHub must hold only what the user meant, and
//! nothing that they wrote may be lost. `make properties` runs more.

mod elsewhere;
mod faults;
mod meant;
mod rounds;
mod texts;
mod user;

use fastrand::Rng;

use crate::support::*;
use meant::{Kind, Meant};
use texts::UniqueTexts;

const STEPS: usize = 40;

/// The file that drafts are written on. The pull request adds all of it, and no two lines are alike.
const FILE: &str = "work.py";

struct Walk {
    daemon: Daemon,
    world: World,
    rng: Rng,
    meant: Meant,
    /// The lines of `FILE` at the head.
    code: Vec<String>,
    shown: Shown,
    texts: UniqueTexts,
    /// The seed and the steps so far, for the message of a failure.
    log: Vec<String>,
}

/// The version that is on the user's screen.
#[derive(Default)]
struct Shown {
    head: String,
    base: String,
    diff_id: Value,
    code: Vec<String>,
}

#[test]
fn github_gets_what_the_user_meant_and_nothing_is_lost() {
    let mut published = 0;
    for seed in seeds(3) {
        let mut walk = Walk::begin(seed);
        for _ in 0..STEPS {
            walk.step();
            walk.check();
        }
        published += walk.finish();
    }
    println!("{published} texts were published");
    assert!(published > 0, "nothing got through, so nothing was put to the test");
}

impl Walk {
    fn begin(seed: u64) -> Self {
        let world = World::new();
        world.github.open(&[]);
        let mut walk = Self {
            daemon: world.serve(),
            world,
            rng: Rng::with_seed(seed),
            meant: Meant::default(),
            code: Vec::new(),
            shown: Shown::default(),
            texts: UniqueTexts::default(),
            log: vec![format!("seed {seed}")],
        };
        walk.code = (0..12).map(|_| walk.texts.line_of_code()).collect();
        walk.rebase();
        let question = walk.texts.comment();
        walk.world.github.thread(1, "me", FILE, 2, &question);
        walk.meant.write(&question, Kind::FromTheBrowser);
        walk.look();
        walk
    }

    fn step(&mut self) {
        match self.rng.u8(..20) {
            0..2 => self.look(),
            2..6 => self.draft(),
            6..12 => {
                let write = self.choose_a_write();
                self.write_through_a_fault(&write);
            }
            12 => self.take_back(),
            13..15 => self.retry(),
            _ => self.act_elsewhere(),
        }
    }

    /// With GitHub well again, nothing may go on waiting. Returns how many texts it has.
    fn finish(&mut self) -> usize {
        self.retry();
        // A reply that has just been delivered queues its resolve, which goes after it.
        self.retry();
        let items = self.daemon.ask("GetOutbox")["items"].clone();
        let is_stopped = |item: &Value| item["state"] == "stopped";
        self.require(items.as_array().unwrap().iter().all(is_stopped), &format!("stuck: {items}"));
        self.check();
        self.meant.published()
    }

    fn check(&mut self) {
        let kept = fields(&self.daemon.ask("GetDrafts"), "drafts feedback outbox");
        // Asked second, so that what has just left the outbox is found here.
        let pull = self.world.github.edit(1, |pull| pull.clone());
        if let Err(fault) = self.meant.check(&pull, &kept, &self.world.repo) {
            self.require(false, &format!("{fault}\nkept: {kept}"));
        }
    }

    #[track_caller]
    fn require(&self, holds: bool, fault: &str) {
        assert!(holds, "{fault}\nafter:\n{}", self.log.join("\n"));
    }
}
