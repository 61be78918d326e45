//! The method table. Each handler converts params, calls `app`, and shapes the result.

use std::sync::Arc;

use jiff::SignedDuration;
use jsonrpsee::core::RegisterMethodError;
use jsonrpsee::types::error::{
    CALL_EXECUTION_FAILED_CODE, INTERNAL_ERROR_CODE, INVALID_PARAMS_CODE,
};
use jsonrpsee::types::{ErrorObject, ErrorObjectOwned};
use jsonrpsee::{Methods, RpcModule};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use super::params::{
    Accept, AnyFeature, List, Named, Nothing, Open, Part, Plugins, Refresh, Run, Threads,
};
use super::reviewing::{self, One};
use super::spelling;
use crate::app::{
    App, DiffRef, FIRST_SCREEN_LINES, FindingUpdate, PublishOptions, ReviewSubmission, ViewOptions,
    WholePull,
};
use crate::config::CliOverrides;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::Target;

const PART_LINES: usize = 2000;

type Registered = Result<(), RegisterMethodError>;

struct Table(RpcModule<App>);

pub fn table(app: &Arc<App>) -> Result<Methods, RegisterMethodError> {
    let mut table = Table(RpcModule::from_arc(Arc::clone(app)));
    table.add("Hello", |app, Nothing {}| async move { Ok(app.hello()) })?;
    table.add("GetAllReviews", get_all_reviews)?;
    table.add("SyncReviews", sync_reviews)?;
    table.about("GetPR", |app, target, Nothing {}| async move { app.open_whole(&target).await })?;
    table.about("SyncPR", sync_pull)?;
    table.about("RefreshPR", refresh_pull)?;
    table.about("OpenPR", |app, target, params| open(app, target, params, false))?;
    table.about("GetChangesSince", |app, target, params| open(app, target, params, true))?;
    table.add("GetPRPart", |app, Part { view, cursor, lines }| async move {
        app.part(&view, cursor, lines.unwrap_or(PART_LINES)).await
    })?;
    table.about("GetPROutline", |app, target, Threads { threads }| async move {
        app.outline(&target, threads.as_deref()).await
    })?;
    table.add("ListAIFeatures", |app, Nothing {}| async move {
        Ok(json!({"features": app.features()}))
    })?;
    table.about("RunAIFeature", |app, target, Run { feature, force }| async move {
        app.run_feature(&target, &feature, force == Some(true)).await
    })?;
    table.about("GetAIOutput", get_ai_output)?;
    table.about("CancelAIFeature", cancel_feature)?;
    table.add(
        "ListPlugins",
        |app, Nothing {}| async move { Ok(json!({"plugins": app.plugins()})) },
    )?;
    table.about("GetPluginOutput", get_plugin_output)?;
    table.about("RerunPlugins", rerun_plugins)?;
    table.add("GetConfig", |app, Nothing {}| async move { Ok(app.config()) })?;
    table.add("UpdateConfig", |app, changes: Map<String, Value>| async move {
        app.update_config(changes).await
    })?;
    add_reviewing(&mut table)?;
    add_deep_review(&mut table)?;
    Ok(table.0.into())
}

fn add_reviewing(table: &mut Table) -> Registered {
    table.about("AddComment", reviewing::add_comment)?;
    table.about("CheckComment", reviewing::check_comment)?;
    table.about("EditComment", reviewing::edit_comment)?;
    table.about("DeleteComment", reviewing::delete_comment)?;
    table.about("RemovePRComments", reviewing::remove_comments)?;
    table.about("SetFeedback", reviewing::set_feedback)?;
    table.about("GetDrafts", reviewing::get_drafts)?;
    table.about("PreviewReview", |app, target, seen: DiffRef| async move {
        app.preview_review(&target, seen).await
    })?;
    table.about("SubmitReview", |app, target, review: ReviewSubmission| async move {
        app.submit_review(&target, review).await
    })?;
    table.about("MergePR", reviewing::merge)?;
    table.about("PostComment", reviewing::post_comment)?;
    table.about("ResolveThread", reviewing::resolve_thread)?;
    table.about("SetReaction", reviewing::set_reaction)?;
    table.add("GetOutbox", reviewing::get_outbox)?;
    table.add("RetryOutbox", reviewing::retry_outbox)?;
    table.add("CancelOutbox", |app, One { id }| async move { app.cancel_outgoing(&id.0).await })?;
    table.about("SetViewed", reviewing::set_viewed)?;
    table.about("GetHunkContext", reviewing::get_context)?;
    table.about("GetFileVersions", reviewing::get_file_versions)?;
    table.about(
        "GetWorktree",
        |app, target, Nothing {}| async move { app.worktree(&target).await },
    )?;
    table.about("SetTrust", reviewing::set_trust)?;
    table.about("GetAdjacentPR", reviewing::get_adjacent)?;
    table.add("FetchQueue", |app, Nothing {}| async move { app.fetch_queue().await })?;
    table.add("GetRateLimitStatus", |app, Nothing {}| async move { Ok(app.rate_limits()) })?;
    table.add(
        "ListHosts",
        |app, Nothing {}| async move { Ok(json!({"hosts": app.hosts().await?})) },
    )?;
    table.add("SetToken", reviewing::set_token)
}

