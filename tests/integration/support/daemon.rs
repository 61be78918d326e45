//! A client of `crs serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::{PATIENCE, PR};

pub struct Daemon {
    process: Child,
    incoming: Receiver<Value>,
    /// Arrived, and not yet asked for.
    unread: Vec<Value>,
    sent: u64,
    /// What a request is about if its params name nothing.
    pub target: String,
}

impl Daemon {
    pub fn start(mut command: Command) -> Self {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (mut stdout, (sender, incoming)) =
            (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut stdout))
                .try_for_each(|message| sender.send(message))
        });
        let mut daemon = Self { process, incoming, unread: Vec::new(), sent: 0, target: PR.into() };
        daemon.call("Hello", json!({}));
        daemon
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn write(&mut self, body: &[u8]) {
        let framed = [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        // A daemon that has ended shows as a reply that never comes.
        self.process.stdin.as_ref().unwrap().write_all(&framed).ok();
    }

    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if params.get("Target").or(params.get("Owner")).is_none() && method != "UpdateConfig" {
            params["Target"] = self.target.clone().into();
        }
        self.sent += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params})
                .to_string()
                .as_bytes(),
        );
        self.sent
    }

    #[track_caller]
    pub fn take(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(index);
            }
            match self.incoming.recv_timeout(PATIENCE) {
                Ok(message) => self.unread.push(message),
                Err(why) => panic!("{why}, with these unread: {:#?}", self.unread),
            }
        }
    }

    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        self.take(|message| message["id"] == id)
    }

    /// `None` if the daemon ends first.
    pub fn reply_unless_it_ends(&mut self, id: u64) -> Option<Value> {
        self.incoming.iter().find(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let reply = self.reply(id);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].clone()
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str) -> Value {
        self.call(method, json!({}))
    }

    /// The message of the error that a request gets.
    #[track_caller]
    pub fn refusal(&mut self, method: &str, params: Value) -> String {
        let id = self.send(method, params);
        let reply = self.reply(id);
        reply["error"]["message"]
            .as_str()
            .unwrap_or_else(|| panic!("{method} was not refused: {reply}"))
            .into()
    }

    /// The params of the next `AIOutputChanged` that is not a running review's findings so far.
    #[track_caller]
    pub fn changed_output(&mut self) -> Value {
        let is_outside_a_run = |message: &Value| {
            message["method"] == "AIOutputChanged"
                && message["params"]["output"]["status"] != "pending"
        };
        self.take(is_outside_a_run)["params"].clone()
    }

    /// The params of the next such notification.
    #[track_caller]
    pub fn note(&mut self, method: &str) -> Value {
        self.take(|message| message["method"] == method)["params"].clone()
    }

    /// The outcome of asking for a run.
    #[track_caller]
    pub fn ask_for(&mut self, feature: &str) -> Value {
        self.call("RunAIFeature", json!({"Feature": feature}))["outcome"].clone()
    }

    #[track_caller]
    pub fn force(&mut self, feature: &str) {
        assert_eq!(
            self.call("RunAIFeature", json!({"Feature": feature, "Force": true}))["outcome"],
            "started"
        );
    }

    /// The output that the next run of this feature ends with.
    #[track_caller]
    pub fn finished(&mut self, feature: &str) -> Value {
        self.take(|message| {
            message["method"] == "AIRunFinished" && message["params"]["feature"] == feature
        })["params"]["output"]
            .clone()
    }

    /// A whole run that calls no model. One that did would never end.
    #[track_caller]
    pub fn run(&mut self, feature: &str) -> Value {
        assert_eq!(self.ask_for(feature), "started");
        self.finished(feature)
    }

    #[track_caller]
    pub fn output(&mut self, feature: &str) -> Value {
        self.call("GetAIOutput", json!({"Feature": feature}))["output"][feature].clone()
    }

    /// Drafts a comment on a new line of `cart.py`, and returns its id.
    #[track_caller]
    pub fn draft(&mut self, line: u32, body: &str) -> Value {
        self.call("AddComment", json!({"Filename": "cart.py", "Line": line, "Body": body}))["id"]
            .clone()
    }

    #[track_caller]
    pub fn submit(&mut self, event: &str) -> Value {
        self.call("SubmitReview", json!({"Event": event, "Body": "Summary."}))
    }

    /// Closes stdin, and says whether the daemon then ended well.
    pub fn hang_up(&mut self) -> bool {
        self.process.wait().unwrap().success()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub fn kill(process: u32) {
    let killed = Command::new("sh").args(["-c", &format!("kill -KILL {process}")]).status();
    assert!(killed.unwrap().success());
}

pub fn read_message(stdout: &mut impl BufRead) -> Option<Value> {
    let head: Vec<String> = stdout.by_ref().lines().take(2).collect::<Result<_, _>>().ok()?;
    let length = head
        .first()?
        .strip_prefix("Content-Length: ")
        .expect("stdout carries only the protocol")
        .parse()
        .unwrap();
    let mut body = Vec::new();
    stdout.take(length).read_to_end(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
