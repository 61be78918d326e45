//! Working through the list, on one server or several.

use crate::support::*;

fn with_two_listed() -> World {
    let world = World::with_pull();
    world.github.open(&[("second.py", "x\n")]);
    world.configure("");
    world
}

#[test]
fn a_row_counts_its_drafts_and_moves_on_as_soon_as_i_submit() {
    let world = with_two_listed();
    let mut daemon = world.open();
    daemon.ask("SyncReviews");
    daemon.draft(10, "Hm.");
    assert_holds(&daemon.ask("GetAllReviews")["content"], "1 unsent draft");
    let mut next = |params| daemon.call("GetAdjacentPR", params)["target"].clone();
    assert_eq!(
        [next(json!({"Previous": true})), next(json!({"Target": "acme/shop#2"})), next(json!({}))],
        [json!("acme/shop#2"), json!(PR), Value::Null]
    );
    daemon.submit("APPROVE");
    assert_eq!(
        fields(&daemon.ask("GetAllReviews"), "items/0/number items/1/number items/1/section"),
        json!([2, 1, "Waiting On Author"])
    );
    assert_eq!(daemon.ask("GetAdjacentPR")["target"], "acme/shop#2");
}

#[test]
fn after_one_command_reading_and_marking_need_no_network() {
    let world = with_two_listed();
    assert_eq!(world.cli(&["fetch"]).stdout, "2 pull requests stored for working offline.\n");
    world.github.go_offline();
    let mut daemon = world.serve();
    assert_holds(&daemon.call("GetPR", json!({"Target": "acme/shop#2"}))["diff"], "second.py");
    assert_eq!(
        daemon.call("GetHunkContext", json!({"Filename": "cart.py", "From": 1, "To": 1}))["text"],
        " cart_1 = 1\n"
    );
    assert_eq!(daemon.call("SetViewed", json!({"Filename": "cart.py"}))["progress"]["viewed"], 2);
    assert_eq!(daemon.ask("GetOutbox")["items"], json!([]));
}

#[test]
fn only_a_new_request_is_announced_on_the_desktop() {
    let world = World::with_pull();
    world.script("bin/notify-send", "printf '%s|' \"$@\" >> \"$HOME/announced\"");
    world.configure("DesktopNotifications = true");
    world.cli(&["list"]);
    world.github.open(&[("second.py", "x\n")]);
    world.github.edit(2, |pull| pull["title"] = "<b>$(x)".into());
    (0..2).for_each(|_| drop(world.cli(&["list"])));
    assert_eq!(
        std::fs::read_to_string(world.path("announced")).unwrap(),
        "--app-name=crs|--|Review requested|acme/shop#2 by ann: &lt;b>$(x)|"
    );
}

#[test]
fn a_low_rate_limit_is_shown() {
    let world = with_two_listed();
    let reset = (jiff::Timestamp::now().as_second() + 630).to_string();
    world.github.intercept(move |_, answer| {
        Some(
            answer()
                .with("x-ratelimit-limit", "5000")
                .with("x-ratelimit-remaining", "120")
                .with("x-ratelimit-reset", &reset),
        )
    });
    let mut daemon = world.serve();
    daemon.ask("SyncReviews");
    assert_holds(&daemon.ask("GetAllReviews")["warning"], "is low: 120 left for the next");
    assert_eq!(daemon.ask("GetRateLimitStatus")["budgets"][0]["remaining"], 120);
}

#[test]
fn each_server_has_its_own_token_and_its_own_state() {
    let (world, other) = (World::with_pull(), World::with_pull());
    let url = other.github.url();
    world.configure(&format!("GithubHosts = ['{url}']\nWorkflows = [{{ WorkflowType = 'WaitingOnMeWorkflow', Host = '{url}' }}]"));
    let mut daemon = world.open();
    assert_holds(&daemon.ask("SyncReviews")["errors"], "There is no GitHub token");
    let hosts = daemon.ask("ListHosts")["hosts"].clone();
    assert_eq!(
        (column(&hosts, "has_token"), other.github.take_requests().len()),
        (json!([true, false]), 0)
    );

    daemon.call("SetToken", json!({"Host": hosts[1]["name"], "Token": TOKEN}));
    daemon.ask("SyncReviews");
    let target = daemon.ask("GetAllReviews")["items"][0]["target"].clone();
    assert_eq!(target, format!("{url}/acme/shop/pull/1"));
    daemon.draft(10, "On the first server.");
    assert_eq!(daemon.call("GetPR", json!({"Target": target}))["drafts"], json!([]));
}

#[test]
fn a_proxy_carries_the_requests() {
    let (mut world, proxy) = (World::new(), Server::replying(vec![Reply::new(403, "")]));
    std::fs::write(world.path("config.toml"), "GithubURL = 'https://git.corp.invalid'").unwrap();
    world.env.insert("HTTPS_PROXY", proxy.url.clone());
    assert_holds(world.cli(&["show", PR]).stderr, "Cannot reach git.corp.invalid");
    let request = proxy.take_requests().remove(0);
    assert_eq!(
        (&*request.method, &*request.url, request.headers.get("authorization")),
        ("CONNECT", "git.corp.invalid:443", None)
    );
}

#[test]
fn the_enterprise_variable_is_one_servers_token() {
    let (mut world, other) = (World::with_pull(), World::with_pull());
    world.env.remove("CRS_GITHUB_TOKEN");
    world.env.insert("GH_ENTERPRISE_TOKEN", TOKEN.into());
    world.configure(&format!("Workflows = []\nGithubHosts = ['{}']", other.github.url()));
    assert_eq!(column(&world.serve().ask("ListHosts")["hosts"], "has_token"), json!([true, false]));
    world.env.insert("GH_HOST", other.github.url().replace("http://", ""));
    assert_eq!(column(&world.serve().ask("ListHosts")["hosts"], "has_token"), json!([false, true]));
}
