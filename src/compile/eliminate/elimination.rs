//! Carries out a plan. It can pause after any pair of rows.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::family::{Families, Family};
use super::leaf::{Leaves, indicator};
use super::plan::EliminationPlan;
use super::rows::{Row, RowSet};
use super::tree::TreeNodeId;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::compile::arithmetic::{ArithmeticCircuit, Product};
use crate::compile::compiler::{Compilation, Compiler, Turn};
use crate::compile::layout::{INDICATED, Key};
use crate::compile::network::Factor;

const NONE: u32 = u32::MAX;

struct RowTable {
    rows: Vec<Row>,
    /// The circuit's nodes for their weights.
    nodes: Range<u32>,
}

/// A hash join under way.
struct HashJoin {
    left: RowTable,
    right: RowTable,
    /// The first right row with given shared columns, and for each right row the next such.
    heads: FxHashMap<Key, u32>,
    links: Vec<u32>,
    output: RowSet,
    /// The next left row, and its next partner if it has been started.
    cursor: (usize, Option<u32>),
}

pub struct Elimination<'a> {
    plan: EliminationPlan<'a>,
    families: Families,
    /// The size of the diagrams and tables after the last garbage collection.
    live: usize,
    /// The results of joins that no later join has used yet.
    tables: FxHashMap<TreeNodeId, RowTable>,
    joining: Option<HashJoin>,
    circuit: ArithmeticCircuit,
    pairs: u64,
}

