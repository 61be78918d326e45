//! `crs completions` and `crs man`, both made from the command line's own definition.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, print_and_succeed};
use crate::error::{Error, Result};

pub fn completions(shell: Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crs", &mut script);
    print_and_succeed(&String::from_utf8_lossy(&script))
}

/// Prints the manual as one page, with a section for each command.
pub fn man() -> Result<ExitCode> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let render = || {
        let man = Man::new(command.clone());
        let mut page = Vec::new();
        for section in [
            Man::render_title,
            Man::render_name_section,
            Man::render_synopsis_section,
            Man::render_options_section,
        ] {
            section(&man, &mut page)?;
        }
        for command in leaf_commands(&command) {
            let man = Man::new(command.clone());
            let mut text = Vec::new();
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
        man.render_extra_section(&mut page)?;
        Ok::<_, std::io::Error>(page)
    };
    let page = render().map_err(Error::internal)?;
    Ok(print_and_succeed(&String::from_utf8_lossy(&page)))
}

/// The visible commands below `parent`, at any depth, that have no subcommands of their own.
fn leaf_commands(parent: &clap::Command) -> Vec<&clap::Command> {
    let shown = parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help");
    shown
        .flat_map(
            |command| {
                if command.has_subcommands() { leaf_commands(command) } else { vec![command] }
            },
        )
        .collect()
}
