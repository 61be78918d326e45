//! Turning off the filters that the user has set up, such as those of LFS or git-crypt.

use super::Git;

impl Git {
    /// A copy with every filter turned off. A pull request's `.gitattributes` could hand its files
    /// to any filter that the user has.
    pub(super) async fn without_filters(&self) -> Self {
        self.without_these_filters(&self.filter_keys().await)
    }

    /// The config keys that set filters up, such as `filter.lfs.clean`.
    pub(super) async fn filter_keys(&self) -> Vec<String> {
        let listed = self
            .run(&["config", "--name-only", "--get-regexp", r"^filter\."])
            .await
            .unwrap_or_default();
        String::from_utf8_lossy(&listed).lines().map(Into::into).collect()
    }

    /// A copy with the filters of these config keys turned off, and the file system monitor too.
    pub(super) fn without_these_filters(&self, filter_keys: &[String]) -> Self {
        let off = |key: &String| {
            (key.to_owned(), if key.ends_with(".required") { "false" } else { "" }.to_owned())
        };
        let no_monitor = ("core.fsmonitor".into(), "false".into());
        self.clone().with_config(filter_keys.iter().map(off).chain([no_monitor]))
    }
}
