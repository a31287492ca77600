//! A binary tree of joins over the factors. A variable is eliminated at the first join that has all
//! the factors that mention it.

use itertools::{EitherOrBoth, Itertools};
use smallvec::SmallVec;

use super::order::Forest;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec, id};
use crate::compile::layout::Key;
use crate::compile::network::{Factor, Network, Sort, Var};

id!(
    /// The factors in their order, then the table with one empty row, then the joins.
    pub TreeNodeId
);

pub struct TreeNode {
    pub operands: Option<[TreeNodeId; 2]>,
    /// Its variables in ascending order, each with the number of factors below that mention it.
    pub scope: SmallVec<[(Var, u32); 4]>,
    pub eliminated: SmallVec<[Var; 4]>,
    /// An estimate of its rows, as a power of two.
    size: f64,
}

pub struct Tree<'a> {
    pub network: &'a Network,
    pub nodes: IdVec<TreeNodeId, TreeNode>,
    /// The factors that mention each variable.
    mentions: Csr<TreeNodeId>,
    kept: IdVec<Var, bool>,
    /// An estimate of the pairs of rows that all the joins go through.
    pub cost: f64,
    /// The most bits that the columns of one table take.
    pub column_bits: f64,
}

impl<'a> Tree<'a> {
    /// Just the leaves.
    pub fn new(network: &'a Network) -> Tree<'a> {
        let leaf = |scope: &[Var], size| TreeNode {
            operands: None,
            scope: scope.iter().map(|&var| (var, 1)).collect(),
            eliminated: SmallVec::new(),
            size,
        };
        let mut nodes = IdVec::default();
        for factor in &network.factors {
            let scope = factor.scope();
            let columns: f64 = scope.iter().map(|&var| column_bits(network.sorts[var])).sum();
            let functional =
                matches!(factor, Factor::Gate { output, .. } if network.sorts[output.var] == Sort::new(2, true));
            let entries = if let Factor::Table(table) = factor { table.draws.len().max(1) as f64 } else { f64::MAX };
            nodes.push(leaf(&scope, entries.log2().min(columns - f64::from(functional))));
        }
        nodes.push(leaf(&[], 0.0));
        let mentions = nodes.entries().flat_map(|(id, node)| node.scope.iter().map(move |(var, _)| (var.0, id)));
        let mut kept = IdVec::filled(false, network.sorts.len());
        network.kept.iter().for_each(|&var| kept[var] = true);
        Tree { network, mentions: Csr::group(network.sorts.len(), mentions), nodes, kept, cost: 0.0, column_bits: 0.0 }
    }

    /// Joins, for each variable in turn, the tables that mention it. `None` if they cannot fit in a key.
    pub fn of_order(network: &'a Network, order: Vec<Var>, budget: &Budget) -> Result<Option<Tree<'a>>> {
        let mut tree = Tree::new(network);
        let (leaves, mut forest) = (tree.nodes.ids(), Forest::new(2 * tree.nodes.len()));
        for (var, count) in order.into_iter().zip(0u32..) {
            if count.is_multiple_of(64) {
                budget.check()?;
            }
            let bucket = tree.mentions[var.index()].iter().map(|leaf| TreeNodeId(forest.root(leaf.0))).collect();
            tree.join_all(bucket, &mut forest);
            if !tree.fits() {
                return Ok(None);
            }
        }
        let parts = leaves.filter(|&leaf| leaf != tree.unit()).map(|leaf| TreeNodeId(forest.root(leaf.0))).collect();
        let all = tree.join_all(parts, &mut forest).unwrap_or(tree.unit());
        if !tree.fits() {
            return Ok(None);
        }
        tree.join(all, tree.unit());
        Ok(Some(tree))
    }

    fn fits(&self) -> bool {
        self.column_bits < f64::from(Key::BITS)
    }

    pub fn unit(&self) -> TreeNodeId {
        TreeNodeId::new(self.network.factors.len())
    }

    fn join_all(&mut self, mut bucket: Vec<TreeNodeId>, forest: &mut Forest) -> Option<TreeNodeId> {
        bucket.sort_unstable_by(|&a, &b| self.nodes[a].size.total_cmp(&self.nodes[b].size).then(a.cmp(&b)));
        bucket.dedup();
        let mut join = |tree: &mut Tree, a: TreeNodeId, b: TreeNodeId| {
            let joined = if tree.nodes[a].size >= tree.nodes[b].size { tree.join(a, b) } else { tree.join(b, a) };
            [a, b].iter().for_each(|operand| forest.attach(operand.0, joined.0));
            joined
        };
        let (mut largest, mut small) = (bucket.pop()?, None);
        for next in bucket {
            self.fits().then_some(())?;
            small = Some(match small {
                Some(small) if self.stays_small(small, next) => join(self, small, next),
                Some(small) => {
                    largest = join(self, largest, small);
                    next
                }
                None => next,
            });
        }
        Some(small.map_or(largest, |small| join(self, largest, small)))
    }

    /// Rows that differ in their columns only meet their match, but those that differ in diagrams all meet.
    fn stays_small(&self, a: TreeNodeId, b: TreeNodeId) -> bool {
        let nodes = [&self.nodes[a], &self.nodes[b]];
        let plain = |node: &TreeNode| node.scope.iter().all(|&(var, _)| self.network.sorts[var].is_column());
        nodes.into_iter().filter(|node| !plain(node)).map(|node| node.size).sum::<f64>()
            <= self.network.tuning.small_table_bits
    }

    pub fn join(&mut self, left: TreeNodeId, right: TreeNodeId) -> TreeNodeId {
        let (a, b) = (&self.nodes[left], &self.nodes[right]);
        let (mut scope, mut eliminated, mut shared) = (SmallVec::new(), SmallVec::new(), 0.0);
        for entry in a.scope.iter().merge_join_by(&b.scope, |x, y| x.0.cmp(&y.0)) {
            if let EitherOrBoth::Both(&(var, _), _) = entry {
                shared += column_bits(self.network.sorts[var]);
            }
            let (var, count) = entry.map_any(|x| *x, |y| *y).reduce(|x, y| (x.0, x.1 + y.1));
            if count as usize == self.mentions[var.index()].len() && !self.kept[var] {
                eliminated.push(var);
            } else {
                scope.push((var, count));
            }
        }
        let pairs = (a.size + b.size - shared).max(a.size).max(b.size);
        let columns: f64 = scope.iter().map(|&(var, _)| column_bits(self.network.sorts[var])).sum();
        let size = pairs.min(self.capacity(&scope, columns));
        self.cost += pairs.exp2();
        self.column_bits = self.column_bits.max(columns);
        self.nodes.push(TreeNode { operands: Some([left, right]), scope, eliminated, size })
    }

    /// A rough count of the distinct rows over a scope whose columns take these bits, as a power of two.
    fn capacity(&self, scope: &[(Var, u32)], columns: f64) -> f64 {
        let sorts = || scope.iter().map(|&(var, _)| self.network.sorts[var]);
        let primed = sorts().filter(|&sort| sort == Sort::Primed).count() as f64;
        let guessed: u32 = sorts().filter(|sort| matches!(sort, Sort::Guess { .. })).map(Sort::bits).sum();
        columns + 1.5 * f64::from(guessed) + primed * (primed + 1.0).log2()
    }
}

fn column_bits(sort: Sort) -> f64 {
    match sort {
        Sort::Column { values: 2 } => 1.0,
        Sort::Column { values } => f64::from(values).log2(),
        _ => 0.0,
    }
}
