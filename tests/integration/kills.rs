//! The daemon is killed at seeded moments of syncs, runs, drafts and submits. `make kills` runs 200.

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
    };
    let list = "[[Workflows]]\nWorkflowType = \"SearchWorkflow\"\nQuery = \"is:open\"\nSectionTitle = \"All\"\n";
    trial.world.configure(&format!("{list}{}", trial.world.entry(FLAGS, "")));
    trial.world.open().hang_up();
    for round in 0..setting("CRS_KILLS", 20) {
        trial.world.github.intercept(|_, _| None);
        trial.world.let_doubts_pass();
        let daemon = trial.world.serve();
        match trial.rng.u8(..5) {
            0 => trial.kill_a_sync(daemon, round),
            1 => trial.kill_a_run(daemon),
            2 => trial.kill_drafts(daemon, round),
            _ => trial.kill_a_submit(daemon, round),
        }
    }
    trial.world.github.intercept(|_, _| None);
    trial.world.let_doubts_pass();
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
        assert_eq!((&pull["outbox"], &pull["pending_review"]), (&json!([]), &Value::Null));
        let bodies = |list: &str| {
            column(&pull[list], "body")
                .as_array()
                .unwrap()
                .iter()
                .map(|body| body.as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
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
