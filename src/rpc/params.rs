//! The params of the methods.

use std::path::PathBuf;

use serde::Deserialize;

use crate::app::App;
use crate::config::review::AxisName;
use crate::error::{Error, Result};
use crate::pull::Target;

/// How a method about one pull request names it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Named {
    target: Option<String>,
    dir: Option<PathBuf>,
    owner: Option<String>,
    repo: Option<String>,
    number: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct Nothing {}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct List {
    pub items: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Refresh {
    pub max_age: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Open {
    pub lines: Option<usize>,
    pub ignore_whitespace: Option<bool>,
    pub by_cohort: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Threads {
    pub threads: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Accept {
    pub axis: AxisName,
    pub accepted: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Part {
    pub view: String,
    pub cursor: usize,
    pub lines: Option<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Run {
    pub feature: String,
    pub force: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AnyFeature {
    pub feature: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Plugins {
    pub plugins: Option<Vec<String>>,
}

impl Named {
    pub async fn resolve(self, app: &App) -> Result<Target> {
        let text = match self {
            Self { target: Some(target), .. } if !target.is_empty() => target,
            // Only a plain name may stand in either: a path in `Owner` must not become a range.
            Self { owner: Some(owner), repo: Some(repo), number: Some(number), .. }
                if !format!("{owner}/{repo}").contains("..") =>
            {
                format!("{owner}/{repo}#{number}")
            }
            _ => {
                return Err(Error::usage(
                    "The request names no pull request",
                    "give Target, or Owner, Repo and Number",
                ));
            }
        };
        app.target(&text, self.dir.as_deref()).await
    }
}
