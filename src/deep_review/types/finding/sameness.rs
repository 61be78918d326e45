//! Telling by their words whether two findings are one defect.

use std::collections::HashSet;

use super::{Finding, FindingClaim, Priority};
use crate::text::similarity::WordStems;
use crate::text::{WordList, code};

/// The likeness that two wordings of one defect must keep once the names in its code are taken out.
const ALIKE_BEYOND_THE_CODE: f64 = 0.25;

/// The likeness at which one of two findings on a line is only a repetition of the other.
const REPEATED: f64 = 0.8;

/// Keywords that a sentence can have without speaking of the code.
const ALSO_PROSE: WordList = WordList(
    "and as by else false for from if in into is it let new nil none not null of on or return \
    self set the then this to true when where while with",
);

impl FindingClaim {
    /// The word stems of the title and body, without the quoted code, which any other finding on
    /// that code could repeat too.
    pub fn words(&self) -> WordStems {
        match self.evidence.trim() {
            quote if quote.contains(' ') => WordStems::of(&self.wording().replace(quote, " ")),
            _ => WordStems::of(&self.wording()),
        }
    }

    /// Whether each title names something in the code that the other finding never mentions, as with
    /// "`total` is not checked" and "`count` is not checked".
    pub fn blames_another_name_than(&self, other: &Self) -> bool {
        self.blames_a_name_absent_from(other) && other.blames_a_name_absent_from(self)
    }

    fn blames_a_name_absent_from(&self, other: &Self) -> bool {
        let mentioned = names_in(&other.wording().replace(other.evidence.trim(), " "));
        // What a line assigns to is the result of any defect on it.
        let (_, operands) = self.assigned_and_operands();
        names_in(&self.title)
            .intersection(&operands)
            .any(|name| name.len() > 3 && !mentioned.contains(name))
    }

    /// Whether this claim quotes the code that sets a value which `other`'s code uses. One defect can
    /// be shown at either place. Like words on any other line are about a second defect.
    pub fn points_at_an_input_of(&self, other: &Self) -> bool {
        let (assigned, _) = self.assigned_and_operands();
        let (_, used) = other.assigned_and_operands();
        !assigned.is_disjoint(&used) && !self.blames_a_name_absent_from(other)
    }

    /// Whether this claim's quote has more than half of the names in `other`'s.
    pub fn quotes_an_edit_of(&self, other: &Self) -> bool {
        let theirs = names_in(&other.evidence);
        theirs.is_empty()
            || names_in(&self.evidence).intersection(&theirs).count() * 2 > theirs.len()
    }

    /// The name that the quoted code assigns to, if any, and the names that it reads.
    fn assigned_and_operands(&self) -> (HashSet<String>, HashSet<String>) {
        let sides = self.evidence.split_once(" = ").or_else(|| self.evidence.split_once(" := "));
        let (left, right) = sides.unwrap_or(("", &self.evidence));
        let without_its_type = left.split(':').next().unwrap_or_default();
        let assigned = code::names(without_its_type).last().unwrap_or_default();
        (names_in(assigned), names_in(right))
    }

    /// Whether the two claims say the same in their words. The caller compares their places.
    pub fn is_same_defect_as(&self, other: &Self) -> bool {
        self.has_the_title_of(other)
            || self.is_worded_like(other) && !self.blames_another_name_than(other)
    }

    /// Whether the two claims are the same defect beyond doubt. Two defects on one line share many
    /// words, so these must have one of their texts in common, or nearly all their words.
    pub fn is_surely_the_same_as(&self, other: &Self) -> bool {
        let is_shared = |ours: &str, theirs: &str| !ours.trim().is_empty() && ours == theirs;
        let is_repeated = self.has_the_title_of(other)
            || is_shared(&self.body, &other.body)
            || is_shared(&self.reasoning, &other.reasoning)
            || self.words().likeness(&other.words()) >= REPEATED;
        is_repeated && self.is_same_defect_as(other) && !self.each_names_other_code(other)
    }

    /// Whether each claim names something in the code that the other does not. Two defects can be
    /// told in the same words but for that, as with an injection through `id` and one through `sort`.
    fn each_names_other_code(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.named_operands(other), other.named_operands(self));
        !ours.is_subset(&theirs) && !theirs.is_subset(&ours)
    }

    /// Whether both claims are grave, and blame different names in the code. Merged, one of them
    /// would be dismissed unseen with the other.
    pub fn is_a_grave_defect_apart_from(&self, other: &Self) -> bool {
        let share_no_name = self.each_names_other_code(other)
            && self.named_operands(other).is_disjoint(&other.named_operands(self));
        self.priority.max(other.priority) <= Priority::P1
            && (share_no_name || self.blames_another_name_than(other))
    }

    /// The names that either claim's code reads, and that this one's title or body has too.
    fn named_operands(&self, other: &Self) -> HashSet<String> {
        let (_, mut operands) = self.assigned_and_operands();
        operands.extend(other.assigned_and_operands().1);
        let mentioned = names_in(&self.wording().replace(self.evidence.trim(), " "));
        operands.retain(|name| name.len() > 1 && mentioned.contains(name) && !ALSO_PROSE.has(name));
        operands
    }

    pub fn has_the_title_of(&self, other: &Self) -> bool {
        self.title.eq_ignore_ascii_case(&other.title)
    }

    /// Whether the two claims are alike, also without the names in their code. Any two findings on
    /// a line share those, whatever they say of it.
    fn is_worded_like(&self, other: &Self) -> bool {
        let of_the_code = WordStems::of(&format!("{} {}", self.evidence, other.evidence));
        let ours = self.words();
        let theirs = other.words();
        ours.says_the_same(&theirs)
            && ours.without(&of_the_code).likeness(&theirs.without(&of_the_code))
                >= ALIKE_BEYOND_THE_CODE
    }
}

impl Finding {
    /// Whether two findings of one round, on the same code, are one defect. A reviewer who files
    /// twice means two things, unless it repeats itself.
    pub fn repeats(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.claim, &other.claim);
        let is_meant_apart = if self.role == other.role {
            !ours.has_the_title_of(theirs) && ours.words().likeness(&theirs.words()) < REPEATED
                || ours.each_names_other_code(theirs)
        } else {
            ours.is_a_grave_defect_apart_from(theirs)
        };
        !is_meant_apart && ours.is_same_defect_as(theirs)
    }

    /// Whether this is the same defect as `other`, on the same code and no less grave. The two may
    /// be from reviews of different diffs, which have ids of their own.
    pub fn covers(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.trace.code, &other.trace.code);
        let is_on_its_code = self.claim.path == other.claim.path
            && self.trace.enclosure == other.trace.enclosure
            && (ours.contains(theirs) || theirs.contains(ours));
        (is_on_its_code || self.claim.overlaps(&other.claim))
            && self.claim.priority <= other.claim.priority
            && self.claim.is_same_defect_as(&other.claim)
    }
}

fn names_in(text: &str) -> HashSet<String> {
    code::names(text).map(str::to_lowercase).collect()
}
