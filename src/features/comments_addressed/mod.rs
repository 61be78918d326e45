//! `comments-addressed`: which review comments are still open?
//!
//! It must never say "all addressed" wrongly. GitHub's state decides first. The model judges the
//! rest, and its verdict stands only if the prompt held all that the verdict depends on.

mod asks;
mod items;
mod last_push;
mod prompt;
pub mod render;
#[cfg(test)]
mod tests;

use async_trait::async_trait;

use super::verdicts::ItemVerdicts;
use super::{Feature, Given, Report};
use crate::config::Mode;
use crate::model::{Answer, Failure};
use items::{AddressedStatus, CommentItem, StatusSource};
use prompt::CommentsInPrompt;

/// The feature that says which review comments are still open.
pub struct CommentsAddressed;

#[async_trait]
impl Feature for CommentsAddressed {
    fn id(&self) -> &'static str {
        "comments-addressed"
    }

    fn name(&self) -> &'static str {
        "Comments addressed"
    }

    fn description(&self) -> &'static str {
        "Which review comments are still open?"
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Oneshot, Mode::Agent]
    }

    async fn run(&self, Given { pull, model, .. }: Given<'_>) -> Result<Report, Failure> {
        let mut items = match items::gather(pull) {
            Ok(items) => items,
            Err(missing) => {
                return Ok(render::insufficient(pull, missing, &model.summary(0, None)));
            }
        };
        let mut shown = CommentsInPrompt::default();
        let mut failure = None;
        if items.iter().any(CommentItem::is_for_the_model) {
            let prompt;
            (prompt, shown) = prompt::build(pull, &items);
            failure =
                model.ask(prompt).await.and_then(|answer| judge(&mut items, &shown, &answer)).err();
        }
        let model_summary = model.summary(shown.asked(), failure.as_ref());
        Ok(render::report(pull, &items, &shown, &model_summary, failure))
    }
}

fn judge(
    items: &mut [CommentItem<'_>],
    shown: &CommentsInPrompt,
    answer: &Answer,
) -> Result<(), Failure> {
    let verdicts = ItemVerdicts::read(answer, "items")?;
    for item in items {
        let verdict = verdicts.on(&item.root_comment_id);
        let opinion = verdict.ok().map(|verdict| {
            format!("{}: {}", crate::text::excerpt(&verdict.status, 20), verdict.rationale)
        });
        if item.source == StatusSource::Github {
            item.model_note = opinion;
        } else if let Some(unseen) = shown.unseen(item, answer) {
            item.rationale = unseen.into();
            item.model_note = opinion;
        } else {
            match verdict
                .map(|verdict| (AddressedStatus::named(&verdict.status), &verdict.rationale))
            {
                Ok((Some(AddressedStatus::Addressed), _))
                    if let Some(why) = item.reason_to_doubt =>
                {
                    item.rationale = why.into();
                    item.model_note = opinion;
                }
                Ok((Some(status), rationale)) => item.accept(status, rationale),
                Ok((None, _)) => {
                    item.rationale = "The model's verdict was none of the three.".into()
                }
                Err(why) => item.rationale = why.into(),
            }
        }
    }
    Ok(())
}
