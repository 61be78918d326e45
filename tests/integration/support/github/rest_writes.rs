//! The writes that go through REST, all on the first pull request.

use serde_json::{Value, json};

use super::graphql::list;
use super::{State, actor, merge};
use crate::support::{Reply, Request};

impl State {
    pub(super) fn rest_write(&mut self, request: &Request, path: &str) -> Reply {
        let given = request.json();
        let is_adding = request.method == "POST";
        match path.split('/').collect::<Vec<_>>()[..] {
            ["pulls", "1"] => merge(&mut self.pulls[0], given),
            ["pulls", "1", "comments", root, "replies"] => return self.post_reply(root, &given),
            ["pulls", "1", "requested_reviewers"] => {
                if list(&given["reviewers"]).contains(&json!("stranger")) {
                    let message = "Reviews may only be requested from collaborators.";
                    return Reply::new(422, json!({"message": message}));
                }
                let teams = names(&given["team_reviewers"]).map(|slug| format!("acme/{slug}"));
                let named = names(&given["reviewers"]).chain(teams);
                let requests = named.map(|name| json!({"requestedReviewer": actor(&name)}));
                self.revise("reviewRequests", requests.collect(), is_adding);
            }
            ["issues", "1", "labels"] => {
                let labels = names(&given["labels"]).map(|name| json!({"name": name}));
                self.revise("labels", labels.collect(), true);
            }
            ["issues", "1", "labels", name] => {
                self.revise("labels", vec![json!({"name": name})], false)
            }
            ["issues", "1", "assignees"] => {
                let people = names(&given["assignees"]).filter(|name| name != "stranger");
                self.revise("assignees", people.map(|name| actor(&name)).collect(), is_adding);
                return Reply::new(201, json!({"assignees": self.pulls[0]["assignees"]["nodes"]}));
            }
            ["actions", "runs", _, "rerun-failed-jobs"] => {}
            _ => return Reply::new(404, "{}"),
        }
        Reply::new(200, "{}")
    }

    fn post_reply(&mut self, root: &str, given: &Value) -> Reply {
        let threads = list(&self.pulls[0]["reviewThreads"]);
        let thread =
            threads.iter().position(|thread| thread["comments"][0]["fullDatabaseId"] == root);
        let comments = format!("/reviewThreads/{}/comments", thread.unwrap());
        let body = given["body"].as_str().unwrap();
        let id = self.post(1, &comments, &self.viewer.clone(), body, json!({"state": "SUBMITTED"}));
        Reply::new(
            201,
            json!({"node_id": format!("C_{id}"), "html_url": format!("https://example.com/{id}")}),
        )
    }

    /// Adds nodes to one of the pull request's lists, or takes them out.
    fn revise(&mut self, field: &str, named: Vec<Value>, is_adding: bool) {
        let nodes = self.pulls[0][field]["nodes"].as_array_mut().unwrap();
        nodes.retain(|node| !named.contains(node));
        if is_adding {
            nodes.extend(named);
        }
    }
}

fn names(given: &Value) -> impl Iterator<Item = String> {
    list(given).iter().map(|name| name.as_str().unwrap().to_owned())
}
