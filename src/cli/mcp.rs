//! `crs mcp`: the commands of `crs agent` as the tools of an MCP server on stdio.

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::io::InspectReader;

use crate::agent::DEFAULT_WAIT_SECONDS;
use crate::agent::markdown::{self, AgentInterface};
use crate::agent::types::{OpenThreads, RequestedReview, StillWaiting, StoredReply};
use crate::app::App;
use crate::config::CliOverrides;
use crate::config::review::FEATURE;
use crate::error::{Error, Result};
use crate::protocol::IdParam;
use crate::pull::Target;
use crate::runs::RunStatus;
use crate::text;

const INSTRUCTIONS: &str = "The user reviews your code changes in crs. When work is ready, call request_review, \
    and then wait_for_review until it gives a round. Make each change, reply to its thread, and request a review \
    again, until the verdict is APPROVE.";

const READER: AgentInterface = AgentInterface::Mcp;

/// Asks the user to review the work on this branch, committed or not. Call `wait_for_review` next.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestReview {
    /// What the work is, or what has changed since the last round. The first line is its title.
    summary: Option<String>,
    /// Such as `HEAD..:work`. By default that of the branch's latest round, or else `:work`.
    target: Option<String>,
}

/// Waits for the user to hand a review back, and gives its verdict, summary and open threads. If it
/// says that it is still waiting, call it again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitForReview {
    /// How many seconds to wait. The default is 50.
    timeout: Option<u32>,
    /// By default that of the branch's latest round, or else `:work`.
    target: Option<String>,
}

/// Lists the open review threads, each with its code then and now.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListComments {
    /// Local work, or the user's own pull request as `owner/repo#12`. By default the branch's work.
    target: Option<String>,
}

/// Replies to a review thread. On a pull request this only makes a draft, for the user to send.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reply {
    /// The thread's id.
    id: IdParam,
    /// The reply, in markdown.
    text: String,
    /// Claims that what the thread asks for is done. The claim is checked against the code.
    done: Option<bool>,
    /// The target that the thread was listed for, if one was named.
    target: Option<String>,
}

/// Has the user's models review the work for defects, and gives the report. If it says that it is
/// still running, call it again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeepReview {
    /// Local work. By default that of the branch's latest round, or else `:work`.
    target: Option<String>,
}

struct McpServer {
    app: Arc<App>,
    /// The targets whose deep review has outlasted a call. The next call gives its end, even a failure,
    /// and starts no other.
    unreported: Mutex<HashSet<Target>>,
    /// Whether stdin has ended. A call may still finish after that, with nobody to read its result.
    is_client_gone: Arc<AtomicBool>,
}

pub async fn run(app: Arc<App>) -> Result<ExitCode> {
    app.hear_other_processes().await?;
    app.config.watch_file();
    let is_client_gone = Arc::new(AtomicBool::new(false));
    let server = McpServer {
        app: Arc::clone(&app),
        unreported: Mutex::default(),
        is_client_gone: Arc::clone(&is_client_gone),
    };
    let (stdin, stdout) = rmcp::transport::stdio();
    let note_the_end =
        move |bytes: &[u8]| is_client_gone.store(bytes.is_empty(), Ordering::Relaxed);
    let running =
        server.serve((InspectReader::new(stdin, note_the_end), stdout)).await.map_err(|why| {
            Error::usage(
                format!("No MCP client began a session on stdin ({why})"),
                "add `crs mcp` to your agent's MCP servers",
            )
        })?;
    running.waiting().await.map_err(Error::internal)?;
    app.shut_down().await;
    Ok(ExitCode::SUCCESS)
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crs", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let reads = || ToolAnnotations::new().read_only(true);
        let adds = || ToolAnnotations::new().read_only(false).destructive(false);
        let mut tools = vec![
            tool::<RequestReview>("request_review", adds()).with_output_schema::<RequestedReview>(),
            tool::<WaitForReview>("wait_for_review", reads()),
            tool::<ListComments>("list_comments", reads()).with_output_schema::<OpenThreads>(),
            tool::<Reply>("reply", adds()).with_output_schema::<StoredReply>(),
        ];
        if self.offers_the_deep_review() {
            tools.push(tool::<DeepReview>("deep_review", adds()));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let call = async {
            Ok(match &*request.name {
                "request_review" => self.request_review(arguments).await,
                "wait_for_review" => self.wait_for_review(arguments).await,
                "list_comments" => self.list_comments(arguments).await,
                "reply" => self.reply(arguments).await,
                "deep_review" if self.offers_the_deep_review() => self.deep_review(arguments).await,
                name => {
                    return Err(ErrorData::invalid_params(
                        format!("crs has no tool \"{}\".", text::excerpt(name, 60)),
                        None,
                    ));
                }
            })
        };
        let outcome = context.ct.run_until_cancelled(call).await;
        let outcome =
            outcome.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))??;
        Ok(outcome.unwrap_or_else(|error| failure(&error.to_string())).into())
    }
}

