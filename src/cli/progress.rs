//! A spinner that says what is going on.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::app::{App, Event};
use crate::text;

/// Draws on stderr, and only if that is a terminal.
pub fn show_progress(app: &App, first: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(text::one_line(first));
    spinner.enable_steady_tick(Duration::from_millis(100));
    let (mut events, shown) = (app.subscribe(), spinner.clone());
    tokio::spawn(async move {
        while let Some(event) = events.recv().await {
            match event {
                Event::RunProgress { message, .. } => shown.set_message(text::one_line(&message)),
                Event::FetchProgress { done, total } => {
                    shown.set_message(format!("Fetched {done} of {total}"))
                }
                _ => {}
            }
        }
    });
    spinner
}
