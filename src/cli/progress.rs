//! A spinner that says what is going on.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::app::App;
use crate::model::{ProgressState, ProgressStep};
use crate::services::client::Client;
use crate::services::events::Event;
use crate::text;

/// The most model conversations that are shown. Those that began last are kept.
const STREAMS_SHOWN: usize = 10;

/// Starts a spinner with the message `first`, which then follows the progress events. It draws on
/// stderr, and only if that is a terminal.
pub fn show_progress(app: &App, first: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix}{spinner} {wide_msg} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(text::one_line(first));
    spinner.enable_steady_tick(Duration::from_millis(100));
    let mut events = app.events.subscribe(&Client::connect());
    let shown = spinner.clone();
    tokio::spawn(async move {
        let mut streams = ProgressLines::default();
        while let Some(event) = events.next().await {
            match event {
                Event::RunProgress { step, .. } => match step.stream.clone() {
                    Some(name) => streams.show(name, &step, &shown),
                    None => shown.set_message(text::one_line(&step.message)),
                },
                Event::FetchProgress { done, total } => {
                    shown.set_message(format!("Fetched {done} of {total}"))
                }
                _ => {}
            }
        }
    });
    spinner
}

/// A line for each model conversation, above the spinner.
#[derive(Default)]
struct ProgressLines(Vec<(String, String)>);

impl ProgressLines {
    fn show(&mut self, name: String, step: &ProgressStep, spinner: &ProgressBar) {
        let mark = match step.state {
            ProgressState::Waiting => return,
            ProgressState::Running => '·',
            ProgressState::Done => '✓',
            ProgressState::Failed => '✗',
        };
        let line = format!("{mark} {name:<24} {}\n", text::excerpt(&step.message, 50));
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, shown)) => *shown = line,
            None => self.0.push((name, line)),
        }
        let latest = &self.0[self.0.len().saturating_sub(STREAMS_SHOWN)..];
        spinner.set_prefix(latest.iter().map(|(_, line)| line.as_str()).collect::<String>());
    }
}
