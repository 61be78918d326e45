//! Git settings and clones as people really have them.

use std::path::Path;

use crate::support::*;

fn configure_git(world: &World, text: &str) {
    std::fs::write(world.path(".gitconfig"), text).unwrap();
}

#[track_caller]
fn assert_makes_a_worktree(world: &World) {
    let made = world.open().ask("GetWorktree");
    let cart = Path::new(made["path"].as_str().unwrap()).join("cart.py");
    assert_holds(std::fs::read_to_string(cart).unwrap(), AVERAGE.1);
}

/// The user's own clone, where `RepoLocation = '~/clones'` finds it.
fn clone(world: &World, options: &[&str]) -> Repo {
    let source = format!("file://{}", world.repo.dir.display());
    world.repo.git(&[&["clone", "-q"], options, &[&source, "../../clones/shop"]].concat());
    let clone = Repo { dir: world.path("clones/shop") };
    clone.git(&["remote", "set-url", "origin", &format!("{}/acme/shop.git", world.github.url())]);
    world.configure("Workflows = []\nRepoLocation = '~/clones'");
    clone
}

#[test]
fn a_worktree_is_made_whatever_git_is_told_about_new_repositories() {
    for setting in ["[safe]\nbareRepository = explicit", "[init]\ndefaultObjectFormat = sha256"] {
        let world = World::with_pull();
        configure_git(&world, setting);
        assert_makes_a_worktree(&world);
    }
}

#[test]
fn a_rewrite_of_the_servers_address_does_not_reach_our_fetch() {
    let world = World::with_pull();
    let rewrite = format!("[url \"/nowhere/\"]\ninsteadOf = {}/", world.github.url());
    configure_git(&world, &rewrite);
    assert_makes_a_worktree(&world);
}

#[test]
fn a_clones_own_authorization_is_not_sent_beside_ours() {
    let world = World::new();
    let clone = clone(&world, &[]);
    let key = format!("http.{}/.extraheader", world.github.url());
    clone.git(&["config", &key, "Authorization: Basic b2xk"]);
    world.github.open(&[("cart.py", &lines("cart", &[AVERAGE]))]);
    assert_makes_a_worktree(&world);
}

#[test]
fn a_shallow_clone_of_the_branch_does_not_hold_the_review() {
    let world = World::new();
    let api = |title| format!("openapi: 3.0.3\ninfo: {{title: {title}}}\npaths: {{}}\n");
    world.repo.commit(&[("api.yaml", &api("Old"))]);
    world.github.open(&[("api.yaml", &api("New"))]);
    clone(&world, &["--depth=1", "-b", "topic-1"]);
    let panel = Panel::named(&world, "panel");
    assert_eq!(
        fields(&world.review(&["--command", &panel.command]), "verdict axes/api-contract/verdict"),
        json!(["ship", "pass"])
    );
}

#[test]
fn a_repository_of_another_owner_is_named_as_such() {
    let mut world = World::with_pull();
    world.env.insert("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1".into());
    let range = json!({"Target": "main..topic-1", "Dir": world.repo.dir});
    assert_holds(world.serve().refusal("GetPR", range), "safe.directory");
}

#[test]
fn a_subject_is_read_whatever_encoding_git_would_print_it_in() {
    let world = World::new();
    world.repo.git(&["switch", "-q", "-c", "topic"]);
    world.repo.git(&["commit", "-q", "--allow-empty", "-m", "Café crème"]);
    for key in ["commitEncoding", "logOutputEncoding"] {
        configure_git(&world, &format!("[i18n]\n{key} = ISO-8859-1"));
        let range = json!({"Target": "main..topic", "Dir": world.repo.dir});
        assert_eq!(world.serve().call("GetPR", range)["metadata"]["title"], "Café crème");
    }
}

#[test]
fn a_partial_clone_whose_remote_needs_ssh_fetches_with_our_token() {
    let world = World::with_pull();
    world.repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = clone(&world, &["--filter=blob:none", "--no-checkout"]);
    clone.git(&["remote", "set-url", "origin", "git@127.0.0.1:acme/shop.git"]);
    configure_git(&world, "[core]\nsshCommand = false");
    assert_makes_a_worktree(&world);
}
