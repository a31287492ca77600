//! Carries out a plan. A run can pause after any pair of rows, so that several can race.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::bits::{Key, PROBED, unpack};
use super::family::{Families, Family};
use super::leaf::{Leaves, mark};
use super::plan::{Layout, Plan};
use super::rows::{Row, RowSet};
use super::tree::NodeId;
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, Diagrams};
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::compile::evaluate::tape::{Product, Step, Tape};
use crate::compile::network::Var;

/// The store is compacted between joins once it holds this many nodes more than twice the live ones.
const GARBAGE: usize = if cfg!(test) { 8 } else { 1 << 17 };
/// The work between two looks at the limits.
const STRIDE: u64 = if cfg!(test) { 4 } else { 1 << 14 };
const NONE: u32 = u32::MAX;

struct Table {
    rows: Vec<Row>,
    /// The tape's cell for the weight of the first row.
    first: u32,
}

impl Table {
    fn cells(&self) -> Range<u32> {
        self.first..self.first + self.rows.len() as u32
    }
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
    pub plan: Plan<'a>,
    families: Families,
    live: usize,
    /// The results of joins that no later join has used yet.
    tables: FxHashMap<NodeId, Table>,
    joining: Option<Joining>,
    tape: Tape,
    pairs: u64,
}

/// A finished run.
pub struct Eliminated {
    pub tape: Tape,
    /// For each row that is left: its cell, its columns, and its stable models over the kept guesses.
    pub rows: Vec<(u32, Key, Bdd)>,
    pub diagrams: Diagrams,
    pub layout: Layout,
    pub work: u64,
}

impl Eliminated {
    pub fn value(&self, key: Key, column: Var) -> u32 {
        unpack(self.layout.bits[column], key)
    }

    pub fn is_probed(key: Key) -> bool {
        key & PROBED != 0
    }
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

    /// A count that stands for time, and is the same on every machine.
    pub fn work(&self) -> u64 {
        self.pairs + self.families.work()
    }

    pub fn progress(&self) -> (usize, usize) {
        (self.tape.steps.len(), self.plan.joins.len())
    }

    pub fn is_done(&self) -> bool {
        self.tape.steps.len() == self.plan.joins.len()
    }

    /// About how much memory the run holds, with room for its next growth.
    pub fn bytes(&self) -> u64 {
        let joining =
            self.joining.iter().map(|join| join.left.rows.len() + join.right.rows.len() + 2 * join.output.rows.len());
        let rows: usize = self.tables.values().map(|table| table.rows.len()).chain(joining).sum();
        (40 * rows + 40 * self.families.size() + 12 * self.tape.products.len() + 32 * self.tape.cells as usize) as u64
    }

    /// Works until done, or until the work reaches `limit` or passes `record`.
    pub fn advance(&mut self, limit: u64, record: &AtomicU64, budget: &Budget) -> Result<()> {
        let room = limit.saturating_sub(self.work()).min(budget_nodes(limit, budget)) as usize;
        while !self.is_done() && self.work() < limit && self.work() <= record.load(Relaxed) {
            budget.check()?;
            budget.progress(|| format!("compiling: join {} of {}", self.tape.steps.len(), self.plan.joins.len()));
            if self.tape.cells > 1 << 31 {
                return Err(Error::limit("the tables have more than the limit of 2^31 rows"));
            }
            self.families.diagrams.limit(self.families.diagrams.size() + room.max(STRIDE as usize));
            let pause = self.work() + STRIDE;
            while !self.is_done() && self.work() < pause {
                if self.step(pause).is_none() {
                    // One diagram outgrew the whole round. It starts again in the next.
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Goes on with the next join until it ends or the work reaches `pause`. Nothing if the store filled up.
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
        let table = Table { rows: join.output.rows, first: self.tape.cells };
        self.tape.cells = table.cells().end;
        self.tape.steps.push(Step {
            left: join.left.cells(),
            right: join.right.cells(),
            output: table.cells(),
            end: self.tape.products.len(),
        });
        self.tables.insert(NodeId::new(self.plan.network.factors.len() + 1 + number), table);
        if self.families.size() > 2 * self.live + GARBAGE && !self.is_done() {
            self.families.keep(self.tables.values_mut().flat_map(|table| &mut table.rows).map(|row| &mut row.family));
            self.live = self.families.size() + self.tables.values().map(|table| table.rows.len()).sum::<usize>();
        }
        Some(())
    }

    fn start(&mut self, number: usize) -> Option<Joining> {
        let (network, operands) = (&*self.plan.network, self.plan.joins[number].operands);
        let mut leaves = Leaves { network, layout: &self.plan.layout, families: &mut self.families };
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
                self.tape.end_leaf(set.rows.len() as u32);
                Table { rows: set.rows, first }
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

    /// Whether the join is finished. Nothing if the store filled up.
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
                    let (left, right) = (join.left.first + join.cursor.0 as u32, join.right.first + partner);
                    self.tape.products.push(Product { left, right, output });
                }
                partner = join.links[partner as usize];
            }
            join.cursor = (join.cursor.0 + 1, None);
        }
        Some(true)
    }

    pub fn finish(mut self) -> Eliminated {
        let rows = self.tables.values().flat_map(|table| table.rows.iter().zip(table.cells()));
        let rows = rows.map(|(row, cell)| (cell, row.key, self.families.members(&row.family)[0].guesses)).collect();
        self.families.diagrams.limit(usize::MAX);
        Eliminated {
            work: self.work(),
            tape: self.tape,
            rows,
            diagrams: self.families.diagrams,
            layout: self.plan.layout,
        }
    }
}

/// The nodes that one operation may add. Small rounds are not worth asking the system.
fn budget_nodes(limit: u64, budget: &Budget) -> u64 {
    if limit < 1 << 22 { limit } else { budget.free_memory() / 100 }
}
