//! What is kept to make opening quick never shows anything but what the store has.

use crate::support::*;

fn with_a_large_pull() -> World {
    let world = World::with_pull();
    let long: String = (0..1500).map(|line| format!("line_{line} = 1\n")).collect();
    world.github.push(1, &[("long.py", &long)]);
    world.github.edit(1, |pull| pull["additions"] = 1503.into());
    world.github.thread(1, "bob", "cart.py", 10, "Why?");
    world.github.thread(1, "bob", "long.py", 900, "And this?");
    world
}

/// The whole of an opening, without what differs from one to the next. A refresh behind the opening can
/// overtake a kept first screen, and a client then opens it once more.
fn opened(daemon: &mut Daemon, params: Value) -> Value {
    let first_try = opened_unless_expired(daemon, params.clone());
    first_try.or_else(|| opened_unless_expired(daemon, params)).expect("it expired twice")
}

fn opened_unless_expired(daemon: &mut Daemon, params: Value) -> Option<Value> {
    let mut screen = daemon.call("OpenPR", params);
    let mut part = screen.clone();
    while !part["next"].is_null() {
        let next = json!({"View": screen["view"], "Cursor": part["next"], "Lines": 300});
        let request = daemon.send("GetPRPart", next);
        let reply = daemon.reply(request);
        if reply["error"]["data"]["kind"] == "expired" {
            return None;
        }
        part = reply["result"].clone();
        screen["blocks"].as_array_mut().unwrap().extend(part["blocks"].as_array().unwrap().clone());
    }
    screen
        .as_object_mut()
        .unwrap()
        .retain(|field, _| !["view", "next", "fetched_at"].contains(&field.as_str()));
    Some(screen)
}

#[test]
fn a_kept_first_screen_follows_every_change() {
    let world = with_a_large_pull();
    let changes: [&dyn Fn(&mut Daemon); 6] = [
        &|_| {},
        &|daemon| drop(daemon.draft(10, "Mine.")),
        &|daemon| drop(daemon.call("SetFeedback", json!({"Body": "Summary."}))),
        &|daemon| drop(daemon.call("SetViewed", json!({"Filename": "tax.py", "Viewed": true}))),
        &|daemon| drop(daemon.ask("GetWorktree")),
        &|daemon| {
            world.github.resolve(1, 0, "bob");
            daemon.ask("SyncPR");
        },
    ];
    for change in changes {
        let mut daemon = world.open();
        opened(&mut daemon, json!({}));
        assert!(daemon.hang_up());
        assert_eq!(
            world.database().query_row("SELECT count(*) FROM openings", [], |row| row.get(0)),
            Ok(1)
        );
        let (mut reader, mut writer) = (world.serve(), world.serve());
        opened(&mut reader, json!({}));
        change(&mut writer);
        // Any other number of lines is laid out afresh.
        assert_eq!(opened(&mut reader, json!({})), opened(&mut writer, json!({"Lines": 5000})));
    }
}

#[test]
fn an_update_names_its_threads_and_brings_only_those() {
    let world = with_a_large_pull();
    let mut daemon = world.open();
    world.github.reply(1, 1, "ann", "Done.");
    daemon.ask("SyncPR");
    let threads = daemon.note("PRUpdated")["threads"].clone();
    let outline = daemon.call("GetPROutline", json!({"Threads": threads}));
    assert_eq!(
        (column(&outline["threads"], "line"), &outline["unresolved"]),
        (json!([900]), &json!(2))
    );
}
