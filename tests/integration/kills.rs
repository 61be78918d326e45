//! The daemon is killed at seeded moments of syncs, runs, drafts, writes to GitHub and rounds. `make kills` runs 200.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Instant;

use fastrand::Rng;

use crate::support::*;

struct Trial {
    world: World,
    rng: Rng,
    /// The texts of the drafts that the daemon said it had.
    acknowledged: Vec<String>,
    /// The same, of the drafts on the working tree.
    acknowledged_in_rounds: Vec<String>,
}

/// What ends a wait for the moment to kill.
enum Moment {
    /// GitHub holds a request, and lets the connection go when this is dropped.
    Request(Sender<()>),
    Done,
}

#[test]
fn nothing_is_lost_repeated_or_left_behind() {
    let mut trial = Trial {
        world: World::with_pull(),
        rng: Rng::with_seed(setting("CRS_SEED", 1)),
        acknowledged: Vec::new(),
        acknowledged_in_rounds: Vec::new(),
    };
    let list = "[[Workflows]]\nWorkflowType = \"SearchWorkflow\"\nQuery = \"is:open\"\nSectionTitle = \"All\"\n";
    trial.world.configure(&format!("{list}{}", trial.world.entry(FLAGS, "")));
    trial.world.github.thread(1, "bob", "cart.py", 10, "Zero?");
    trial.world.repo.write("stats.py", STATS);
    trial.world.open().hang_up();
    for round in 0..setting("CRS_KILLS", 30) {
        trial.world.github.intercept(|_, _| None);
        trial.world.let_doubts_pass();
        let daemon = trial.world.serve();
        match trial.rng.u8(..8) {
            0 => trial.kill_a_sync(daemon, round),
            1 => trial.kill_a_run(daemon),
            2 => trial.kill_drafts(daemon, round),
            3 => trial.kill_a_reply(daemon, round),
            4 => trial.kill_an_update(daemon, round),
            5 => trial.kill_a_hand_back(daemon, round),
            _ => trial.kill_a_submit(daemon, round),
        }
    }
    trial.world.github.intercept(|_, _| None);
    trial.world.let_doubts_pass();
    trial.check_the_rounds();
    trial.check();
}

impl Trial {
    fn kill_a_sync(&mut self, daemon: Daemon, round: u64) {
        self.world.github.comment(1, "bob", &format!("News {round}."));
        let method = if self.rng.bool() { "SyncReviews" } else { "SyncPR" };
        self.kill_during(daemon, method, json!({}), 2);
    }

    fn kill_a_run(&mut self, mut daemon: Daemon) {
        daemon.force(FLAGS);
        let call = self.world.model.next_call();
        match self.rng.bool() {
            true => call.answer(json!({"changes": []})),
            false => call.run("sleep 600 & sleep 600"),
        }
        drop(daemon);
        call.wait_for_its_end();
    }

    /// Some are answered, and the rest are at any point of their way.
    fn kill_drafts(&mut self, mut daemon: Daemon, round: u64) {
        let bodies = [0, 1, 2, 3].map(|at| format!("Draft {round}.{at}"));
        let sent = bodies.clone().map(|body| {
            daemon.send("AddComment", json!({"Filename": "cart.py", "Line": 10, "Body": body}))
        });
        for (id, body) in sent.into_iter().zip(bodies).take(self.rng.usize(..4)) {
            assert!(daemon.reply(id)["result"]["id"].is_string());
            self.acknowledged.push(body);
        }
    }

    fn kill_a_submit(&mut self, mut daemon: Daemon, round: u64) {
        for place in [json!({"Filename": "tax.py"}), json!({"Filename": "cart.py", "Line": 30})] {
            let mut draft = place;
            draft["Body"] =
                format!("Draft {round} of {}", draft["Filename"].as_str().unwrap()).into();
            daemon.call("AddComment", draft.clone());
            self.acknowledged.push(draft["Body"].as_str().unwrap().into());
        }
        self.kill_during(
            daemon,
            "SubmitReview",
            json!({"Event": "COMMENT", "Body": format!("Review {round}.")}),
            6,
        );
    }

    fn kill_a_reply(&mut self, daemon: Daemon, round: u64) {
        let thread = self.world.github.edit(1, |pull| pull["reviewThreads"][0]["id"].clone());
        let reply = json!({"ThreadID": thread, "Body": format!("Reply {round}."), "Resolve": true});
        self.kill_during(daemon, "PostReply", reply, 5);
    }

    fn kill_an_update(&mut self, daemon: Daemon, round: u64) {
        let update = json!({"Title": format!("Title {round}"), "Draft": self.rng.bool()});
        self.kill_during(daemon, "UpdatePR", update, 4);
    }

