//! The source and the manual, checked against each other.

use std::collections::{BTreeMap, BTreeSet};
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

/// The path from `src` to a module, such as `["services", "outbox", "worker"]`.
type ModulePath = Vec<String>;

/// Every module outside the tests, with the paths that it names through `crate::` or `super::`.
fn imports_by_module() -> BTreeMap<ModulePath, Vec<ModulePath>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let named_path = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut imports = BTreeMap::new();
    for file in files(&source, "rs") {
        let relative = file.strip_prefix(&source).unwrap().with_extension("");
        let parts = relative.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: ModulePath = parts.filter(|part| part != "mod").collect();
        if module.iter().any(|part| part.ends_with("tests")) {
            continue;
        }
        let text = read(&file);
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut paths = Vec::new();
        for found in named_path.captures_iter(code) {
            for last in found.get(2).map_or("", |group| group.as_str()).split(',') {
                paths.push(resolved(&module, &format!("{}::{}", &found[1], last.trim())));
            }
        }
        imports.insert(module, paths);
    }
    imports
}

fn resolved(module: &ModulePath, written: &str) -> ModulePath {
    let mut path = module.clone();
    for part in written.split("::") {
        match part {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" | "" => {}
            _ => path.push(part.into()),
        }
    }
    path
}

/// The modules that are left once those that use no other have been taken away, again and again.
fn in_or_above_a_cycle(mut uses: BTreeMap<ModulePath, BTreeSet<ModulePath>>) -> Vec<String> {
    loop {
        let left: BTreeSet<ModulePath> = uses.keys().cloned().collect();
        uses.retain(|_, used| !used.is_disjoint(&left));
        if uses.len() == left.len() {
            let describe = |(module, used): (ModulePath, BTreeSet<ModulePath>)| {
                let used: Vec<String> =
                    used.intersection(&left).map(|path| path.join("::")).collect();
                format!("{} uses {}", module.join("::"), used.join(", "))
            };
            return uses.into_iter().map(describe).collect();
        }
    }
}

/// Siblings are compared with all that is inside them. A module may use its parent, which defines
/// the struct that it adds methods to.
#[test]
fn no_modules_import_each_other_in_a_cycle() {
    const CHECKED_INSIDE: [&str; 5] = ["app", "deep_review", "protocol", "server", "services"];
    let imports = imports_by_module();
    let mut uses: BTreeMap<ModulePath, BTreeSet<ModulePath>> = BTreeMap::new();
    for (module, paths) in &imports {
        for path in paths {
            let depth = module.iter().zip(path).take_while(|(ours, theirs)| ours == theirs).count();
            let (Some(from), Some(to)) = (module.get(..=depth), path.get(..=depth)) else {
                continue;
            };
            if imports.contains_key(to)
                && (depth == 0 || CHECKED_INSIDE.contains(&module[0].as_str()))
            {
                uses.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    let service = |name: &str| vec!["services".to_owned(), name.to_owned()];
    assert!(uses[&service("outbox")].contains(&service("drafts")));
    assert_eq!(in_or_above_a_cycle(uses.clone()), [""; 0]);

    uses.entry(service("drafts")).or_default().insert(service("outbox"));
    assert!(!in_or_above_a_cycle(uses).is_empty());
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