impl<'a> Elimination<'a> {
    pub fn new(plan: EliminationPlan<'a>) -> Elimination<'a> {
        Elimination {
            plan,
            families: Families::default(),
            live: 0,
            tables: FxHashMap::default(),
            joining: None,
            circuit: ArithmeticCircuit::default(),
            pairs: 0,
        }
    }

    /// Goes on with the next join until it ends or the work reaches `pause`. `None` if it was interrupted.
    fn step(&mut self, pause: u64) -> Option<()> {
        let number = self.circuit.layers.len();
        let mut join = match self.joining.take() {
            Some(join) => join,
            None => self.start(number)?,
        };
        let finished = self.pair(&mut join, number, pause);
        if finished != Some(true) {
            self.joining = Some(join);
            return finished.map(drop);
        }
        let nodes = self.circuit.end_layer(join.left.nodes, join.right.nodes, join.output.rows.len() as u32);
        let table = RowTable { rows: join.output.rows, nodes };
        self.tables.insert(TreeNodeId::new(self.plan.network.factors.len() + 1 + number), table);
        Some(())
    }

    fn has_garbage(&self) -> bool {
        self.joining.is_none() && self.families.size() > 2 * self.live + self.plan.network.tuning.garbage_nodes
    }

    fn collect_garbage(&mut self) {
        if self.has_garbage() {
            self.families.keep(self.tables.values_mut().flat_map(|table| &mut table.rows).map(|row| &mut row.family));
            self.live = self.families.size() + self.tables.values().map(|table| table.rows.len()).sum::<usize>();
        }
    }

    fn start(&mut self, number: usize) -> Option<HashJoin> {
        let (network, operands) = (&*self.plan.network, self.plan.joins[number].operands);
        let mut leaves =
            Leaves { network, layout: &self.plan.layout, families: &mut self.families, tests: FxHashMap::default() };
        let entries = operands.map(|operand| match network.factors.get(operand.index()) {
            Some(factor) => leaves.rows(factor),
            None => vec![(Row { key: 0, family: Family::ANY }, &[][..])],
        });
        if self.families.diagrams.is_full() {
            return None;
        }
        let [left, right] = [0, 1].map(|side| {
            self.tables.remove(&operands[side]).unwrap_or_else(|| {
                let (mut set, first) = (RowSet::default(), self.circuit.nodes);
                for &(row, draws) in &entries[side] {
                    self.circuit.add_term(first + set.insert(row), draws);
                }
                let factor = network.factors.get(operands[side].index());
                for (row, node) in set.rows.iter().zip(first..) {
                    self.circuit
                        .indicators
                        .extend(factor.and_then(|factor| indicator(network, &self.plan.layout, factor, row.key, node)));
                }
                RowTable { nodes: self.circuit.end_leaf(set.rows.len() as u32), rows: set.rows }
            })
        });
        let (mut heads, mut links) = (FxHashMap::default(), vec![NONE; right.rows.len()]);
        for (position, row) in right.rows.iter().enumerate().rev() {
            links[position] = heads.insert(row.key & self.plan.joins[number].shared, position as u32).unwrap_or(NONE);
        }
        self.pairs += 8 + right.rows.len() as u64;
        let output = RowSet::for_join(&left.rows, &right.rows, &self.plan.joins[number], self.plan.network.tuning);
        Some(HashJoin { left, right, heads, links, output, cursor: (0, None) })
    }

    /// Whether the join is finished. `None` if it was interrupted.
    fn pair(&mut self, join: &mut HashJoin, number: usize, pause: u64) -> Option<bool> {
        let planned = &self.plan.joins[number];
        let cube = self.families.diagrams.cube(planned.quantified.clone());
        while let Some(&left) = join.left.rows.get(join.cursor.0) {
            let first = || join.heads.get(&(left.key & planned.shared)).copied().unwrap_or(NONE);
            let mut partner = join.cursor.1.unwrap_or_else(first);
            while let Some(&right) = join.right.rows.get(partner as usize) {
                if self.pairs + self.families.work() >= pause {
                    join.cursor.1 = Some(partner);
                    return Some(false);
                }
                self.pairs += 1;
                let allowed = left.key & right.key & INDICATED == 0;
                let family = if allowed { self.families.join(left.family, right.family, cube) } else { None };
                if self.families.diagrams.is_full() {
                    join.cursor.1 = Some(partner);
                    return None;
                }
                if let Some(family) = family {
                    let output = self.circuit.nodes
                        + join.output.insert(Row { key: (left.key | right.key) & !planned.summed, family });
                    let (left, right) =
                        (join.left.nodes.start + join.cursor.0 as u32, join.right.nodes.start + partner);
                    self.circuit.products.push(Product { left, right, output });
                }
                partner = join.links[partner as usize];
            }
            join.cursor = (join.cursor.0 + 1, None);
        }
        Some(true)
    }
}

impl Compiler for Elimination<'_> {
    fn advance(&mut self, turn: &Turn) -> Result<()> {
        while !self.is_done() && turn.allows(self.work())? {
            turn.budget
                .progress(|| format!("compiling: join {} of {}", self.circuit.layers.len(), self.plan.joins.len()));
            self.circuit.check_room(self.joining.as_ref().map_or(0, |join| join.output.rows.len()))?;
            self.collect_garbage();
            let work = self.work();
            turn.guard(&mut self.families.diagrams, work);
            while !self.is_done() && self.work() < work + turn.tuning.join_stride {
                if self.step(work + turn.tuning.join_stride).is_none() {
                    // One diagram outlasted the turn. It starts again in the next.
                    return turn.budget.check();
                }
                if self.has_garbage() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.circuit.layers.len() == self.plan.joins.len()
    }

    fn work(&self) -> u64 {
        self.pairs + self.families.work()
    }

    fn progress(&self) -> f64 {
        self.circuit.layers.len() as f64 / self.plan.joins.len() as f64
    }

    fn bytes(&self) -> u64 {
        let joining =
            self.joining.iter().map(|join| join.left.rows.len() + join.right.rows.len() + 2 * join.output.rows.len());
        let rows: usize = self.tables.values().map(|table| table.rows.len()).chain(joining).sum();
        40 * (rows + self.families.size()) as u64 + self.circuit.bytes()
    }

    fn finish(self: Box<Self>, budget: &Budget) -> Compilation {
        let (work, EliminationPlan { network, layout, heuristic, width, .. }) = (self.work(), self.plan);
        let factors = network.factors.len();
        budget.statistic("compiled", format_args!("{factors} factors by {heuristic:?}, width {width}, work {work}"));
        let rows = self.tables.values().flat_map(|table| table.rows.iter().zip(table.nodes.clone()));
        let roots = rows.map(|(row, node)| (node, row.key, self.families.members(&row.family)[0].guesses)).collect();
        let marginals = network.factors.iter().filter_map(|factor| match factor {
            Factor::Marginal { query, .. } => Some(*query),
            _ => None,
        });
        Compilation {
            circuit: self.circuit,
            roots,
            diagrams: self.families.diagrams,
            layout,
            marginals: marginals.collect(),
            work,
        }
    }
}
