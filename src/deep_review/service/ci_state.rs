//! The hidden block in which one CI job leaves its memory for the next.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::{Deserialize, Serialize};

use crate::deep_review::types::decisions::ReviewDecisions;
use crate::deep_review::types::review::ReviewResult;
use crate::pull::PullVersion;
use crate::store::ResultQuality;

/// The start of a block. A later format gets another number, and a block with another number is
/// ignored.
const OPENING: &str = "<!-- crs-state 1 ";
const CLOSING: &str = " -->";

/// The longest block, which is half of what GitHub takes in a comment.
const MAX_BLOCK_CHARS: usize = 32_000;
const MAX_UNPACKED_BYTES: usize = 4 * 1024 * 1024;

/// What one CI job leaves for the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CiState {
    pub decisions: ReviewDecisions,
    pub result: Option<CiStoredReview>,
}

/// A review in a CI comment, with the version of the pull request that it covers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CiStoredReview {
    pub covers: PullVersion,
    pub quality: ResultQuality,
    pub review: ReviewResult,
}

impl CiState {
    /// Packs the state into a block. It gives up detail until it fits, and the decisions last. A
    /// review that has lost findings is marked partial, so that it informs the next one and cannot
    /// stand in for it.
    pub fn block(mut self) -> String {
        let shrinkings: [fn(&mut Self); 5] = [
            |state| {
                if let Some(kept) = &mut state.result {
                    kept.review.streams.clear();
                }
            },
            |state| {
                if let Some(kept) = &mut state.result {
                    kept.review.shed_detail();
                }
            },
            |state| {
                if let Some(kept) = &mut state.result {
                    kept.review.shed_findings();
                    kept.quality = ResultQuality::Partial;
                }
            },
            |state| state.result = None,
            |state| *state = Self::default(),
        ];
        for shrink in shrinkings {
            shrink(&mut self);
            if let Some(block) = self.packed()
                && block.len() <= MAX_BLOCK_CHARS
            {
                return block;
            }
        }
        String::new()
    }

    /// Reads the state from a comment's last line, where no finding's text can be. The error says
    /// why there is no state.
    pub fn read(comment: &str) -> Result<Self, &'static str> {
        let last = comment.trim_end().lines().last().unwrap_or_default();
        let packed =
            last.strip_prefix(OPENING).ok_or("it is missing, or from another version of crs")?;
        let packed = match packed.strip_suffix(CLOSING) {
            Some(packed) if last.len() <= MAX_BLOCK_CHARS => packed,
            _ => return Err("it is cut off or too large"),
        };
        let bytes = STANDARD.decode(packed).map_err(|_| "it is damaged")?;
        let mut json = Vec::new();
        ZlibDecoder::new(&bytes[..])
            .take(MAX_UNPACKED_BYTES as u64)
            .read_to_end(&mut json)
            .map_err(|_| "it is damaged")?;
        serde_json::from_slice(&json)
            .map_err(|_| "it is too large, or not in a form that this version knows")
    }

    fn packed(&self) -> Option<String> {
        wrap(&serde_json::to_vec(self).ok().filter(|json| json.len() <= MAX_UNPACKED_BYTES)?)
    }
}

fn wrap(json: &[u8]) -> Option<String> {
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::best());
    packer.write_all(json).ok()?;
    Some(format!("{OPENING}{}{CLOSING}", STANDARD.encode(packer.finish().ok()?)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn state() -> CiState {
        CiState {
            decisions: ReviewDecisions {
                closed: Some("c0ffee".into()),
                ..ReviewDecisions::default()
            },
            result: None,
        }
    }

    #[test]
    fn only_a_whole_block_of_this_version_on_the_last_line_is_read() {
        let block = state().block();
        assert_eq!(CiState::read(&format!("Text\r\n\r\n{block}\r\n")), Ok(state()));
        for comment in [
            format!("{block}\nmore"),
            format!("> {block}"),
            block.replace(" 1 ", " 2 "),
            block.replace(CLOSING, &format!("{}{CLOSING}", "A".repeat(40_000))),
        ] {
            assert!(CiState::read(&comment).is_err(), "{comment:.60}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn damage_never_gives_another_state(at in 0..200_usize, length in 1..9_usize, put in "[ -~]{0,4}") {
            let mut block = state().block();
            let at = at % block.len();
            block.replace_range(at..block.len().min(at + length), &put);
            prop_assert!(CiState::read(&block).map_or(true, |read| read == state()));
        }
    }

    #[test]
    fn fuzz_state_blocks() {
        let json = r#"{"decisions": {"findings": {"ab": {"word": {"dismissed": "No."}, "at": "2026-01-01T00:00:00Z"}}, "accepted_axes": {"visual": "c0"}}, "result": null}"#;
        crate::fuzz::fuzz(&[&state().block(), json], |input| {
            // The checksum stops nearly all damage, so the input is also tried as what is packed.
            for comment in [String::from_utf8_lossy(input).into_owned(), wrap(input).unwrap()] {
                if let Ok(read) = CiState::read(&comment) {
                    assert_eq!(CiState::read(&read.clone().block()), Ok(read));
                }
            }
        });
    }
}
