//! Drafts through seeded edits of code that is full of copy and paste. `make properties` runs more.

use fastrand::Rng;

use super::AnchorFollower;
use super::tests::diff;
use crate::diff::like_entries::{Case, seeds};
use crate::diff::{Anchor, Diff, FileDiff, LineRef, LineSpan, Side};

/// Every function has one of these bodies, so nearly every line has twins.
const BODIES: [&str; 3] = [
    "conn = connect()\ntry:\n    rows = conn.query(sql)\n    rows.sort(key=by_name)\nfinally:\n    conn.close()\nreturn rows",
    "if user is None:\n    return None\nif user.is_blocked():\n    return None\naudit.record(user)\nreturn user.name",
    "total = 0\nfor item in items:\n    total += item.price\naudit.record(total)\nfor item in items:\n    total -= item.discount\n\
     audit.record(total)\ntotal = round(total, 2)\nassert total >= 0\nlog.debug(total)\nreturn total",
];

/// Seeds that have found faults. Every run tries them again.
const HARD_SEEDS: [u64; 5] = [4101, 20906, 50168, 65559, 82308];

/// A line that knows which it is, whatever its text.
#[derive(Clone)]
struct Line {
    id: usize,
    text: String,
}

#[derive(Clone)]
struct Function {
    id: usize,
    name: String,
    /// Its first line is the signature.
    lines: Vec<Line>,
}

#[derive(Clone)]
struct Branch {
    base: Vec<Function>,
    head: Vec<Function>,
}

struct Author {
    rng: Rng,
    last_id: usize,
}

/// One line of the head: its function, and its index in that.
type Location<'a> = (&'a Function, usize);

#[test]
fn a_draft_never_moves_to_a_twin_and_a_unique_line_is_followed() {
    let mut surviving = 0;
    let mut followed = 0;
    for seed in HARD_SEEDS.into_iter().chain(seeds(300)) {
        let mut author = Author { rng: Rng::with_seed(seed), last_id: 0 };
        let before = author.open_a_branch();
        let after = author.push_to(before.clone());
        let old = before.diff();
        let new = after.diff();
        let old_lines = locations(&before.head);
        let new_lines = locations(&after.head);
        let [old_file, new_file] = [(&old, &before), (&new, &after)].map(|(diff, branch)| {
            diff.files[0].with_whole_context(Side::Right, &text_of(&branch.head)).unwrap()
        });
        let mut follower = AnchorFollower::of_whole_files(&old_file, &new_file);
        for from in shown_lines(&old) {
            let span = LineSpan { start: None, end: LineRef { side: Side::Right, line: from } };
            let found = follower.follow(&old.anchor("app.py", Some(span)).unwrap());
            let found = found.filter(|found| new.shows(&found.anchor));
            let to = found.map(|found| found.anchor.span().unwrap().end.line);
            let original = old_lines[from as usize - 1];
            let id = line_at(original).id;
            let true_place =
                shown_lines(&new).find(|n| line_at(new_lines[*n as usize - 1]).id == id);
            let is_right = match to {
                Some(to) => may_have_become(original, new_lines[to as usize - 1], &before, &after),
                None => true_place.is_none_or(|place| {
                    !is_unmistakable(original, new_lines[place as usize - 1], &before, &after)
                }),
            };
            assert!(
                is_right,
                "seed {seed}: line {from} went to {to:?}, and is on {true_place:?}\n{}\n{}",
                old_file, new_file
            );
            surviving += usize::from(true_place.is_some());
            followed += usize::from(true_place.is_some() && to.is_some());
        }
    }
    println!("{followed} of {surviving} lines that were still in the diff were followed");
    assert!(followed * 10 >= surviving * 9, "only {followed} of {surviving} were followed");
}

