//! A day's work that calls every method, and leaves one of each thing in the store.

use super::kept;
use crate::support::*;

/// The local work that goes through a round.
pub const WORK: &str = "HEAD..:work";

const EMPTY_API: &str = r#"{"openapi": "3.0.3", "paths": {}}"#;
const PNG: &[u8] = include_bytes!("../../../fixtures/demo/attachments/106-orders.png");

/// A daemon, and its last reply to each method and its first notification of each kind, by name.
pub struct DaysWork<'a> {
    world: &'a World,
    daemon: Daemon,
    replies: Value,
}

impl<'a> DaysWork<'a> {
    pub fn replies_in(world: &'a World) -> Value {
        let _panel = configure(world);
        world.github.push(1, &[("api.json", EMPTY_API)]);
        let question = world.github.thread(1, "bob", "tax.py", 5, "Why?");
        let mut day = Self::begin(world, json!({}));
        day.ask("Hello SyncReviews GetAllReviews FetchQueue SyncPR RefreshPR ListAIFeatures ListPlugins");
        day.ask("GetConfig UpdateConfig GetAdjacentPR GetRateLimitStatus ListHosts GetWorktree");
        day.run_the_features();
        day.read();
        day.chat();
        day.review(&question);
        day.go_through_a_round();
        day.write_offline();
        day.note(
            "AIRunProgress PRUpdated ReviewsUpdated OutboxUpdated FetchProgress PluginFinished",
        );
        day.replies["AIOutputChanged"] = day.daemon.changed_output();
        day.replies["kept"] = kept(world, &mut day.daemon);

        // The other methods would change what the store is to keep, or end the pull request.
        let other_world = World::with_pull();
        let _other_panel = configure(&other_world);
        let mut day = DaysWork::begin(&other_world, day.replies);
        day.overrule_a_review();
        day.finish_my_own_pull_request();
        day.set_up_a_model();
        day.replies
    }

    fn begin(world: &'a World, replies: Value) -> Self {
        Self { world, daemon: world.serve(), replies }
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.replies[method] = self.daemon.call(method, params);
        self.replies[method].clone()
    }

    /// Calls each of these methods with no params.
    #[track_caller]
    fn ask(&mut self, methods: &str) {
        for method in methods.split(' ') {
            self.call(method, json!({}));
        }
    }

    fn note(&mut self, notifications: &str) {
        for name in notifications.split(' ') {
            self.replies[name] = self.daemon.note(name);
        }
    }

    fn run_the_features(&mut self) {
        self.call("RerunPlugins", json!({"Plugins": ["hello"]}));
        self.call("RunAIFeature", json!({"Feature": FLAGS}));
        self.world.model.answer(json!({"changes": [{"id": 1, "status": "ungated"}]}));
        self.note("AIRunFinished");
        let findings = self.daemon.review()["findings"].clone();
        self.call("CancelAIFeature", json!({"Feature": FLAGS}));
        let dismissal = json!({"Fingerprint": findings[1]["fingerprint"], "Action": "dismiss", "Reason": "No."});
        self.call("UpdateFinding", dismissal);
        self.ask("GetAnnotations AdoptFindings RemovePRComments");
    }

    fn read(&mut self) {
        let screen = self.call("OpenPR", json!({"Lines": 1, "ByCohort": true}));
        self.call("GetPRPart", json!({"View": screen["view"], "Cursor": screen["next"]}));
        self.call("GetHunkContext", json!({"Filename": "cart.py", "From": 1, "To": 3}));
        self.call("GetFileVersions", json!({"Filename": "cart.py"}));
        self.call("QuotePlace", json!({"Filename": "cart.py", "Line": 1}));
        self.call("FindDefinitions", json!({"Name": "regional"}));
        self.call("FindReferences", json!({"Name": "regional"}));
        self.call("RenderMarkdown", json!({"Text": "**Hello**"}));
        self.call("SearchPRs", json!({"Query": "author:ann"}));
        self.call("CompleteName", json!({"Kind": "mention", "Text": "b"}));
        self.call("SetTrust", json!({"Scope": "pr"}));
        let host = self.world.github.url().trim_start_matches("http://");
        self.call("SetToken", json!({"Host": host, "Token": "unused-token"}));
        self.ask("ListVersions GetMovedCode ListKnownPRs");
    }

