//! Acting on the deep review that `GetAIOutput` shows. It is run and read like any feature.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::CliOverrides;
use crate::config::review::{AxisName, ReviewVerdict};
use crate::deep_review::output::report::verdict_in;
use crate::deep_review::service::findings::FindingUpdate;
use crate::deep_review::service::publish::PublishOptions;
use crate::protocol::params::IdParam;
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodTable, PullCall};
use crate::pull::Target;
use crate::runs::AiOutput;

pub fn add_to(table: &mut MethodTable) {
    table.about_pull(|PullCall { app, client, target }, UpdateFinding { update }| async move {
        app.deep_reviews.update_finding(&client, &target, update).await
    });
    table.about_pull(|PullCall { app, client, target }, AdoptFindings {}| async move {
        app.deep_reviews.adopt_confirmed(&client, &target).await
    });
    table.about_pull(|PullCall { app, target, .. }, CloseReview {}| async move {
        let output = app.deep_reviews.close_review(&target).await?;
        Ok(ClosedReview { target, output })
    });
    table.about_pull(|PullCall { app, target, .. }, AcceptAxis { axis, accepted }| async move {
        let output = app.deep_reviews.accept_axis(&target, axis, accepted != Some(false)).await?;
        Ok(AcceptedAxis { target, verdict: verdict_in(&output.report), output })
    });
    table
        .about_pull(|PullCall { app, target, .. }, PublishReview { options }| async move {
            app.deep_reviews.publish(&target, &CliOverrides::default(), options).await
        })
        .with(UnknownParamPolicy::WritesToGithub);
    table.about_pull(|PullCall { app, target, .. }, GetLearned {}| async move {
        app.stored_reviews.learned(target.repository()).await
    });
    table.about_pull(|PullCall { app, target, .. }, ForgetLearned { id }| async move {
        let forgotten = app.stored_reviews.forget(target.repository(), id.0).await?;
        Ok(ForgottenFeedback { forgotten })
    });
}

/// Records what the user decided of a finding. It calls no model and sends nothing.
#[derive(Deserialize, JsonSchema)]
struct UpdateFinding {
    #[serde(flatten)]
    update: FindingUpdate,
}

/// Makes a draft of each confirmed finding that is neither published nor adopted yet.
#[derive(Deserialize, JsonSchema)]
struct AdoptFindings {}

/// Marks the review as dealt with. Its stage becomes `completed`, and nothing is sent.
#[derive(Deserialize, JsonSchema)]
struct CloseReview {}

/// A deep review that was dealt with.
#[derive(Serialize, JsonSchema)]
struct ClosedReview {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// The output as it is now.
    output: AiOutput,
}

/// Turns a measured axis at `fail` into a warning, for the reviewed head.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct AcceptAxis {
    /// The axis.
    axis: AxisName,
    /// False takes that back.
    accepted: Option<bool>,
}

/// A deep review after one of its axes was accepted.
#[derive(Serialize, JsonSchema)]
struct AcceptedAxis {
    /// The pull request, in its canonical spelling.
    target: Target,
    /// The verdict as it is now.
    verdict: Option<ReviewVerdict>,
    /// The output as it is now.
    output: AiOutput,
}

/// Sends the deep review to GitHub as one review, through the outbox.
#[derive(Deserialize, JsonSchema)]
struct PublishReview {
    #[serde(flatten)]
    options: PublishOptions,
}

/// Gives what the deep review has learned of the target's repository.
#[derive(Deserialize, JsonSchema)]
struct GetLearned {}

/// Forgets some of what was learned of the target's repository.
#[derive(Deserialize, JsonSchema)]
struct ForgetLearned {
    /// The id of a cluster or a memory, or `all`.
    #[serde(rename = "ID")]
    id: IdParam,
}

/// How much was forgotten.
#[derive(Serialize, JsonSchema)]
struct ForgottenFeedback {
    /// The number of memories.
    forgotten: usize,
}
