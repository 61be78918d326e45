//! Running a GraphQL query, and getting past the errors that come beside its data.

use std::sync::atomic::{AtomicU32, Ordering};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Github;
use super::document::QueryDocument;
use super::transport::HttpReply;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::PullRef;

const SMALLEST_PAGE: u32 = 3;

/// Where the pull request is in the data of a query for one.
pub const AT_PULL: &str = "/repository/pullRequest";

/// A query that is being paged through. It remembers what had to be left out.
pub struct PagedQuery {
    document: QueryDocument,
    /// What is being asked for, for messages.
    subject: String,
    page_size: AtomicU32,
    /// Every error that came beside the data.
    pub errors: Vec<FieldError>,
    /// The headers of the last reply.
    pub headers: HeaderMap,
    /// The token's user, if the query asks for that.
    pub viewer: String,
}

/// One entry of the `errors` in a GraphQL reply.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct FieldError {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    path: Option<Vec<Value>>,
    extensions: Value,
}

#[derive(Deserialize)]
struct GraphqlReply {
    #[serde(default)]
    data: Value,
    errors: Option<Vec<FieldError>>,
}

/// The variables that name a pull request in a query.
pub fn pull_variables(pull: &PullRef) -> Value {
    json!({"owner": pull.repo.owner, "name": pull.repo.name, "number": pull.number})
}

impl Github {
    pub(super) fn query(&self, text: &str, subject: String, page_size: u32) -> Result<PagedQuery> {
        let mut document = QueryDocument::parse(text)?;
        for name in self.absent_fields.lock().iter() {
            document.remove_named(name);
        }
        let page_size = self.page_sizes.get(&subject).unwrap_or(page_size).min(page_size);
        Ok(PagedQuery {
            document,
            subject,
            page_size: page_size.into(),
            viewer: String::new(),
            errors: Vec::new(),
            headers: HeaderMap::new(),
        })
    }

