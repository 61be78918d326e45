//! What one name means at one place, and where else it means that.

use std::collections::{HashMap, HashSet};

use super::resolve::ReferenceResolver;
use super::{CodeIndex, DefinitionId, ResolvedReference};

/// What the graph knows of the lines that have one name.
#[derive(Debug, Default)]
pub struct NameUses {
    /// The definitions that the name may mean, each as its path with its first and last line.
    pub definitions: Vec<(String, u32, u32)>,
    /// Whether the name at the place that was asked about means exactly those.
    pub is_certain: bool,
    /// The paths and lines at which the name is known to mean one of them.
    pub references: HashSet<(String, u32)>,
    /// The paths and lines at which it is known to mean something else.
    pub namesakes: HashSet<(String, u32)>,
}

impl CodeIndex {
    /// The uses of `name`, which stands on a line of a file if `place` is given. The graph knows no
    /// variables, so a use is in doubt if one of the `binding_lines` is above it in its definition.
    pub fn uses_of(
        &self,
        name: &str,
        place: Option<(&str, u32)>,
        binding_lines: &HashMap<&str, Vec<u32>>,
    ) -> NameUses {
        let resolver = ReferenceResolver::new(self, &HashSet::from([name])).without_guesses();
        let may_be_a_variable = |link: &ResolvedReference| {
            let bindings = binding_lines.get(self.files[link.from.file].path.as_str());
            self.definition(link.from).zip(bindings).is_some_and(|(around, bindings)| {
                bindings.iter().any(|line| (around.lines.first..=link.line).contains(line))
            })
        };
        let links: Vec<_> = (0..self.files.len())
            .flat_map(|file| resolver.links(file, |used| used == name))
            .filter(|link| link.is_import || !may_be_a_variable(link))
            .collect();
        let all = self.definitions_named(name);
        let place = place.and_then(|(path, line)| Some((self.position(path)?, line)));
        let is_at_place = |file: usize, line: u32| place == Some((file, line));
        let mut meant: Vec<DefinitionId> = links
            .iter()
            .filter(|link| is_at_place(link.from.file, link.line))
            .map(|link| link.to)
            .collect();
        if meant.is_empty() {
            let starts_at_place = |id: &&DefinitionId| {
                self.definition(**id).is_some_and(|it| is_at_place(id.file, it.lines.first))
            };
            meant.extend(all.iter().filter(starts_at_place));
        }
        let is_certain = !meant.is_empty();
        let meant = if is_certain { meant } else { all.clone() };
        let mut uses = NameUses { is_certain, ..NameUses::default() };
        for link in links {
            let lines =
                if meant.contains(&link.to) { &mut uses.references } else { &mut uses.namesakes };
            lines.insert((self.files[link.from.file].path.clone(), link.line));
        }
        for id in all.into_iter().filter(|id| !meant.contains(id)) {
            let first = self.definition(id).map_or(1, |it| it.lines.first);
            uses.namesakes.insert((self.files[id.file].path.clone(), first));
        }
        for id in meant {
            let (first, last) =
                self.definition(id).map_or((1, 1), |it| (it.lines.first, it.lines.last));
            uses.definitions.push((self.files[id.file].path.clone(), first, last));
        }
        uses.definitions.dedup();
        uses
    }

    fn definitions_named(&self, name: &str) -> Vec<DefinitionId> {
        let mut found = Vec::new();
        for (file, indexed) in self.files.iter().enumerate() {
            let definitions = indexed.outline.definitions.iter().enumerate();
            let named =
                definitions.filter(|(_, definition)| indexed.outline.text(definition.name) == name);
            found.extend(named.map(|(number, _)| DefinitionId { file, definition: Some(number) }));
        }
        found
    }
}
