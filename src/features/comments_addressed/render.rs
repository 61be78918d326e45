//! The verdict, as markdown and as data.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::asks::MyThread;
use super::items::{AddressedStatus, CommentItem, CommentKind, EXCERPT_CHARS};
use super::prompt::CommentsInPrompt;
use crate::features::report::{location, tally};
use crate::features::{Annotation, Body, Place, Report, Severity};
use crate::model::{Failure, ModelSummary};
use crate::pull::{Comment, Pull, ReviewState};
use crate::text::{self, markdown};

/// The `report` of `comments-addressed`.
#[derive(Serialize, JsonSchema)]
pub struct CommentsReport<'a> {
    /// The answer for the whole pull request.
    verdict: CommentsVerdict,
    /// The counts as a sentence.
    summary: &'a str,
    /// How many items have each status.
    counts: CommentCounts,
    /// Every comment that was judged, with my own threads first.
    items: &'a [CommentItem<'a>],
    /// The reviews that still request changes.
    change_requests: Vec<ChangeRequest<'a>>,
    /// The model behind the report.
    model: &'a ModelSummary,
    /// Whether some comments or code did not fit in the prompt.
    truncated: bool,
    /// What could not be loaded.
    missing: &'a [String],
}

/// A review that requests changes, and has been neither dismissed nor replaced.
#[derive(Serialize, JsonSchema)]
struct ChangeRequest<'a> {
    /// The login of the review's author.
    reviewer: String,
    /// The review's id.
    review_id: &'a str,
    /// When the review was submitted.
    #[schemars(with = "crate::text::TimeText")]
    submitted_at: Timestamp,
    /// The start of the review's text.
    excerpt: String,
    /// The review's address on GitHub.
    html_url: &'a str,
}

/// Whether the review comments of a pull request are addressed.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum CommentsVerdict {
    Outstanding,
    Unclear,
    AllAddressed,
    NoComments,
    InsufficientInput,
}

/// How many items of `comments-addressed` have each status.
#[derive(Debug, Default, Serialize, JsonSchema)]
struct CommentCounts {
    /// The number of items.
    total: usize,
    /// The items that are dealt with.
    addressed: usize,
    /// The items that still ask for something.
    outstanding: usize,
    /// The items that could not be decided.
    unclear: usize,
    /// The items on which the model's verdict stood.
    by_model: usize,
}

