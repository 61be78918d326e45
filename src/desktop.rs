//! The desktop: its notifications and its browser.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::env::Environment;
use crate::{process, text};

const DEADLINE: Duration = Duration::from_secs(10);
const APPLE_SCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/// Starts the program that opens a page, and says whether there is one. It is not waited for, since
/// it may be the browser itself, which must also outlive an interrupt of this process.
pub fn open_in_browser(file: &Path, env: &Environment) -> bool {
    open::commands(file).iter().any(|opener| {
        let mut command = process::command(opener.get_program(), env);
        command.args(opener.get_args()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().is_ok()
    })
}

/// Shows a desktop notification. Both texts are passed as arguments, never as part of a script.
/// `title` must be our own text, since it is not escaped.
pub async fn notify(title: &str, body: &str, env: &Environment) {
    let body = text::excerpt(body, 200);
    let command = if let Some(program) = env.find_program("notify-send") {
        let mut command = process::command(program, env);
        // notify-send reads the body as markup, and its backslashes as escapes.
        command.args([
            "--app-name=crs",
            "--",
            title,
            &body.replace('&', "&amp;").replace('<', "&lt;").replace('\\', "\\\\"),
        ]);
        command
    } else {
        let mut command = process::command("osascript", env);
        command.args(["-e", APPLE_SCRIPT, title, &body]);
        command
    };
    let shown = tokio::time::timeout(DEADLINE, process::run(command, b"", 64 * 1024)).await;
    if !shown.is_ok_and(|output| output.is_ok_and(|output| output.status.success())) {
        tracing::warn!(
            "A desktop notification could not be shown; install notify-send, or turn DesktopNotifications off."
        );
    }
}
