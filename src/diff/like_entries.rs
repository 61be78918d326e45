//! Seeded edits of files that are made of like entries, for the tests of what follows a comment.
//!
//! Each kind of file in `like_entries.txt` has its path, a replacement that may be made in all of
//! it, its top, the lines of each entry, and its bottom. `NAME` tells an entry from the others, and
//! a line marked `-` has its correction in those marked `+`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;

const NAMES: [&str; 10] =
    ["login", "orders", "cart", "items", "email", "city", "phone", "invoice", "stock", "coupon"];

static KINDS: LazyLock<Vec<FileKind>> = LazyLock::new(|| {
    include_str!("like_entries.txt").split("=== ").skip(1).map(FileKind::parse).collect()
});

/// A comment on some lines of one entry, and the file before and after a round of edits.
pub struct Case {
    pub path: &'static str,
    pub old: Version,
    pub new: Version,
    /// The rows of the comment in `old`.
    pub commented: Range<usize>,
    /// The rows that those have become. `None` if their entry was deleted.
    pub expected: Option<Range<usize>>,
    old_names: Vec<&'static str>,
    /// The index in `old_names` of the commented entry.
    own: usize,
}

pub struct Version {
    pub text: String,
    /// The rows of each line of each entry, by the entry's name.
    rows: BTreeMap<&'static str, Vec<Range<usize>>>,
}

struct FileKind {
    path: &'static str,
    replacement: [&'static str; 2],
    top: &'static str,
    /// Each line of an entry, and its correction.
    entry: Vec<[String; 2]>,
    bottom: &'static str,
}

#[derive(Clone)]
struct Entry {
    name: &'static str,
    /// The indices of its lines that have been corrected.
    corrected: Vec<usize>,
}

/// The seeds to try. `CRS_SEED` is the first, and `CRS_CASES` their number.
pub fn seeds(usual_number: u64) -> Range<u64> {
    let setting = |name, usual: u64| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let first = setting("CRS_SEED", 1);
    first..first + setting("CRS_CASES", usual_number)
}

impl Case {
    /// Most often the commented lines are corrected. Then up to three entries are added, moved,
    /// corrected or deleted, and one time in five a name is changed in the whole file.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let kind = &KINDS[seed as usize % KINDS.len()];
        let mut names = NAMES;
        rng.shuffle(&mut names);
        let (old_names, new_names) = names.split_at(rng.usize(1..6));
        let own = rng.usize(..old_names.len());
        let length = kind.entry.iter().rposition(|[line, _]| line != "\n").unwrap() + 1;
        let first = rng.usize(..length);
        let lines = match rng.u8(..4) {
            0 => 0..length,
            1 => first..rng.usize(first..length) + 1,
            _ => first..first + 1,
        };
        let mut entries: Vec<Entry> =
            old_names.iter().map(|name| Entry { name, corrected: Vec::new() }).collect();
        let old = kind.write(&entries);
        if rng.u8(..4) > 0 {
            entries[own].corrected = lines.clone().chain([rng.usize(..2 * length)]).collect();
        }
        for name in &new_names[..rng.usize(..4)] {
            edit(&mut rng, &mut entries, name, length);
        }
        let mut new = kind.write(&entries);
        if rng.u8(..5) == 0 {
            new.text = new.text.replace(kind.replacement[0], kind.replacement[1]);
        }
        let rows_in = |version: &Version| {
            let rows = version.rows.get(old_names[own])?;
            Some(rows[lines.start].start..rows[lines.end - 1].end)
        };
        let commented = rows_in(&old).unwrap();
        let expected = rows_in(&new);
        Self { path: kind.path, old, new, commented, expected, old_names: old_names.into(), own }
    }

    /// Whether `found` has some of the right rows, and none of an entry that was there before. A new
    /// entry that stands where a deleted one did is right too, since it could be that one renamed.
    pub fn is_right(&self, found: &Range<usize>) -> bool {
        let touches = |rows: &Range<usize>| rows.start < found.end && found.start < rows.end;
        let rows_of = |name: &&str| self.new.rows.get(*name);
        let above = self.old_names[..self.own].iter().rev().filter_map(rows_of);
        let below = self.old_names[self.own + 1..].iter().filter_map(rows_of);
        let is_in_its_place = above.clone().next().is_none_or(|rows| rows[0].start < found.start)
            && below.clone().next().is_none_or(|rows| rows[0].start > found.start);
        !above.chain(below).flatten().any(touches)
            && self.expected.as_ref().map_or(found.is_empty() || is_in_its_place, touches)
    }
}

fn edit(rng: &mut Rng, entries: &mut Vec<Entry>, new_name: &'static str, length: usize) {
    let chosen = rng.usize(..entries.len().max(1));
    match rng.u8(..7) {
        0 if !entries.is_empty() => drop(entries.remove(chosen)),
        1 | 2 if !entries.is_empty() => {
            let moved = entries.remove(chosen);
            entries.insert(rng.usize(..=entries.len()), moved);
        }
        3 if !entries.is_empty() => entries[chosen].corrected.push(rng.usize(..length)),
        _ => {
            let corrected = vec![rng.usize(..3 * length)];
            entries.insert(rng.usize(..=entries.len()), Entry { name: new_name, corrected });
        }
    }
}

impl FileKind {
    fn parse(text: &'static str) -> Self {
        let (title, rest) = text.split_once('\n').unwrap();
        let title: Vec<&str> = title.split('|').collect();
        let (top, rest) = rest.split_once("--- each\n").unwrap();
        let (marked_lines, bottom) = rest.split_once("--- end\n").unwrap();
        let mut entry: Vec<[String; 2]> = Vec::new();
        for marked in marked_lines.lines() {
            let line = format!("{}\n", marked.get(1..).unwrap_or_default());
            match marked.chars().next() {
                Some('+') => entry.last_mut().unwrap()[1] += &line,
                Some('-') => entry.push([line, String::new()]),
                _ => entry.push([line.clone(), line]),
            }
        }
        Self { path: title[0].trim(), replacement: [title[1], title[2]], top, entry, bottom }
    }

    fn write(&self, entries: &[Entry]) -> Version {
        let mut text = self.top.to_owned();
        let mut rows: BTreeMap<&str, Vec<Range<usize>>> = BTreeMap::new();
        for Entry { name, corrected } in entries {
            for (index, [line, correction]) in self.entry.iter().enumerate() {
                let start = text.lines().count();
                let line = if corrected.contains(&index) { correction } else { line };
                text += &line.replace("NAME", name);
                rows.entry(name).or_default().push(start..text.lines().count());
            }
        }
        Version { text: text + self.bottom, rows }
    }
}