pub fn report(
    pull: &Pull,
    items: &[CommentItem<'_>],
    shown: &CommentsInPrompt,
    model_summary: &ModelSummary,
    failure: Option<Failure>,
) -> Report {
    let with_status = |status| items.iter().filter(move |item| item.status == status);
    let counts = CommentCounts {
        total: items.len(),
        addressed: with_status(AddressedStatus::Addressed).count(),
        outstanding: with_status(AddressedStatus::Outstanding).count(),
        unclear: with_status(AddressedStatus::Unclear).count(),
        by_model: items.iter().filter(|item| item.by_model).count(),
    };
    let requests = change_requests(pull);
    let (verdict, title) = verdict(&counts, requests.len());
    let summary = summary(&counts, requests.len());
    let truncated = shown.is_truncated();

    let mut body = Body::titled(title);
    body.paragraph(&summary);
    body.caveats(
        failure.as_ref(),
        truncated.then_some("What depends on a part that did not fit is left unclear."),
    );
    let (asks, others): (Vec<&CommentItem<'_>>, Vec<&CommentItem<'_>>) =
        items.iter().partition(|item| item.my_ask.is_some());
    list_items(&mut body, "My asks", &asks);
    list_change_requests(&mut body, &requests);
    for status in
        [AddressedStatus::Outstanding, AddressedStatus::Unclear, AddressedStatus::Addressed]
    {
        let items: Vec<_> = others.iter().copied().filter(|item| item.status == status).collect();
        if status == AddressedStatus::Addressed && !items.is_empty() {
            let heading = format!("{} ({})", status.label(), items.len());
            body.fold("addressed", &heading, |body| add_items(body, &items));
        } else {
            let has_more_among_my_asks = asks.iter().any(|ask| ask.status == status);
            let besides = if has_more_among_my_asks { ", besides my asks" } else { "" };
            list_items(&mut body, &format!("{}{besides}", status.label()), &items);
        }
    }

    let open: Vec<&CommentItem<'_>> = with_status(AddressedStatus::Outstanding)
        .chain(with_status(AddressedStatus::Unclear))
        .collect();
    let brief =
        tally(&[(counts.outstanding + requests.len(), "open"), (counts.unclear, "unclear")]);
    let report = Report {
        annotations: open.iter().filter_map(|item| annotation(item)).collect(),
        outstanding: open.iter().map(|item| json!(item)).collect(),
        data: json!(CommentsReport {
            verdict,
            summary: &summary,
            counts,
            items,
            change_requests: requests.iter().copied().map(change_request).collect(),
            model: model_summary,
            truncated,
            missing: &[]
        }),
        brief: if brief.is_empty() { "✓".into() } else { brief },
        log_line: format!("{verdict}: {summary}"),
        truncated,
        ..Report::new(body)
    };
    report.despite(failure)
}

pub fn insufficient(pull: &Pull, missing: Vec<String>, model_summary: &ModelSummary) -> Report {
    let data = json!(CommentsReport {
        verdict: CommentsVerdict::InsufficientInput,
        summary: "Not all comments could be loaded, so none was judged.",
        counts: CommentCounts::default(),
        items: &[],
        change_requests: change_requests(pull).into_iter().map(change_request).collect(),
        model: model_summary,
        truncated: false,
        missing: &missing
    });
    Report { data, ..Report::insufficient(missing) }
}

fn change_requests(pull: &Pull) -> Vec<&Comment> {
    let standing = pull.discussion.standing_reviews().into_iter();
    standing
        // A round blocks nothing, so its summary is judged like any comment.
        .filter(|review| review.state == ReviewState::ChangesRequested && !review.is_a_round())
        .map(|review| &review.comment)
        .collect()
}

fn change_request(review: &Comment) -> ChangeRequest<'_> {
    ChangeRequest {
        reviewer: review.author.to_string(),
        review_id: &review.id,
        submitted_at: review.created_at,
        excerpt: markdown::excerpt(&review.body, EXCERPT_CHARS),
        html_url: &review.url,
    }
}

fn verdict(counts: &CommentCounts, change_requests: usize) -> (CommentsVerdict, &'static str) {
    if counts.outstanding + change_requests > 0 {
        (CommentsVerdict::Outstanding, "Not everything is addressed")
    } else if counts.unclear > 0 {
        (CommentsVerdict::Unclear, "Some comments need a look")
    } else if counts.total > 0 {
        (CommentsVerdict::AllAddressed, "All comments are addressed")
    } else {
        (CommentsVerdict::NoComments, "No comments to address")
    }
}

fn summary(counts: &CommentCounts, change_requests: usize) -> String {
    let statuses = tally(&[
        (counts.outstanding, "outstanding"),
        (counts.unclear, "unclear"),
        (counts.addressed, "addressed"),
    ]);
    let comments = match counts.total {
        0 => "No reviewer has left a comment.".into(),
        total => format!("{}: {statuses}.", text::count(total, "comment")),
    };
    match change_requests {
        0 => comments,
        1 => format!("{comments} A change request stands."),
        many => format!("{comments} {many} change requests stand."),
    }
}

fn list_change_requests(body: &mut Body, requests: &[&Comment]) {
    if !requests.is_empty() {
        body.heading("Changes requested");
    }
    for request in requests {
        let quoted =
            quote(&request.author.to_string(), &markdown::excerpt(&request.body, EXCERPT_CHARS));
        let place = Place { comment_id: Some(request.id.clone()), ..Place::default() };
        body.item(
            &[quoted, "It stands until they approve or it is dismissed.".into()],
            Some(place),
        );
    }
}

