//! Mutations, all on the first pull request.

use serde_json::{Value, json};

use super::graphql::list;
use super::{State, actor, merge};

impl State {
    pub(super) fn write(&mut self, name: &str, given: &Value) -> Value {
        if given["event"] == "APPROVE" && self.pulls[0]["barsApproval"] == true {
            let message = "GitHub Actions is not permitted to approve pull requests.";
            return json!({"data": {"done": null}, "errors": [{"type": "UNPROCESSABLE", "message": message}]});
        }
        match self.apply(name, given) {
            Some(made) => json!({"data": {"done": {"made": made}}}),
            None => {
                json!({"data": {"done": null}, "errors": [{"type": "UNPROCESSABLE", "message": format!("Cannot {name}")}]})
            }
        }
    }

    fn apply(&mut self, name: &str, given: &Value) -> Option<Value> {
        let body = given["body"].as_str().unwrap_or_default();
        let viewer = self.viewer.clone();
        match name {
            "BeginReview" => return self.begin_review(given),
            "AddThread" => {
                self.add_pending(&given["input"]["pullRequestReviewId"], &given["input"])?
            }
            "Reply" => self.add_pending(&given["review"], given)?,
            "SubmitReview" => self.submit(given)?,
            "DiscardReview" => {
                self.pending(&given["review"]).map(drop).map(|()| self.remove(&given["review"]))?
            }
            "AddComment" => drop(self.post(1, "/comments", &viewer, body, json!({}))),
            "EditComment" | "EditThreadComment" => {
                let edit = json!({"body": body, "lastEditedAt": self.now()});
                merge(self.find(&given["comment"])?, edit);
            }
            "DeleteComment" | "DeleteThreadComment" => {
                self.find(&given["comment"]).map(drop).map(|()| self.remove(&given["comment"]))?
            }
            "Resolve" | "Unresolve" => merge(
                self.find(&given["thread"])?,
                json!({"isResolved": name == "Resolve", "resolvedBy": (name == "Resolve").then(|| actor(&viewer))}),
            ),
            "React" | "Unreact" => {
                let group = json!({"content": given["content"], "viewerHasReacted": true, "reactors": {"totalCount": u8::from(name == "React")}});
                self.find(&given["comment"])?["reactionGroups"] = json!([group]);
            }
            "MarkViewed" | "UnmarkViewed" => {
                self.pulls[0]["viewed"][given["path"].as_str()?] = (name == "MarkViewed").into()
            }
            "Merge" => {
                self.pulls.first_mut().filter(|pull| {
                    pull["headRefOid"] == given["head"] && pull["state"] == "OPEN"
                })?["state"] = "MERGED".into()
            }
            "Enqueue" => self.pulls[0]["isInMergeQueue"] = true.into(),
            "EnableAutoMerge" => self.pulls[0]["autoMergeRequest"] = json!({}),
            "MakeDraft" | "MarkReady" => self.pulls[0]["isDraft"] = (name == "MakeDraft").into(),
            other => panic!("the fake does not know {other}"),
        }
        Some(json!({"id": "made", "url": "https://example.com/made"}))
    }

    fn begin_review(&mut self, given: &Value) -> Option<Value> {
        let has_commit = list(&self.pulls[0]["commits"])
            .iter()
            .any(|node| node["commit"]["oid"] == given["commit"]);
        let is_refused = |thread: &Value| thread["path"] == self.pulls[0]["refused"];
        if !has_commit
            || list(&given["threads"]).iter().any(is_refused)
            || list(&self.pulls[0]["reviews"]).iter().any(|review| review["state"] == "PENDING")
        {
            return None;
        }
        let id = json!(format!(
            "C_{}",
            self.post(
                1,
                "/reviews",
                &self.viewer.clone(),
                "",
                json!({"state": "PENDING", "commit": {"oid": given["commit"]}})
            )
        ));
        for mut thread in list(&given["threads"]).iter().cloned() {
            thread["commit"] = given["commit"].clone();
            self.add_pending(&id, &thread)?;
        }
        Some(json!({"id": id, "comments": {"totalCount": list(&given["threads"]).len()}}))
    }

    /// A new thread, or a reply if `comment` names one.
    fn add_pending(&mut self, review: &Value, comment: &Value) -> Option<()> {
        self.pending(review)?;
        let known = list(&self.pulls[0]["reviewThreads"])
            .iter()
            .position(|thread| thread["id"] == comment["thread"]);
        let thread = known.unwrap_or_else(|| self.add_thread(1, comment));
        let more = json!({"state": "PENDING", "pullRequestReview": {"id": review}});
        self.post(
            1,
            &format!("/reviewThreads/{thread}/comments"),
            &self.viewer.clone(),
            comment["body"].as_str()?,
            more,
        );
        Some(())
    }

    fn submit(&mut self, given: &Value) -> Option<()> {
        let states = json!({"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"});
        let (state, now) = (&states[given["event"].as_str()?], self.now());
        merge(
            self.pending(&given["review"])?,
            json!({"state": state, "body": given["body"], "submittedAt": now}),
        );
        let threads = self.pulls[0]["reviewThreads"].as_array_mut()?.iter_mut();
        threads
            .flat_map(|thread| thread["comments"].as_array_mut().unwrap())
            .for_each(|comment| comment["state"] = "SUBMITTED".into());
        self.pulls[0]["reviewRequests"]["nodes"] = json!([]);
        Some(())
    }

    fn pending(&mut self, id: &Value) -> Option<&mut Value> {
        self.find(id).filter(|review| review["state"] == "PENDING")
    }

    pub(super) fn find(&mut self, id: &Value) -> Option<&mut Value> {
        fn search<'a>(value: &'a mut Value, id: &Value) -> Option<&'a mut Value> {
            // A reference to a review has only its id.
            if value["id"] == *id && value.as_object()?.len() > 1 {
                return Some(value);
            }
            match value {
                Value::Array(items) => items.iter_mut().find_map(|item| search(item, id)),
                Value::Object(fields) => fields.values_mut().find_map(|field| search(field, id)),
                _ => None,
            }
        }
        search(&mut self.pulls[0], id)
    }

    /// A comment, or a review with its comments.
    fn remove(&mut self, id: &Value) {
        let prune = |posts: &mut Value| {
            posts
                .as_array_mut()
                .unwrap()
                .retain(|post| post["id"] != *id && post["pullRequestReview"]["id"] != *id)
        };
        let pull = &mut self.pulls[0];
        prune(&mut pull["reviews"]);
        prune(&mut pull["comments"]);
        pull["reviewThreads"].as_array_mut().unwrap().retain_mut(|thread| {
            prune(&mut thread["comments"]);
            thread["comments"] != json!([])
        });
    }
}
