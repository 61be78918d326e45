//! What goes wrong between the daemon and GitHub while a write is on its way.

use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use super::Walk;
use super::user::Write;
use crate::support::*;

/// GitHub ends a request after this time, so the daemon is right to send it again later.
const GITHUBS_TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    None,
    Offline,
    /// The connection drops at one of the requests that write.
    Dropped(Fate),
    /// The daemon is killed while it waits for the reply to one.
    Killed(Fate),
}

/// What GitHub does with the request whose reply never comes.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Fate {
    Ignored,
    Applied,
    /// Applied after the daemon has looked for it and not found it.
    AppliedLate,
}

impl Walk {
    pub fn write_through_a_fault(&mut self, write: &Write) {
        let fate = self.rng.choice([Fate::Ignored, Fate::Applied, Fate::AppliedLate]).unwrap();
        let faults = [
            Fault::None,
            Fault::Offline,
            Fault::Dropped(fate),
            Fault::Dropped(fate),
            Fault::Killed(fate),
        ];
        let fault = self.rng.choice(faults).unwrap();
        let writes_before = if write.method == "SubmitReview" { self.rng.usize(..3) } else { 0 };
        let asked = fields(&write.params, "Event Body");
        self.log.push(format!("{} {asked}: {fault:?} after {writes_before}", write.method));

        let (struck, lost_requests) = channel();
        self.arrange(fault, writes_before, struck);
        let id = self.daemon.send(write.method, write.params.clone());
        if let Some(reply) = self.daemon.reply_unless_it_ends(id) {
            self.note_the_reply(write, &reply);
        }
        self.cut_off_the_daemon();
        if let (Ok((request, lost_at)), Fate::AppliedLate) = (lost_requests.try_recv(), fate) {
            self.let_a_new_daemon_look();
            if lost_at.elapsed() < GITHUBS_TIME_LIMIT {
                self.world.github.apply(&request);
            }
        }
        self.world.let_doubts_pass();
        self.world.github.intercept(|_, _| None);
    }

    fn arrange(&self, fault: Fault, writes_before: usize, struck: Sender<(Request, Instant)>) {
        let (writes, process) = (Mutex::new(0..), self.daemon.id());
        self.world.github.intercept(move |request, apply| {
            let fate = match fault {
                Fault::None => return None,
                Fault::Offline => return Some(Reply::lost()),
                Fault::Dropped(fate) | Fault::Killed(fate) => fate,
            };
            if !request.is_a_write() || writes.lock().unwrap().next() != Some(writes_before) {
                return None;
            }
            (fate == Fate::Applied).then(apply);
            struck.send((request.clone(), Instant::now())).ok();
            if matches!(fault, Fault::Killed(_)) {
                kill(process);
            }
            Some(Reply::lost())
        });
    }

    /// Returns with a daemon that cannot reach GitHub, and that is in the middle of no try.
    pub fn cut_off_the_daemon(&mut self) {
        self.world.github.go_offline();
        let id = self.daemon.send("RetryOutbox", json!({}));
        if self.daemon.reply_unless_it_ends(id).is_none() {
            self.daemon = self.world.serve();
            self.daemon.ask("RetryOutbox");
        }
    }

    /// A daemon tries what waits as it starts. This returns when that try is over.
    fn let_a_new_daemon_look(&mut self) {
        if self.daemon.ask("GetOutbox")["items"]
            .as_array()
            .unwrap()
            .iter()
            .all(|item| item["state"] == "stopped")
        {
            return;
        }
        self.daemon.hang_up();
        let (looked, looks) = channel();
        self.world.github.intercept(move |_, _| looked.send(()).ok().and(None));
        self.daemon = self.world.serve();
        looks.recv_timeout(PATIENCE).unwrap();
        // One more round trip leaves it the time to send the write again, if it wrongly would.
        self.daemon.ask("RefreshPR");
        self.cut_off_the_daemon();
    }
}