#[test]
fn among_like_entries_a_draft_is_on_its_own_or_on_none() {
    let seeds = seeds(900);
    let mut misplaced = Vec::new();
    let mut followed = 0;
    for seed in seeds.clone() {
        let case = Case::new(seed);
        let [old, new] = [&case.old, &case.new].map(|it| FileDiff::adding(case.path, &it.text));
        let at = |row: usize| LineRef { side: Side::Right, line: row as u32 + 1 };
        let rows = &case.commented;
        let span =
            LineSpan { start: (rows.len() > 1).then(|| at(rows.start)), end: at(rows.end - 1) };
        let found =
            AnchorFollower::of_whole_files(&old, &new).follow(&Anchor::on(&old, Some(span)));
        let Some(span) = found.and_then(|found| found.anchor.span()) else { continue };
        if case.is_right(&(span.first().line as usize - 1..span.end.line as usize)) {
            followed += 1;
        } else {
            misplaced.push(seed);
        }
    }
    println!("{followed} were followed, and {} misplaced: {misplaced:?}", misplaced.len());
    assert!(followed * 5 > seeds.clone().count());
    assert!(misplaced.len() * 2000 < seeds.count());
}

/// True if it is the same line, or if a shortest edit of its function would make it so.
fn may_have_become(old: Location<'_>, new: Location<'_>, before: &Branch, after: &Branch) -> bool {
    if line_at(old).id == line_at(new).id {
        return true;
    }
    let has_name =
        |branch: &Branch, name: &str| branch.head.iter().any(|function| function.name == name);
    let may_be_renamed = !has_name(after, &old.0.name) && !has_name(before, &new.0.name);
    if old.0.id != new.0.id && !may_be_renamed {
        return false;
    }
    let old_lines = &old.0.lines;
    let new_lines = &new.0.lines;
    let above = common_lines(&old_lines[..old.1], &new_lines[..new.1]);
    let below = common_lines(&old_lines[old.1 + 1..], &new_lines[new.1 + 1..]);
    line_at(old).text.trim() == line_at(new).text.trim()
        && above + 1 + below == common_lines(old_lines, new_lines)
}

/// A line that neither file has twice, where no function was renamed or moved. If lines were pasted
/// within its function, it may itself be part of a copy whose original has lost it.
fn is_unmistakable(old: Location<'_>, new: Location<'_>, before: &Branch, after: &Branch) -> bool {
    let is_pasted = |line: &Line| {
        old.0.lines.iter().all(|known| known.id != line.id)
            && new
                .0
                .lines
                .iter()
                .any(|other| other.id < line.id && other.text.trim() == line.text.trim())
    };
    let text = line_at(old).text.trim();
    let has_it_once = |branch: &Branch| text_of(&branch.head).matches(text).count() == 1;
    let names = |branch: &Branch| -> Vec<String> {
        let known = branch.head.iter().filter(|one| before.head.iter().any(|it| it.id == one.id));
        known.map(|function| function.name.clone()).collect()
    };
    text.starts_with("typed_")
        && has_it_once(before)
        && has_it_once(after)
        && names(before) == names(after)
        && !new.0.lines.iter().any(is_pasted)
}

/// The length of their longest common subsequence, whatever the indentation.
fn common_lines(old: &[Line], new: &[Line]) -> usize {
    let mut lengths = vec![0; new.len() + 1];
    for line in old {
        let previous = lengths.clone();
        for (at, other) in new.iter().enumerate() {
            let with_this_pair = previous[at] + usize::from(line.text.trim() == other.text.trim());
            lengths[at + 1] = with_this_pair.max(previous[at + 1]).max(lengths[at]);
        }
    }
    lengths[new.len()]
}

impl Author {
    fn open_a_branch(&mut self) -> Branch {
        let base: Vec<Function> = (0..self.rng.usize(..5)).map(|_| self.new_function()).collect();
        let mut head = base.clone();
        let at = self.rng.usize(..=head.len());
        head.insert(at, self.new_function());
        (0..self.rng.usize(..6)).for_each(|_| self.edit(&mut head));
        Branch { base, head }
    }

    fn push_to(&mut self, mut branch: Branch) -> Branch {
        (0..self.rng.usize(1..4)).for_each(|_| self.edit(&mut branch.head));
        if !branch.base.is_empty() && self.rng.u8(..4) == 0 {
            // A rebase, onto a base that has gained a function.
            let landed = self.new_function();
            branch.base.insert(0, landed.clone());
            branch.head.insert(0, landed);
        }
        branch
    }