    fn chat(&mut self) {
        let unwanted = self.call("Ask", json!({"Question": "Never mind."}))["chat"].clone();
        self.world.model.answer(json!("Very well."));
        self.note("ChatProgress ChatFinished");
        self.call("StopChat", json!({"Chat": unwanted}));
        self.call("DeleteChat", json!({"Chat": unwanted}));
        self.call(
            "Ask",
            json!({"Question": "Can count be zero?", "Filename": "cart.py", "Line": 10}),
        );
        self.world.model.answer(json!("Yes: see `cart.py:10`."));
        self.note("ChatFinished");
        self.ask("GetChats");
    }

    fn review(&mut self, question: &str) {
        let thread = self.call("GetPROutline", json!({}))["threads"][0]["id"].clone();
        let place = json!({"Filename": "cart.py", "StartLine": 9, "Line": 10, "Side": "RIGHT", "Body": "First."});
        let draft = self.call("AddComment", place.clone())["id"].clone();
        self.call("CheckComment", place.clone());
        self.call("EditComment", json!({"ID": draft, "Body": "Second."}));
        self.call("DeleteComment", json!({"ID": draft}));
        self.ask("PublishReview CloseReview");
        self.call("PostComment", json!({"Body": "Hello."}));
        self.call("SetReaction", json!({"ID": question, "Emoji": "👍"}));
        self.call("ResolveThread", json!({"ThreadID": thread}));
        self.ask("PreviewReview");
        self.call("SubmitReview", json!({"Event": "COMMENT", "Body": "Read it."}));
        self.ask("GetChangesSince");
        self.call("SetViewed", json!({"Filename": "tax.py"}));
        self.call("AddComment", place);
        self.call("SetFeedback", json!({"Body": "So far so good."}));
        self.call("KeepHalfTyped", json!({"ID": "a", "Text": "And another th", "Purpose": "{}"}));
        self.ask("GetHalfTyped GetDrafts GetLearned GetPluginOutput GetAIOutput GetPR");
    }

    fn go_through_a_round(&mut self) {
        let world = self.world;
        let work = format!("{}:{WORK}", world.repo.dir.display());
        let pull = std::mem::replace(&mut self.daemon.target, work);
        world.repo.write("stats.py", STATS);
        world.agent(&["request", "--target", WORK, "--summary", "Add statistics"]);
        self.note("ReviewRequested");
        self.daemon.hand_back("stats.py", &[2]);
        let thread = world.open_threads()[0]["id"].clone();
        world.agent(&["reply", thread.as_str().unwrap(), "Fixed.", "--done"]);
        self.ask("GetRoundPrompt DropRequest ClosePR");
        self.call("GetFileThreads", json!({"File": world.repo.dir.join("stats.py")}));
        self.call("FindTrunk", json!({"Dir": world.repo.dir, "Branch": "topic-1"}));
        self.daemon.target = pull;
    }

    fn write_offline(&mut self) {
        let thread = self.replies["GetPROutline"]["threads"][0]["id"].clone();
        self.world.github.go_offline();
        self.daemon.call("PostComment", json!({"Body": "From the train."}));
        self.call("PostReply", json!({"ThreadID": thread, "Body": "From the tunnel."}));
        self.call("UpdatePR", json!({"Body": "A new description."}));
        self.ask("RetryOutbox GetOutbox");
        self.call("CancelOutbox", json!({"ID": "0"}));
    }

