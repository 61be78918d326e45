//! Comparing two schemas, level by level.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use serde_json::Value;

use super::constraints::{self, Narrowing};
use super::documents::{DocumentNode, is_same_value};
use super::shape::{self, SchemaShape, WorkBudget};
use super::{ApiComparison, BeforeAndAfter};
use crate::text;

const MAX_TRAIL_CHARS: usize = 150;

/// Whether a schema describes what a client sends or what it receives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MessageDirection {
    Request,
    Response,
}

/// Compares the schemas of two documents, breadth first and within one budget of work.
#[derive(Default)]
pub struct SchemaComparer<'a> {
    /// The pairs that have been compared. Comparing each pair once is what ends a recursive schema.
    seen: HashSet<(Vec<usize>, Vec<usize>, MessageDirection)>,
    /// The same, of discriminators. Every subtype has its parent's.
    seen_discriminators: HashSet<(Vec<usize>, Vec<usize>, MessageDirection)>,
    /// The pairs still to compare, each with its trail from the top, such as `lines[].price`. The
    /// shortest trail comes first.
    waiting: VecDeque<(String, BeforeAndAfter<Vec<DocumentNode<'a>>>)>,
    budget: WorkBudget,
}

impl<'a> SchemaComparer<'a> {
    pub fn compare(
        &mut self,
        place: &str,
        top: BeforeAndAfter<Vec<DocumentNode<'a>>>,
        direction: MessageDirection,
        comparison: &mut ApiComparison,
    ) {
        self.waiting.push_back((String::new(), top));
        while let Some((trail, mut schemas)) = self.waiting.pop_front() {
            if !self.seen.insert((
                deduplicate(&mut schemas.old),
                deduplicate(&mut schemas.new),
                direction,
            )) {
                continue;
            }
            let level = SchemaLevel { place, trail: &trail, direction };
            let old = shape::alternatives(&schemas.old, &mut self.budget);
            let new = shape::alternatives(&schemas.new, &mut self.budget);
            if let Some(shapes) = comparison.both(&level.name(), old, new)
                && let Err(why) = self.compare_level(&level, &schemas.old, &shapes, comparison)
            {
                comparison.cannot_check(format!("{place}: {why}"));
            }
            if let Err(why) = self.budget.spend(1) {
                comparison.cannot_check(format!("{place}: {why}"));
                self.waiting.clear();
            }
        }
    }