    fn edit(&mut self, functions: &mut Vec<Function>) {
        let chosen = self.rng.usize(..functions.len());
        match self.rng.u8(..12) {
            0..3 => {
                let copy = self.copy_of(&functions[chosen]);
                functions.insert(self.rng.usize(..=functions.len()), copy);
            }
            3 if functions.len() > 2 => drop(functions.remove(chosen)),
            4 => {
                let moved = functions.remove(chosen);
                functions.insert(self.rng.usize(..=functions.len()), moved);
            }
            5 => self.rename(&mut functions[chosen]),
            _ => self.edit_a_body(&mut functions[chosen].lines),
        }
    }

    fn edit_a_body(&mut self, lines: &mut Vec<Line>) {
        // The signature and the blank line at the end stay.
        let start = self.rng.usize(1..lines.len() - 1);
        let mut run = start..end_of_statement(lines, start);
        if self.rng.bool() && indent_of(&lines[run.end]) == indent_of(&lines[start]) {
            run.end = end_of_statement(lines, run.end);
        }
        let indent = " ".repeat(indent_of(&lines[start]));
        let typed = self.line(format!("{indent}typed_statement({})", self.last_id));
        match self.rng.u8(..5) {
            0 => drop(lines.splice(start..end_of_statement(lines, start), [typed])),
            1 => lines.insert(start, typed),
            2 if lines.len() > run.len() + 3 => drop(lines.drain(run)),
            3 => {
                let pasted: Vec<Line> =
                    lines[run.clone()].iter().map(|line| self.line(line.text.clone())).collect();
                lines.splice(run.end..run.end, pasted);
            }
            _ => {
                lines[run].iter_mut().for_each(|line| line.text.insert_str(0, "    "));
                lines.insert(start, self.line(format!("{indent}if is_on_{}():", self.last_id)));
            }
        }
    }

    fn new_function(&mut self) -> Function {
        let body = self.rng.choice(BODIES).unwrap().lines().map(|line| format!("    {line}"));
        self.function(body.chain([String::new()]).collect())
    }

    fn copy_of(&mut self, original: &Function) -> Function {
        self.function(original.lines[1..].iter().map(|line| line.text.clone()).collect())
    }

    fn function(&mut self, body: Vec<String>) -> Function {
        let texts = [String::new()].into_iter().chain(body);
        let lines = texts.map(|text| self.line(text)).collect();
        let mut function = Function { id: self.last_id, name: String::new(), lines };
        self.rename(&mut function);
        function
    }

    fn rename(&mut self, function: &mut Function) {
        function.name = format!("handler_{}", self.last_id);
        function.lines[0] = self.line(format!("def {}(request):", function.name));
    }

    fn line(&mut self, text: String) -> Line {
        self.last_id += 1;
        Line { id: self.last_id, text }
    }
}

impl Branch {
    fn diff(&self) -> Diff {
        diff("app.py", &text_of(&self.base), &text_of(&self.head))
    }
}

fn indent_of(line: &Line) -> usize {
    line.text.len() - line.text.trim_start().len()
}

/// The index of the first line after the one at `start` and the block that it opens.
fn end_of_statement(lines: &[Line], start: usize) -> usize {
    let block =
        lines[start + 1..].iter().take_while(|line| indent_of(line) > indent_of(&lines[start]));
    start + 1 + block.count()
}

fn shown_lines(diff: &Diff) -> impl Iterator<Item = u32> {
    diff.files[0].hunks().iter().flat_map(|hunk| hunk.span(Side::Right))
}

fn locations(functions: &[Function]) -> Vec<Location<'_>> {
    let all = functions.iter().flat_map(|one| (0..one.lines.len()).map(move |at| (one, at)));
    all.collect()
}

fn line_at((function, at): Location<'_>) -> &Line {
    &function.lines[at]
}

fn text_of(functions: &[Function]) -> String {
    let lines = functions.iter().flat_map(|function| &function.lines);
    lines.map(|line| format!("{}\n", line.text)).collect()
}
