//! Several clients of one daemon. Stdio has only one, so these connect through channels.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;

use super::connection::Connection;
use super::dialect::OutboundMessage;
use super::framing::Frame;
use crate::app::App;
use crate::env::Environment;
use crate::features::Registry;
use crate::home::HomeFolder;
use crate::protocol::all_methods;
use crate::services::events::Event;

const PATIENCE: Duration = Duration::from_secs(60);

/// A daemon, and a repository whose branch `topic` adds the file `list.txt`.
struct TestDaemon {
    app: Arc<App>,
    folder: TempDir,
}

struct TestClient {
    requests: mpsc::Sender<Frame>,
    messages: mpsc::Receiver<OutboundMessage>,
    /// The notifications that came while a reply was awaited.
    notifications: Vec<Value>,
    target: String,
}

impl TestDaemon {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        git(folder.path(), &["init", "--quiet", "--initial-branch=main"]);
        git(folder.path(), &["commit", "--quiet", "--allow-empty", "--message=Start"]);
        git(folder.path(), &["switch", "--quiet", "--create", "topic"]);
        let env = Environment::current().with("CRS_HOME", folder.path().join("home"));
        let home = HomeFolder::open(&env).unwrap();
        let config = folder.path().join("config.toml");
        let app = App::new(&env, home, Some(&config), Registry::builtin(), None).await.unwrap();
        let daemon = Self { app, folder };
        daemon.commit("apples\npears\n");
        daemon
    }

    fn commit(&self, list: &str) {
        std::fs::write(self.folder.path().join("list.txt"), list).unwrap();
        git(self.folder.path(), &["add", "list.txt"]);
        git(self.folder.path(), &["commit", "--quiet", "--message=Change the list"]);
    }

    fn connect(&self) -> TestClient {
        let (requests, incoming) = mpsc::channel(1);
        let (outgoing, messages) = mpsc::channel(1);
        tokio::spawn(Connection::new(&self.app, Arc::new(all_methods())).serve(incoming, outgoing));
        let target = format!("{}:main..topic", self.folder.path().display());
        TestClient { requests, messages, notifications: Vec::new(), target }
    }
}

impl TestClient {
    async fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["Target"] = self.target.clone().into();
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.requests.send(Ok(request.to_string().into_bytes())).await.unwrap();
        loop {
            let message = self.read().await;
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].clone();
            }
            self.notifications.push(message);
        }
    }

    /// Every notification up to and with the first of `method`.
    async fn notifications_until(&mut self, method: &str) -> Vec<Value> {
        while !self.notifications.iter().any(|known| known["method"] == method) {
            let message = self.read().await;
            self.notifications.push(message);
        }
        std::mem::take(&mut self.notifications)
    }

    async fn read(&mut self) -> Value {
        let message = tokio::time::timeout(PATIENCE, self.messages.recv()).await.unwrap().unwrap();
        serde_json::from_str(&message.text).unwrap()
    }
}

fn git(folder: &Path, arguments: &[&str]) {
    let mut command = Command::new("git");
    command.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
    assert!(command.status().unwrap().success());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_draft_is_announced_to_every_client_but_the_one_that_wrote_it() {
    let daemon = TestDaemon::start().await;
    let mut writer = daemon.connect();
    let mut reader = daemon.connect();
    writer.call("OpenPR", json!({})).await;
    reader.call("OpenPR", json!({})).await;
    // A marker, past which no notification is about the opening.
    daemon.app.events.announce_here(Event::EventsMissed {});
    reader.notifications_until("EventsMissed").await;
    writer.notifications_until("EventsMissed").await;

    writer.call("AddComment", json!({"Filename": "list.txt", "Line": 2, "Body": "Ripe?"})).await;

    let told = reader.notifications_until("ReviewsUpdated").await;
    assert_eq!(told[0]["method"], "PRUpdated");
    assert_eq!(told[0]["params"]["changed"], json!(["reviewer"]));
    assert_eq!(reader.call("GetDrafts", json!({})).await["drafts"][0]["body"], "Ripe?");
    assert_eq!(writer.notifications_until("ReviewsUpdated").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_client_counts_lines_in_the_diff_that_it_was_shown() {
    let daemon = TestDaemon::start().await;
    let mut behind = daemon.connect();
    let mut ahead = daemon.connect();
    behind.call("OpenPR", json!({})).await;
    daemon.commit("plums\napples\npears\n");
    ahead.call("OpenPR", json!({})).await;

    let comment = json!({"Filename": "list.txt", "Line": 1, "Body": "Which kind?"});
    assert_eq!(behind.call("AddComment", comment.clone()).await["code"], "+apples\n");
    assert_eq!(ahead.call("AddComment", comment).await["code"], "+plums\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_stops_reading_delays_no_other_and_is_told_what_it_missed() {
    let daemon = TestDaemon::start().await;
    let mut stalled = daemon.connect();
    let mut reading = daemon.connect();
    stalled.call("Hello", json!({})).await;
    for number in 0..20_000 {
        daemon.app.events.announce_here(Event::PullUpdated {
            target: format!("acme/shop#{number}"),
            head_sha: String::new(),
            changed: Vec::new(),
            threads: None,
        });
    }
    daemon.app.events.announce_here(Event::ReviewsUpdated {});

    assert_eq!(reading.call("Hello", json!({})).await["protocol"], 1);
    let told = stalled.notifications_until("ReviewsUpdated").await;
    assert!(told.iter().any(|notification| notification["method"] == "EventsMissed"));
    // The client's backlog and the broadcast hold 1,024 each.
    assert!(told.len() < 2_100, "{}", told.len());
}
