//! Finds cycles among files, and among sibling modules.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use super::modules::{Module, ModuleId, ancestors};
use super::resolve::Dependency;

#[derive(Clone)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub evidence: String,
}

/// Each edge starts where the one before it ends.
pub struct Cycle(pub Vec<Edge>);

impl Cycle {
    fn evidence(&self) -> BTreeSet<&str> {
        self.0.iter().map(|edge| edge.evidence.as_str()).collect()
    }
}

impl fmt::Display for Cycle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "import cycle:")?;
        for Edge { from, to, evidence } in &self.0 {
            writeln!(out, "  {from} -> {to}\n      {evidence}")?;
        }
        Ok(())
    }
}

/// The cycles among files, shortest first, and then the other cycles among sibling modules.
pub fn cycles(modules: &[Module], dependencies: &[Dependency]) -> Vec<Cycle> {
    let mut files = Graph::default();
    let mut siblings = Graph::default();
    for Dependency { from, to, evidence } in dependencies {
        let file = |module: ModuleId| modules[module].file.display().to_string();
        files.add(file(*from), file(*to), evidence);
        if let Some((from, to)) = siblings_above(modules, *from, *to) {
            let name = |module: ModuleId| modules[module].name.clone();
            siblings.add(name(from), name(to), evidence);
        }
    }
    let mut cycles = files.into_cycles();
    for cycle in siblings.into_cycles() {
        let evidence = cycle.evidence();
        if !cycles.iter().any(|known| known.evidence() == evidence) {
            cycles.push(cycle);
        }
    }
    cycles
}

/// The two children of one module that hold `a` and `b`. None if one of those holds the other.
fn siblings_above(modules: &[Module], a: ModuleId, b: ModuleId) -> Option<(ModuleId, ModuleId)> {
    let above_a: Vec<_> = ancestors(modules, a).collect();
    let above_b: Vec<_> = ancestors(modules, b).collect();
    let mut from_the_root = above_a.into_iter().rev().zip(above_b.into_iter().rev());
    from_the_root.find(|(a, b)| a != b)
}

/// The edges that leave each node.
#[derive(Default)]
struct Graph(BTreeMap<String, Vec<Edge>>);

impl Graph {
    /// Keeps the first evidence for each edge.
    fn add(&mut self, from: String, to: String, evidence: &str) {
        let edges = self.0.entry(from.clone()).or_default();
        if from != to && !edges.iter().any(|edge| edge.to == to) {
            let evidence = evidence.to_owned();
            edges.push(Edge { from, to, evidence });
        }
    }

    /// The shortest cycle, then the shortest that shares no edge with it, and so on.
    fn into_cycles(mut self) -> Vec<Cycle> {
        let mut cycles = Vec::new();
        while let Some(cycle) = self.shortest_cycle() {
            for used in &cycle.0 {
                let edges = self.0.entry(used.from.clone()).or_default();
                edges.retain(|edge| edge.to != used.to);
            }
            cycles.push(cycle);
        }
        cycles
    }

    fn shortest_cycle(&self) -> Option<Cycle> {
        self.0
            .keys()
            .filter_map(|node| self.shortest_cycle_through(node))
            .min_by_key(|cycle| cycle.0.len())
    }

    /// A breadth-first search.
    fn shortest_cycle_through(&self, start: &str) -> Option<Cycle> {
        let mut seen = BTreeSet::new();
        let mut queue = VecDeque::from([(start, Vec::new())]);
        while let Some((node, route)) = queue.pop_front() {
            for edge in self.0.get(node).into_iter().flatten() {
                if !seen.insert(&edge.to) {
                    continue;
                }
                let mut route = route.clone();
                route.push(edge.clone());
                if edge.to == start {
                    return Some(Cycle(route));
                }
                queue.push_back((&edge.to, route));
            }
        }
        None
    }
}
