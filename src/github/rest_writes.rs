//! The writes that go through REST, which takes names where a mutation needs ids.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::transport::HttpReply;
use super::{Github, GithubWriteResult};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{NameList, PullRef, RepoRef};

impl Github {
    /// Publishes a reply at once. Unlike the mutation, this fails if the user has a pending review,
    /// and does not silently join it.
    pub(super) async fn post_reply(
        &self,
        pull: &PullRef,
        root_comment: &str,
        body: &str,
    ) -> Result<GithubWriteResult> {
        let path =
            format!("/repos/{}/pulls/{}/comments/{root_comment}/replies", pull.repo, pull.number);
        let made = self.send_rest(Method::POST, &path, json!({"body": body})).await?;
        let text = |field: &str| made[field].as_str().unwrap_or_default().to_owned();
        Ok(GithubWriteResult { id: text("node_id"), url: text("html_url"), comments: 0 })
    }

    pub(super) async fn rerun_failed_jobs(&self, repo: &RepoRef, run: &str) -> Result<()> {
        let path = format!("/repos/{repo}/actions/runs/{run}/rerun-failed-jobs");
        self.send_rest(Method::POST, &path, json!({})).await.map(drop)
    }

    /// Sets the field `title` or `body`.
    pub(super) async fn set_text(&self, pull: &PullRef, field: &str, text: &str) -> Result<()> {
        let path = format!("/repos/{}/pulls/{}", pull.repo, pull.number);
        self.send_rest(Method::PATCH, &path, json!({field: text})).await.map(drop)
    }

    pub(super) async fn add_names(
        &self,
        pull: &PullRef,
        list: NameList,
        names: &[String],
    ) -> Result<()> {
        let answer =
            self.send_rest(Method::POST, &path_of(pull, list), body_of(list, names)).await?;
        if list != NameList::Assignees {
            return Ok(());
        }
        // GitHub silently leaves out whom it cannot assign.
        let is_assigned = |name: &String| {
            let mut assignees = answer["assignees"].as_array().into_iter().flatten();
            assignees.any(|user| {
                user["login"].as_str().is_some_and(|login| login.eq_ignore_ascii_case(name))
            })
        };
        match names.iter().find(|name| !is_assigned(name)) {
            None => Ok(()),
            Some(name) => Err(Error::new(
                ErrorKind::Refused,
                format!("GitHub did not assign {name}"),
                "choose at most ten people, who have access to the repository",
            )),
        }
    }

    pub(super) async fn remove_names(
        &self,
        pull: &PullRef,
        list: NameList,
        names: &[String],
    ) -> Result<()> {
        let path = path_of(pull, list);
        if list != NameList::Labels {
            return self.send_rest(Method::DELETE, &path, body_of(list, names)).await.map(drop);
        }
        for name in names {
            let path = format!("{path}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC));
            let reply = self.transport.write_rest(Method::DELETE, &path, &json!({})).await?;
            let is_off_already =
                reply.status == StatusCode::NOT_FOUND && reply.message().contains("Label");
            if !is_off_already {
                self.accepted(&reply)?;
            }
        }
        Ok(())
    }

    async fn send_rest(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        self.accepted(&self.transport.write_rest(method, path, &body).await?)
    }

    /// The reply's JSON, if GitHub has taken the write.
    fn accepted(&self, reply: &HttpReply) -> Result<Value> {
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        match reply.status {
            StatusCode::CREATED if reply.body.is_empty() => Ok(Value::Null),
            StatusCode::UNPROCESSABLE_ENTITY => {
                let detail = &answer["errors"][0];
                let said = detail
                    .as_str()
                    .or(detail["message"].as_str())
                    .map_or(reply.message(), Into::into);
                let cause = format!("GitHub refused it ({})", self.transport.quote(&said));
                Err(Error::new(ErrorKind::Refused, cause, "mend what it names and try again"))
            }
            status if status.is_client_error() => Err(Error {
                kind: ErrorKind::Refused,
                ..self.transport.refusal(reply, "the write")
            }),
            _ => self.transport.json(reply, "the write"),
        }
    }
}

fn path_of(PullRef { repo, number }: &PullRef, list: NameList) -> String {
    match list {
        NameList::Reviewers => format!("/repos/{repo}/pulls/{number}/requested_reviewers"),
        NameList::Labels | NameList::Assignees => format!("/repos/{repo}/issues/{number}/{list}"),
    }
}

fn body_of(list: NameList, names: &[String]) -> Value {
    if list != NameList::Reviewers {
        return json!({list.to_string(): names});
    }
    let people: Vec<&String> = names.iter().filter(|name| !list.is_a_team(name)).collect();
    let teams: Vec<&str> = names.iter().filter_map(|name| Some(name.split_once('/')?.1)).collect();
    json!({"reviewers": people, "team_reviewers": teams})
}
