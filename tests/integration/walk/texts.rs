//! Texts and lines of code that are unlike all others, so that each can be found again.

#[derive(Default)]
pub struct UniqueTexts(usize);

impl UniqueTexts {
    pub fn comment(&mut self) -> String {
        self.0 += 1;
        format!("Text {}.", self.0)
    }

    pub fn line_of_code(&mut self) -> String {
        self.0 += 1;
        format!("result_{0} = compute_step({0})", self.0)
    }
}
