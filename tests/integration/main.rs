//! Tests of the real program, with real git and SQLite, a GitHub fake and a model that the test
//! itself answers for.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod chat;
mod checks;
mod ci;
mod cli;
mod coming_back;
mod config;
mod conversations;
mod delivery;
mod diffs;
mod drafts;
mod evaluation;
mod evidence;
mod extension;
mod faults;
mod findings;
mod git_setups;
mod github;
mod history;
mod images;
mod kills;
mod layers;
mod learning;
mod list;
mod local_model;
mod mcp;
mod navigation;
mod news;
mod own_files;
mod plugins;
mod protocol;
mod providers;
mod publishing;
mod queue;
mod releases;
mod replies;
mod reports;
mod rereview;
mod review_command;
mod review_inputs;
mod review_limits;
mod review_material;
mod review_noise;
mod reviewers;
mod rounds;
mod runs;
mod scheduling;
mod schema;
mod screens;
mod setup;
mod still_meant;
#[allow(dead_code, unused_imports, reason = "the benchmark uses the rest")]
mod support;
mod tidying;
mod unkind_models;
mod updates;
mod walk;
mod work_tree;
mod worktrees;
mod writes;

#[test]
fn no_file_of_tests_is_left_out() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(
            name == "main" || include_str!("main.rs").contains(&format!("mod {name};")),
            "{name}"
        );
    }
}
