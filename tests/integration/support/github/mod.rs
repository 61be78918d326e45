//! A small GitHub Enterprise Server with one repository, `acme/shop`, whose viewer starts as `me`.
//! Its maintainers are `me` and `boss`.
//!
//! Pull requests are kept as the JSON that GraphQL gives, so a test can change any field.

mod graphql;
mod rest;
mod rest_writes;
mod writes;

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Reply, Repo, Request, Server};
use graphql::list;

pub const TOKEN: &str = "ghp_fakeTOKEN0123456789";

#[derive(Clone)]
pub struct Github {
    server: Server,
    state: Arc<Mutex<State>>,
}

/// May answer in the server's place. It can get the true reply, which applies a write, by calling
/// its second argument.
type Interceptor = Arc<dyn Fn(&Request, &dyn Fn() -> Reply) -> Option<Reply> + Send + Sync>;

struct State {
    repo: Repo,
    pulls: Vec<Value>,
    interceptor: Option<Interceptor>,
    /// Gives each event a later time, and each comment a wider id than 32 bits hold.
    clock: i64,
    has_limits: bool,
    /// Whose token it is.
    viewer: String,
}

impl Github {
    pub fn new(repo: &Repo) -> Self {
        let state = Arc::new(Mutex::new(State {
            repo: repo.clone(),
            pulls: Vec::new(),
            interceptor: None,
            clock: 0,
            has_limits: true,
            viewer: "me".into(),
        }));
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            let answer = || shared.lock().unwrap().answer(request);
            let interceptor = shared.lock().unwrap().interceptor.clone();
            interceptor.and_then(|intercept| intercept(request, &answer)).unwrap_or_else(answer)
        });
        Self { server, state }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn take_requests(&self) -> Vec<Request> {
        self.server.take_requests()
    }

    pub fn intercept(
        &self,
        interceptor: impl Fn(&Request, &dyn Fn() -> Reply) -> Option<Reply> + Send + Sync + 'static,
    ) {
        self.state.lock().unwrap().interceptor = Some(Arc::new(interceptor));
    }

    /// Applies a request that was answered without it.
    pub fn apply(&self, request: &Request) {
        self.state.lock().unwrap().answer(request);
    }

    /// Gives this reply to the next `times` requests that hold `text`.
    pub fn fail(&self, text: &'static str, times: usize, reply: Reply) {
        let left = Mutex::new(0..times);
        self.intercept(move |request, _| {
            request.holds(text).then(|| left.lock().unwrap().next().map(|_| reply.clone()))?
        });
    }

    /// Fails write number `step`, before or after it is applied, and says when it has.
    /// With no reply, the daemon is left waiting for one.
    pub fn fail_write(&self, step: usize, is_applied: bool, reply: Option<Reply>) -> Receiver<()> {
        let (writes, (sender, failed)) = (Mutex::new(0..), channel());
        self.intercept(move |request, apply| {
            (request.is_a_write() && writes.lock().unwrap().next() == Some(step)).then(|| {
                is_applied.then(apply);
                sender.send(()).ok();
                reply.clone().unwrap_or_else(|| {
                    loop {
                        std::thread::park()
                    }
                })
            })
        });
        failed
    }

    /// From now on, a review of the first pull request with a comment on this file is refused.
    pub fn refuse_comments_on(&self, path: &str) {
        self.edit(1, |pull| pull["refused"] = path.into());
    }

    pub fn go_offline(&self) {
        self.fail("", usize::MAX, Reply::lost());
    }

    /// Opens a pull request by `ann` that asks for my review, and returns its number.
    pub fn open(&self, files: &[(&str, &str)]) -> usize {
        let mut state = self.state.lock().unwrap();
        let (number, now) = (state.pulls.len() + 1, state.now());
        state.repo.git(&["switch", "-q", "-c", &format!("topic-{number}"), "main"]);
        state.pulls.push(json!({
            "id": format!("PR_{number}"), "number": number, "url": format!("{}/acme/shop/pull/{number}", self.url()),
            "title": format!("Change {number}"), "body": "Why.", "state": "OPEN", "isDraft": false, "createdAt": now,
            "repository": {"nameWithOwner": "acme/shop", "defaultBranchRef": {"name": "main"}},
            "author": actor("ann"), "mergeable": "MERGEABLE", "ci": "SUCCESS",
            "baseRefName": "main", "headRefName": format!("topic-{number}"), "labels": {"nodes": []},
            "reviewRequests": {"nodes": [{"requestedReviewer": actor("me")}]},
            "assignees": {"nodes": []}, "requests": {"nodes": []}, "forcePushes": {"nodes": []},
            "baseChanges": {"nodes": []},
            "commits": [], "reviews": [], "reviewThreads": [], "comments": [],
        }));
        state.push(number, files);
        number
    }

    /// Opens another pull request with the commits of this one and no threads, which is quick.
    pub fn open_like(&self, number: usize) {
        let mut state = self.state.lock().unwrap();
        let (mut pull, new) = (state.pulls[number - 1].clone(), state.pulls.len() + 1);
        let url = format!("{}/acme/shop/pull/{new}", self.url());
        merge(
            &mut pull,
            json!({"id": format!("PR_{new}"), "number": new, "url": url, "title": format!("Change {new}"), "reviewThreads": []}),
        );
        state.pulls.push(pull);
    }

    /// From now on it gives a diff of any size.
    pub fn lift_limits(&self) {
        self.state.lock().unwrap().has_limits = false;
    }

    pub fn push(&self, number: usize, files: &[(&str, &str)]) {
        self.state.lock().unwrap().push(number, files);
    }

    /// Pushes a commit that only renames a file.
    pub fn rename(&self, number: usize, from: &str, to: &str) {
        let mut state = self.state.lock().unwrap();
        state.repo.git(&["switch", "-q", &format!("topic-{number}")]);
        state.repo.git(&["mv", from, to]);
        state.push(number, &[]);
    }

    /// Commits to `main`, and replaces the pull request's branch by one commit on top of that.
    pub fn rebase(&self, number: usize, upstream: &[(&str, &str)], files: &[(&str, &str)]) {
        let mut state = self.state.lock().unwrap();
        state.repo.commit(upstream);
        state.repo.git(&["branch", "-f", &format!("topic-{number}"), "main"]);
        state.pulls[number - 1]["commits"] = json!([]);
        let before = state.pulls[number - 1]["headRefOid"].clone();
        state.push(number, files);
        let after = &state.pulls[number - 1]["headRefOid"];
        let event = json!({"beforeCommit": {"oid": before}, "afterCommit": {"oid": after}});
        state.add_event(number, "forcePushes", event);
    }

    /// Gives the pull request another base branch, under the same head.
    pub fn retarget(&self, number: usize, base: &str) {
        let mut state = self.state.lock().unwrap();
        state.pulls[number - 1]["baseRefName"] = base.into();
        state.compare_with_base(number);
        state.add_event(number, "baseChanges", json!({}));
    }

    /// From now on, the token is this account's.
    pub fn log_in_as(&self, login: &str) {
        let mut state = self.state.lock().unwrap();
        state.viewer = login.into();
        state.pulls.iter_mut().for_each(|pull| mark_posts_of(login, pull));
    }

    /// Applies one of crs's mutations, as a click in the browser would. False if it is refused.
    pub fn in_the_browser(&self, mutation: &str, given: Value) -> bool {
        self.state.lock().unwrap().write(mutation, &given)["errors"].is_null()
    }

    /// Begins a review in the browser, with one comment.
    pub fn begin_review(&self, path: &str, line: u32, body: &str) {
        let given = json!({"commit": self.head(1), "threads": [{"path": path, "line": line, "body": body}]});
        assert!(self.in_the_browser("BeginReview", given));
    }

    /// Of the first pull request: the states of my reviews, and each comment of mine that others see.
    pub fn mine(&self) -> (Vec<String>, Vec<String>) {
        let pull = self.edit(1, |pull| pull.clone());
        let is_mine = |post: &&Value| post["viewerDidAuthor"] == true;
        let text = |value: &Value| value.as_str().map_or(value.to_string(), Into::into);
        let mut comments: Vec<String> = list(&pull["comments"])
            .iter()
            .filter(is_mine)
            .map(|comment| text(&comment["body"]))
            .collect();
        for thread in list(&pull["reviewThreads"]) {
            let place = ["path", "diffSide", "startLine", "line"]
                .map(|field| text(&thread[field]))
                .join(" ")
                .replace(" null", "");
            let published = list(&thread["comments"])
                .iter()
                .filter(is_mine)
                .filter(|comment| comment["state"] != "PENDING");
            comments
                .extend(published.map(|comment| format!("{}: {place}", text(&comment["body"]))));
        }
        comments.sort();
        (
            list(&pull["reviews"])
                .iter()
                .filter(is_mine)
                .map(|review| text(&review["state"]))
                .collect(),
            comments,
        )
    }

    pub fn edit<T>(&self, number: usize, edit: impl FnOnce(&mut Value) -> T) -> T {
        edit(&mut self.state.lock().unwrap().pulls[number - 1])
    }

    pub fn make_mine(&self, number: usize) {
        self.edit(number, |pull| {
            (pull["author"], pull["viewerDidAuthor"]) = (actor("me"), true.into())
        });
    }

    pub fn head(&self, number: usize) -> String {
        self.edit(number, |pull| pull["headRefOid"].as_str().unwrap().into())
    }

    pub fn ask_review_of(&self, number: usize, reviewers: &[&str]) {
        let requests: Vec<Value> =
            reviewers.iter().map(|name| json!({"requestedReviewer": actor(name)})).collect();
        for request in &requests {
            self.state.lock().unwrap().add_event(number, "requests", request.clone());
        }
        self.edit(number, |pull| pull["reviewRequests"]["nodes"] = requests.into());
    }

    /// Each of these returns the id of what it made.
    pub fn comment(&self, number: usize, author: &str, body: &str) -> String {
        self.state.lock().unwrap().post(number, "/comments", author, body, json!({}))
    }

    pub fn review(&self, number: usize, author: &str, verdict: &str, body: &str) -> String {
        let more = json!({"state": verdict, "commit": {"oid": self.head(number)}});
        self.state.lock().unwrap().post(number, "/reviews", author, body, more)
    }

    pub fn thread(&self, number: usize, author: &str, path: &str, line: u32, body: &str) -> String {
        let index =
            self.state.lock().unwrap().add_thread(number, &json!({"path": path, "line": line}));
        self.reply(number, index, author, body)
    }

    pub fn reply(&self, number: usize, thread: usize, author: &str, body: &str) -> String {
        let more = json!({"state": "SUBMITTED", "diffHunk": "@@ -1 +1 @@\n-old\n+new"});
        self.state.lock().unwrap().post(
            number,
            &format!("/reviewThreads/{thread}/comments"),
            author,
            body,
            more,
        )
    }

    pub fn resolve(&self, number: usize, thread: usize, by: &str) {
        self.edit(number, |pull| {
            merge(
                &mut pull["reviewThreads"][thread],
                json!({"isResolved": true, "resolvedBy": actor(by)}),
            )
        });
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        use base64::Engine;
        let basic =
            base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{TOKEN}"));
        let given = request.headers.get("authorization").cloned().unwrap_or_default();
        if given != format!("Bearer {TOKEN}") && given != format!("Basic {basic}") {
            return Reply::new(401, json!({"message": "Bad credentials"}))
                .with("WWW-Authenticate", "Basic realm=\"GitHub\"");
        }
        match request.url.strip_prefix("/api/v3/repos/acme/shop/") {
            Some(path) if request.is_a_write() => self.rest_write(request, path),
            Some(path) => self.rest(path),
            None if request.url == "/api/graphql" => Reply::new(200, self.graphql(&request.json())),
            None => self.git_over_http(request),
        }
    }

    fn now(&mut self) -> String {
        self.clock += 1;
        jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - 36_000 + self.clock)
            .unwrap()
            .to_string()
    }

    fn add_event(&mut self, number: usize, kind: &str, mut event: Value) {
        event["createdAt"] = self.now().into();
        self.pulls[number - 1][kind]["nodes"].as_array_mut().unwrap().push(event);
    }

    fn push(&mut self, number: usize, files: &[(&str, &str)]) {
        self.repo.git(&["switch", "-q", &format!("topic-{number}")]);
        let parent = self.repo.git(&["rev-parse", "HEAD"]);
        let (head, now) = (self.repo.commit(files), self.now());
        self.repo.git(&["switch", "-q", "main"]);
        self.pulls[number - 1]["headRefOid"] = head.as_str().into();
        self.compare_with_base(number);
        let commit = json!({
            "oid": head, "message": "Change", "authoredDate": now, "committedDate": now, "author": {"name": "Dev"},
            "parents": {"nodes": [{"oid": parent}]},
        });
        self.pulls[number - 1]["commits"].as_array_mut().unwrap().push(json!({"commit": commit}));
    }

    fn compare_with_base(&mut self, number: usize) {
        let now = self.now();
        let pull = &mut self.pulls[number - 1];
        let [branch, head] =
            ["baseRefName", "headRefOid"].map(|field| pull[field].as_str().unwrap());
        let base = self.repo.git(&["merge-base", branch, head]);
        let changed = self.repo.git(&["diff", "-M", "--name-only", &base, head]).lines().count();
        merge(pull, json!({"baseRefOid": base, "changedFiles": changed, "updatedAt": now}));
    }

    fn add_thread(&mut self, number: usize, at: &Value) -> usize {
        self.clock += 1;
        let pull = &mut self.pulls[number - 1];
        let commit = at.get("commit").unwrap_or(&pull["headRefOid"]).clone();
        let threads = pull["reviewThreads"].as_array_mut().unwrap();
        threads.push(json!({
            "countedAt": commit,
            "id": format!("T_{}", self.clock), "path": at["path"], "line": at["line"], "originalLine": at["line"],
            "startLine": at["startLine"], "diffSide": at["side"].as_str().unwrap_or("RIGHT"),
            "subjectType": if at["line"].is_null() { "FILE" } else { "LINE" },
            "isOutdated": false, "isResolved": false, "comments": [],
        }));
        threads.len() - 1
    }

    fn post(&mut self, number: usize, list: &str, author: &str, body: &str, more: Value) -> String {
        let (now, id) = (self.now(), (5_000_000_000 + self.clock).to_string());
        let mut comment = json!({
            "id": format!("C_{id}"), "fullDatabaseId": id, "url": format!("https://example.com/{id}"), "body": body,
            "createdAt": now, "submittedAt": now, "author": actor(author), "viewerDidAuthor": author == self.viewer,
            "authorAssociation": if ["me", "boss"].contains(&author) { "MEMBER" } else { "CONTRIBUTOR" },
        });
        merge(&mut comment, more);
        self.pulls[number - 1]["updatedAt"] = now.into();
        self.pulls[number - 1].pointer_mut(list).unwrap().as_array_mut().unwrap().push(comment);
        id
    }
}

/// `org/slug` is a team, `name[bot]` a bot, and the empty name a deleted account.
fn actor(name: &str) -> Value {
    match name.strip_suffix("[bot]") {
        Some(login) => json!({"__typename": "Bot", "login": login}),
        None if name.is_empty() => Value::Null,
        None if name.contains('/') => json!({"__typename": "Team", "combinedSlug": name}),
        None => json!({"__typename": "User", "login": name}),
    }
}

fn mark_posts_of(login: &str, value: &mut Value) {
    if value.get("viewerDidAuthor").is_some() {
        value["viewerDidAuthor"] = (value["author"]["login"] == login).into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mark_posts_of(login, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mark_posts_of(login, field)),
        _ => {}
    }
}

pub(super) fn merge(into: &mut Value, more: Value) {
    into.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
}
