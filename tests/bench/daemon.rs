//! The daemon alone: starting, idling, and how its time and memory grow with a pull request.

use std::process::Command;
use std::time::Duration;

use crate::stage::{self, SIZES, Stage};
use crate::support::*;
use crate::timing::{Samples, heading, memory, milliseconds, sample, status};

const IDLE: Duration = Duration::from_secs(5);
const RUNS: usize = 11;

pub fn run(stage: &Stage) {
    heading("The daemon (ms, MiB)");
    idle(stage);
    stage.hold(true);
    let git = sample(51, || milliseconds(|| Command::new("git").arg("--version").output()).0);
    sample(51, || milliseconds(|| stage.world.serve()).0).compare(
        "Start to first reply, by git --version",
        git.median(),
        5.0,
    );
    let [small, large] = [3, 4].map(|number| open_whole(stage, number));
    small.first.show("First screen, 20,000 lines, just started");
    large.first.compare("  200,000 lines, by 20,000", small.first.median(), 1.5);
    small.all.show("All parts, 20,000 lines");
    large.all.compare("  200,000 lines, by 20,000", small.all.median(), 12.0);
    small.peak.show("Peak memory, 20,000 lines");
    large.peak.compare("  200,000 lines, by 20,000", small.peak.median(), 12.0);
    large.peak.compare("  200,000 lines, by the diff's size", stage.diff_mebibytes(4), 10.0);
    edits(stage);
    stage.hold(false);
}

/// After a sync of a list of usual length, with the pull requests fetched ahead.
fn idle(stage: &Stage) {
    let mut world = World::with_pull();
    world.program = stage.world.program.clone();
    (1..20).for_each(|_| world.github.open_like(1));
    world.configure("");
    let mut daemon = world.serve();
    daemon.ask("FetchQueue");
    // Its spare threads end after ten seconds.
    std::thread::sleep(Duration::from_secs(12));
    let wake_ups = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", daemon.id()))
            .into_iter()
            .flatten()
            .flatten();
        threads
            .map(|thread| {
                status(&format!("{}/status", thread.path().display()), "voluntary_ctxt_switches")
            })
            .sum::<f64>()
    };
    let before = wake_ups();
    std::thread::sleep(IDLE);
    Samples::from_iter([wake_ups() - before]).show("Wake-ups in five idle seconds");
    Samples::from_iter([memory(daemon.id(), "VmRSS")]).show("Idle memory, resident");
    Samples::from_iter([memory(daemon.id(), "RssAnon")])
        .show("  without the program's own mapped pages");
}

struct Opened {
    first: Samples,
    all: Samples,
    peak: Samples,
}

fn open_whole(stage: &Stage, number: usize) -> Opened {
    let once = |_| {
        let mut daemon = started(stage);
        let (first, screen) = milliseconds(|| {
            daemon.call("OpenPR", json!({"Target": format!("acme/shop#{number}")}))
        });
        let (rest, ()) = milliseconds(|| read_parts(&mut daemon, &screen));
        [first, first + rest, memory(daemon.id(), "VmHWM")]
    };
    let runs: Vec<[f64; 3]> = (0..RUNS).map(once).collect();
    let column = |at: usize| runs.iter().map(|run| run[at]).collect();
    Opened { first: column(0), all: column(1), peak: column(2) }
}

/// As Emacs starts it: the list is read before a pull request is opened.
fn started(stage: &Stage) -> Daemon {
    let mut daemon = stage.world.serve();
    daemon.call("GetAllReviews", json!({"Items": false}));
    daemon
}

fn read_parts(daemon: &mut Daemon, screen: &Value) {
    let mut next = screen["next"].clone();
    while !next.is_null() {
        next = daemon.call("GetPRPart", json!({"View": screen["view"], "Cursor": next}))["next"]
            .clone();
    }
}

fn edits(stage: &Stage) {
    let mut smallest = [0.0; 2];
    for number in [1, SIZES.len()] {
        let (mut daemon, target) = (started(stage), format!("acme/shop#{number}"));
        let screen = daemon.call("OpenPR", json!({"Target": target}));
        read_parts(&mut daemon, &screen);
        let key = screen["blocks"][1]["key"].clone();
        let draft = json!({"Target": target, "Filename": stage::path_of(1), "Line": stage::added_line(0), "Body": "Why?"});
        let mut is_viewed = false;
        let mut mark = || {
            is_viewed = !is_viewed;
            json!({"Target": target, "Keys": [key], "Viewed": is_viewed})
        };
        let times = [
            ("A draft", sample(40, || milliseconds(|| daemon.call("AddComment", draft.clone())).0)),
            ("A mark", sample(40, || milliseconds(|| daemon.call("SetViewed", mark())).0)),
        ];
        for ((name, times), smallest) in times.iter().zip(&mut smallest) {
            match number {
                1 => *smallest = times.median(),
                _ => times.compare(&format!("{name}, 200,000 lines, by 200"), *smallest, 1.5),
            }
        }
        daemon.call("RemovePRComments", json!({"Target": target}));
        daemon.hang_up();
    }
}
