//! `crs completions` and `crs man`, both made from the command line's own definition.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, done};
use crate::error::{Error, Result};

pub fn completions(shell: Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crs", &mut script);
    done(&String::from_utf8_lossy(&script))
}

/// One page, with a section for each command.
pub fn man() -> Result<ExitCode> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let page = || {
        let (man, mut page) = (Man::new(command.clone()), Vec::new());
        for section in [
            Man::render_title,
            Man::render_name_section,
            Man::render_synopsis_section,
            Man::render_options_section,
        ] {
            section(&man, &mut page)?;
        }
        for command in commands(&command) {
            let (man, mut text) = (Man::new(command.clone()), Vec::new());
            for section in [
                Man::render_description_section,
                Man::render_synopsis_section,
                Man::render_options_section,
            ] {
                section(&man, &mut text)?;
            }
            let title = format!(".SH \"{}\"", command.get_bin_name().unwrap_or_default());
            page.extend(
                String::from_utf8_lossy(&text)
                    .replace(".SH DESCRIPTION", "\0")
                    .replace(".SH ", ".SS ")
                    .replace('\0', &title)
                    .bytes(),
            );
        }
        man.render_extra_section(&mut page).map(|()| page)
    };
    page()
        .map(|page| done(&String::from_utf8_lossy(&page)))
        .map_err(|why: std::io::Error| Error::internal(why))
}

/// Those that do something themselves, at any depth.
fn commands(parent: &clap::Command) -> Vec<&clap::Command> {
    let shown = parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help");
    shown
        .flat_map(
            |command| if command.has_subcommands() { commands(command) } else { vec![command] },
        )
        .collect()
}
