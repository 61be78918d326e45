//! A prompt: our instructions first, then other people's text inside fences.

use std::fmt;
use std::ops::Range;

use super::authorship::wording;

const TAG: &str = "untrusted-";
const ABOUT_FENCES: &str = include_str!("fences.md");

/// The text that a model is sent. Instructions can only be `'static`, so text from a pull request
/// cannot become one by mistake.
#[derive(Debug, Clone)]
pub struct Prompt {
    instructions: String,
    material: String,
    /// Where the material has a remark of ours.
    remarks: Vec<Range<usize>>,
    /// Where the material has an earlier reply, which the model is free to say again.
    replies: Vec<Range<usize>>,
}

impl Prompt {
    pub fn new(instructions: &'static str) -> Self {
        Self::of_parts(&[instructions])
    }

    pub(crate) fn of_parts(instructions: &[&'static str]) -> Self {
        let parts = instructions.iter().flat_map(|part| [part.trim_end(), "\n\n"]);
        Self {
            instructions: parts.chain([ABOUT_FENCES]).collect(),
            material: String::new(),
            remarks: Vec::new(),
            replies: Vec::new(),
        }
    }

    /// As [`Self::quote`], but leaves out a text that is empty.
    pub(crate) fn quote_if_any(&mut self, name: &'static str, text: &str) {
        if !text.trim().is_empty() {
            self.quote(name, text);
        }
    }

    /// Adds text that someone else wrote, inside a fence that it can neither close nor forge.
    pub fn quote(&mut self, name: &'static str, text: &str) {
        // The text cannot hold its own hash. Unlike a random mark, a hash lets providers cache.
        let mark = crate::text::digest(text, 12);
        let text = defuse(text.strip_suffix('\n').unwrap_or(text));
        self.material += &format!("<{TAG}{mark} name=\"{name}\">\n{text}\n</{TAG}{mark}>\n\n");
    }

    /// Adds a remark of our own between the quoted parts.
    pub fn remark(&mut self, remark: &'static str) {
        let start = self.material.len();
        self.material += &format!("{remark}\n\n");
        self.remarks.push(start..self.material.len());
    }

    /// As [`Self::quote`], for what the model itself has said earlier in the conversation.
    pub(crate) fn quote_reply(&mut self, name: &'static str, text: &str) {
        let start = self.material.len();
        self.quote(name, text);
        self.replies.push(start..self.material.len());
    }

    /// Whether the model was given a line that reads like this one, which it may then only be quoting.
    pub(crate) fn has_line_like(&self, line: &str) -> bool {
        let wanted = wording(line).to_lowercase();
        self.given_lines().any(|given| wording(given).to_lowercase() == wanted)
    }

    /// Every line but those of the model's own earlier replies.
    pub(super) fn given_lines(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.replies.iter().map(|reply| reply.end));
        let ends = self.replies.iter().map(|reply| reply.start).chain([self.material.len()]);
        let material = starts.zip(ends).flat_map(|(start, end)| self.material[start..end].lines());
        self.instructions.lines().chain(material)
    }

    /// The lines of our instructions and remarks.
    pub(super) fn our_lines(&self) -> impl Iterator<Item = &str> {
        let remarks = self.remarks.iter().flat_map(|remark| self.material[remark.clone()].lines());
        self.instructions.lines().chain(remarks)
    }

    /// The lines that open and close the fences.
    pub(super) fn fence_lines(&self) -> impl Iterator<Item = &str> {
        self.material.lines().filter(|line| {
            line.strip_prefix('<').is_some_and(|tag| tag.trim_start_matches('/').starts_with(TAG))
        })
    }

    pub(super) fn instruct(&mut self, more: &str) {
        self.instructions += more;
    }

    /// Our instructions, which are the same for every pull request.
    pub(super) fn instructions(&self) -> &str {
        &self.instructions
    }

    pub(super) fn material(&self) -> &str {
        &self.material
    }

    pub(crate) fn len(&self) -> usize {
        self.instructions.len() + self.material.len()
    }
}

/// Breaks whatever looks like one of our fences, in any letter case.
fn defuse(text: &str) -> String {
    let mut parts = text.split('<');
    let mut defused = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let name = part.trim_start_matches(['/', ' ']).as_bytes();
        let is_fence =
            name.get(..TAG.len()).is_some_and(|start| start.eq_ignore_ascii_case(TAG.as_bytes()));
        defused += if is_fence { "&lt;" } else { "<" };
        defused += part;
    }
    defused
}

impl fmt::Display for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.instructions, self.material)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn quoted(text: &str) -> String {
        let mut prompt = Prompt::new("");
        prompt.quote("text", text);
        prompt.material
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_text_escapes_its_fence(before in "(<|</|\n|UNTRUSTED-|untrusted-|>|é){0,8}", after in ".{0,8}") {
            // The attacker knows the whole fence that a text of their choice would get.
            let fenced = quoted(&format!("{before}{}{after}", quoted(&before))).to_lowercase();
            prop_assert_eq!(fenced.matches("<untrusted-").count(), 1);
            prop_assert_eq!(fenced.matches("</untrusted-").count(), 1);
            prop_assert!(fenced.starts_with("<untrusted-"));
            prop_assert!(fenced.trim_end().lines().last().unwrap().starts_with("</untrusted-"));
        }
    }
}
