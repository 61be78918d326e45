//! `feature-flags`: does anything here run without a flag?
//!
//! It must never say "all gated" wrongly. Path rules decide first. The model judges the rest, and
//! code checks its answer against what the prompt held.

mod changes;
mod evidence;
mod prompt;
mod reach;
pub mod render;
mod spelling;
#[cfg(test)]
mod tests;
mod turning_on;

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::verdicts::{ItemVerdict, ItemVerdicts};
use super::{Feature, Given, Report};
use crate::config::Mode;
use crate::diff::Side;
use crate::model::{Answer, Failure, Tool};
use changes::{FlagChange, FlagStatusDecider, GatingStatus};
use prompt::ChangesInPrompt;
use turning_on::turns_it_on;

/// The feature that says which changes run without a flag.
pub struct FeatureFlags;

#[async_trait]
impl Feature for FeatureFlags {
    fn id(&self) -> &'static str {
        "feature-flags"
    }

    fn name(&self) -> &'static str {
        "Feature flags"
    }

    fn description(&self) -> &'static str {
        "Does anything here run without a flag?"
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Oneshot, Mode::Agent]
    }

    fn tools(&self) -> &'static [Tool] {
        &[Tool::ReadFile, Tool::SearchCode]
    }

    fn code_only(&self) -> bool {
        true
    }

    async fn run(&self, Given { pull, model, .. }: Given<'_>) -> Result<Report, Failure> {
        if pull.diff.files.is_empty() {
            return Ok(render::insufficient(&pull.diff, &model.summary(0, None)));
        }
        let mut changes = changes::gather(&pull.diff);
        let (prompt, shown) = prompt::build(pull, &mut changes);
        let mut failure = None;
        if !shown.asked.is_empty() {
            failure = model
                .ask(prompt)
                .await
                .and_then(|answer| judge(&mut changes, &shown, &answer))
                .err();
        }
        let model_summary = model.summary(shown.asked.len(), failure.as_ref());
        Ok(render::report(&pull.diff, &changes, shown.is_cut, &model_summary, failure))
    }
}

fn judge(
    changes: &mut [FlagChange<'_>],
    shown: &ChangesInPrompt,
    answer: &Answer,
) -> Result<(), Failure> {
    let verdicts = ItemVerdicts::read(answer, "changes")?;
    let code: Vec<&str> =
        shown.code.iter().map(String::as_str).chain(answer.code_shown()).collect();
    for change in changes.iter_mut().filter(|change| shown.asked.contains(&change.id)) {
        let verdict = match verdicts.on(&change.id.to_string()) {
            Ok(verdict) => verdict,
            Err(why) => {
                change.rationale = why.to_owned();
                continue;
            }
        };
        match check(change, verdict, shown.is_cut, &code) {
            Ok((status, flag)) => change.accept(status, flag, &verdict.rationale),
            Err(why) => change.rationale = why,
        }
    }
    doubt_harmless_changes_that_turn_a_flag_on(changes);
    Ok(())
}

/// A change that turns on the flag of a gated one has an effect, however harmless its file looks.
fn doubt_harmless_changes_that_turn_a_flag_on(changes: &mut [FlagChange<'_>]) {
    let flags: BTreeSet<String> = changes.iter().filter_map(|change| change.flag.clone()).collect();
    let is_the_models_no_effect = |change: &&mut FlagChange<'_>| {
        change.status == GatingStatus::NoEffect && change.source == FlagStatusDecider::Model
    };
    for change in changes.iter_mut().filter(is_the_models_no_effect) {
        if let Some(flag) = flags.iter().find(|flag| turns_on(change, flag)) {
            change.status = GatingStatus::Unclear;
            change.source = FlagStatusDecider::Rule;
            change.rationale =
                format!("The model said no-effect, but this change turns {flag} on.");
        }
    }
}

/// Whether the changed lines turn `flag` on, by themselves or below an unchanged line that names
/// it.
fn turns_on(change: &FlagChange<'_>, flag: &str) -> bool {
    let with_context = |side: Side| -> String {
        let lines = change.hunk.into_iter().flat_map(|hunk| hunk.lines());
        lines.filter(|line| line.number(side).is_some()).map(|line| line.text()).collect()
    };
    let removed = change.lines_only_on(Side::Left);
    let added = change.lines_only_on(Side::Right);
    turns_it_on(flag, &removed, &added)
        || turns_it_on(flag, &with_context(Side::Left), &with_context(Side::Right))
}

/// The status and the flag as the code spells it, or why the verdict does not stand.
fn check(
    change: &FlagChange<'_>,
    verdict: &ItemVerdict,
    is_cut: bool,
    code: &[&str],
) -> Result<(GatingStatus, Option<String>), String> {
    match GatingStatus::named(&verdict.status).ok_or("The model's verdict was none of the four.")? {
        // What was left out could call any of this with no flag.
        GatingStatus::Gated | GatingStatus::NoEffect if is_cut => {
            Err(format!("The model said {}, but it did not see every change.", verdict.status))
        }
        GatingStatus::Gated | GatingStatus::NoEffect if change.may_be_an_unread_program() => {
            Err(format!(
                "The model said {}, but the diff does not show what this file holds.",
                verdict.status
            ))
        }
        GatingStatus::Gated if verdict.flag.is_empty() => {
            Err("The model said gated, but named no flag.".into())
        }
        GatingStatus::Gated => match gating_flag(change, &verdict.flag, code) {
            Ok(flag) => Ok((GatingStatus::Gated, Some(flag.to_owned()))),
            Err(why) => {
                let named = crate::text::excerpt(&verdict.flag, 80);
                Err(format!("The model said gated by \"{named}\", {why}."))
            }
        },
        status => Ok((status, None)),
    }
}

/// The flag as `code` spells it, or a clause that says why it does not gate the change.
fn gating_flag<'a>(
    change: &FlagChange<'_>,
    flag: &str,
    code: &[&'a str],
) -> Result<&'a str, &'static str> {
    let removed = change.lines_only_on(Side::Left);
    let added = change.lines_only_on(Side::Right);
    if evidence::removes_a_check(flag, &removed, &added) {
        return Err("but this change removes a check of it");
    }
    if change.deleted_file {
        return Err("but the file is gone with the flag off too");
    }
    if turns_on(change, flag) {
        return Err("but this change turns it on");
    }
    if evidence::widens_a_check(flag, &removed, &added) {
        return Err("but this change inverts a check of it");
    }
    if evidence::is_bypassed(flag, &added) {
        return Err("but its condition holds without it");
    }
    if change.hunk.is_some_and(|hunk| reach::adds_code_beside_the_block(flag, hunk)) {
        return Err("but some of the new code stands outside its block");
    }
    match evidence::find_switch(flag, code) {
        Some(spelled) => Ok(spelled),
        None if spelling::find(flag, code).is_some() => {
            Err("which the code names and does not use as a flag")
        }
        None => Err("which is nowhere in the code that it saw"),
    }
}
