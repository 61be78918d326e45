//! The log: `crs.log` in the home folder and, for the daemon, stderr.

use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::env::Environment;
use crate::home::HomeFolder;

struct LogFile(HomeFolder);

/// Starts logging, at the level that `CRS_LOG` or `RUST_LOG` sets. Only our own lines are ever
/// logged, since those of an HTTP library can hold a token.
pub fn start(home: &HomeFolder, env: &Environment, also_stderr: bool) {
    let level = ["CRS_LOG", "RUST_LOG"]
        .iter()
        .find_map(|name| env.get(name)?.trim_start_matches("crs=").parse().ok());
    let home = home.clone();
    tracing_subscriber::registry()
        .with(Targets::new().with_target("crs", level.unwrap_or(LevelFilter::INFO)))
        .with(fmt::layer().with_writer(move || LogFile(home.clone())))
        .with(also_stderr.then(|| fmt::layer().with_writer(io::stderr)))
        .try_init()
        .ok();
    if also_stderr {
        tracing::info!("crs {} is serving", env!("CARGO_PKG_VERSION"));
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.append_to_log(&self.0.log(), line).map_err(io::Error::other)?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