    fn compare_level(
        &mut self,
        level: &SchemaLevel<'_>,
        old_schemas: &[DocumentNode<'a>],
        shapes: &BeforeAndAfter<Vec<SchemaShape<'a>>>,
        comparison: &mut ApiComparison,
    ) -> Result<(), String> {
        let old = types(&shapes.old);
        let new = types(&shapes.new);
        // A server may accept more than it did, and send less.
        let is_kept = match level.direction {
            MessageDirection::Request => covers(&new, &old),
            MessageDirection::Response => covers(&old, &new),
        };
        if !is_kept {
            let old = describe_types(&old);
            let new = describe_types(&new);
            comparison.breaks(format!("{}: the type changed from {old} to {new}", level.name()));
        }
        level.check_exclusiveness(shapes, comparison);
        level.check_kinds(shapes, comparison);
        let by_type = |shapes: &[SchemaShape<'a>]| {
            shapes.iter().flat_map(SchemaShape::by_type).collect::<Vec<_>>()
        };
        let shapes = BeforeAndAfter { old: by_type(&shapes.old), new: by_type(&shapes.new) };
        let mut pairs: Vec<BeforeAndAfter<&SchemaShape<'a>>> = Vec::new();
        // A response need not come in every form of the old schema.
        if level.direction == MessageDirection::Request || shapes.new.len() >= shapes.old.len() {
            for old in &shapes.old {
                self.budget.spend(old.size() * shapes.new.len())?;
                pairs.extend(most_alike(old, &shapes.new).map(|new| BeforeAndAfter { old, new }));
            }
        }
        // A client must also be able to read a response in a form that is new.
        if level.direction == MessageDirection::Response {
            for new in &shapes.new {
                if !pairs.iter().any(|pair| std::ptr::eq(pair.new, new)) {
                    self.budget.spend(new.size() * shapes.old.len())?;
                    pairs.extend(
                        most_alike(new, &shapes.old).map(|old| BeforeAndAfter { old, new }),
                    );
                }
            }
        }
        for BeforeAndAfter { old, new } in pairs {
            level.check_properties(old, new, comparison);
            level.check_constraints(old, new, comparison);
            level.check_default(old, new, comparison);
            self.descend(level, old, new)?;
            // Where one subtype is named, its siblings are no part of the contract.
            let names_a_subtype = |discriminator| {
                old_schemas.iter().any(|schema| schema.refers_to_a_subtype(discriminator))
            };
            if !discriminators(old).any(names_a_subtype) {
                self.descend_by_discriminator(level, old, new, comparison);
            }
        }
        Ok(())
    }

    fn descend(
        &mut self,
        level: &SchemaLevel<'_>,
        old: &SchemaShape<'a>,
        new: &SchemaShape<'a>,
    ) -> Result<(), String> {
        let mut below = vec![
            (format!("{}[]", level.trail), &old.items, &new.items),
            (level.trail_to("*"), &old.values, &new.values),
        ];
        for (name, schemas) in &old.properties {
            below.extend(
                new.properties.get(name).map(|after| (level.trail_to(name), schemas, after)),
            );
        }
        // A property that only the new schema names was one of the old schema's additional
        // properties.
        if !old.values.is_empty() {
            let named =
                new.properties.iter().filter(|(name, _)| !old.properties.contains_key(*name));
            below.extend(named.map(|(name, schemas)| (level.trail_to(name), &old.values, schemas)));
        }
        for (trail, old, new) in
            below.into_iter().filter(|(_, old, new)| !old.is_empty() || !new.is_empty())
        {
            // A queued pair takes memory, so it costs more than one step.
            self.budget.spend(10)?;
            let trail = text::first_chars(&trail, MAX_TRAIL_CHARS).to_owned();
            self.waiting.push_back((trail, BeforeAndAfter { old: old.clone(), new: new.clone() }));
        }
        Ok(())
    }

    /// Queues the schemas that a discriminator's mapping names or that inherit it, since that may
    /// be the only way in which they are part of the contract.
    fn descend_by_discriminator(
        &mut self,
        level: &SchemaLevel<'_>,
        old: &SchemaShape<'a>,
        new: &SchemaShape<'a>,
        comparison: &mut ApiComparison,
    ) {
        let ids = |shape| discriminators(shape).map(DocumentNode::id).collect();
        if !self.seen_discriminators.insert((ids(old), ids(new), level.direction)) {
            return;
        }
        let mut new_kinds = schemas_by_kind(new);
        for (kind, before) in schemas_by_kind(old) {
            match new_kinds.remove(kind).map(|after| (before, after)) {
                Some((Ok(old), Ok(new))) => {
                    self.waiting.push_back((
                        level.trail.into(),
                        BeforeAndAfter { old: vec![old], new: vec![new] },
                    ));
                }
                // The mapping names no schema on either side, so there is nothing to compare.
                Some((Err(_), Err(_))) => {}
                None if level.direction == MessageDirection::Response => {}
                _ => comparison.breaks(format!("{}: the kind {kind} was removed", level.name())),
            }
        }
    }
}

fn discriminators<'a>(shape: &SchemaShape<'a>) -> impl Iterator<Item = DocumentNode<'a>> {
    shape.constraints.get("discriminator").into_iter().flatten().copied()
}

fn schemas_by_kind<'a>(
    shape: &SchemaShape<'a>,
) -> BTreeMap<&'a str, Result<DocumentNode<'a>, String>> {
    let mut kinds = BTreeMap::new();
    for discriminator in discriminators(shape) {
        let mapping = discriminator.entries("mapping").into_iter();
        let mapped: Vec<_> = mapping.map(|(kind, name)| (kind, name.mapped_schema())).collect();
        let mapped_ids: HashSet<usize> =
            mapped.iter().filter_map(|(_, schema)| Some(schema.as_ref().ok()?.id())).collect();
        let unmapped = discriminator
            .subtypes()
            .into_iter()
            .filter(|(_, schema)| !mapped_ids.contains(&schema.id()));
        kinds.extend(unmapped.map(|(name, schema)| (name, Ok(schema))));
        kinds.extend(mapped);
    }
    kinds
}

/// The place of the schemas that are being compared, and the direction of their message.
struct SchemaLevel<'a> {
    place: &'a str,
    trail: &'a str,
    direction: MessageDirection,
}

