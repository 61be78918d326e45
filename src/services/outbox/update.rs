//! Changing a pull request's reviewers, labels, assignees, state and text.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Outbox;
use super::attempt::{AttemptOutcome, DeliveredWrite, DroppedWrite, stop};
use super::doubt::may_show_its_outcome;
use super::item::WriteReply;
use crate::error::{Error, ErrorKind, Result};
use crate::github::{Mutation, NameKind, Remote};
use crate::pull::draft::check_length;
use crate::pull::{
    DeliveryState, GithubWrite, Metadata, NameList, OutgoingWrite, Pull, PullChange, PullPart,
    RepoRef, Target,
};
use crate::services::client::Client;
use crate::services::pulls::{LocalUpdate, require_github_pull};
use crate::text;

/// The changes that the user asks for. What is left out stays as it is.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct PullUpdate {
    /// Logins, and teams as `org/slug`, to ask for a review, or to ask again.
    add_reviewers: Option<Vec<String>>,
    /// Those whose request to take back.
    remove_reviewers: Option<Vec<String>>,
    /// Labels to add. The repository must have them.
    add_labels: Option<Vec<String>>,
    /// Labels to take off.
    remove_labels: Option<Vec<String>>,
    /// Logins to assign.
    add_assignees: Option<Vec<String>>,
    /// Logins to unassign.
    remove_assignees: Option<Vec<String>>,
    /// True makes it a draft, and false marks it as ready for review.
    draft: Option<bool>,
    /// The new title.
    title: Option<String>,
    /// The title that `Title` replaces. If GitHub has another, the update is refused. The default is
    /// the one that was last served to this client.
    old_title: Option<String>,
    /// The new description, in markdown.
    body: Option<String>,
    /// The description that `Body` replaces. If GitHub has another, the update is refused. The default
    /// is the one that was last served to this client.
    old_body: Option<String>,
}

impl Outbox {
    pub async fn update_pull(
        &self,
        client: &Client,
        target: &Target,
        mut update: PullUpdate,
    ) -> Result<WriteReply> {
        require_github_pull(target)?;
        let pull = self.pulls.snapshot(target).await?.pull;
        if let Some(served) = client.last_served(target) {
            update.old_body.get_or_insert(served.description);
            update.old_title.get_or_insert(served.title);
        }
        let new_body = update.body.clone();
        let new_title = update.title.as_deref().map(|title| title.trim().to_owned());
        let changes = update.into_changes(&pull.metadata)?;
        let reply = self.send(target, GithubWrite::Update { changes, done: 0 }).await?;
        client.revise_served(target, |served| {
            served.description = new_body.unwrap_or(std::mem::take(&mut served.description));
            served.title = new_title.unwrap_or(std::mem::take(&mut served.title));
        });
        Ok(reply)
    }

    /// Sends, or withdraws, the changes that an update has yet to make.
    pub(super) async fn advance_update(
        &self,
        target: &Target,
        item: &mut OutgoingWrite,
    ) -> Result<AttemptOutcome> {
        let GithubWrite::Update { changes, mut done } = item.write.clone() else {
            return Err(Error::internal("another write was taken for an update"));
        };
        // GitHub may no longer show what an earlier fetch did, if somebody has undone it since.
        let stored = self.pulls.stored(target).await?;
        if stored.is_some_and(|stored| is_next_change_seen(item, &stored.pull)) {
            done += 1;
            item.write = GithubWrite::Update { changes: changes.clone(), done };
            item.may_land_until = None;
            self.store.save_outgoing(item).await?;
        }
        let pull = require_github_pull(target)?;
        let remote = self.remotes.for_host(&pull.repo.host)?;
        let fetched = remote.part(pull, PullPart::Commits).await?;
        let metadata = fetched.metadata.unwrap_or_default();
        let mut due: Vec<(usize, &PullChange)> = changes.iter().enumerate().skip(done).collect();
        due.retain(|(_, change)| !change.is_in_effect(&metadata));
        if !due.is_empty() {
            if item.may_land_after(fetched.fetched_at) {
                return Ok(AttemptOutcome::TooEarly);
            }
            if item.state == DeliveryState::Withdrawing {
                return Ok(AttemptOutcome::Dropped(DroppedWrite::default()));
            }
            self.ensure_still_meant(target, item, &fetched.viewer, &fetched.discussion, None)
                .await?;
        }
        for (_, change) in &due {
            let later_change = || item.later_change_of_the_field(change, &metadata);
            if let Some(conflict) = change.conflict_with(&metadata).or_else(later_change) {
                return Err(stop(&conflict));
            }
            ensure_labels_exist(remote.as_ref(), &pull.repo, change).await?;
        }
        for (index, change) in due {
            let mutation = Mutation::Change { pull: &metadata.node_id, of: pull, change };
            let written = self.write_on_record(item, remote.as_ref(), &mutation).await;
            written.map_err(|error| naming_what_was_done(error, &changes[..index]))?;
            item.write = GithubWrite::Update { changes: changes.clone(), done: index + 1 };
            self.store.save_outgoing(item).await?;
        }
        if let Err(error) = self.pulls.amend_stored(target, LocalUpdate::Fields(changes)).await {
            tracing::warn!("{error}");
        }
        Ok(AttemptOutcome::Delivered(DeliveredWrite::default()))
    }
}

