//! The manual's example of a new feature: one module and one line.

use crate::support::*;

fn with_extension() -> World {
    let mut world = World::with_pull();
    world.program = world.program.with_file_name("examples/extension");
    assert!(
        world.program.exists(),
        "`cargo build --examples` makes it, as does a whole `cargo test`"
    );
    world
}

#[test]
fn the_manual_shows_the_code_that_is_tested() {
    let page = include_str!("../../docs/extending.md");
    assert_holds(page, include_str!("../extension/headline.rs"));
    assert_holds(page, include_str!("../extension/crs.rs"));
}

#[test]
fn it_works_through_the_protocol_with_caching() {
    let world = with_extension();
    let mut daemon = world.serve_feature("headline", "");
    assert_eq!(
        daemon.ask("ListAIFeatures")["features"].as_array().unwrap().last().unwrap()["name"],
        "Headline"
    );
    assert_eq!(daemon.ask_for("headline"), "started");
    assert_holds(world.model.answer("Averages *carts*."), "cart.py\ntax.py");
    assert_eq!(
        daemon.finished("headline")["body"]["body_content"],
        "# Headline\n\nAverages \\*carts\\*.\n"
    );
    assert_eq!(daemon.ask_for("headline"), "up-to-date");
}

#[test]
fn it_works_on_the_command_line() {
    let world = with_extension();
    assert_eq!(
        world.cli(&["run", "headline", PR, "--command", "echo Averages."]).stdout,
        "# Headline\n\nAverages.\n"
    );
    assert_holds(world.call_log(), "Feature: headline");
}
