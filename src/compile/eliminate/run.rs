//! Carries out a plan. A run can pause after any pair of rows, so that several can race.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::family::{Families, Family};
use super::leaf::{Leaves, mark};
use super::plan::Plan;
use super::rows::{Row, RowSet};
use super::tree::NodeId;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::compile::evaluate::tape::{Product, Tape};
use crate::compile::layout::{Key, PROBED};
use crate::compile::network::Factor;
use crate::compile::runner::{Finished, Round, Runner, STRIDE};

/// The store is compacted between joins once it holds this many nodes more than twice the live ones.
const GARBAGE: usize = if cfg!(test) { 8 } else { 1 << 17 };
const NONE: u32 = u32::MAX;

struct Table {
    rows: Vec<Row>,
    /// The tape's cells for their weights.
    cells: Range<u32>,
}

/// A hash join under way.
struct Joining {
    left: Table,
    right: Table,
    /// The first right row with given shared columns, and for each right row the next such.
    heads: FxHashMap<Key, u32>,
    links: Vec<u32>,
    output: RowSet,
    /// The next left row, and its next partner if it has been started.
    cursor: (usize, Option<u32>),
}

pub struct Run<'a> {
    plan: Plan<'a>,
    families: Families,
    live: usize,
    /// The results of joins that no later join has used yet.
    tables: FxHashMap<NodeId, Table>,
    joining: Option<Joining>,
    tape: Tape,
    pairs: u64,
}

impl<'a> Run<'a> {
    pub fn new(plan: Plan<'a>) -> Run<'a> {
        Run {
            plan,
            families: Families::default(),
            live: 0,
            tables: FxHashMap::default(),
            joining: None,
            tape: Tape::default(),
            pairs: 0,
        }
    }

    /// Goes on with the next join until it ends or the work reaches `pause`. Nothing if it was broken off.
    fn step(&mut self, pause: u64) -> Option<()> {
        let number = self.tape.steps.len();
        let mut join = match self.joining.take() {
            Some(join) => join,
            None => self.start(number)?,
        };
        let finished = self.pair(&mut join, number, pause);
        if finished != Some(true) {
            self.joining = Some(join);
            return finished.map(drop);
        }
        let cells = self.tape.end_step(join.left.cells, join.right.cells, join.output.rows.len() as u32);
        let table = Table { rows: join.output.rows, cells };
        self.tables.insert(NodeId::new(self.plan.network.factors.len() + 1 + number), table);
        Some(())
    }

    fn has_garbage(&self) -> bool {
        self.joining.is_none() && self.families.size() > 2 * self.live + GARBAGE
    }

    fn collect_garbage(&mut self) {
        if self.has_garbage() {
            self.families.keep(self.tables.values_mut().flat_map(|table| &mut table.rows).map(|row| &mut row.family));
            self.live = self.families.size() + self.tables.values().map(|table| table.rows.len()).sum::<usize>();
        }
    }

    fn start(&mut self, number: usize) -> Option<Joining> {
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
                let (mut set, first) = (RowSet::default(), self.tape.cells);
                for &(row, draws) in &entries[side] {
                    self.tape.add_term(first + set.insert(row), draws);
                }
                let factor = network.factors.get(operands[side].index());
                for (row, cell) in set.rows.iter().zip(first..) {
                    self.tape
                        .marks
                        .extend(factor.and_then(|factor| mark(network, &self.plan.layout, factor, row.key, cell)));
                }
                Table { cells: self.tape.end_leaf(set.rows.len() as u32), rows: set.rows }
            })
        });
        let (mut heads, mut links) = (FxHashMap::default(), vec![NONE; right.rows.len()]);
        for (position, row) in right.rows.iter().enumerate().rev() {
            links[position] = heads.insert(row.key & self.plan.joins[number].shared, position as u32).unwrap_or(NONE);
        }
        self.pairs += 8 + right.rows.len() as u64;
        let output = RowSet::for_join(&left.rows, &right.rows, &self.plan.joins[number]);
        Some(Joining { left, right, heads, links, output, cursor: (0, None) })
    }

    /// Whether the join is finished. Nothing if it was broken off.
    fn pair(&mut self, join: &mut Joining, number: usize, pause: u64) -> Option<bool> {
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
                let allowed = left.key & right.key & PROBED == 0;
                let family = if allowed { self.families.join(left.family, right.family, cube) } else { None };
                if self.families.diagrams.is_full() {
                    join.cursor.1 = Some(partner);
                    return None;
                }
                if let Some(family) = family {
                    let output = self.tape.cells
                        + join.output.insert(Row { key: (left.key | right.key) & !planned.summed, family });
                    let (left, right) =
                        (join.left.cells.start + join.cursor.0 as u32, join.right.cells.start + partner);
                    self.tape.products.push(Product { left, right, output });
                }
                partner = join.links[partner as usize];
            }
            join.cursor = (join.cursor.0 + 1, None);
        }
        Some(true)
    }
}

impl Runner for Run<'_> {
    fn advance(&mut self, round: &Round) -> Result<()> {
        let round = round.shortened(if self.plan.is_long_shot { 1.0 / 8.0 } else { 1.0 });
        while !self.is_done() && round.allows(self.work())? {
            round.budget.progress(|| format!("compiling: join {} of {}", self.tape.steps.len(), self.plan.joins.len()));
            self.tape.check_room(self.joining.as_ref().map_or(0, |join| join.output.rows.len()))?;
            self.collect_garbage();
            let work = self.work();
            round.guard(&mut self.families.diagrams, work);
            while !self.is_done() && self.work() < work + STRIDE {
                if self.step(work + STRIDE).is_none() {
                    // One diagram outlasted the round. It starts again in the next.
                    return round.budget.check();
                }
                if self.has_garbage() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.tape.steps.len() == self.plan.joins.len()
    }

    fn work(&self) -> u64 {
        self.pairs + self.families.work()
    }

    fn progress(&self) -> f64 {
        self.tape.steps.len() as f64 / self.plan.joins.len() as f64
    }

    fn bytes(&self) -> u64 {
        let joining =
            self.joining.iter().map(|join| join.left.rows.len() + join.right.rows.len() + 2 * join.output.rows.len());
        let rows: usize = self.tables.values().map(|table| table.rows.len()).chain(joining).sum();
        40 * (rows + self.families.size()) as u64 + self.tape.bytes()
    }

    fn finish(self: Box<Self>, budget: &Budget) -> Finished {
        let (work, Plan { network, layout, heuristic, width, .. }) = (self.work(), self.plan);
        let factors = network.factors.len();
        budget.statistic("compiled", format_args!("{factors} factors by {heuristic:?}, width {width}, work {work}"));
        let rows = self.tables.values().flat_map(|table| table.rows.iter().zip(table.cells.clone()));
        let rows = rows.map(|(row, cell)| (cell, row.key, self.families.members(&row.family)[0].guesses)).collect();
        let marginals = network.factors.iter().filter_map(|factor| match factor {
            Factor::Marginal { query, .. } => Some(*query),
            _ => None,
        });
        Finished {
            tape: self.tape,
            rows,
            diagrams: self.families.diagrams,
            layout,
            marginals: marginals.collect(),
            work,
        }
    }
}
