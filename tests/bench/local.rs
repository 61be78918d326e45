//! The working tree of a large repository, against what git itself takes there.

use std::process::Stdio;

use crate::stage::world;
use crate::support::*;
use crate::timing::{heading, milliseconds, sample};

const FILES: usize = 50_000;
const FILES_A_FOLDER: usize = 50;
const CHANGED: usize = 10;
const BUILT: usize = 10_000;
const RUNS: usize = 15;

pub fn run() {
    let world = world();
    let repo = &world.repo;
    (0..FILES).for_each(|file| repo.write(&path_of(file), lines(&format!("file_{file}"), &[])));
    // A commit of so many files would start a collection in the background.
    repo.git(&["config", "gc.auto", "0"]);
    repo.commit(&[(".gitignore", "target/\n")]);
    repo.git(&["gc", "--quiet"]);
    repo.git(&["switch", "-qc", "topic"]);
    let edit = |file: usize, value: usize| {
        let file = file * (FILES / CHANGED);
        repo.write(
            &path_of(file),
            lines(&format!("file_{file}"), &[(10, &format!("edited = {value}"))]),
        );
    };
    (0..CHANGED).for_each(|file| edit(file, 0));
    // Each call of git by crs adds a line to this file.
    let trace = world.path("git-calls");

    heading("A working tree of 50,000 files, ten of them changed (ms)");
    let floor =
        sample(RUNS, || milliseconds(|| [repo.bytes(&["status"]), repo.bytes(&["diff"])]).0);
    floor.show("git status and git diff");
    let opening = sample(RUNS, || {
        let mut daemon = world.serve_work();
        milliseconds(|| daemon.ask("OpenPR")).0
    });
    opening.compare("Opening :work", floor.median(), 2.0);

    let mut daemon = world.serve_work();
    daemon.ask("OpenPR");
    let mut value = 0;
    let mut save = |daemon: &mut Daemon| {
        value += 1;
        edit(0, value);
        daemon.take(|message| {
            message["params"]["changed"]
                .as_array()
                .is_some_and(|parts| parts.contains(&json!("diff")))
        });
    };
    // The first waits for the watches to be set.
    save(&mut daemon);
    sample(RUNS, || milliseconds(|| save(&mut daemon)).0).compare(
        "From a save to PRUpdated",
        floor.median(),
        2.0,
    );
    sample(RUNS, || handing_back(&world, &mut daemon)).compare(
        "From handing back to the end of the wait",
        floor.median(),
        2.0,
    );
    drop(daemon);

    let mut command = world.command(&["serve"]);
    command.env("GIT_TRACE", &trace);
    let mut traced = Daemon::start(command);
    traced.target = format!("{}::work", repo.dir.display());
    traced.ask("OpenPR");
    save(&mut traced);
    let calls = || {
        // Long enough for a snapshot that is under way to end, or one that is due to begin.
        std::thread::sleep(std::time::Duration::from_secs(2));
        std::fs::read_to_string(&trace).unwrap().lines().count()
    };
    let before = calls();
    (0..BUILT).for_each(|file| repo.write(&format!("target/{}", path_of(file)), "built"));
    println!("Calls of git during a build of 10,000 ignored files: {}", calls() - before);
}

fn path_of(file: usize) -> String {
    let folder = file / FILES_A_FOLDER;
    format!("part_{}/module_{folder}/file_{file}.py", folder / 30)
}

fn handing_back(world: &World, daemon: &mut Daemon) -> f64 {
    world.agent(&["request"]);
    let agent = world
        .command_in_the_repository(&["agent", "wait", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    daemon.ask("GetPR");
    daemon.call("AddComment", json!({"Filename": path_of(0), "Line": 10, "Body": "Why?"}));
    let (time, output) = milliseconds(|| {
        daemon.submit("COMMENT");
        agent.wait_with_output().unwrap()
    });
    assert_holds(Ran::from(output).stdout, "Why?");
    time
}
