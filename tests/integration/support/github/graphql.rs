//! Answers to crs's own queries, which it tells apart by name.

use serde_json::{Value, json};

use super::{State, merge};

impl State {
    pub(super) fn graphql(&mut self, request: &Value) -> Value {
        let (query, given) = (request["query"].as_str().unwrap(), &request["variables"]);
        let viewer = json!({"login": self.viewer});
        let data = match query.split([' ', '(']).nth(1).unwrap() {
            "PullRequest" => match self
                .pulls
                .iter()
                .find(|pull| given["name"] == "shop" && pull["number"] == given["number"])
            {
                Some(pull) => {
                    let repository = json!({"pullRequest": paged_pull(pull, query, given), "open": self.open_branches()});
                    json!({"viewer": viewer, "repository": repository})
                }
                None => return not_found(json!({"repository": null}), "repository"),
            },
            "Post" => return self.one_post(&given["id"], viewer),
            "ThreadComments" => {
                let mut threads = self.pulls.iter().flat_map(|pull| list(&pull["reviewThreads"]));
                let thread = threads.find(|thread| thread["id"] == given["thread"]).unwrap();
                json!({"node": {"comments": page(list(&thread["comments"]), &given["page"], &given["after"])}})
            }
            "ReviewList" => {
                let found: Vec<Value> = self
                    .pulls
                    .iter()
                    .filter(|pull| matches(pull, given["query"].as_str().unwrap()))
                    .map(row)
                    .collect();
                json!({"viewer": viewer, "search": page(&found, &given["page"], &given["after"])})
            }
            "Repositories" if query.contains("\"shop\"") => {
                json!({"r0": {"nameWithOwner": "acme/shop"}})
            }
            "Repositories" => return not_found(json!({"r0": null}), "r0"),
            "PastComments" => {
                let merged = self.pulls.iter().filter(|pull| pull["state"] == "MERGED");
                let nodes: Vec<Value> = merged.map(|pull| with_threads(pull, given)).collect();
                json!({"repository": {"pullRequests": {"nodes": nodes}}})
            }
            "Checks" => {
                let mut pull = with_head(&self.pulls[0]);
                let checks = pull["checks"].as_array().cloned().unwrap_or_default();
                pull["head"]["nodes"][0]["commit"]["statusCheckRollup"]["contexts"] =
                    page(&checks, &given["page"], &given["after"]);
                json!({"repository": {"pullRequest": pull}})
            }
            "MergeReadiness" => json!({"repository": {"pullRequest": self.pulls[0]}}),
            "Names" => {
                let matching = |names: &[&str]| {
                    let names =
                        names.iter().filter(|name| name.contains(given["text"].as_str().unwrap()));
                    json!({"nodes": names.map(|name| json!({"value": name})).collect::<Vec<_>>()})
                };
                let people = matching(&["ann", "boss", "me"]);
                json!({"repository": {"people": people, "assignees": people, "labels": matching(&["bug", "docs"])}})
            }
            "Viewer" => json!({"viewer": viewer}),
            mutation => return self.write(mutation, given),
        };
        json!({"data": data})
    }

    fn open_branches(&self) -> Value {
        let branch = |pull: &Value| -> Value {
            let fields = ["number", "title", "headRefName", "baseRefName", "isCrossRepository"];
            fields.into_iter().filter_map(|field| Some((field, pull.get(field)?.clone()))).collect()
        };
        let open = self.pulls.iter().filter(|pull| pull["state"] == "OPEN");
        json!({"nodes": open.take(100).map(branch).collect::<Vec<_>>()})
    }

