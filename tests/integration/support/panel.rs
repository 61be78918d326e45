//! The deep review's models, scripted by role, and the findings that they file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::github::merge;
use super::{AVERAGE, Call, DISCOUNT, Daemon, Model, World};

pub const REVIEW: &str = "deep-review";

type Script = Arc<dyn Fn(&Call) + Send + Sync>;

/// Until it is told otherwise, reviewers find nothing and peers confirm all that they are shown.
pub struct Panel {
    pub command: String,
    scripts: Arc<Mutex<HashMap<String, Script>>>,
    /// Each call's role and prompt.
    heard: Arc<Mutex<Vec<(String, String)>>>,
}

impl Panel {
    /// Makes it the model of the deep review. `review` is as for [`Self::configure`].
    pub fn on(world: &World, review: &str) -> Self {
        let panel = Self::named(world, "panel");
        panel.configure(world, review);
        panel
    }

    pub fn named(world: &World, name: &str) -> Self {
        let model = Model::new(&world.path(name));
        let (scripts, heard) = Default::default();
        let panel = Self { command: model.command().into(), scripts, heard };
        let (scripts, heard) = (Arc::clone(&panel.scripts), Arc::clone(&panel.heard));
        std::thread::spawn(move || {
            for call in model.into_calls() {
                heard.lock().unwrap().push((call.role.clone(), call.prompt.clone()));
                let names = [&call.role, call.role.split(':').next().unwrap()];
                let script =
                    names.iter().find_map(|name| scripts.lock().unwrap().get(*name).cloned());
                std::thread::spawn(move || script.unwrap()(&call));
            }
        });
        panel.says("reviewer", filing(&[]));
        panel.says(
            "lead",
            json!({"summary": "It averages the cart.", "strengths": ["It is small."]}),
        );
        panel.votes("confirm");
        panel
    }

    /// Writes the config. `review` has the keys of `[Review]`, and may go on with other tables.
    pub fn configure(&self, world: &World, review: &str) {
        self.configure_with(world, "", review);
    }

    /// `keys` are added to the feature's own entry.
    pub fn configure_with(&self, world: &World, keys: &str, review: &str) {
        let entry =
            format!("ID = '{REVIEW}'\nEnabled = true\nCommand = '{}'\n{keys}", self.command);
        world.configure(&format!(
            "Workflows = []\nRepoLocation = '~/src'\n[[AIFeatures]]\n{entry}\n[Review]\n{review}"
        ));
    }

    /// `who` is a role, like `peer:qa`, or a kind, like `peer`. A role's own script comes first.
    pub fn does(&self, who: &str, script: impl Fn(&Call) + Send + Sync + 'static) {
        self.scripts.lock().unwrap().insert(who.into(), Arc::new(script));
    }

    pub fn says(&self, who: &str, answer: impl ToString) {
        self.says_in_turn(who, &[answer.to_string()]);
    }

    /// The last answer is given from then on.
    pub fn says_in_turn(&self, who: &str, answers: &[String]) {
        let (answers, turns) = (answers.to_vec(), Mutex::new(0..));
        self.does(who, move |call| {
            let turn = turns.lock().unwrap().next().unwrap();
            call.answer(&answers[turn.min(answers.len() - 1)]);
        });
    }

    pub fn fails(&self, who: &str) {
        self.does(who, |call| call.run("exit 1"));
    }

    /// What the engineer files.
    pub fn files(&self, findings: &[Value]) {
        self.says("reviewer:engineer", filing(findings));
    }

    /// How every peer votes on every finding.
    pub fn votes(&self, vote: &str) {
        let votes: Value =
            (1..=50).map(|id| json!({"id": id, "vote": vote, "reason": "I looked."})).collect();
        self.says("peer", json!({"votes": votes}));
    }

    /// The prompts of the roles that start with `who`, oldest first.
    pub fn prompts(&self, who: &str) -> Vec<String> {
        let heard = self.heard.lock().unwrap();
        heard
            .iter()
            .filter(|(role, _)| role.starts_with(who))
            .map(|(_, prompt)| prompt.clone())
            .collect()
    }

    /// The text in the fence of this name, in the last prompt of `who`.
    #[track_caller]
    pub fn shown(&self, who: &str, name: &str) -> Option<String> {
        let prompt = self.prompts(who).pop().expect("it was not called");
        let (_, rest) = prompt.split_once(&format!(" name=\"{name}\">\n"))?;
        Some(rest.split_once("\n</untrusted-")?.0.into())
    }

    /// The roles that were called, sorted. Their prompts are forgotten.
    pub fn take_roles(&self) -> Vec<String> {
        let mut roles: Vec<String> =
            self.heard.lock().unwrap().drain(..).map(|(role, _)| role).collect();
        roles.sort();
        roles
    }
}

impl Daemon {
    /// Fetches, runs the deep review, and returns its report.
    #[track_caller]
    pub fn review(&mut self) -> Value {
        self.ask("SyncPR");
        let output = self.run(REVIEW);
        assert_eq!(output["status"], "success", "{output}");
        output["report"].clone()
    }

    /// Fetches, and returns the stored report as it now stands.
    #[track_caller]
    pub fn report(&mut self) -> Value {
        self.ask("SyncPR");
        self.output(REVIEW)["report"].clone()
    }

    #[track_caller]
    pub fn decide(&mut self, finding: &Value, action: &str) -> Value {
        self.call("UpdateFinding", json!({"Fingerprint": finding["fingerprint"], "Action": action}))
    }
}

impl World {
    /// The report that `crs review` prints for the pull request with these flags.
    #[track_caller]
    pub fn review(&self, flags: &[&str]) -> Value {
        let ran = self.cli(&[&["review", super::PR, "--json"], flags].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["report"].clone()
    }
}

/// A pull request whose engineer has filed these, with its report. `review` is as for [`Panel::configure`].
pub fn after_a_review(review: &str, findings: &[Value]) -> (World, Panel, Daemon, Value) {
    let world = World::with_pull();
    let panel = Panel::on(&world, review);
    panel.files(findings);
    let mut daemon = world.serve();
    let report = daemon.review();
    (world, panel, daemon, report)
}

/// A reviewer's answer.
pub fn filing(findings: &[Value]) -> String {
    json!({"plan": "Read it.", "findings": findings}).to_string()
}

/// A sure P1 on line 10 of `cart.py`, with these fields changed.
pub fn finding(changes: Value) -> Value {
    let mut finding = json!({
        "reasoning": "Nothing guards it.", "kind": "bug", "priority": "P1", "category": "correctness",
        "confidence": 0.9, "path": "cart.py", "line": AVERAGE.0, "evidence": AVERAGE.1,
        "title": "An empty cart divides by zero", "body": "With no items the count is zero.",
    });
    merge(&mut finding, changes);
    finding
}

/// Another, on line 30.
pub fn coupon(changes: Value) -> Value {
    let mut coupon = finding(json!({
        "line": DISCOUNT.0, "evidence": DISCOUNT.1,
        "title": "Unknown coupons raise", "body": "The lookup has no default.",
    }));
    merge(&mut coupon, changes);
    coupon
}

/// A third, on line 5 of `tax.py`.
pub fn regional(changes: Value) -> Value {
    let mut regional = finding(json!({
        "path": "tax.py", "line": 5, "evidence": "rate = regional(zone)",
        "title": "Exports are taxed", "body": "A foreign zone gets a domestic rate.",
    }));
    merge(&mut regional, changes);
    regional
}