impl SchemaLevel<'_> {
    fn name(&self) -> String {
        match self.trail {
            "" => self.place.to_owned(),
            trail => format!("{}, property {trail}", self.place),
        }
    }

    fn trail_to(&self, property: &str) -> String {
        if self.trail.is_empty() { property.into() } else { format!("{}.{property}", self.trail) }
    }

    fn check_properties<'a>(
        &self,
        old: &SchemaShape<'a>,
        new: &SchemaShape<'a>,
        comparison: &mut ApiComparison,
    ) {
        let place = self.place;
        let is_sent = |shape: &SchemaShape<'a>, name: &str| {
            let excluding_flag =
                if self.direction == MessageDirection::Request { "readOnly" } else { "writeOnly" };
            !shape
                .properties
                .get(name)
                .is_some_and(|all| all.iter().any(|node| node.is_or_includes(excluding_flag)))
        };
        for name in old.properties.keys().copied() {
            if !new.properties.contains_key(name) && is_sent(old, name) {
                comparison.breaks(format!("{place}, property {} was removed", self.trail_to(name)));
            }
        }
        let is_needed = |shape: &SchemaShape<'a>, name: &str| {
            shape.required.contains(name) && is_sent(shape, name)
        };
        for name in &new.required {
            if self.direction == MessageDirection::Request
                && is_needed(new, name)
                && !is_needed(old, name)
            {
                comparison
                    .breaks(format!("{place}, property {} is now required", self.trail_to(name)));
            }
        }
        let was_removed =
            |name: &str| old.properties.contains_key(name) && !new.properties.contains_key(name);
        for name in old.required.difference(&new.required) {
            if self.direction == MessageDirection::Response
                && is_sent(old, name)
                && !was_removed(name)
            {
                comparison.breaks(format!(
                    "{place}, property {} is no longer always there",
                    self.trail_to(name)
                ));
            }
        }
        for name in old.properties.keys().filter(|name| is_sent(old, name) && !is_sent(new, name)) {
            let only = if self.direction == MessageDirection::Request { "read" } else { "written" };
            comparison.breaks(format!(
                "{place}, property {} can now only be {only}",
                self.trail_to(name)
            ));
        }
    }

    /// Notes a changed default, which changes the meaning of a request that leaves the value out.
    fn check_default(
        &self,
        old: &SchemaShape<'_>,
        new: &SchemaShape<'_>,
        comparison: &mut ApiComparison,
    ) {
        let is_kept =
            |before: &&Value| new.defaults.iter().any(|after| is_same_value(before, after));
        if self.direction == MessageDirection::Request && !old.defaults.iter().all(is_kept) {
            comparison.cannot_check(format!(
                "{}: its default changed, which clients may rely on",
                self.name()
            ));
        }
    }

    /// Notes a change in how the alternatives of a `oneOf` overlap. A `oneOf` refuses a value that
    /// fits two of its alternatives.
    fn check_exclusiveness(
        &self,
        shapes: &BeforeAndAfter<Vec<SchemaShape<'_>>>,
        comparison: &mut ApiComparison,
    ) {
        let before = exclusive_overlaps(&shapes.old);
        let after = exclusive_overlaps(&shapes.new);
        let is_in_doubt = match self.direction {
            MessageDirection::Request => after > before,
            MessageDirection::Response => after < before && shapes.new.len() >= shapes.old.len(),
        };
        if is_in_doubt {
            comparison.cannot_check(format!(
                "{}: its oneOf changed, and a value may fit two alternatives",
                self.name()
            ));
        }
    }

    /// Compares the values of a discriminator's property. They are an enum, though no schema lists
    /// them.
    fn check_kinds<'a>(
        &self,
        shapes: &BeforeAndAfter<Vec<SchemaShape<'a>>>,
        comparison: &mut ApiComparison,
    ) {
        let kinds = |shapes: &[SchemaShape<'a>]| -> BTreeSet<&'a str> {
            shapes.iter().flat_map(|shape| shape.kinds.iter().copied()).collect()
        };
        let old = kinds(&shapes.old);
        let new = kinds(&shapes.new);
        if old.is_empty() || new.is_empty() {
            return;
        }
        let (changed, how) = match self.direction {
            MessageDirection::Request => (old.difference(&new), "was removed"),
            MessageDirection::Response => (new.difference(&old), "is new to its clients"),
        };
        for kind in changed {
            comparison.breaks(format!("{}: the kind {kind} {how}", self.name()));
        }
    }

    fn check_constraints<'a>(
        &self,
        old: &SchemaShape<'a>,
        new: &SchemaShape<'a>,
        comparison: &mut ApiComparison,
    ) {
        let (narrowings, effect) = match self.direction {
            MessageDirection::Request => (constraints::narrowings(old, new), "now accepts less"),
            MessageDirection::Response => (constraints::narrowings(new, old), "now promises less"),
        };
        for (keyword, narrowing) in narrowings {
            let has_lost_its_format = self.direction == MessageDirection::Response
                && keyword == "format"
                && !new.constraints.contains_key(keyword);
            let narrowing = if has_lost_its_format { Narrowing::Narrower } else { narrowing };
            match narrowing {
                Narrowing::Narrower => {
                    comparison.breaks(format!("{}: its {keyword} {effect}", self.name()))
                }
                Narrowing::Unknown => {
                    comparison.cannot_check(format!(
                        "{}: its {keyword} changed, and the two cannot be compared",
                        self.name()
                    ));
                }
            }
        }
    }
}

