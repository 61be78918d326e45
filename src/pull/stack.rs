//! Pull requests that build on each other's branches.

use serde::{Deserialize, Serialize};

use super::Metadata;

/// An open pull request, with what tells where in a stack it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StackLayer {
    pub number: u32,
    pub title: String,
    /// The branch that others can build on. `None` if it is in a fork.
    pub head_ref: Option<String>,
    pub base_ref: String,
}

impl StackLayer {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            number: metadata.number,
            title: metadata.title.clone(),
            head_ref: (!metadata.from_fork).then(|| metadata.head_ref.clone()),
            base_ref: metadata.base_ref.clone(),
        }
    }

    fn is_right_below(&self, other: &Self) -> bool {
        self.head_ref.as_ref() == Some(&other.base_ref)
    }
}

impl Metadata {
    /// Works out this pull request's stack from the repository's `open` ones. Nothing is stacked on a
    /// pull request from the branch `trunk`, since everybody builds on that.
    pub(crate) fn find_stack(&mut self, mut open: Vec<StackLayer>, trunk: &str) {
        open.retain(|layer| {
            layer.number != self.number && layer.head_ref.as_deref() != Some(trunk)
        });
        open.sort_by_key(|layer| layer.number);
        let mut stack = vec![StackLayer::of(self)];
        while let Some(at) = open.iter().position(|layer| layer.is_right_below(&stack[0])) {
            stack.insert(0, open.remove(at));
        }
        let own = stack.len() - 1;
        self.parent_number =
            own.checked_sub(1).map(|below| stack[below].number).or(self.parent_number);
        let is_above = |stack: &[StackLayer], layer: &StackLayer| {
            layer.base_ref != trunk && stack[own..].iter().any(|lower| lower.is_right_below(layer))
        };
        while let Some(at) = open.iter().position(|layer| is_above(&stack, layer)) {
            stack.push(open.remove(at));
        }
        self.stack = if stack.len() > 1 { stack } else { Vec::new() };
    }
}
