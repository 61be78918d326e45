//! The output of `crs doctor` and `crs config check`.

use std::process::ExitCode;

use serde_json::json;

use super::print_json;
use crate::app::doctor::{HealthCheck, HealthStatus};

pub fn print(checks: &[HealthCheck], json: bool) -> ExitCode {
    let messages_with = |health| {
        checks
            .iter()
            .filter(move |check| check.health == health)
            .map(|check| &check.message)
            .collect::<Vec<_>>()
    };
    let errors = messages_with(HealthStatus::Problem);
    if json {
        print_json(
            &json!({"okay": errors.is_empty(), "errors": errors, "warnings": messages_with(HealthStatus::Warning), "checks": checks}),
        );
    } else {
        let width = checks.iter().map(|check| check.subject.chars().count()).max().unwrap_or(0);
        let line = |check: &HealthCheck| {
            format!("{} {:width$}  {}\n", mark(check.health), check.subject, check.message)
        };
        super::print(&checks.iter().map(line).collect::<String>());
    }
    if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn mark(health: HealthStatus) -> char {
    match health {
        HealthStatus::Okay => '✓',
        HealthStatus::Off => '·',
        HealthStatus::Warning => '!',
        HealthStatus::Problem => '✗',
    }
}
