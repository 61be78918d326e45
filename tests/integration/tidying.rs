//! The home folder does not grow for ever, and keeps all that the user wrote.

use std::path::Path;
use std::time::SystemTime;

use crate::support::*;

fn age(path: &Path) {
    std::fs::File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn old_pull_requests_go_unless_the_user_has_work_in_them() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "Keep me.");
    let worktrees = ["untouched", "edited", "recent"].map(|name| {
        let target = format!("acme/shop#{}", world.github.open(&[(name, "x\n")]));
        std::path::PathBuf::from(
            daemon.call("GetWorktree", json!({"Target": target}))["path"].as_str().unwrap(),
        )
    });
    assert!(daemon.hang_up());
    std::fs::write(worktrees[1].join("notes"), "mine").unwrap();
    world
        .database()
        .execute("UPDATE pulls SET fetched_at = 1 WHERE target NOT LIKE '%/4'", [])
        .unwrap();
    let (cache, clone) = (
        world.path("home/caches/x/old.graph"),
        world.path("home/clones/host/acme/gone.git/config"),
    );
    for file in [&cache, &clone, &world.path("home/locks/old")] {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
        age(file);
    }

    assert_eq!(world.cli(&["fetch"]).code, 0);
    let stored: String = world
        .database()
        .query_row(
            "SELECT group_concat(substr(target, -1)) FROM (SELECT * FROM pulls ORDER BY target)",
            [],
            |row| row.get(0),
        )
        .unwrap();
    assert_eq!(stored, "1,4");
    assert_eq!(worktrees.map(|path| path.exists()), [false, true, true]);
    assert_eq!([cache, clone, world.path("home/locks/old")].map(|path| path.exists()), [false; 3]);
    assert_eq!(column(&world.serve().ask("GetPR")["drafts"], "body"), json!(["Keep me."]));
}

#[test]
fn the_marks_of_a_working_tree_stay_while_it_is_read_against_any_base() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call("SetViewed", json!({"Filename": "stats.py"}));
    let against_main = json!({"Target": "main..:work", "Dir": world.repo.dir});
    daemon.call("GetPR", against_main.clone());
    assert!(daemon.hang_up());
    let database = world.database();
    database
        .execute("UPDATE pulls SET fetched_at = 1 WHERE target NOT LIKE '%main..%'", [])
        .unwrap();
    assert_eq!(world.cli(&["fetch"]).code, 0);
    let stored: u32 =
        database.query_row("SELECT count(*) FROM pulls", [], |row| row.get(0)).unwrap();
    assert_eq!(stored, 1);
    assert_eq!(world.serve().call("GetPR", against_main)["progress"]["viewed"], 1);
}
