//! The source and the manual, checked against each other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { files(&path, ending) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|found| found == ending)).collect()
}

fn matches(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn imports_point_down_the_layers() {
    let page = read("docs/architecture.md");
    let table = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let layers: Vec<Vec<String>> = matches(r"(?m)^\| (`[^|]*) \|", table)
        .iter()
        .map(|cell| matches(r"`(\w+)`", cell))
        .collect();
    let layer = |module: &str| {
        layers.iter().position(|modules| modules.iter().any(|known| known == module))
    };
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in files(&source, "rs")
        .into_iter()
        .filter(|path| !["lib.rs", "main.rs", "fuzz.rs"].iter().any(|name| path.ends_with(name)))
    {
        let module = path
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let own = layer(module).unwrap_or_else(|| panic!("{module} is in no layer"));
        let text = read(&path);
        let grouped = matches(r"crate::\{([^}]*)\}", &text).join(",");
        for used in matches(r"crate::(\w+)", &text).into_iter().chain(matches(r"(\w+)", &grouped)) {
            assert!(
                layer(&used).is_none_or(|theirs| theirs >= own),
                "{} uses {used}",
                path.display()
            );
            let knows_too_much = module == "features"
                && ["store", "github", "runs"].contains(&used.as_str())
                || module == "model" && used == "pull";
            assert!(!knows_too_much, "{} uses {used}", path.display());
        }
    }
}

#[test]
fn the_manual_has_each_method_and_notification_and_no_other() {
    let pages: String = ["protocol", "protocol-reviewing", "protocol-deep-review"]
        .map(|page| read(format!("docs/{page}.md")))
        .concat();
    let first_cells = matches(r"(?m)^\| (`[A-Z][^|]*) \|", &pages).join(" ");
    let documented: BTreeSet<String> = matches(r"`([A-Z][A-Za-z]*[a-z][A-Za-z]*)`", &first_cells)
        .into_iter()
        .filter(|name| name != "Action")
        .collect();
    let methods = matches(r#"table\.(?:add|about)\(\s*"(\w+)""#, &read("src/rpc/methods.rs"));
    let events = read("src/app/events.rs");
    let events = events.split("pub enum Event {").nth(1).unwrap().split("\n}").next().unwrap();
    let unrenamed =
        Regex::new(r#"#\[serde\(rename = "(\w+)"\)\]\s*\w+"#).unwrap().replace_all(events, "$1");
    let offered: BTreeSet<String> =
        methods.into_iter().chain(matches(r"(?m)^    ([A-Z]\w+) \{", &unrenamed)).collect();
    assert_eq!(documented.symmetric_difference(&offered).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for page in files(Path::new("docs"), "md").into_iter().chain([root.join("README.md")]) {
        for link in matches(r"\]\(([^):\s]+)\)", &read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let slug = |heading: &String| {
                heading
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            assert!(
                anchor.is_empty()
                    || matches(r"(?m)^#+ (.*)", &read(&target))
                        .iter()
                        .map(slug)
                        .any(|known| known == anchor),
                "{}: {link}",
                page.display()
            );
        }
    }
}