    /// The round trips in between let the kill fall before, in or after the hand-back.
    fn kill_a_hand_back(&mut self, mut daemon: Daemon, round: u64) {
        daemon.target = self.working_tree();
        daemon.ask("GetPR");
        let body = format!("Draft {round} on my work");
        daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 2, "Body": body}));
        self.acknowledged_in_rounds.push(body);
        daemon.send("SubmitReview", json!({"Event": "COMMENT"}));
        for _ in 0..self.rng.usize(..40) {
            daemon.ask("GetOutbox");
        }
        kill(daemon.id());
    }

    fn working_tree(&self) -> String {
        format!("{}:HEAD..:work", self.world.repo.dir.display())
    }

    fn check_the_rounds(&mut self) {
        let mut daemon = self.world.serve();
        daemon.target = self.working_tree();
        let work = daemon.ask("GetPR");
        let mut kept = [bodies_of(&work["drafts"]), bodies_of(&work["comments"])].concat();
        kept.sort();
        self.acknowledged_in_rounds.sort();
        assert_eq!(kept, self.acknowledged_in_rounds);
        assert!(!kept.is_empty(), "no hand-back was put to the test");
        assert!(daemon.hang_up());
    }

    /// At one of the next requests to GitHub, before or after GitHub applies it, or else at the reply.
    fn kill_during(&mut self, mut daemon: Daemon, method: &str, params: Value, requests: usize) {
        let (sender, moments): (_, Receiver<Moment>) = channel();
        let (left, is_applied, on_request) =
            (Mutex::new(0..=self.rng.usize(..requests)), self.rng.bool(), sender.clone());
        self.world.github.intercept(move |_, apply| {
            let mut left = left.lock().unwrap();
            left.next().filter(|_| left.is_empty())?;
            is_applied.then(apply);
            let (hold, released) = channel();
            on_request.send(Moment::Request(hold)).ok();
            released.recv().ok();
            Some(Reply::lost())
        });
        let (id, process) = (daemon.send(method, params), daemon.id());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                daemon.reply_unless_it_ends(id);
                sender.send(Moment::Done).ok();
            });
            let moment = moments.recv_timeout(PATIENCE).unwrap();
            kill(process);
            if let Moment::Request(hold) = moment {
                drop(hold);
            }
        });
    }

    fn check(&self) {
        let mut daemon = self.world.serve();
        daemon.ask("RetryOutbox");
        let pull = daemon.ask("SyncPR");
        assert_ne!(daemon.output(FLAGS)["status"], "pending");
        let waiting = pull["outbox"].as_array().unwrap().iter().find(|item| !is_stopped(item));
        assert_eq!((waiting, &pull["pending_review"]), (None, &Value::Null));
        let bodies = |list: &str| bodies_of(&pull[list]);
        let mut all = [bodies("drafts"), bodies("comments"), bodies("reviews")].concat();
        assert_eq!(
            self.acknowledged.iter().find(|body| !all.contains(body)),
            None,
            "a draft is lost"
        );
        all.sort();
        assert_eq!(all.windows(2).find(|pair| pair[0] == pair[1]), None, "a text is there twice");
        assert!(daemon.hang_up());
        assert_eq!(
            self.world.database().query_row("PRAGMA integrity_check", [], |row| row.get(0)),
            Ok("ok".to_owned())
        );
        let deadline = Instant::now() + PATIENCE;
        while self.has_a_process() {
            assert!(Instant::now() < deadline, "a child lives on");
        }
        assert!(
            !bodies("reviews").is_empty(),
            "no submit got through, so none was put to the test"
        );
        println!(
            "{} drafts acknowledged, {} reviews sent",
            self.acknowledged.len(),
            bodies("reviews").len()
        );
    }

    /// Every child inherits the home's name.
    fn has_a_process(&self) -> bool {
        let mark = format!("CRS_HOME={}\0", self.world.env["CRS_HOME"]);
        let mut processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.any(|process| {
            std::fs::read(process.path().join("environ"))
                .is_ok_and(|all| String::from_utf8_lossy(&all).contains(&mark))
        })
    }
}

fn bodies_of(posts: &Value) -> Vec<String> {
    let posts = posts.as_array().unwrap().iter();
    posts.map(|post| post["body"].as_str().unwrap().to_owned()).collect()
}

/// Whether a reply or an update has been stopped, as when it met a review that a kill had left pending.
fn is_stopped(item: &Value) -> bool {
    item["state"] == "stopped" && item["kind"] != "review"
}