/// Whether the reply to an update's next change was lost, and this later copy shows the change.
pub(super) fn is_next_change_seen(item: &OutgoingWrite, pull: &Pull) -> bool {
    let GithubWrite::Update { changes, done } = &item.write else { return false };
    may_show_its_outcome(pull, item)
        && changes.get(*done).is_some_and(|change| change.is_in_effect(&pull.metadata))
}

impl PullUpdate {
    /// The changes in the order in which they are sent. The texts go first, so that no refused name can
    /// keep back what was typed, and the reviewers last, so that they are asked to read the result.
    fn into_changes(self, stored: &Metadata) -> Result<Vec<PullChange>> {
        let mut changes = Vec::new();
        if let Some(new) = self.body {
            check_length(&new)?;
            changes.push(PullChange::Body {
                old: self.old_body.unwrap_or_else(|| stored.body.clone()),
                new,
            });
        }
        if let Some(title) = self.title {
            if title.trim().is_empty() || title.trim().contains('\n') {
                return Err(Error::usage("A title must be one line of text", "write one"));
            }
            changes.push(PullChange::Title {
                old: self.old_title.unwrap_or_else(|| stored.title.clone()),
                new: title.trim().into(),
            });
        }
        changes.extend(self.draft.map(PullChange::Draft));
        let lists = [
            (NameList::Labels, self.remove_labels, self.add_labels),
            (NameList::Assignees, self.remove_assignees, self.add_assignees),
            (NameList::Reviewers, self.remove_reviewers, self.add_reviewers),
        ];
        for (list, removed, added) in lists {
            let [removed, added] =
                [removed, added].map(|names| cleaned(list, names.unwrap_or_default()));
            if let Some(name) = added.iter().find(|name| removed.contains(name)) {
                return Err(Error::usage(
                    format!("{} is both added and removed", text::excerpt(name, 60)),
                    "choose one",
                ));
            }
            changes.extend((!removed.is_empty()).then_some(PullChange::Remove(list, removed)));
            changes.extend((!added.is_empty()).then_some(PullChange::Add(list, added)));
        }
        if changes.is_empty() {
            return Err(Error::usage(
                "The update changes nothing",
                "give a field such as AddReviewers or Title",
            ));
        }
        Ok(changes)
    }
}

fn cleaned(list: NameList, names: Vec<String>) -> Vec<String> {
    let clean = |name: &String| match list {
        NameList::Labels => name.trim().to_owned(),
        NameList::Reviewers | NameList::Assignees => name.trim().trim_start_matches('@').to_owned(),
    };
    // In the address that removes a label, a name of only dots would mean all labels.
    names.iter().map(clean).filter(|name| !name.trim_matches('.').is_empty()).collect()
}

/// Refuses a label that the repository lacks, which GitHub would create.
async fn ensure_labels_exist(
    remote: &dyn Remote,
    repo: &RepoRef,
    change: &PullChange,
) -> Result<()> {
    let PullChange::Add(NameList::Labels, labels) = change else { return Ok(()) };
    for label in labels {
        let alike = remote.names(repo, NameKind::Label, label).await?;
        if alike.iter().all(|known| known.value.to_lowercase() != label.to_lowercase()) {
            let cause = format!("{repo} has no label \"{}\"", text::excerpt(label, 60));
            return Err(Error::new(ErrorKind::Refused, cause, "choose one that it has"));
        }
    }
    Ok(())
}

fn naming_what_was_done(error: Error, done: &[PullChange]) -> Error {
    if done.is_empty() || error.kind != ErrorKind::Refused {
        return error;
    }
    let done: Vec<String> = done.iter().map(PullChange::summary).collect();
    Error { cause: format!("{}, after these were done: {}", error.cause, done.join(", ")), ..error }
}
