//! The findings of the reviews that this process is running, for showing them before the review ends.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::deep_review::types::unchecked::UncheckedFinding;
use crate::pull::Target;

/// The most findings that are kept of one run, since each new one has all of them sent again.
const MAX_FINDINGS: usize = 200;

/// What has been filed so far in each running review. A run owns its list, which ends with it.
#[derive(Default)]
pub struct RunningReviews(Mutex<HashMap<Target, Weak<FiledSoFar>>>);

/// The findings of one run, the gravest first.
#[derive(Default)]
pub struct FiledSoFar(Mutex<Vec<UncheckedFinding>>);

impl RunningReviews {
    pub fn begin(&self, target: &Target) -> Arc<FiledSoFar> {
        let filed = Arc::default();
        let mut running = self.0.lock();
        running.retain(|_, filed| filed.strong_count() > 0);
        running.insert(target.clone(), Arc::downgrade(&filed));
        filed
    }

    pub fn filed_on(&self, target: &Target) -> Vec<UncheckedFinding> {
        let filed = self.0.lock().get(target).and_then(Weak::upgrade);
        filed.map(|filed| filed.0.lock().clone()).unwrap_or_default()
    }
}

impl FiledSoFar {
    /// Adds the findings that no other reviewer has filed yet. Returns whether there were any.
    pub fn add(&self, findings: Vec<UncheckedFinding>) -> bool {
        let mut known = self.0.lock();
        let before = known.len();
        for finding in findings {
            let is_the_same = |other: &UncheckedFinding| {
                other.claim.overlaps(&finding.claim)
                    && other.claim.is_same_defect_as(&finding.claim)
            };
            if known.len() < MAX_FINDINGS && !known[..before].iter().any(is_the_same) {
                known.push(finding);
            }
        }
        known.sort_by_key(|finding| finding.claim.priority);
        known.len() > before
    }
}
