//! Keeping the pull requests of a stack together in the list.

use std::collections::HashMap;

use super::item::ListItem;
use crate::pull::{Metadata, PullRef, State, Target};

/// The pull request that each of `pulls` is stacked on, for those that are. Each comes with the number
/// of its parent, if a fetch has found one.
pub fn parents(pulls: &[(&Target, &Metadata, Option<u32>)]) -> HashMap<Target, Target> {
    let can_be_built_on =
        |metadata: &Metadata| metadata.state == State::Open && !metadata.from_fork;
    let by_branch: HashMap<(String, &str), &Target> = pulls
        .iter()
        .filter(|(_, metadata, _)| can_be_built_on(metadata))
        .map(|(target, metadata, _)| ((target.repository(), metadata.head_ref.as_str()), *target))
        .collect();
    let parent_of = |(target, metadata, fetched): &(&Target, &Metadata, Option<u32>)| {
        let Target::Pull(pull) = target else { return None };
        let listed = by_branch.get(&(target.repository(), metadata.base_ref.as_str()));
        let named = metadata.parent_number.or(*fetched);
        let named = named.map(|number| Target::Pull(PullRef { number, ..pull.clone() }));
        let parent = listed.map(|parent| (*parent).clone()).or(named)?;
        (!metadata.is_on_trunk && parent != **target).then(|| ((*target).clone(), parent))
    };
    pulls.iter().filter_map(parent_of).collect()
}

/// Moves the items of each stack to where its first one stands in their section, bottom first.
pub fn gather(items: &mut Vec<ListItem>, parents: &HashMap<Target, Target>) {
    let mut first_of_stack: HashMap<(String, String), usize> = HashMap::new();
    let mut keyed: Vec<((usize, Vec<String>), ListItem)> = Vec::new();
    for (position, item) in items.drain(..).enumerate() {
        let path = path_from_the_bottom(&item.target, parents);
        let first =
            *first_of_stack.entry((item.section.clone(), path[0].clone())).or_insert(position);
        keyed.push(((first, path), item));
    }
    keyed.sort_by(|(one, _), (other, _)| one.cmp(other));
    items.extend(keyed.into_iter().map(|(_, item)| item));
}

/// The keys of the layers from the bottom of the stack up to `target`.
fn path_from_the_bottom(target: &Target, parents: &HashMap<Target, Target>) -> Vec<String> {
    let mut path = vec![target];
    // Two pull requests can each have the other's branch as their base.
    while let Some(parent) = parents.get(path[0]).filter(|parent| !path.contains(parent)) {
        path.insert(0, parent);
    }
    path.into_iter().map(Target::key).collect()
}