/// The alternative of the other side that is most like this one. Their order says nothing.
fn most_alike<'s, 'a>(
    old: &SchemaShape<'a>,
    candidates: &'s [SchemaShape<'a>],
) -> Option<&'s SchemaShape<'a>> {
    let shares_type = |new: &&SchemaShape<'a>| share_a_type(old, new);
    if candidates.len() == 1 {
        return candidates.iter().find(shares_type);
    }
    let ranks = candidates.iter().filter(shares_type).map(|new| {
        let is_same_source = !old.sources.is_empty() && old.sources == new.sources;
        let lost = old.properties.keys().filter(|name| !new.properties.contains_key(*name));
        let requirements_changed = new.required.symmetric_difference(&old.required).count();
        let is_edited = |name: &str, schemas: &[DocumentNode<'a>]| {
            !new.properties.get(name).is_some_and(|after| is_same(schemas, after))
        };
        let edited =
            old.properties.iter().filter(|(name, schemas)| is_edited(name, schemas)).count()
                + usize::from(!is_same(&old.items, &new.items))
                + usize::from(!is_same(&old.values, &new.values))
                + usize::from(old.types != new.types)
                + new.properties.len().abs_diff(old.properties.len())
                + constraints::narrowings(old, new).len()
                + constraints::narrowings(new, old).len();
        ((!is_same_source, lost.count() + requirements_changed, edited), new)
    });
    ranks.min_by_key(|(rank, _)| *rank).map(|(_, new)| new)
}

/// The number of pairs of a `oneOf`'s alternatives that one value may fit.
fn exclusive_overlaps(shapes: &[SchemaShape<'_>]) -> usize {
    let exclusive: Vec<&SchemaShape<'_>> =
        shapes.iter().filter(|shape| shape.is_exclusive && shape.kinds.is_empty()).collect();
    let overlaps_of = |at: usize| {
        exclusive[..at].iter().filter(|other| may_overlap(exclusive[at], other)).count()
    };
    (0..exclusive.len()).map(overlaps_of).sum()
}

/// Whether one value may fit both shapes. False if their types differ, if each needs a property
/// that the other lacks, or if they need one that they describe differently.
fn may_overlap(one: &SchemaShape<'_>, other: &SchemaShape<'_>) -> bool {
    let can_satisfy = |offered: &SchemaShape<'_>, wanted: &SchemaShape<'_>| {
        wanted.required.iter().all(|name| {
            match (offered.properties.get(name), wanted.properties.get(name)) {
                (Some(given), Some(taken)) => is_same(given, taken),
                (given, _) => given.is_some(),
            }
        })
    };
    share_a_type(one, other) && (can_satisfy(one, other) || can_satisfy(other, one))
}

fn share_a_type(one: &SchemaShape<'_>, other: &SchemaShape<'_>) -> bool {
    let (Some(ours), Some(theirs)) = (&one.types, &other.types) else { return true };
    let is_allowed_by_both = |name: &str| shape::allows(ours, name) && shape::allows(theirs, name);
    ours.iter().chain(theirs).any(|name| *name != "null" && is_allowed_by_both(name))
}

fn is_same(old: &[DocumentNode<'_>], new: &[DocumentNode<'_>]) -> bool {
    old.iter().map(|node| node.value).eq(new.iter().map(|node| node.value))
}

fn deduplicate(schemas: &mut Vec<DocumentNode<'_>>) -> Vec<usize> {
    let mut ids = BTreeSet::new();
    schemas.retain(|schema| ids.insert(schema.id()));
    ids.into_iter().collect()
}

/// The names of the types that a value may have. `None` allows any type.
type AllowedTypes<'a> = Option<BTreeSet<&'a str>>;

fn types<'a>(shapes: &[SchemaShape<'a>]) -> AllowedTypes<'a> {
    let of_each_shape: Option<Vec<&BTreeSet<&'a str>>> =
        shapes.iter().map(|shape| shape.types.as_ref()).collect();
    Some(of_each_shape?.into_iter().flatten().copied().collect())
}

fn covers<'a>(wide: &AllowedTypes<'a>, narrow: &AllowedTypes<'a>) -> bool {
    let Some(wide) = wide else { return true };
    narrow.as_ref().is_some_and(|narrow| narrow.iter().all(|name| shape::allows(wide, name)))
}

fn describe_types(types: &AllowedTypes<'_>) -> String {
    match types {
        None => "any".into(),
        Some(types) if types.is_empty() => "none".into(),
        Some(types) => types.iter().copied().collect::<Vec<_>>().join(" or "),
    }
}
