//! Changing a pull request's own fields: its reviewers, labels, assignees, state and text.

use serde::{Deserialize, Serialize};

use super::Metadata;

/// One change to a pull request. Each is one request to GitHub, and is safe to send twice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullChange {
    /// A new description, with the one that it is meant to replace.
    Body {
        old: String,
        new: String,
    },
    /// A new title, with the one that it is meant to replace.
    Title {
        old: String,
        new: String,
    },
    Add(NameList, Vec<String>),
    Remove(NameList, Vec<String>),
    Draft(bool),
}

/// One of a pull request's lists of names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NameList {
    Reviewers,
    Labels,
    Assignees,
}

/// Something that is either so or not so of a pull request, and whose changes GitHub records.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullField {
    Draft,
    /// Whether this name, in lower case, is in this list.
    Name(NameList, String),
}

impl PullField {
    pub fn named(list: NameList, name: &str) -> Self {
        Self::Name(list, name.to_lowercase())
    }
}

impl PullChange {
    /// The fields that this change sets. A text is none, since it is compared with the old one.
    pub fn fields(&self) -> Vec<PullField> {
        match self {
            Self::Body { .. } | Self::Title { .. } => Vec::new(),
            Self::Add(list, names) | Self::Remove(list, names) => {
                names.iter().map(|name| PullField::named(*list, name)).collect()
            }
            Self::Draft(_) => vec![PullField::Draft],
        }
    }

    /// Whether both change the title, the description, the draft state or one list of names.
    pub fn is_of_the_same_field_as(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Add(list, _) | Self::Remove(list, _),
                Self::Add(other_list, _) | Self::Remove(other_list, _),
            ) => list == other_list,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn is_in_effect(&self, metadata: &Metadata) -> bool {
        match self {
            Self::Body { new, .. } => is_same_body(new, &metadata.body),
            Self::Title { new, .. } => *new == metadata.title,
            Self::Add(list, names) => names.iter().all(|name| has(list.names_in(metadata), name)),
            // A token that may not read teams is not told which are asked.
            Self::Remove(list, names) => names
                .iter()
                .all(|name| !has(list.names_in(metadata), name) && !list.is_a_team(name)),
            Self::Draft(draft) => metadata.draft == *draft,
        }
    }

    /// Says so if this change would overwrite a text that the user has not seen.
    pub fn conflict_with(&self, metadata: &Metadata) -> Option<String> {
        let overwritten = match self {
            _ if self.is_in_effect(metadata) => return None,
            Self::Body { old, .. } if !is_same_body(old, &metadata.body) => "description",
            Self::Title { old, .. } if *old != metadata.title => "title",
            _ => return None,
        };
        Some(format!("The {overwritten} has changed on GitHub since you read it"))
    }

    pub fn apply_to(&self, metadata: &mut Metadata) {
        if !self.is_in_effect(metadata) {
            metadata.timeline.changed_fields.extend(self.fields());
        }
        match self {
            Self::Body { new, .. } => metadata.body = new.clone(),
            Self::Title { new, .. } => metadata.title = new.clone(),
            Self::Add(list, names) => {
                let known = list.names_in_mut(metadata);
                let new: Vec<String> =
                    names.iter().filter(|name| !has(known, name)).cloned().collect();
                known.extend(new);
            }
            Self::Remove(list, names) => {
                list.names_in_mut(metadata).retain(|known| !has(names, known))
            }
            Self::Draft(draft) => metadata.draft = *draft,
        }
    }

    /// The change in a few words, such as `add labels bug, docs`.
    pub fn summary(&self) -> String {
        match self {
            Self::Body { .. } => "edit the description".into(),
            Self::Title { new, .. } => format!("set the title to “{}”", crate::text::one_line(new)),
            Self::Add(list, names) => {
                format!("add {list} {}", crate::text::one_line(&names.join(", ")))
            }
            Self::Remove(list, names) => {
                format!("remove {list} {}", crate::text::one_line(&names.join(", ")))
            }
            Self::Draft(true) => "make it a draft".into(),
            Self::Draft(false) => "mark it as ready".into(),
        }
    }
}

impl NameList {
    pub fn is_a_team(self, name: &str) -> bool {
        self == Self::Reviewers && name.contains('/')
    }

    pub fn names_in(self, metadata: &Metadata) -> &[String] {
        match self {
            Self::Reviewers => &metadata.requested_reviewers,
            Self::Labels => &metadata.labels,
            Self::Assignees => &metadata.assignees,
        }
    }

    fn names_in_mut(self, metadata: &mut Metadata) -> &mut Vec<String> {
        match self {
            Self::Reviewers => &mut metadata.requested_reviewers,
            Self::Labels => &mut metadata.labels,
            Self::Assignees => &mut metadata.assignees,
        }
    }
}

/// Whether `names` has `name`. GitHub matches names in any letter case.
fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|known| known.to_lowercase() == name.to_lowercase())
}

/// Whether two texts differ only in their line ends, which GitHub's own editor changes. Space at
/// the start counts, since it makes a code block.
pub(super) fn is_same_body(one: &str, other: &str) -> bool {
    one.trim_end().lines().eq(other.trim_end().lines())
}
