//! `crs setup`: choosing a model and the features, by questions or by flags.

use std::io::Write;
use std::process::ExitCode;

use clap::Args;

use super::{print, print_json};
use crate::app::App;
use crate::app::setup::{FeatureChoice, ModelSetup, ModelSource, SetupChoices};
use crate::error::{Error, Result};
use crate::text;

#[derive(Debug, Args)]
pub struct SetupArguments {
    /// The source of the model, such as claude, anthropic or command
    #[arg(long)]
    source: Option<String>,
    /// The model's name, for a source that needs one
    #[arg(long)]
    model: Option<String>,
    /// The program's command line, for the source command
    #[arg(long)]
    command: Option<String>,
    /// The features to enable, with commas between them
    #[arg(long, value_delimiter = ',')]
    features: Vec<String>,
    /// Write the config without asking first
    #[arg(long)]
    yes: bool,
}

pub async fn run(app: &App, arguments: &SetupArguments, json: bool) -> Result<ExitCode> {
    let choices = app.setup_choices();
    let source = choose_source(&choices, arguments)?;
    let given_or_asked = |given: &Option<String>, name: &str, question: &str| match given {
        None if source.needs == Some(name) => ask(question).map(Some),
        _ => Ok(given.clone()),
    };
    let setup = ModelSetup {
        source: source.id.into(),
        model: given_or_asked(&arguments.model, "Model", "The model's name: ")?,
        command: given_or_asked(&arguments.command, "Command", "The command line: ")?,
        features: match &arguments.features[..] {
            [] => choose_features(&choices.features)?,
            given => given.to_vec(),
        },
    };
    let automatic = choices
        .features
        .iter()
        .filter(|feature| feature.automatic && setup.features.iter().any(|id| id == feature.id));
    let unasked: String = automatic
        .map(|feature| format!(" {} runs unasked, on each new pull request and push.", feature.id))
        .collect();
    say(&format!("\n{}{unasked}\n", source.disclosure));
    if !arguments.yes
        && !ask(&format!("Write this to {}? [y/N] ", choices.path.display()))?
            .to_lowercase()
            .starts_with('y')
    {
        say("Nothing was written.\n");
        return Ok(ExitCode::FAILURE);
    }
    let outcome = app.set_up_model(setup).await?;
    if json {
        print_json(&outcome);
    } else {
        print(&format!("Wrote {}. {}\n", outcome.path.display(), outcome.message));
    }
    Ok(if outcome.okay { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn choose_source<'a>(
    choices: &'a SetupChoices,
    arguments: &SetupArguments,
) -> Result<&'a ModelSource> {
    let implied = arguments.command.as_ref().map(|_| "command".to_owned());
    let answer = match arguments.source.clone().or(implied) {
        Some(id) => id,
        None => {
            say(&numbered(choices.sources.iter().map(|source| [source.id, &source.label])));
            if !choices.not_found.is_empty() {
                say(&format!("Not found: {}\n", choices.not_found.join(", ")));
            }
            ask("Which model? [1] ")?
        }
    };
    let ids: Vec<&str> = choices.sources.iter().map(|source| source.id).collect();
    let position = position_of(if answer.is_empty() { "1" } else { &answer }, &ids);
    let with_what_is_missing = |error: Error| match &choices.not_found[..] {
        [] => error,
        missing => Error {
            hint: format!("{}, or provide one of {}", error.hint, missing.join(", ")),
            ..error
        },
    };
    Ok(&choices.sources[position.map_err(with_what_is_missing)?])
}

fn choose_features(features: &[FeatureChoice]) -> Result<Vec<String>> {
    let ids: Vec<&str> = features.iter().map(|feature| feature.id).collect();
    let has_any = features.iter().any(|feature| feature.enabled);
    let is_default =
        |feature: &&FeatureChoice| if has_any { feature.enabled } else { !feature.automatic };
    let default =
        features.iter().filter(is_default).map(|feature| feature.id).collect::<Vec<_>>().join(", ");
    say(&format!(
        "\n{}",
        numbered(features.iter().map(|feature| [feature.id, feature.description]))
    ));
    let answer = ask(&format!("Which features? [{default}] "))?;
    let words = if answer.is_empty() { &default } else { &answer }
        .split([',', ' '])
        .filter(|word| !word.is_empty());
    words.map(|word| Ok(ids[position_of(word, &ids)?].to_owned())).collect()
}

/// The index of the choice that `answer` names, by its id or its number.
fn position_of(answer: &str, ids: &[&str]) -> Result<usize> {
    let is_named =
        |at: &usize| ids[*at].eq_ignore_ascii_case(answer) || (at + 1).to_string() == answer;
    (0..ids.len()).find(is_named).ok_or_else(|| {
        Error::usage(
            format!("\"{}\" is not among the choices here", text::excerpt(answer, 60)),
            format!("choose from {}", ids.join(", ")),
        )
    })
}

fn numbered<'a>(rows: impl Iterator<Item = [&'a str; 2]>) -> String {
    let rows: Vec<Vec<String>> = rows
        .zip(1..)
        .map(|([id, words], number)| vec![format!("{number}."), id.into(), words.into()])
        .collect();
    text::table(&rows, 3)
}

/// Writes to stderr, which leaves stdout to the result.
fn say(words: &str) {
    write!(std::io::stderr(), "{words}").ok();
}

fn ask(question: &str) -> Result<String> {
    say(question);
    let mut answer = String::new();
    match std::io::stdin().read_line(&mut answer) {
        Ok(1..) => Ok(answer.trim().to_owned()),
        _ => {
            Err(Error::usage("There is no answer on stdin", "pass --source, --features and --yes"))
        }
    }
}
