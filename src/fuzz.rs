//! Mutation fuzzing for the parsers that we wrote. A test tries the same few thousand inputs on
//! every run. With `CRS_FUZZ_SECONDS` set, as by `make fuzz`, it tries new ones for that long.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;

const INPUTS_IN_A_TEST: usize = 3000;
const MAX_BYTES: usize = 4096;
const AWKWARD: [&str; 16] = [
    "\0",
    "\r",
    "\n",
    "\\",
    "\"",
    "{",
    "}",
    "[",
    "é",
    "\u{202e}",
    "𝄞",
    "..",
    "-1",
    "4294967296",
    "18446744073709551616",
    "1e999",
];

/// `check` must panic on a fault. The input is then printed, to be kept as a test.
pub fn fuzz(samples: &[&str], check: impl Fn(&[u8])) {
    let time = std::env::var("CRS_FUZZ_SECONDS")
        .ok()
        .map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let mut rng = if time.is_some() { Rng::new() } else { Rng::with_seed(1) };
    let began = Instant::now();
    let mut tried = 0;
    while time.map_or(tried < INPUTS_IN_A_TEST, |time| began.elapsed() < time) {
        let mut input = rng.choice(samples).unwrap().as_bytes().to_vec();
        (0..rng.usize(1..=6)).for_each(|_| mutate(&mut input, samples, &mut rng));
        input.truncate(MAX_BYTES);
        assert!(
            catch_unwind(AssertUnwindSafe(|| check(&input))).is_ok(),
            "b\"{}\"",
            input.escape_ascii()
        );
        tried += 1;
    }
    println!("{tried} inputs");
}

pub fn fuzz_text(samples: &[&str], check: impl Fn(&str)) {
    fuzz(samples, |bytes| check(&String::from_utf8_lossy(bytes)));
}

fn mutate(input: &mut Vec<u8>, samples: &[&str], rng: &mut Rng) {
    let mut part = |length: usize| {
        let start = rng.usize(..=length);
        start..length.min(start + rng.usize(..12))
    };
    let here = part(input.len());
    let other = samples[part(samples.len() - 1).start].as_bytes();
    let there = part(other.len());
    let put = match rng.u8(..5) {
        0 => Vec::new(),
        1 => vec![rng.u8(..)],
        2 => other[there].to_vec(),
        3 => input[here.clone()].repeat(rng.usize(2..200)),
        _ => rng.choice(AWKWARD).unwrap().into(),
    };
    input.splice(if rng.bool() { here } else { here.start..here.start }, put);
}
