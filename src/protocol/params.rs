//! The params and results that several methods share.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::app::App;
use crate::error::{Error, Result};
use crate::pull::Target;

/// How a method about one pull request names it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct TargetParams {
    /// `owner/repo#12`, a pull request's URL, a local range such as `main..topic`, a working tree
    /// such as `:work` or `HEAD..:work`, or a bare number inside a clone.
    target: Option<String>,
    /// The folder in which a local range, or the clone of a bare number, is looked for.
    dir: Option<PathBuf>,
    /// With `Repo` and `Number`, in place of `Target`.
    owner: Option<String>,
    /// The repository's name, without its owner.
    repo: Option<String>,
    /// The pull request's number.
    number: Option<u64>,
}

/// Where the user is, for a method that looks for their own checkout.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct UsersFolder {
    /// The folder that the user is in. Its clone comes before those under `RepoLocation`.
    pub dir: Option<PathBuf>,
}

/// An id as a string, or as the number that a client may have made of it.
#[derive(JsonSchema)]
#[schemars(extend("type" = ["string", "number"]))]
pub struct IdParam(pub String);

/// The result of a method that has nothing else to say.
#[derive(Serialize, JsonSchema)]
pub struct Acknowledgement {
    /// Always true, since a failure is an error.
    okay: bool,
}

impl TargetParams {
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
        let target = app.repositories.resolve_target(&text, self.dir.as_deref()).await?;
        app.pulls.under_its_present_name(target).await
    }
}

impl<'de> Deserialize<'de> for IdParam {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(id) => Ok(Self(id)),
            Value::Number(id) => Ok(Self(id.to_string())),
            _ => Err(serde::de::Error::custom("an id must be a string")),
        }
    }
}

impl Acknowledgement {
    pub const OKAY: Self = Self { okay: true };
}