fn add_deep_review(table: &mut Table) -> Registered {
    table.about("UpdateFinding", |app, target, update: FindingUpdate| async move {
        app.update_finding(&target, update).await
    })?;
    table.about("CloseReview", |app, target, Nothing {}| async move {
        Ok(json!({"output": app.close_review(&target).await?, "target": target}))
    })?;
    table.about("AcceptAxis", |app, target, Accept { axis, accepted }| async move {
        let output = app.accept_axis(&target, axis, accepted != Some(false)).await?;
        Ok(json!({"target": target, "verdict": output.report["verdict"], "output": output}))
    })?;
    table.about("PublishReview", |app, target, asked: PublishOptions| async move {
        app.publish(&target, &CliOverrides::default(), asked).await
    })?;
    table.about("GetLearned", |app, target, Nothing {}| async move {
        app.learned(target.repository()).await
    })?;
    table.about("ForgetLearned", |app, target, One { id }| async move {
        Ok(json!({"forgotten": app.forget(target.repository(), id.0).await?}))
    })
}

async fn open(
    app: Arc<App>,
    target: Target,
    params: Open,
    since_my_review: bool,
) -> Result<impl Serialize> {
    let viewing = ViewOptions {
        since_my_review,
        ignore_whitespace: params.ignore_whitespace == Some(true),
        by_cohort: params.by_cohort == Some(true),
    };
    app.open_first_screen(&target, params.lines.unwrap_or(FIRST_SCREEN_LINES), viewing).await
}

async fn get_all_reviews(app: Arc<App>, List { items }: List) -> Result<impl Serialize> {
    let mut list = app.list().await?;
    if items == Some(false) {
        list.rows.items = Arc::default();
    }
    Ok(list)
}

async fn sync_reviews(app: Arc<App>, _: Nothing) -> Result<Value> {
    let errors = app.sync_and_fetch_ahead().await?;
    Ok(json!({"okay": errors.is_empty(), "errors": errors}))
}

async fn sync_pull(app: Arc<App>, target: Target, _: Nothing) -> Result<impl Serialize> {
    #[derive(Serialize)]
    struct Synced {
        #[serde(flatten)]
        pull: WholePull,
        updated: bool,
    }
    let (snapshot, updated) = app.refresh(&target, SignedDuration::ZERO).await?;
    Ok(Synced { pull: app.show_whole(&target, snapshot).await?, updated })
}

async fn refresh_pull(
    app: Arc<App>,
    target: Target,
    Refresh { max_age }: Refresh,
) -> Result<Value> {
    let (_, updated) =
        app.refresh(&target, SignedDuration::from_secs(max_age.unwrap_or(0).into())).await?;
    Ok(json!({"target": target, "updated": updated}))
}

async fn get_ai_output(
    app: Arc<App>,
    target: Target,
    AnyFeature { feature }: AnyFeature,
) -> Result<Value> {
    let feature = feature.filter(|feature| !feature.is_empty());
    Ok(json!({"target": target, "output": app.outputs(&target, feature.as_deref()).await?}))
}

async fn cancel_feature(app: Arc<App>, target: Target, Run { feature, .. }: Run) -> Result<Value> {
    Ok(json!({"target": target, "okay": app.cancel(&target, &feature).await?}))
}

async fn get_plugin_output(
    app: Arc<App>,
    target: Target,
    Plugins { plugins }: Plugins,
) -> Result<Value> {
    Ok(
        json!({"target": target, "output": app.plugin_outputs(&target, &plugins.unwrap_or_default()).await?}),
    )
}

async fn rerun_plugins(
    app: Arc<App>,
    target: Target,
    Plugins { plugins }: Plugins,
) -> Result<Value> {
    Ok(
        json!({"target": target, "okay": true, "output": app.rerun_plugins(&target, &plugins.unwrap_or_default()).await?}),
    )
}

impl Table {
    fn add<P, R, F>(&mut self, name: &'static str, handler: fn(Arc<App>, P) -> F) -> Registered
    where
        P: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        self.register(
            name,
            move |app, params| async move { handler(app, read(name, &params)?).await },
        )
    }

    /// A method about one pull request.
    fn about<P, R, F>(
        &mut self,
        name: &'static str,
        handler: fn(Arc<App>, Target, P) -> F,
    ) -> Registered
    where
        P: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        self.register(name, move |app, params| async move {
            let target = read::<Named>(name, &params)?.resolve(&app).await?;
            handler(app, target, read(name, &params)?).await
        })
    }

    fn register<R, F>(
        &mut self,
        name: &'static str,
        handler: impl Fn(Arc<App>, Value) -> F + Clone + Send + Sync + 'static,
    ) -> Registered
    where
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let method = move |params: jsonrpsee::types::Params<'static>, app, _| {
            let params: Value = params.parse().unwrap_or_default();
            let handled = spelling::check(name, &params).map(|()| handler(app, params));
            async move {
                async { handled?.await }
                    .await
                    .and_then(|result| to_raw_value(&result).map_err(Error::internal))
                    .map_err(error_object)
            }
        };
        self.0.register_async_method(name, method).map(drop)
    }
}

fn read<P: DeserializeOwned>(method: &str, params: &Value) -> Result<P> {
    P::deserialize(params).map_err(|why| {
        Error::usage(format!("The params of {method} are wrong ({why})"), "see docs/protocol.md")
    })
}

fn error_object(error: Error) -> ErrorObjectOwned {
    let code = match error.kind {
        ErrorKind::Usage => INVALID_PARAMS_CODE,
        ErrorKind::Internal => INTERNAL_ERROR_CODE,
        _ => CALL_EXECUTION_FAILED_CODE,
    };
    ErrorObject::owned(
        code,
        error.to_string(),
        Some(json!({"kind": error.kind, "hint": error.hint})),
    )
}
