//! `headline`: what does this pull request do, in one line?

use crs::{Body, Failure, Feature, Given, Prompt, Report, async_trait, markdown};

pub struct Headline;

#[async_trait]
impl Feature for Headline {
    fn id(&self) -> &'static str {
        "headline"
    }

    fn name(&self) -> &'static str {
        "Headline"
    }

    fn code_only(&self) -> bool {
        true
    }

    async fn run(&self, Given { pull, model, .. }: Given<'_>) -> Result<Report, Failure> {
        let mut prompt = Prompt::new("Say in one line what a change to these files is for.");
        prompt.quote("title", &pull.metadata.title);
        prompt.quote("files", &pull.diff.paths().join("\n"));
        let answer = model.ask(prompt).await?;

        let mut body = Body::titled("Headline");
        body.paragraph(&markdown::literal(&answer.text()));
        Ok(Report::new(body))
    }
}