impl McpServer {
    fn offers_the_deep_review(&self) -> bool {
        // An agent calls when it likes, and the user may have turned the review off a moment ago.
        self.app.config.read_again();
        self.app.catalog.enabled().iter().any(|(feature, _)| feature.id() == FEATURE)
    }

    async fn request_review(&self, arguments: JsonObject) -> Result<CallToolResult> {
        let RequestReview { summary, target } = read(arguments)?;
        let target = self.app.agent.target(target.as_deref()).await?;
        let requested = self.app.agent.request(&target, &summary.unwrap_or_default()).await?;
        Ok(success(&requested, READER.requested(&requested)))
    }

    async fn wait_for_review(&self, arguments: JsonObject) -> Result<CallToolResult> {
        let WaitForReview { timeout, target } = read(arguments)?;
        let target = self.app.agent.target(target.as_deref()).await?;
        let patience = Duration::from_secs(timeout.unwrap_or(DEFAULT_WAIT_SECONDS).into());
        let outcome = self.app.agent.wait(&target, patience).await?;
        if !self.is_client_gone.load(Ordering::Relaxed) {
            self.app.agent.note_delivered(&target, &outcome).await?;
        }
        Ok(success(&outcome, READER.waited(&outcome)))
    }

    async fn list_comments(&self, arguments: JsonObject) -> Result<CallToolResult> {
        let ListComments { target } = read(arguments)?;
        let target = self.app.agent.target(target.as_deref()).await?;
        let open = self.app.agent.comments(&target).await?;
        Ok(success(&open, READER.threads(&open)))
    }

    async fn reply(&self, arguments: JsonObject) -> Result<CallToolResult> {
        let Reply { id, text, done, target } = read(arguments)?;
        let target = self.app.agent.target(target.as_deref()).await?;
        let reply = self.app.agent.reply(&target, &id.0, &text, done == Some(true)).await?;
        Ok(success(&reply, markdown::replied(&reply)))
    }

    async fn deep_review(&self, arguments: JsonObject) -> Result<CallToolResult> {
        let DeepReview { target } = read(arguments)?;
        let review = async {
            let target = self.app.agent.target(target.as_deref()).await?;
            if !target.is_local() {
                return Err(Error::usage(
                    "An agent can have only local work reviewed",
                    "leave the target out",
                ));
            }
            if !self.unreported.lock().contains(&target) {
                self.app.ai.start_or_say_why_not(&target, FEATURE).await?;
                self.unreported.lock().insert(target.clone());
            }
            self.app.ai.wait_for_end(&target, FEATURE).await;
            self.unreported.lock().remove(&target);
            // The files may have changed during the run, and the output then says that it is stale.
            self.app.pulls.refresh_if_local(&target).await?;
            let pull = self.app.pulls.snapshot(&target).await?.pull;
            let output =
                self.app.deep_reviews.review_output(&target, &CliOverrides::default()).await?;
            Ok((output, pull))
        };
        // A second is left for the reply to arrive in time.
        let Ok(output) =
            tokio::time::timeout(Duration::from_secs(u64::from(DEFAULT_WAIT_SECONDS) - 1), review)
                .await
        else {
            let sentence = "The deep review is still running. Call `deep_review` again.";
            return Ok(success(&StillWaiting { waiting: true, warning: None }, sentence.into()));
        };
        let (output, pull) = output?;
        if output.status != RunStatus::Success {
            return Ok(failure(output.error.as_ref().unwrap_or(&output.body.body_content)));
        }
        let warning = if output.stale {
            "The files have changed since this review read them. Call `deep_review` again for those.\n\n"
        } else {
            ""
        };
        let notes = pull.metadata.local_notes().iter();
        let left_out: String = notes.map(|note| format!("{}\n\n", text::one_line(note))).collect();
        Ok(CallToolResult::success(vec![ContentBlock::text(format!(
            "{warning}{left_out}{}",
            output.body.body_content
        ))]))
    }
}

/// A tool whose description and schema are those of its arguments' type.
fn tool<Arguments: JsonSchema + 'static>(name: &'static str, annotations: ToolAnnotations) -> Tool {
    let schema = schemars::schema_for!(Arguments);
    let description = schema.get("description").and_then(|text| text.as_str()).unwrap_or_default();
    Tool::new(name, text::one_line(description), JsonObject::new())
        .with_input_schema::<Arguments>()
        .with_annotations(annotations)
}

fn read<Arguments: DeserializeOwned>(arguments: JsonObject) -> Result<Arguments> {
    serde_json::from_value(arguments.into()).map_err(|why| {
        Error::usage(
            format!("The arguments are wrong ({})", text::excerpt(&why.to_string(), 300)),
            "see the tool's schema",
        )
    })
}

fn success(data: &impl Serialize, markdown: String) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(markdown)]);
    result.structured_content = serde_json::to_value(data).ok();
    result
}

fn failure(sentence: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(sentence)])
}
