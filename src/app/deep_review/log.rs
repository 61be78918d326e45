//! The log of a repository's reviews.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::App;
use crate::error::Result;
use crate::pull::{ReviewEvent, Target};
use crate::runs::AiOutput;
use crate::store::StoredDocument;

const LOG_ROWS_KEPT: usize = 500;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviewLogRow {
    pub at: Timestamp,
    pub target: String,
    /// `full` or `incremental`.
    pub kind: String,
    pub head_sha: String,
    pub since: Option<String>,
    pub verdict: String,
    risk: Value,
    /// Findings by priority, and by what came of trying their fixes.
    counts: Value,
    verifications: Value,
    /// Set once it is published.
    pub event: Option<ReviewEvent>,
    usage: Value,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ReviewLog(pub Vec<ReviewLogRow>);

impl StoredDocument for ReviewLog {
    const KIND: &'static str = "log";
}

impl App {
    /// A run that kept a stored result leaves no second row.
    pub(in crate::app) async fn log_review(
        &self,
        target: &Target,
        output: &AiOutput,
    ) -> Result<()> {
        let (report, text) = (&output.report, |value: &Value| value.as_str().map(str::to_owned));
        let tally = |pointer: &str| {
            let mut counts = json!({});
            for word in report["findings"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|finding| finding.pointer(pointer)?.as_str())
            {
                counts[word] = (counts[word].as_u64().unwrap_or(0) + 1).into();
            }
            counts
        };
        let row = ReviewLogRow {
            at: Timestamp::now(),
            target: target.to_string(),
            kind: if report["history"]["increments"] == 0 { "full" } else { "incremental" }.into(),
            head_sha: text(&report["head_sha"]).unwrap_or_default(),
            since: text(&report["history"]["since"]),
            verdict: text(&report["verdict"]).unwrap_or_default(),
            risk: report["risk"]["score"].clone(),
            counts: tally("/priority"),
            verifications: tally("/verification/status"),
            event: None,
            usage: report["usage"].clone(),
        };
        let append = move |ReviewLog(rows): &mut ReviewLog| {
            if !rows.iter().any(|known| {
                (&known.target, &known.head_sha, &known.usage)
                    == (&row.target, &row.head_sha, &row.usage)
            }) {
                rows.push(row);
            }
            rows.drain(..rows.len().saturating_sub(LOG_ROWS_KEPT));
        };
        self.store.change(target.repository(), append).await
    }

    pub(in crate::app) async fn log_publication(
        &self,
        target: &Target,
        head: &str,
        event: ReviewEvent,
    ) -> Result<()> {
        let (name, head) = (target.to_string(), head.to_owned());
        let mark = move |ReviewLog(rows): &mut ReviewLog| {
            rows.iter_mut()
                .rfind(|row| row.target == name && row.head_sha == head)
                .into_iter()
                .for_each(|row| row.event = Some(event));
        };
        self.store.change(target.repository(), mark).await
    }
}
