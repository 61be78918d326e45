//! `make bench`: the real daemon and a real Emacs, against floors that are measured in the same run.
//! `docs/performance.md` has the method.
//!
//! Arguments name the parts to run: `daemon`, `review`, `graph`, `growth`, `local`, `web`, `emacs`. With none, all run.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod daemon;
mod floor;
mod graph;
mod growth;
mod local;
mod review;
mod stage;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../integration/support/mod.rs"]
mod support;
mod timing;

use std::process::Command;

use stage::Stage;

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let wants = |part: &str| arguments.is_empty() || arguments.iter().any(|word| word == part);
    match arguments.first().map(String::as_str) {
        Some("--floor") => return floor::serve(),
        Some("--serve") => return serve(),
        _ => {}
    }
    if wants("review") {
        review::run();
    }
    if wants("graph") {
        graph::run();
    }
    if wants("growth") {
        growth::run();
    }
    if wants("local") {
        local::run();
    }
    if wants("web") {
        web();
    }
    if wants("daemon") || wants("emacs") {
        let stage = Stage::build();
        if wants("daemon") {
            daemon::run(&stage);
        }
        if wants("emacs") {
            emacs(&stage);
        }
    }
}

fn web() {
    let mut node = Command::new("node");
    node.arg("tests/bench/web.js").env("CRS_BIN", env!("CARGO_BIN_EXE_crs"));
    assert!(node.status().unwrap().success());
}

fn emacs(stage: &Stage) {
    let mut emacs = Command::new(std::env::var("EMACS").unwrap_or("emacs".into()));
    emacs.args("-Q --batch -L elisp -L tests/bench -l tests/bench/bench.el".split(' '));
    assert!(emacs.envs(stage.variables()).status().unwrap().success());
}

/// Keeps the stage up until stdin closes, for profiling by hand.
fn serve() {
    let stage = Stage::build();
    stage.variables().iter().for_each(|(name, value)| println!("export {name}='{value}'"));
    std::io::stdin().lines().for_each(drop);
}