    fn one_post(&mut self, id: &Value, viewer: Value) -> Value {
        let pull = &self.pulls[0];
        let ends = json!({"baseRefOid": pull["baseRefOid"], "headRefOid": pull["headRefOid"], "reviews": {"nodes": pull["reviews"]}});
        let mut data = json!({"viewer": viewer, "repository": {"pullRequest": ends}, "node": null});
        let Some(mut node) = self.find(id).cloned() else { return not_found(data, "node") };
        if let Some(comments) = node.get("comments").cloned() {
            merge(
                &mut node,
                json!({"__typename": "PullRequestReviewThread", "comments": {"nodes": comments}}),
            );
        }
        data["node"] = node;
        json!({"data": data})
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn not_found(data: Value, field: &str) -> Value {
    json!({"data": data, "errors": [{"type": "NOT_FOUND", "path": [field], "message": "Could not resolve"}]})
}

fn page(all: &[Value], size: &Value, after: &Value) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = all.len().min(start + usize::try_from(size.as_u64().unwrap()).unwrap());
    json!({"totalCount": all.len(), "pageInfo": {"hasNextPage": end < all.len(), "endCursor": end.to_string()}, "nodes": all[start..end]})
}

fn with_head(pull: &Value) -> Value {
    let mut head = list(&pull["commits"]).last().unwrap().clone();
    let checks =
        page(&[json!({"name": "tests", "conclusion": pull["ci"]})], &json!(1), &Value::Null);
    head["commit"]["statusCheckRollup"] = json!({"state": pull["ci"], "contexts": checks});
    let mut pull = pull.clone();
    pull["head"] = json!({"nodes": [head]});
    pull
}

fn paged_pull(pull: &Value, query: &str, given: &Value) -> Value {
    let mut pull = with_head(pull);
    let is_visible = |post: &Value| post["state"] != "PENDING" || post["viewerDidAuthor"] == true;
    pull["reviews"].as_array_mut().unwrap().retain(is_visible);
    pull["reviewThreads"].as_array_mut().unwrap().retain_mut(|thread| {
        thread["comments"].as_array_mut().unwrap().retain(is_visible);
        thread["comments"] != json!([])
    });
    for thread in pull["reviewThreads"].as_array_mut().unwrap() {
        thread["comments"] = page(list(&thread["comments"]), &json!(20), &Value::Null);
        thread.as_object_mut().unwrap().retain(|field, _| query.contains(field));
    }
    for (field, name) in [
        ("commits", "commits"),
        ("reviews", "reviews"),
        ("reviewThreads", "threads"),
        ("comments", "comments"),
    ] {
        let is_asked = query.contains(&format!("${name})")) && given[name] != false;
        pull[field] = json!(is_asked.then(|| page(
            list(&pull[field]),
            &given["page"],
            &given[format!("{name}After")]
        )));
    }
    pull
}

fn with_threads(pull: &Value, given: &Value) -> Value {
    paged_pull(pull, "$threads) isOutdated subjectType comments", given)
}

fn row(pull: &Value) -> Value {
    let mut row = with_head(pull);
    let last = |field: &str| {
        let all = list(&pull[field]);
        json!({"totalCount": all.len(), "nodes": all[all.len().saturating_sub(15)..]})
    };
    let my_review = list(&pull["reviews"]).iter().rfind(|review| review["viewerDidAuthor"] == true);
    let more = json!({
        "verdicts": {"nodes": pull["reviews"]}, "lastReviews": last("reviews"), "lastComments": last("comments"), "myReview": my_review,
        "totalCommentsCount": list(&pull["comments"]).len(), "commits": null, "reviews": null, "reviewThreads": null, "comments": null,
    });
    merge(&mut row, more);
    row
}

/// In the advanced syntax, where a space is AND. I am in the team `acme/core`.
fn matches(pull: &Value, query: &str) -> bool {
    let spaced = query.replace('(', " ( ").replace(')', " ) ");
    any_holds(pull, &mut spaced.split_whitespace())
}

/// Reads up to the closing bracket, or the end.
fn any_holds<'a>(pull: &Value, tokens: &mut impl Iterator<Item = &'a str>) -> bool {
    let mut an_earlier_part_holds = false;
    let mut this_part_holds = true;
    while let Some(token) = tokens.next().filter(|token| *token != ")") {
        match token {
            "OR" => an_earlier_part_holds |= std::mem::replace(&mut this_part_holds, true),
            "AND" => {}
            "(" => this_part_holds &= any_holds(pull, tokens),
            term => this_part_holds &= term_holds(pull, term),
        }
    }
    an_earlier_part_holds || this_part_holds
}

fn term_holds(pull: &Value, term: &str) -> bool {
    let is_mine = |entry: &Value| entry["author"]["login"] == "me";
    let asked = pull["reviewRequests"].to_string();
    let holds = |term: &str| match term {
        "is:open" => pull["state"] == "OPEN",
        "review-requested:@me" => asked.contains("\"me\"") || asked.contains("acme/core"),
        "reviewed-by:@me" => list(&pull["reviews"]).iter().any(is_mine),
        "commenter:@me" => list(&pull["comments"]).iter().any(is_mine),
        "author:@me" => is_mine(pull),
        "author:ann" => pull["author"]["login"] == "ann",
        "draft:true" => pull["isDraft"] == true,
        _ if term.starts_with("head:") => term == format!("head:{}", pull["headRefName"]),
        _ if term.starts_with("repo:") => term == "repo:acme/shop",
        "is:pr" | "archived:false" | "sort:updated-desc" => true,
        other => panic!("the fake does not know {other}"),
    };
    term.strip_prefix('-').map_or_else(|| holds(term), |negated| !holds(negated))
}
