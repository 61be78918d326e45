//! Dividing a weighted graph into groups that are small enough to read.

use std::collections::BTreeMap;

/// The most nodes in a connected group that is kept whole. A larger one is divided where its ties
/// are weakest, because in a large change nearly everything is connected, through a few shared
/// types.
const MAX_WHOLE: usize = 12;
const MAX_PASSES: usize = 20;

/// For each node, the weight of its tie to each other. Both ends hold the tie.
pub type EdgeWeights = BTreeMap<usize, BTreeMap<usize, f64>>;

pub fn tie(ties: &mut EdgeWeights, a: usize, b: usize, weight: f64) {
    *ties.entry(a).or_default().entry(b).or_default() += weight;
    *ties.entry(b).or_default().entry(a).or_default() += weight;
}

/// Divides the graph so that every node is in exactly one group.
pub fn groups(mut ties: EdgeWeights) -> Vec<Vec<usize>> {
    let mut groups = Vec::new();
    while let Some(part) = take_connected(&mut ties) {
        if part.len() <= MAX_WHOLE {
            groups.push(part.into_keys().collect());
        } else {
            groups.extend(communities(part));
        }
    }
    groups
}

fn take_connected(ties: &mut EdgeWeights) -> Option<EdgeWeights> {
    let mut waiting = vec![*ties.keys().next()?];
    let mut part = EdgeWeights::new();
    while let Some(node) = waiting.pop() {
        if let Some(others) = ties.remove(&node) {
            waiting.extend(others.keys().copied());
            part.insert(node, others);
        }
    }
    Some(part)
}

/// The Louvain method: nodes join their neighbours, then each group becomes a node, and so on.
fn communities(mut ties: EdgeWeights) -> Vec<Vec<usize>> {
    let mut members: BTreeMap<usize, Vec<usize>> = ties.keys().map(|n| (*n, vec![*n])).collect();
    loop {
        let group_of = assign_groups(&ties);
        let mut merged: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut coarser = EdgeWeights::new();
        for (node, others) in &ties {
            merged.entry(group_of[node]).or_default().extend(members[node].iter().copied());
            let row = coarser.entry(group_of[node]).or_default();
            for (other, weight) in others {
                *row.entry(group_of[other]).or_default() += weight;
            }
        }
        if merged.len() == members.len() {
            return merged.into_values().collect();
        }
        members = merged;
        ties = coarser;
    }
}

/// Moves each node to the group to which it is tied most, beyond what chance would give.
fn assign_groups(ties: &EdgeWeights) -> BTreeMap<usize, usize> {
    let degrees: BTreeMap<usize, f64> =
        ties.iter().map(|(node, others)| (*node, others.values().sum::<f64>())).collect();
    let total: f64 = degrees.values().sum();
    let mut group_of: BTreeMap<usize, usize> = ties.keys().map(|node| (*node, *node)).collect();
    let mut sizes = degrees.clone();
    for _ in 0..MAX_PASSES {
        let before = group_of.clone();
        for (node, others) in ties {
            let own_group = group_of[node];
            let degree = degrees[node];
            *sizes.entry(own_group).or_default() -= degree;
            let mut weight_to_group = BTreeMap::from([(own_group, 0.0)]);
            for (other, weight) in others.iter().filter(|(other, _)| *other != node) {
                *weight_to_group.entry(group_of[other]).or_default() += *weight;
            }
            let gain =
                |group: usize| -> f64 { weight_to_group[&group] - sizes[&group] * degree / total };
            let better = |best, group| if gain(group) > gain(best) + 1e-9 { group } else { best };
            let best = weight_to_group.keys().copied().fold(own_group, better);
            *sizes.entry(best).or_default() += degree;
            group_of.insert(*node, best);
        }
        if group_of == before {
            break;
        }
    }
    group_of
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sorted_groups(nodes: usize, edges: &[(usize, usize)]) -> Vec<Vec<usize>> {
        let mut ties: EdgeWeights = (0..nodes).map(|node| (node, BTreeMap::new())).collect();
        edges.iter().for_each(|(a, b)| tie(&mut ties, *a, *b, 1.0));
        let mut found = groups(ties);
        found.iter_mut().for_each(|group| group.sort());
        found.sort();
        found
    }

    #[test]
    fn only_a_large_group_is_cut_at_its_weak_tie() {
        for (half, expected) in [(6, 1), (7, 2)] {
            let pairs = (0..half).flat_map(|a| (0..a).map(move |b| (a, b)));
            let cliques = pairs.flat_map(|(a, b)| [(a, b), (a + half, b + half)]);
            let edges: Vec<_> = cliques.chain([(0, half)]).collect();
            assert_eq!(sorted_groups(half * 2, &edges).len(), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_node_is_in_one_group(
            edges in prop::collection::vec((0..40usize, 0..40usize), 0..90),
        ) {
            let mut nodes = sorted_groups(40, &edges).concat();
            nodes.sort();
            prop_assert_eq!(nodes, (0..40).collect::<Vec<usize>>());
        }
    }
}
