//! What a page may ask of the daemon. It is less than Emacs may, since a page shows other people's text
//! next to running scripts.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use crate::app::App;
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::server::RequestGuard;
use crate::text::{self, WordList};

/// A new method is closed to pages until it is named here. None of these sets a token or trust, changes
/// the config or the user's files, or takes a path outside the target's repository.
const METHODS_FOR_PAGES: WordList = WordList(
    "Hello GetAllReviews SyncReviews GetAdjacentPR FetchQueue SnoozePR \
    OpenPR GetChangesSince GetPRPart GetPROutline RefreshPR ListVersions ClosePR \
    SetViewed GetHunkContext GetFileVersions GetMovedCode GetChecks GetCheckLog RerunChecks \
    RenderMarkdown GetImage GetChangedImage \
    AddComment CheckComment QuotePlace EditComment DeleteComment SetFeedback GetDrafts \
    KeepHalfTyped GetHalfTyped PreviewReview SubmitReview PreviewMerge MergePR \
    PostReply PostComment ResolveThread SetReaction GetOutbox RetryOutbox CancelOutbox \
    GetRoundPrompt DropRequest \
    ListAIFeatures RunAIFeature GetAIOutput GetAnnotations CancelAIFeature \
    ListPlugins GetPluginOutput RerunPlugins \
    UpdateFinding AdoptFindings CloseReview AcceptAxis PublishReview \
    Ask GetChats StopChat DeleteChat",
);

/// The other ways to name a target. A page gives only `Target`, so that one check covers all.
const OTHER_TARGET_PARAMS: [&str; 4] = ["Dir", "Owner", "Repo", "Number"];

pub struct PagePermissions {
    app: Arc<App>,
    /// The local targets that the user has named, or that have been in the list. One stays here after
    /// it has left the list, since handing a round back must not lock its page out.
    local_targets: Mutex<HashSet<Target>>,
}

impl PagePermissions {
    pub fn new(app: &Arc<App>) -> Self {
        Self { app: Arc::clone(app), local_targets: Mutex::default() }
    }

    pub fn allow(&self, target: &Target) {
        if target.is_local() {
            self.local_targets.lock().insert(target.clone());
        }
    }

    /// The target that `text` names, if a page may show it. No git command runs before that is known.
    pub async fn target_named(&self, text: &str) -> Result<Target> {
        let hosts = &self.app.config.current().config.hosts;
        let target = Target::parse(text, PathBuf::new(), hosts)?;
        if !target.is_local() || self.local_targets.lock().contains(&target) {
            return Ok(target);
        }
        if self.app.list.rendered().await?.items.iter().any(|item| item.target == target) {
            self.allow(&target);
            return Ok(target);
        }
        Err(Error::usage(
            "A page can show local work only if it is in the list, or was named when the server was started",
            "run `crs web` with that target in its repository, or M-x crs-open-web in its review",
        ))
    }
}

#[async_trait]
impl RequestGuard for PagePermissions {
    async fn check(&self, method: &str, params: &Value) -> Result<()> {
        if !METHODS_FOR_PAGES.has(method) {
            let cause = format!("A page may not call {}", text::excerpt(method, 60));
            return Err(Error::usage(cause, "use Emacs or the command line for that"));
        }
        let names_it_otherwise = OTHER_TARGET_PARAMS.iter().any(|name| params.get(name).is_some());
        // A list of params would be read by position, past the check of `Target`.
        if names_it_otherwise || !params.is_object() {
            return Err(Error::usage("A page names its target in one way", "give only Target"));
        }
        match params["Target"].as_str() {
            Some(text) => self.target_named(text).await.map(drop),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_method_for_pages_exists() {
        let methods = crate::protocol::all_methods();
        let unknown = super::METHODS_FOR_PAGES.words().filter(|name| methods.find(name).is_none());
        assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
    }
}
