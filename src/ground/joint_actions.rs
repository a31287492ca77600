//! The joint actions that the constraints on actions alone allow.
//!
//! "At most two of these 100 action fluents" leaves 5,051 of 2^100 subsets. The constraints become one decision
//! diagram, whose paths are listed. The list then takes their place, so no step evaluates them again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::program::{AtomId, GroundProgram, Rule, RuleId};
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::error::Result;
use crate::base::graph::{Components, Csr, reachable};
use crate::base::id::{Id, IdVec};

/// The most joint actions that are listed, and the most that are if they are over half of all subsets.
const MOST_LISTED: f64 = (1 << 20) as f64;
const FEW: f64 = 4096.0;
const MOST_NODES: usize = 1 << 22;

/// Lists the joint actions of a process in place of those constraints, unless they are too many, or nearly all.
pub fn list(program: &mut GroundProgram, budget: &Budget) -> Result<()> {
    let process = &program.process;
    let mut diagram = Diagram::default();
    diagram.manager.limit(MOST_NODES);
    let Some((allowed, constraints)) = diagram.of_constraints(program, budget)? else { return Ok(()) };
    process.action_fluents.iter().for_each(|&atom| _ = diagram.level(atom));
    let (subsets, actions) =
        (diagram.count(allowed, diagram.atoms.len(), &mut FxHashMap::default()), process.actions.len());
    let all = 2f64.powi(diagram.atoms.len() as i32);
    let is_worth_it = subsets < all && (subsets <= FEW || 2.0 * subsets <= all);
    if !is_worth_it || subsets == 0.0 || subsets * actions.max(1) as f64 > MOST_LISTED {
        return Ok(());
    }
    let mut listed = Csr::default();
    diagram.each_path(allowed, diagram.atoms.len(), &mut Vec::new(), &mut |fluents| {
        match actions {
            0 => listed.push(fluents.iter().copied()),
            _ => process.actions.iter().for_each(|&action| listed.push(fluents.iter().copied().chain([action]))),
        }
        budget.check()
    })?;
    program.process.joint_actions = Some(listed);
    let rules = std::mem::take(&mut program.rules).into_iter().enumerate();
    let is_kept = |position: usize| constraints.binary_search(&RuleId::new(position)).is_err();
    program.rules = rules.filter(|&(position, _)| is_kept(position)).map(|(_, rule)| rule).collect();
    Ok(())
}

#[derive(Default)]
struct Diagram {
    manager: BddManager,
    /// The action fluents in the order in which rules read them. The last is on top, where a chain adds it quickly.
    atoms: indexmap::IndexSet<AtomId>,
}

/// The level of the action fluent at a position.
fn level_at(position: usize) -> u32 {
    u32::MAX - 1 - position as u32
}

impl Diagram {
    fn level(&mut self, atom: AtomId) -> u32 {
        level_at(self.atoms.insert_full(atom).0)
    }

    /// The constraints that only action fluents matter to, and where they hold, unless that diagram is too large.
    fn of_constraints(&mut self, program: &GroundProgram, budget: &Budget) -> Result<Option<(Bdd, Vec<RuleId>)>> {
        let heads = program.rules.entries().flat_map(|(id, rule)| rule.head.iter().map(move |atom| (atom.0, id)));
        let rules_of: Csr<RuleId> = Csr::group(program.names.len(), heads);
        let read = |rule: &Rule| rule.body.iter().map(|literal| literal.atom().0).collect_vec();
        let mut reads = Csr::default();
        rules_of.iter().for_each(|rules| reads.push(rules.iter().flat_map(|&rule| read(&program.rules[rule]))));
        let order = Components::new(&reads).members;

        // An atom on a cycle reads one that is not marked yet, and so stays unmarked.
        let mut is_of_actions = IdVec::filled(false, program.names.len());
        program.process.action_fluents.iter().for_each(|&atom| is_of_actions[atom] = true);
        let reads_actions = |rule: &Rule, marked: &IdVec<AtomId, bool>| {
            let is_normal = rule.head.len() <= 1 && !rule.is_choice && rule.weight_body.is_none();
            is_normal && rule.body.iter().all(|literal| marked[literal.atom()])
        };
        let derived = || order.iter().flatten().map(|&atom| AtomId(atom)).filter(|it| !rules_of[it.index()].is_empty());
        for atom in derived() {
            let rules = &rules_of[atom.index()];
            is_of_actions[atom] = rules.iter().all(|&rule| reads_actions(&program.rules[rule], &is_of_actions));
        }
        let is_wanted = |(_, rule): &(RuleId, &Rule)| rule.head.is_empty() && reads_actions(rule, &is_of_actions);
        let (ids, constraints): (Vec<RuleId>, Vec<&Rule>) = program.rules.entries().filter(is_wanted).unzip();
        let is_needed = reachable(&reads, constraints.iter().flat_map(|rule| read(rule)));

        let mut functions = FxHashMap::default();
        for atom in derived().filter(|atom| is_needed[atom.index()]) {
            budget.check()?;
            let bodies =
                rules_of[atom.index()].iter().map(|&rule| self.body(&program.rules[rule], &functions)).collect();
            functions.insert(atom, self.manager.any(bodies));
        }
        let bodies = constraints.iter().map(|rule| self.body(rule, &functions)).collect();
        let broken = self.manager.any(bodies);
        let allowed = self.manager.not(broken);
        Ok((!self.manager.is_full()).then_some((allowed, ids)))
    }

    fn body(&mut self, rule: &Rule, functions: &FxHashMap<AtomId, Bdd>) -> Bdd {
        let mut literals = Vec::new();
        for literal in &rule.body {
            let holds = functions.get(&literal.atom()).copied().unwrap_or_else(|| {
                let level = self.level(literal.atom());
                self.manager.literal(level, true)
            });
            literals.push(if literal.is_positive() { holds } else { self.manager.not(holds) });
        }
        self.manager.all(literals)
    }

    /// The number of subsets of the first `length` action fluents that a function of them allows.
    fn count(&self, function: Bdd, length: usize, known: &mut FxHashMap<Bdd, f64>) -> f64 {
        if function == Bdd::FALSE {
            return 0.0;
        }
        let node = self.manager.node(function);
        // A constant is at the last level, and reads none.
        let read = (u32::MAX - node.level) as usize;
        let own = known.get(&function).copied().unwrap_or_else(|| match read {
            0 => 1.0,
            _ => self.count(node.low, read - 1, known) + self.count(node.high, read - 1, known),
        });
        known.insert(function, own);
        own * 2f64.powi((length - read) as i32)
    }

    /// Visits those subsets, each added to `taken`.
    fn each_path(
        &self,
        mut function: Bdd,
        length: usize,
        taken: &mut Vec<AtomId>,
        visit: &mut impl FnMut(&[AtomId]) -> Result<()>,
    ) -> Result<()> {
        for position in (0..length).rev() {
            let (without, with) = self.manager.cofactors(function, level_at(position));
            if with != Bdd::FALSE {
                taken.push(self.atoms[position]);
                self.each_path(with, position, taken, visit)?;
                taken.pop();
            }
            if without == Bdd::FALSE {
                return Ok(());
            }
            function = without;
        }
        visit(taken)
    }
}
