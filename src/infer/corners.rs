//! The values of the intervals at which sampling must look for the extremes of a question.
//!
//! The extremes lie at *corners*, which pick a vertex for each choice. Where a query only gains from an
//! alternative being drawn, or only loses, its bounds need just one end of that interval each.

use indexmap::IndexSet;
use itertools::Itertools;

use super::Class;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::graph::{Lists, reachable};
use crate::ground::program::{AtomId, ChoiceId, GroundProgram};
use crate::ground::question::Question;

/// The most corners that are sampled.
const MOST: usize = 64;

/// An interval choice, and the number of its vertices.
pub type Interval = (ChoiceId, usize);

/// Corners that include each query's extremes. Each lists a vertex for each of the intervals.
pub fn corners(program: &GroundProgram, question: &Question, intervals: &[Interval]) -> Result<Vec<Vec<usize>>> {
    if intervals.is_empty() {
        return Ok(vec![Vec::new()]);
    }
    let (class, influence) = (Class::of(program), influence(program));
    let mut corners = IndexSet::new();
    for query in &question.queries {
        let mut roots = Vec::new();
        signed_atoms(query, [true, false], &mut roots);
        signed_atoms(&question.evidence, [true, true], &mut roots);
        let signs = reachable(&influence, roots);
        for greatest in [false, true] {
            let vertices = |&(choice, count): &Interval| {
                let alternatives = &program.choices[choice].alternatives;
                let reached = |positive| alternatives.iter().any(|one| signs[node(one.atom, positive) as usize]);
                match (reached(true), reached(false)) {
                    _ if !class.is_stratified() || class.constraints => 0..count,
                    (false, false) => 0..1,
                    // The vertices of a single label are its lower end, then its upper one.
                    (gains, loses) if gains != loses && alternatives.len() == 1 && count == 2 => {
                        usize::from(gains == greatest)..usize::from(gains == greatest) + 1
                    }
                    _ => 0..count,
                }
            };
            corners.extend(intervals.iter().map(vertices).multi_cartesian_product().take(MOST + 1));
            if corners.len() > MOST {
                return Err(too_many(program, intervals));
            }
        }
    }
    if corners.is_empty() {
        corners.insert(vec![0; intervals.len()]);
    }
    Ok(corners.into_iter().collect())
}

fn too_many(program: &GroundProgram, intervals: &[Interval]) -> Error {
    Error::limit(format!("the intervals have more than {MOST} combinations of ends that --samples would have to try"))
        .at(program.choices[intervals[0].0].origin)
        .note("one end is enough only for a label that pushes the query one way, and not the evidence,\nin a stratified program without constraints")
        .help("leave out --samples, or give some of the labels precise values")
}

fn node(atom: AtomId, positive: bool) -> u32 {
    2 * atom.0 + u32::from(!positive)
}

/// Leads from the truth or the falsity of an atom to those that can help to bring it about.
fn influence(program: &GroundProgram) -> Lists<u32> {
    let pairs = program.rules.iter().flat_map(|rule| rule.head.iter().cartesian_product(&rule.body));
    let edges = pairs.flat_map(|(&head, literal)| {
        [true, false].map(|sign| (node(head, sign), node(literal.atom(), literal.is_positive() == sign)))
    });
    Lists::group(2 * program.names.len(), edges)
}

/// Collects the nodes that can help a formula to be true if `signs[0]`, and to be false if `signs[1]`.
fn signed_atoms(formula: &Formula<AtomId>, signs: [bool; 2], nodes: &mut Vec<u32>) {
    match formula {
        Formula::Atom(atom) => nodes.extend([0, 1].into_iter().filter(|&i| signs[i]).map(|i| node(*atom, i == 0))),
        Formula::Not(inner) => signed_atoms(inner, [signs[1], signs[0]], nodes),
        Formula::And(parts) | Formula::Or(parts) => parts.iter().for_each(|part| signed_atoms(part, signs, nodes)),
        Formula::Iff(sides) => sides.iter().for_each(|side| signed_atoms(side, [true, true], nodes)),
    }
}