    /// Runs the query and returns the data at `pointer`. Null data is an error.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        query: &mut PagedQuery,
        variables: &Value,
        pointer: &str,
    ) -> Result<T> {
        loop {
            let GraphqlReply { mut data, errors } =
                self.post_in_a_size_that_works(query, variables).await?;
            let errors = errors.unwrap_or_default();
            // Each round takes out a field, so this ends.
            let mut was_pruned = false;
            for error in &errors {
                was_pruned |= self.prune(query, error, &data);
            }
            query.errors.extend(errors.iter().cloned());
            if !was_pruned {
                if let Some(login) = data["viewer"]["login"].as_str() {
                    query.viewer = login.into();
                }
                let found =
                    data.pointer_mut(pointer).map(Value::take).filter(|found| !found.is_null());
                let found = found.ok_or_else(|| self.explain(query, errors.first()))?;
                return self.decode(found);
            }
        }
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        serde_json::from_value(value).map_err(|why| self.transport.unreadable(&why))
    }

    /// Posts the query, halving a page that is too heavy for GitHub. This comes before any field is
    /// blamed for an error.
    async fn post_in_a_size_that_works(
        &self,
        query: &mut PagedQuery,
        variables: &Value,
    ) -> Result<GraphqlReply> {
        let first_size = *query.page_size.get_mut();
        loop {
            let reply = self.post(query, variables).await?;
            let envelope: Result<GraphqlReply> = self.transport.json(&reply, &query.subject);
            let is_overloaded = match &envelope {
                Ok(envelope) => envelope.errors.iter().flatten().any(FieldError::is_overload),
                Err(_) => {
                    matches!(reply.status, StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT)
                }
            };
            query.headers = reply.headers;
            let size = query.page_size.get_mut();
            if is_overloaded && *size > SMALLEST_PAGE {
                *size = SMALLEST_PAGE.max(*size / 2);
                continue;
            }
            if envelope.is_ok() && *size < first_size {
                self.page_sizes.insert(query.subject.clone(), *size);
            }
            return envelope;
        }
    }

    async fn post(&self, query: &PagedQuery, variables: &Value) -> Result<HttpReply> {
        let text = query.document.text();
        let url = self.transport.host.graphql();
        let first_size = query.page_size.load(Ordering::Relaxed);
        let request = |client: &reqwest::Client, server_errors: u32| {
            // A 502 usually means that the page took too long, so the same one would fail again.
            let size = (first_size >> server_errors).max(SMALLEST_PAGE).min(first_size);
            query.page_size.store(size, Ordering::Relaxed);
            let mut variables = variables.clone();
            variables["page"] = size.into();
            client.post(&url).json(&json!({"query": text, "variables": variables}))
        };
        self.transport.read(request).await
    }

    /// Takes a field out of the query if its error cost more than the field itself.
    fn prune(&self, query: &mut PagedQuery, error: &FieldError, data: &Value) -> bool {
        let Some(name) = error.absent_field() else {
            // These fields identify a row. Removing one would make the other rows of the search
            // unusable too.
            let fields = error.fields();
            let names_a_row =
                matches!(fields[..], ["search", "nodes", "repository" | "url" | "number"]);
            return !names_a_row
                && error.nulled_its_parent(data)
                && query.document.remove_at(&fields);
        };
        // Without a scope for the repository itself there is nothing left to ask.
        if error.kind == "INSUFFICIENT_SCOPES" && name != "combinedSlug" {
            return false;
        }
        tracing::info!("Leaving out {name}: {}", error.message);
        self.absent_fields.lock().insert(name.to_owned());
        query.document.remove_named(name)
    }

    pub(super) fn explain(&self, query: &PagedQuery, error: Option<&FieldError>) -> Error {
        let FieldError { kind, message, .. } = error.cloned().unwrap_or_default();
        match kind.as_str() {
            "NOT_FOUND" => self.transport.not_found(&query.subject),
            "FORBIDDEN" | "INSUFFICIENT_SCOPES" => {
                self.transport.forbidden(&query.headers, &query.subject, &message)
            }
            _ => {
                let cause = format!(
                    "GitHub could not give {} ({})",
                    query.subject,
                    self.transport.quote(&message)
                );
                Error::new(ErrorKind::Github, cause, "try again in a moment")
            }
        }
    }
}

impl PagedQuery {
    /// An error at, or anywhere below, a field of this name.
    pub fn error_under(&self, field: &str) -> Option<&FieldError> {
        self.errors
            .iter()
            .find(|error| error.fields().contains(&field) || error.absent_field() == Some(field))
    }
}

impl FieldError {
    /// The path without its list indices.
    pub fn fields(&self) -> Vec<&str> {
        self.path.iter().flatten().filter_map(Value::as_str).collect()
    }

    /// Whether the query took more time or resources than GitHub gives one.
    fn is_overload(&self) -> bool {
        self.kind == "RESOURCE_LIMITS_EXCEEDED"
            || self.kind.is_empty() && self.path.is_none() && self.message.contains("timeout")
    }

    /// The field for which the whole query was refused before it ran.
    fn absent_field(&self) -> Option<&str> {
        if self.extensions["code"] == "undefinedField" {
            self.extensions["fieldName"].as_str()
        } else if self.kind == "INSUFFICIENT_SCOPES" {
            self.message.split('\'').nth(1)
        } else {
            None
        }
    }

    /// Whether the field may not be null, so that its parent was nulled in its place.
    fn nulled_its_parent(&self, data: &Value) -> bool {
        let Some((_, above)) = self.path.as_deref().and_then(<[Value]>::split_last) else {
            return false;
        };
        let parent = above.iter().try_fold(data, |value, step| match step {
            Value::String(key) => value.get(key),
            index => value.get(usize::try_from(index.as_u64()?).ok()?),
        });
        !above.is_empty() && parent.is_none_or(Value::is_null)
    }
}
