//! The repository as a chat's tools see it. A clone is made only when a tool needs one, since most
//! questions are answered long before a large repository could be cloned.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use crate::model::ToolWorkspace;
use crate::pull::{DiffVersion, Pull, Target};
use crate::services::repositories::Repositories;
use crate::services::workspace::PullWorkspace;
use crate::services::worktrees::Worktrees;
use crate::text::search::{CodeSearch, FoundLine};

pub struct ChatWorkspace {
    pub repositories: Arc<Repositories>,
    pub worktrees: Arc<Worktrees>,
    pub target: Target,
    pub pull: Arc<Pull>,
    pub version: DiffVersion,
    pub without_clone: PullWorkspace,
    pub with_clone: OnceCell<PullWorkspace>,
}

impl ChatWorkspace {
    fn at_hand(&self) -> &PullWorkspace {
        self.with_clone.get().unwrap_or(&self.without_clone)
    }

    async fn searchable(&self) -> &PullWorkspace {
        let open = async || {
            let clone =
                self.worktrees.repository_for_review(&self.target, &self.pull.metadata).await;
            let clone = clone.inspect_err(|error| tracing::warn!("{error}")).ok();
            PullWorkspace::open(&self.repositories, &self.target, &self.version, clone).await
        };
        self.with_clone.get_or_init(open).await
    }
}

#[async_trait]
impl ToolWorkspace for ChatWorkspace {
    fn can_search(&self) -> bool {
        true
    }

    async fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        self.at_hand().read_file(path).await
    }

    async fn read_base_file(&self, path: &str) -> Result<Vec<u8>, String> {
        self.searchable().await.read_base_file(path).await
    }

    async fn search(&self, search: CodeSearch<'_>) -> Result<Vec<FoundLine>, String> {
        self.searchable().await.search(search).await
    }

    async fn list_files(&self) -> Result<Vec<String>, String> {
        self.searchable().await.list_files().await
    }
}
