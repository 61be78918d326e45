//! Diffs and files, and git over HTTP.

use std::io::Write;
use std::process::Stdio;

use base64::Engine;
use serde_json::{Value, json};

use super::State;
use crate::support::{Reply, Request};

/// Small stand-ins for GitHub's limits.
const MAX_DIFF_FILES: usize = 120;
const MAX_PATCH_LINES: usize = 500;

impl State {
    pub(super) fn rest(&self, address: &str) -> Reply {
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let pull = |number: &str| &self.pulls[number.parse::<usize>().unwrap() - 1];
        match path.splitn(2, '/').collect::<Vec<_>>()[..] {
            ["compare", span] => self.whole_diff(span),
            ["contents", file] => {
                self.contents(&format!("{}:{file}", query.trim_start_matches("ref=")))
            }
            ["pulls", rest] => match rest.strip_suffix("/files") {
                Some(number) => {
                    self.files(pull(number), query.rsplit('=').next().unwrap().parse().unwrap())
                }
                None => Reply::new(200, json!({"head": {"sha": pull(rest)["headRefOid"]}})),
            },
            ["collaborators", rest] => {
                let may_write = ["me", "boss"].contains(&rest.trim_end_matches("/permission"));
                Reply::new(200, json!({"permission": if may_write { "write" } else { "read" }}))
            }
            _ => Reply::new(404, "{}"),
        }
    }

    fn whole_diff(&self, span: &str) -> Reply {
        if self.has_limits
            && self.repo.git(&["diff", "--name-only", span]).lines().count() > MAX_DIFF_FILES
        {
            return Reply::new(
                406,
                json!({"message": "Sorry, the diff exceeded the maximum number of files"}),
            );
        }
        Reply { body: self.repo.bytes(&["diff", "-M", span]), ..Reply::new(200, "") }
    }

    /// For pull requests that only add files.
    fn files(&self, pull: &Value, page: usize) -> Reply {
        let span = format!(
            "{}...{}",
            pull["baseRefOid"].as_str().unwrap(),
            pull["headRefOid"].as_str().unwrap()
        );
        let diff = format!("\n{}", self.repo.git(&["diff", &span]));
        let file = |section: &str| {
            let patch = section
                .find("\n@@")
                .map(|at| &section[at + 1..])
                .filter(|patch| patch.lines().count() <= MAX_PATCH_LINES);
            json!({"filename": section.split(' ').next(), "status": "added", "patch": patch})
        };
        let files: Vec<Value> = diff.split("\ndiff --git a/").skip(1).map(file).collect();
        let reply = Reply::new(200, json!(files.chunks(100).nth(page - 1)));
        if files.len() > page * 100 { reply.with("Link", "<more>; rel=\"next\"") } else { reply }
    }

    fn contents(&self, object: &str) -> Reply {
        let output = self.repo.command().args(["cat-file", "blob", object]).output().unwrap();
        let content = base64::engine::general_purpose::STANDARD.encode(output.stdout);
        Reply::new(
            if output.status.success() { 200 } else { 404 },
            json!({"type": "file", "encoding": "base64", "content": content}),
        )
    }

    pub(super) fn git_over_http(&self, request: &Request) -> Reply {
        let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let header = |name: &str| request.headers.get(name).cloned().unwrap_or_default();
        let mut backend = self.repo.command();
        backend
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", &self.repo.dir)
            .env("GIT_HTTP_EXPORT_ALL", "1");
        backend
            .env("PATH_INFO", path.replace("/acme/shop.git", "/.git"))
            .env("QUERY_STRING", query)
            .env("REQUEST_METHOD", &request.method);
        backend
            .env("CONTENT_TYPE", header("content-type"))
            .env("HTTP_CONTENT_ENCODING", header("content-encoding"))
            .env("GIT_PROTOCOL", header("git-protocol"));
        let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.body).unwrap();
        let output = child.wait_with_output().unwrap().stdout;
        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&output[..end]);
        let headers = head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.into(), value.into()));
        Reply { status: 200, headers: headers.collect(), body: output[end + 4..].to_vec() }
    }
}
