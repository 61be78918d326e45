//! Having a model say which findings report which known defects.

use serde_json::{Value, json};

use crate::deep_review::output::score::{LabelledDefect, ScoredFinding};
use crate::model::{Failure, Model, Prompt, schema};
use crate::text;

/// The positions of each finding and defect that the model matches.
pub async fn matches(
    model: &Model,
    findings: &[ScoredFinding],
    defects: &[LabelledDefect],
) -> Result<Vec<(usize, usize)>, Failure> {
    let mut prompt = Prompt::new(include_str!("judge.md"));
    let pair = schema::object([
        ("reason", schema::text()),
        ("finding", schema::integer()),
        ("defect", schema::integer()),
    ]);
    prompt.expect_json(schema::object([("matches", schema::list(pair))]));
    let defect_line = |(id, defect): (usize, &LabelledDefect)| {
        format!(
            "{}\n",
            json!({"id": id, "path": defect.path, "line": defect.line, "description": defect.description})
        )
    };
    let finding_line = |(id, ScoredFinding { claim, .. }): (usize, &ScoredFinding)| {
        let text = text::excerpt(&claim.wording(), 700);
        format!("{}\n", json!({"id": id, "path": claim.path, "line": claim.line, "text": text}))
    };
    prompt.quote("defects", &(1..).zip(defects).map(defect_line).collect::<String>());
    prompt.quote("findings", &(1..).zip(findings).map(finding_line).collect::<String>());
    let position = |id: &Value, count: usize| {
        let position = usize::try_from(id.as_u64()?).ok()?.checked_sub(1)?;
        (position < count).then_some(position)
    };
    let pairs = model.ask(prompt).await?.list("matches")?;
    let positions = |pair: &Value| {
        position(&pair["finding"], findings.len()).zip(position(&pair["defect"], defects.len()))
    };
    Ok(pairs.iter().filter_map(positions).collect())
}
