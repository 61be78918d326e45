//! A deep review's time beside that of one model call, and the size of its prompts.

use std::time::Instant;

use crate::stage::world;
use crate::support::*;
use crate::timing::{Samples, heading, milliseconds};

const CALL_MILLISECONDS: f64 = 1000.0;

/// What [`prompt_bytes`] gives, in thousands, when every reviewer and peer gets the whole pull request
/// after its own brief.
const UNSHARED_KILOBYTES: f64 = 351.7;

const MODEL: &str = r#"cat > /dev/null; sleep 1
case $CRS_ROLE in
reviewer:engineer) echo '{"findings": [{"kind": "bug", "priority": "P1", "category": "correctness", "confidence": 0.9,
  "path": "cart.py", "line": 10, "evidence": "average = total / count", "title": "The count can be zero"}]}' ;;
*) echo '{"findings": [], "votes": [{"id": 1, "vote": "confirm"}], "summary": "It averages."}' ;;
esac"#;

pub fn run() {
    heading("The prompts of a balanced review, with a shared start counted at a tenth (kB)");
    let kilobytes: Samples = [prompt_bytes() / 1000.0].into_iter().collect();
    kilobytes.compare("Eight files and six findings, by unshared", UNSHARED_KILOBYTES, 0.5);
    times();
}

fn times() {
    heading("A balanced review of a small pull request, with a model that takes 1 s (ms)");
    let once = |_| {
        let world = World::with_pull();
        let model = world.script("slow-model", MODEL);
        let (time, ran) =
            milliseconds(|| world.cli(&["review", PR, "--json", "--command", &model]));
        let output: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!(output["report"]["findings"][0]["status"], "consensus-ready");
        (time, output["report"]["usage"]["phases"].clone())
    };
    let runs: Vec<(f64, Value)> = (0..5).map(once).collect();
    runs.iter().map(|(time, _)| *time).collect::<Samples>().compare(
        "From no clone to the report, by one call",
        CALL_MILLISECONDS,
        3.5,
    );
    for (at, phase) in runs[0].1.as_array().unwrap().iter().enumerate() {
        let times: Samples = runs
            .iter()
            .map(|(_, phases)| phases[at]["seconds"].as_f64().unwrap() * 1000.0)
            .collect();
        times.show(&format!("  {}", phase["phase"].as_str().unwrap()));
    }
    let first_findings: Samples = (0..5).map(|_| time_to_the_first_finding()).collect();
    first_findings.compare("From no clone to the first finding", CALL_MILLISECONDS, 1.2);
}

fn time_to_the_first_finding() -> f64 {
    let world = World::with_pull();
    let model = world.script("slow-model", MODEL);
    world.configure(&format!(
        "Workflows = []\n[[AIFeatures]]\nID = '{REVIEW}'\nEnabled = true\nCommand = '{model}'"
    ));
    let mut daemon = world.open();
    let began = Instant::now();
    daemon.force(REVIEW);
    daemon.take(|message| message["params"]["output"]["report"]["unchecked"][0].is_object());
    began.elapsed().as_secs_f64() * 1000.0
}

/// The bytes of all prompts of one review. What a prompt shares with the start of an earlier one is
/// counted at a tenth, which is what a cache charges.
fn prompt_bytes() -> f64 {
    let path = |file: usize| format!("stock_{file}.py");
    let changed_line =
        |file: usize, line: usize| format!("stock_{file}_{line} = count(shelf_{line})");
    let text = |file: usize, is_changed: bool| -> String {
        let line = |line: usize| {
            if is_changed && line % 20 == 10 {
                changed_line(file, line)
            } else {
                format!("level_{file}_{line} = reorder_point({line})")
            }
        };
        (1..=150).map(|number| line(number) + "\n").collect()
    };
    let world = world();
    for is_changed in [false, true] {
        let files: Vec<(String, String)> =
            (0..8).map(|file| (path(file), text(file, is_changed))).collect();
        let files: Vec<(&str, &str)> =
            files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        if is_changed {
            world.github.open(&files);
        } else {
            world.repo.commit(&files);
        }
    }
    let panel = Panel::on(&world, "");
    for (index, role) in ["engineer", "qa", "architect"].into_iter().enumerate() {
        let in_file = |file: usize| {
            finding(
                json!({"priority": "P2", "path": path(file), "line": 30, "evidence": changed_line(file, 30)}),
            )
        };
        panel.says(&format!("reviewer:{role}"), filing(&[in_file(index), in_file(index + 3)]));
    }
    assert_eq!(world.review(&[])["findings"].as_array().unwrap().len(), 6);
    let prompts = panel.prompts("");
    let cost = |(index, prompt): (usize, &String)| {
        let shared_with = |earlier: &String| {
            earlier.bytes().zip(prompt.bytes()).take_while(|(a, b)| a == b).count()
        };
        let shared = prompts[..index].iter().map(shared_with).max().unwrap_or(0);
        prompt.len() as f64 - 0.9 * shared as f64
    };
    prompts.iter().enumerate().map(cost).sum()
}
