//! What a deep review is made of: findings, axes, decisions and the verdict. No I/O happens here.

pub mod axes;
pub mod decisions;
pub mod disagreements;
pub mod finding;
pub mod review;
pub mod risk;
pub mod trace;
pub mod unchecked;
pub mod usage;
pub mod verdict;
pub mod wording;
