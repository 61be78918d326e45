//! Work that must grow no faster than its job. Each is measured at one size, and at a larger one.

use fastrand::Rng;

use crate::stage::world;
use crate::support::*;
use crate::timing::{Samples, heading, memory, milliseconds, sample};

const RUNS: usize = 5;

pub fn run() {
    heading("Growth (ms, MiB)");
    let repeated =
        (0..2000).map(|number| format!("def step_{number}():\n{}", "    advance()\n".repeat(9)));
    for (name, code) in [
        ("20,000 lines", rows(20_000).concat()),
        ("the same line 18,000 times", repeated.collect()),
    ] {
        let [few, many] = [50, 500].map(|count| moving_drafts(count, &code));
        few.show(&format!("A push under 50 drafts, {name}"));
        many.compare("  500 drafts, by 50", few.median(), 2.0);
    }

    let [small, large] = [2000, 20_000].map(reordered);
    for (at, name) in ["Ignoring white space", "Changes since my review"].iter().enumerate() {
        small[at].show(&format!("{name}, 2,000 reordered"));
        large[at].compare("  20,000 lines, by 2,000", small[at].median(), 15.0);
    }

    let [few, many] = [10, 1000].map(resolving);
    few.show("A resolve, 10 threads");
    many.compare("  1,000 threads, by 10", few.median(), 10.0);

    let [few, many] = [30, 3000].map(flood);
    few.show("Peak memory, 30 GetPR at once");
    many.compare("  3,000 at once, by 30", few.median(), 1.5);
}

fn rows(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("value_{number} = lookup(table, {number})\n")).collect()
}

fn moving_drafts(count: u32, code: &str) -> Samples {
    let world = world();
    world.github.open(&[("cart.py", code)]);
    let mut daemon = world.open();
    (1..=count).for_each(|number| drop(daemon.draft(number * 30, "Why?")));
    let push = |imports: usize| {
        world.github.push(1, &[("cart.py", &("import a\n".repeat(imports) + code))]);
        let (time, pull) = milliseconds(|| daemon.ask("SyncPR"));
        assert_eq!(pull["drafts"][0]["line"], 30 + imports);
        time
    };
    (1..=RUNS).map(push).collect()
}

/// The two views of a file whose lines were shuffled, both in the base and since my review.
fn reordered(count: usize) -> [Samples; 2] {
    let (world, mut rows, mut rng) = (world(), rows(count), Rng::with_seed(1));
    let mut shuffled = || {
        rng.shuffle(&mut rows);
        rows.concat()
    };
    world.repo.commit(&[("words.py", &shuffled())]);
    world.github.open(&[("words.py", &shuffled())]);
    world.open().submit("COMMENT");
    world.github.push(1, &[("words.py", &shuffled())]);
    [("OpenPR", json!({"IgnoreWhitespace": true})), ("GetChangesSince", json!({}))].map(
        |(method, params)| {
            sample(RUNS, || {
                let mut daemon = world.open();
                milliseconds(|| daemon.call(method, params.clone())).0
            })
        },
    )
}

fn resolving(threads: usize) -> Samples {
    let world = world();
    world.github.open(&[("cart.py", &lines("cart", &[AVERAGE]))]);
    (0..threads).for_each(|_| drop(world.github.thread(1, "bob", "cart.py", 10, "Why?")));
    let mut daemon = world.open();
    let shown = daemon.ask("GetPROutline")["threads"].clone();
    let resolve = |at: usize| {
        milliseconds(|| daemon.call("ResolveThread", json!({"ThreadID": shown[at]["id"]}))).0
    };
    (0..RUNS).map(resolve).collect()
}

fn flood(calls: usize) -> Samples {
    let world = world();
    world.github.open(&[("cart.py", &rows(5000).concat())]);
    let mut daemon = world.open();
    let sent: Vec<u64> = (0..calls).map(|_| daemon.send("GetPR", json!({}))).collect();
    sent.into_iter().for_each(|id| assert!(daemon.reply(id)["error"].is_null()));
    Samples::from_iter([memory(daemon.id(), "VmHWM")])
}