    fn overrule_a_review(&mut self) {
        let api = r#"{"openapi": "3.0.3", "paths": {"/a": {"get": {"responses": {}}}}}"#;
        let tax = lines("tax", &[(5, "rate = regional(zone)")]);
        let changes = [("api.json", EMPTY_API), ("tax.py", &tax)];
        self.world.github.rebase(1, &[("api.json", api)], &changes);
        let finding = self.daemon.review()["findings"][0]["fingerprint"].clone();
        self.call("AcceptAxis", json!({"Axis": "api-contract"}));
        self.daemon.call(
            "UpdateFinding",
            json!({"Fingerprint": finding, "Action": "dismiss", "Reason": "No."}),
        );
        let memory = self.daemon.ask("GetLearned")["memories"][0]["id"].clone();
        self.call("ForgetLearned", json!({"ID": memory}));
    }

    fn finish_my_own_pull_request(&mut self) {
        let World { github, repo, .. } = self.world;
        let here = json!({"Dir": repo.dir});
        github.make_mine(1);
        let suggestion = github.thread(1, "bob", "tax.py", 5, "```suggestion\nrate = 0\n```");
        let run = json!({"databaseId": 1, "workflow": {"name": "Tests"}});
        let job = json!({"databaseId": 7, "name": "unit", "conclusion": "FAILURE", "checkSuite": {"workflowRun": run}});
        github.edit(1, |pull| {
            pull["checks"] = json!([job]);
            pull["reviewThreads"][0]["comments"][0]["diffHunk"] =
                "@@ -5 +5 @@\n+rate = regional(zone)".into();
        });
        self.daemon.ask("SyncPR");
        self.ask("GetChecks RerunChecks SnoozePR OpenWeb");
        github.fail("/logs", 1, Reply::new(200, "File \"cart.py\", line 10\nZeroDivisionError\n"));
        self.call("GetCheckLog", json!({"Check": "7"}));
        github.fail("user-attachments", 1, Reply { body: PNG.into(), ..Reply::new(200, "") });
        self.call(
            "GetImage",
            json!({"URL": format!("{}/user-attachments/assets/a", github.url())}),
        );

        self.call("FindCheckout", here.clone());
        self.call("CheckOutBranch", here.clone());
        self.call("FindBranchPR", here);
        self.call("LocateLine", json!({"Dir": repo.dir, "Filename": "tax.py", "Line": 5}));
        self.call("PreviewSuggestion", json!({"Dir": repo.dir, "ID": suggestion}));
        self.call("ApplySuggestion", json!({"Dir": repo.dir, "ID": suggestion}));
        repo.write("chart.png", PNG);
        let work = format!("{}:{WORK}", repo.dir.display());
        self.call(
            "GetChangedImage",
            json!({"Target": work, "Filename": "chart.png", "Side": "RIGHT"}),
        );

        self.call("PreviewMerge", json!({"HeadSHA": github.head(1)}));
        self.call("MergePR", json!({"HeadSHA": github.head(1)}));
    }

    fn set_up_a_model(&mut self) {
        self.world.configure("Workflows = []");
        self.daemon = self.world.serve();
        self.world.script("bin/llm", "cat > /dev/null; echo Hello");
        self.ask("GetSetupChoices");
        self.call("SetUpModel", json!({"Source": "llm", "Features": ["chat"]}));
    }
}

/// Enables the features and a plugin. The deep review's models answer for as long as the panel lives.
fn configure(world: &World) -> Panel {
    let panel = Panel::named(world, "panel");
    panel.files(&[
        finding(json!({"fix": {"replacement": "average = 0"}})),
        coupon(json!({})),
        regional(json!({})),
    ]);
    let plugin = world.script("plugin", r#"echo '{"body": {"body_type": "markdown", "body_content": "Hi."}, "annotations": [{"filename": "cart.py", "line": 10, "content": "Look."}]}'"#);
    world.configure(&format!(
        "RepoLocation = '~/src'\n{}[[AIFeatures]]\nID = '{REVIEW}'\nEnabled = true\nCommand = '{}'\n[Review.Roles.qa]\nCommand = '{1}'\n\
         [RepoConfigs.'acme/shop']\nVerify = false\n[[Plugins]]\nName = 'hello'\nCommand = '{plugin}'\nOnlyOnDemand = true",
        world.entry(FLAGS, "") + &world.entry("chat", ""),
        panel.command
    ));
    panel
}
