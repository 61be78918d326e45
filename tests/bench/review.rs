//! A deep review's time, beside that of one model call.

use crate::support::*;
use crate::timing::{Samples, heading, milliseconds};

const CALL_MILLISECONDS: f64 = 1000.0;

const MODEL: &str = r#"cat > /dev/null; sleep 1
case $CRS_ROLE in
reviewer:engineer) echo '{"findings": [{"kind": "bug", "priority": "P1", "category": "correctness", "confidence": 0.9,
  "path": "cart.py", "line": 10, "evidence": "average = total / count", "title": "The count can be zero"}]}' ;;
*) echo '{"findings": [], "votes": [{"id": 1, "vote": "confirm"}], "summary": "It averages."}' ;;
esac"#;

pub fn run() {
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
}
