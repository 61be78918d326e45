//! Indexing 5,000 source files, beside tree-sitter alone on the same cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use tree_sitter::{Language, Parser, Query, QueryCursor, StreamingIterator};

use crate::stage::borrowed;
use crate::support::*;
use crate::timing::{Samples, heading, memory, milliseconds, sample};

const FILES: usize = 5000;
const FUNCTIONS_A_FILE: usize = 20;
const RUNS: usize = 5;

/// Each has its ending, its query, and one function in which `NAME` calls `OTHER`.
const LANGUAGES: [(&str, &str, &str); 3] = [
    (
        "py",
        include_str!("../../src/code_graph/queries/python.scm"),
        "def NAME(items, limit):\n    total = 0\n    for item in items:\n        if item.price > limit:\n            total += OTHER(item.parts, limit)\n    return total\n\n",
    ),
    (
        "rs",
        include_str!("../../src/code_graph/queries/rust.scm"),
        "pub fn NAME(items: &[Item], limit: u32) -> u32 {\n    let mut total = 0;\n    for item in items.iter().filter(|item| item.price > limit) {\n        total += OTHER(&item.parts, limit);\n    }\n    total\n}\n\n",
    ),
    (
        "js",
        include_str!("../../src/code_graph/queries/javascript.scm"),
        "export function NAME(items, limit) {\n  let total = 0;\n  for (const item of items) {\n    if (item.price > limit) total += OTHER(item.parts, limit);\n  }\n  return total;\n}\n\n",
    ),
];

pub fn run() {
    heading("The code graph of 5,000 files (ms, MiB)");
    let (world, files): (_, Vec<(String, String)>) =
        (World::new(), (0..FILES).map(source).collect());
    world.repo.commit(&borrowed(&files));
    world.repo.git(&["gc", "--quiet"]);
    world.repo.git(&["switch", "-q", "-c", "topic"]);
    let (mut pushes, mut peaks) = (0, Vec::new());
    let mut push_and_group = || {
        pushes += 1;
        world
            .repo
            .commit(&[(&files[0].0, &format!("{}def added_{pushes}():\n    pass\n", files[0].1))]);
        let (mut daemon, asked) = (
            world.serve(),
            json!({"Target": "main..topic", "Dir": world.repo.dir, "ByCohort": true}),
        );
        let (time, screen) = milliseconds(|| daemon.call("OpenPR", asked));
        assert_eq!(screen["cohorts"][0]["by_path"], false);
        peaks.push(memory(daemon.id(), "VmHWM"));
        time
    };
    let floor = sample(RUNS, || milliseconds(|| parse_and_query(&files)).0);
    let cold = sample(RUNS, || {
        std::fs::remove_dir_all(world.path("home/caches")).ok();
        push_and_group()
    });
    cold.compare("Grouping with no cache, by tree-sitter", floor.median(), 1.5);
    sample(RUNS, push_and_group).compare("After a push of one file, by that", cold.median(), 0.05);
    Samples::from_iter(peaks.into_iter().take(RUNS)).compare("Peak memory, by 300 MB", 286.0, 1.0);
}

fn source(file: usize) -> (String, String) {
    let (ending, _, function) = LANGUAGES[file % LANGUAGES.len()];
    let callee = (file + 7 * LANGUAGES.len()) % FILES;
    let one = |at: usize| {
        function
            .replace("NAME", &format!("sum_{file}_{at}"))
            .replace("OTHER", &format!("sum_{callee}_{at}"))
    };
    (format!("pkg_{}/unit_{file}.{ending}", file / 50), (0..FUNCTIONS_A_FILE).map(one).collect())
}

/// From memory, and doing nothing with the captures but to count them.
fn parse_and_query(files: &[(String, String)]) {
    let grammars: [Language; 3] = [
        tree_sitter_python::LANGUAGE.into(),
        tree_sitter_rust::LANGUAGE.into(),
        tree_sitter_javascript::LANGUAGE.into(),
    ];
    let queries: Vec<Query> = grammars
        .iter()
        .zip(LANGUAGES)
        .map(|(grammar, (_, query, _))| Query::new(grammar, query).unwrap())
        .collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut parser, mut cursor) = (Parser::new(), QueryCursor::new());
        while let Some((at, (_, text))) =
            Some(next.fetch_add(1, Ordering::Relaxed)).and_then(|at| Some((at, files.get(at)?)))
        {
            parser.set_language(&grammars[at % grammars.len()]).unwrap();
            let tree = parser.parse(text, None).unwrap();
            assert!(
                cursor
                    .matches(&queries[at % queries.len()], tree.root_node(), text.as_bytes())
                    .count()
                    > 0
            );
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get())
            .for_each(|_| drop(scope.spawn(work)))
    });
}
