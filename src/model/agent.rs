//! Agent mode: a few turns in which a model can call tools that only read.

use super::providers::StopCause;
use super::tool_session::{ToolSession, ToolWorkspace};
use super::tools::{Tool, ToolCall};
use super::{Answer, BYTES_A_TOKEN, Failure, Model, ModelReply, ModelUsage, Prompt, Stage};

const MAX_TURNS: usize = 6;
const CALLS_PER_TURN: usize = 4;

/// The most calls of one reply that get a result, even if only an error.
const MAX_CALLS_ANSWERED: usize = 64;

/// The limit on all tool results together, so that the prompt stays within what models read well.
const MAX_RESULT_BYTES: usize = 300_000;

const LAST_TURN: &str = "You have used all your turns for tools. Give your final answer now.";
const NO_TOOLS: &str = "You have no tools now. Give your final answer from what you have.";

pub(super) async fn converse(
    model: &Model,
    prompt: &mut Prompt,
    workspace: &dyn ToolWorkspace,
    tools: &[Tool],
) -> Result<Answer, Failure> {
    let is_usable = |tool: &Tool| *tool == Tool::ReadFile || workspace.can_search();
    let tools: Vec<Tool> = tools.iter().copied().filter(is_usable).collect();
    prompt.offer_tools(tools.clone());
    let bytes_left = model.allowance.map_or(MAX_RESULT_BYTES, |allowance| {
        (allowance.tokens_a_call * BYTES_A_TOKEN).saturating_sub(prompt.len()).min(MAX_RESULT_BYTES)
    });
    let mut session =
        ToolSession { workspace, tools, answer: Answer::new(String::new()), bytes_left };
    let mut turn = 0;
    loop {
        turn += 1;
        if prompt.may_call_tools && (turn == MAX_TURNS || turn > 1 && is_allowance_spent(model)) {
            prompt.may_call_tools = false;
            prompt.remark(LAST_TURN);
        }
        model.stream.report_message(format!("Turn {turn} of at most {MAX_TURNS}"));
        let completion = model.complete(prompt).await?;
        if prompt.may_call_tools && completion.stopped == Some(StopCause::BrokenToolCall) {
            session.answer.earlier_turns.push(in_words(&completion.text, &completion.calls));
            prompt.offer_tools(Vec::new());
            prompt.remark(NO_TOOLS);
            continue;
        }
        let reply = model.checked(completion, prompt)?;
        if reply.calls.is_empty() || !prompt.may_call_tools {
            session.answer.text = final_text(reply)?;
            return Ok(session.answer);
        }
        session.answer.earlier_turns.push(in_words(&reply.text, &reply.calls));
        answer_calls(model, prompt, &mut session, reply).await?;
    }
}

/// A reply's text, followed by the calls that are not written in it.
fn in_words(text: &str, calls: &[ToolCall]) -> String {
    let native = calls.iter().filter(|call| call.native.is_some());
    native.fold(text.to_owned(), |text, call| text + "\n" + &call.written)
}

/// The text of a last reply, unless it still calls a tool. Whatever stands beside the call was written
/// before the model had seen what it wanted to.
pub(super) fn final_text(reply: ModelReply) -> Result<String, Failure> {
    if reply.calls.is_empty() {
        return Ok(reply.text);
    }
    let message = "The model was still calling tools in its last turn; run it again, or choose a stronger model.";
    Err(Failure::new(Stage::Parse, message).with_raw(&reply.text))
}

async fn answer_calls(
    model: &Model,
    prompt: &mut Prompt,
    session: &mut ToolSession<'_>,
    ModelReply { text, calls, native }: ModelReply,
) -> Result<(), Failure> {
    let is_native = native.is_some();
    if is_native && calls.len() > MAX_CALLS_ANSWERED {
        let message =
            format!("The model made {} tool calls at once; choose a stronger model.", calls.len());
        return Err(Failure::new(Stage::Parse, message).with_raw(&text));
    }
    prompt.add_tool_calls(text, native);
    for (index, call) in calls.into_iter().enumerate() {
        let result = match index {
            ..CALLS_PER_TURN => perform(model, session, &call).await,
            // A provider refuses a conversation in which a native call has no result.
            _ if is_native => Err("only the first four calls of a reply are made.".into()),
            _ => {
                prompt.remark("Only the first four calls of that reply were made.");
                break;
            }
        };
        let is_error = result.is_err();
        let result = result.unwrap_or_else(|why| format!("Error: {why}"));
        model.stream.show("The tool answered", &result);
        prompt.add_tool_result(call, &result, is_error);
    }
    Ok(())
}

async fn perform(
    model: &Model,
    session: &mut ToolSession<'_>,
    call: &ToolCall,
) -> Result<String, String> {
    model.spend(&ModelUsage { tool_calls: 1, ..ModelUsage::default() });
    let checked = session.check(&call.written);
    model.report_activity(
        checked.as_ref().map_or("A tool call was not valid".into(), |call| call.in_brief()),
    );
    session.perform(&checked?).await
}

fn is_allowance_spent(model: &Model) -> bool {
    model
        .allowance
        .is_some_and(|allowance| model.usage().estimated_tokens() >= allowance.tokens_a_run)
}