fn list_items(body: &mut Body, heading: &str, items: &[&CommentItem<'_>]) {
    if !items.is_empty() {
        body.heading(&format!("{heading} ({})", items.len()));
    }
    add_items(body, items);
}

fn add_items(body: &mut Body, items: &[&CommentItem<'_>]) {
    for item in items {
        let at = match item.kind {
            CommentKind::Thread if item.outdated => {
                format!("{} (outdated)", location(item.path, None))
            }
            CommentKind::Thread => location(item.path, item.line),
            CommentKind::Conversation => "In the conversation,".into(),
            CommentKind::Review => "In a review,".into(),
        };
        let mut lines = vec![format!("{at} {}", quote(&item.author, &item.excerpt))];
        match &item.my_ask {
            Some(ask) => lines.extend(ask_lines(item, ask)),
            None => lines.push(markdown::inline(&reason(item))),
        }
        if let Some(note) = &item.model_note {
            lines.push(format!("Model's opinion, not counted: {}", markdown::inline(note)));
        }
        let path = item.thread.map(|thread| thread.path.clone());
        body.item(
            &lines,
            Some(Place {
                path,
                line: item.line,
                side: item.side,
                comment_id: Some(item.root_comment_id.clone()),
                thread_id: item.thread_id.map(Into::into),
                ..Place::default()
            }),
        );
    }
}

/// What was done about an ask of mine, and then how it stands.
fn ask_lines(item: &CommentItem<'_>, ask: &MyThread) -> Vec<String> {
    let is_local = item.thread.is_some_and(|thread| thread.local.is_some());
    let versions = match (&*ask.code_then, &*ask.code_now) {
        ("", _) => vec![],
        (then, now) if then == now => vec![("Then and now:", then)],
        (then, "") if is_local => vec![("Then:", then), ("Now those lines are gone.", "")],
        (then, "") => vec![("Then:", then), ("Now the file is not in the diff.", "")],
        (then, now) => {
            vec![("Then:", then), (if item.outdated { "Now, near there:" } else { "Now:" }, now)]
        }
    };
    let mut lines = Vec::new();
    for (label, code) in versions {
        lines.push(label.into());
        if !code.is_empty() {
            lines.extend(markdown::block("diff", code));
        }
    }
    lines.push(
        ask.reply.as_ref().map_or("Nobody has replied.".into(), |(who, what)| quote(who, what)),
    );
    lines.push(format!("**{}.** {}", item.status.label(), markdown::inline(&reason(item))));
    let remarks = item
        .thread
        .and_then(|thread| thread.local.as_ref())
        .map_or(&[][..], |facts| &facts.remarks);
    lines.extend(remarks.iter().map(|remark| {
        let lead = if remark.is_warning { "**Look again:** " } else { "" };
        format!("{lead}{}", markdown::inline(&remark.text))
    }));
    if ask.resolved_silently {
        lines.push(
            "**Look again:** it was resolved with no reply and no change to its lines.".into(),
        );
    }
    lines
}

fn quote(author: &str, excerpt: &str) -> String {
    let colon = if excerpt.is_empty() { "" } else { ": " };
    format!("**{}**{colon}{}", markdown::literal(author), markdown::inline(excerpt))
}

/// The item's rationale, marked if it is the model's: the reader must be able to tell a model's
/// opinion from a fact.
fn reason(item: &CommentItem<'_>) -> String {
    if item.by_model { format!("Model: {}", item.rationale) } else { item.rationale.clone() }
}

fn annotation(item: &CommentItem<'_>) -> Option<Annotation> {
    let severity = if item.status == AddressedStatus::Outstanding {
        Severity::Warning
    } else {
        Severity::Info
    };
    let content = format!("{}. {}", item.status.label(), reason(item));
    Some(Annotation {
        side: item.side?,
        ..Annotation::new(item.path.into(), item.line?, severity, content)
    })
}
