//! Which findings are set aside for their priority or their confidence, and which come back.

use super::{Finding, FindingKind, Priority, SURE, USER, VoteChoice};
use crate::config::review::ReviewLevel;

/// The confidence that a P2 needs until someone has confirmed it.
const SURE_OF_AN_UNCONFIRMED_P2: f64 = 0.80;

/// How the reason begins for a finding that lacks confidence. Only the reason is stored, so this is
/// also how such a finding is recognised.
const LOW_CONFIDENCE: &str = "Its confidence is";

const SHOWN_OF_A_ROLE: usize = 25;

impl Finding {
    /// Demotes the finding if too many of its reviewer's are shown. `shown` counts this one too.
    pub fn demote_if_late_in_its_role(&mut self, shown: usize) {
        if shown > SHOWN_OF_A_ROLE {
            self.demote(over_the_limit());
        }
    }

    pub fn is_over_its_roles_limit(&self) -> bool {
        self.demoted == Some(over_the_limit())
    }

    /// Demotes the finding if its priority is below its level, or its confidence is too low.
    pub fn demote_if_weak(&mut self) {
        let priority = self.claim.priority;
        let confidence = self.claim.confidence;
        let lowest_level = match priority {
            Priority::P0 | Priority::P1 => ReviewLevel::Light,
            Priority::P2 => ReviewLevel::Balanced,
            Priority::P3 => ReviewLevel::Thorough,
        };
        let needed = if priority == Priority::P2 && !self.is_confirmed() {
            SURE_OF_AN_UNCONFIRMED_P2
        } else {
            SURE
        };
        if self.level < lowest_level {
            self.demote(self.below_its_level());
        } else if confidence < needed {
            self.demote(format!(
                "{LOW_CONFIDENCE} {confidence:.2}, and a {priority} needs {needed:.2}"
            ));
        }
    }

    /// Takes back a demotion that was only for the finding's confidence.
    pub fn forget_low_confidence(&mut self) {
        self.demoted.take_if(|reason| reason.starts_with(LOW_CONFIDENCE));
    }

    /// Whether the finding is a P3 that is set aside for no other reason than that.
    pub fn is_merely_minor(&self) -> bool {
        self.claim.priority == Priority::P3 && self.demoted == Some(self.below_its_level())
    }

    /// Whether the finding may be published in the list of minor notes.
    pub fn is_a_minor_note(&self) -> bool {
        let is_sure = self.claim.confidence >= SURE
            || self.state.confirmed_by().iter().any(|who| who == USER);
        self.counts() && self.is_merely_minor() && self.is_confirmed() && is_sure
    }

    /// A key that sorts the most useful folded finding first: the gravest, then what is confirmed,
    /// then bugs. Duplicates are last.
    pub fn rank_when_folded(&self) -> impl Ord + use<> {
        let is_refuted = self.votes.iter().any(|vote| vote.vote == VoteChoice::Refute);
        let is_a_bug = self.claim.kind == FindingKind::Bug;
        (
            self.duplicate_of.is_some(),
            is_refuted,
            self.claim.priority,
            !self.is_confirmed(),
            !is_a_bug,
        )
    }

    fn below_its_level(&self) -> String {
        format!("A {} is not shown at level {}", self.claim.priority, self.level)
    }
}

fn over_the_limit() -> String {
    format!("Not among the {SHOWN_OF_A_ROLE} most severe of its reviewer")
}
