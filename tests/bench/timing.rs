//! Medians, and the rows that they are printed in.

use std::time::Instant;

/// Sorted.
pub struct Samples(Vec<f64>);

pub fn milliseconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let began = Instant::now();
    let made = work();
    (began.elapsed().as_secs_f64() * 1000.0, made)
}

pub fn sample(times: usize, mut measure: impl FnMut() -> f64) -> Samples {
    (0..times).map(|_| measure()).collect()
}

pub fn heading(title: &str) {
    println!(
        "\n{title}\n{:<46}{:>10}{:>20}{:>10}{:>8}{:>9}",
        "", "median", "quartiles", "floor", "ratio", "target"
    );
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Samples {
    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    pub fn show(&self, name: &str) {
        println!("{}", self.columns(name));
    }

    pub fn compare(&self, name: &str, floor: f64, target: f64) {
        let ratio = self.median() / floor;
        let outcome = if ratio <= target { "met" } else { "MISSED" };
        println!("{}{floor:>10.2}{ratio:>8.2}{target:>9.2}  {outcome}", self.columns(name));
    }

    fn columns(&self, name: &str) -> String {
        let quartiles =
            format!("{:.2}-{:.2}", self.0[self.0.len() / 4], self.0[self.0.len() * 3 / 4]);
        format!("{name:<46}{:>10.2}{quartiles:>20}", self.median())
    }
}

/// A number of kibibytes in `/proc/PID/status`, as mebibytes.
pub fn memory(process: u32, field: &str) -> f64 {
    status(&format!("/proc/{process}/status"), field) / 1024.0
}

pub fn status(file: &str, field: &str) -> f64 {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok());
    value.unwrap_or(f64::NAN)
}
