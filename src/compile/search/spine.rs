//! The *spine* of a circuit: the chain of layers, each the left operand of the next, that takes in the searched
//! choices. All other values are constants, and are multiplied into its edges. It is a layered graph like a decision
//! process, in which a node is a state and a vertex is an action.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;

use super::face::Face;
use crate::compile::arithmetic::{ArithmeticCircuit, Draw, Real, dot};
use crate::compile::parameters::Parameters;
use crate::ground::program::ChoiceId;

/// A product of the spine: `output += left * factor`, times the probability of `outcome`.
pub struct Edge<R> {
    pub left: usize,
    pub output: usize,
    pub factor: R,
    pub outcome: usize,
}

/// The edges of one join that draw the same choice, ordered by their left node.
pub struct SpineLayer<R> {
    /// The left nodes of its join, and the first of its output.
    pub left: Range<usize>,
    pub output: usize,
    /// The single vertex `[1]` for edges that draw no choice.
    pub vertices: Vec<Vec<R>>,
    pub edges: Vec<Edge<R>>,
    pub allowed: Allowed,
}

/// The part of a layer's credal set that a branch of the search allows.
#[derive(Clone)]
pub struct Allowed {
    pub vertices: Range<usize>,
    /// Present where the vertices are too many to list. The layer's one vertex is then the best for all rows together.
    pub face: Option<Face>,
}

pub struct Spine<R> {
    /// From the start to the roots.
    pub layers: Vec<SpineLayer<R>>,
    /// The nodes at the start, with their weights.
    pub start: Vec<(usize, R)>,
    /// The factor by which all final weights are too large.
    pub scale: R,
}

impl<R: Real> Spine<R> {
    /// `values` holds the values of everything off the spine, and `weight` those of the choices that are not `free`.
    pub fn new(
        circuit: &ArithmeticCircuit,
        values: &[R],
        parameters: &Parameters,
        free: impl Fn(ChoiceId) -> bool,
        weight: impl Fn(Draw) -> R,
    ) -> Spine<R> {
        let (mut layers, mut start) = (Vec::new(), circuit.layers.last().map_or(0..0, |layer| layer.output.clone()));
        for (number, layer) in circuit.layers.iter().enumerate().rev() {
            if layer.output != start || start.is_empty() {
                continue;
            }
            start = layer.left.clone();
            let leaf = circuit.leaves.binary_search_by_key(&layer.right.start, |leaf| leaf.0);
            let terms = leaf.map_or(0..0, |leaf| circuit.terms_of(leaf));
            // For each right node, its terms: a free draw if there is one, and the product of the rest.
            let mut parts = vec![Vec::new(); layer.right.len()];
            if terms.clone().any(|term| circuit.draws[term].iter().any(|draw| free(draw.choice))) {
                for term in terms {
                    let (drawn, fixed): (Vec<Draw>, Vec<_>) =
                        circuit.draws[term].iter().partition(|draw| free(draw.choice));
                    let factor = fixed.into_iter().fold(R::one(), |product, draw| product.times(&weight(draw)));
                    parts[(circuit.terms[term] - layer.right.start) as usize].push((drawn.first().copied(), factor));
                }
            } else {
                parts = layer.right.clone().map(|node| vec![(None, values[node as usize].clone())]).collect();
            }
            let edges = circuit.products_of(number).iter().flat_map(|product| {
                parts[(product.right - layer.right.start) as usize].iter().map(|(draw, factor)| {
                    let (left, output, factor) = (product.left as usize, product.output as usize, factor.clone());
                    let outcome = draw.map_or(0, |draw| draw.outcome as usize);
                    (draw.map(|draw| draw.choice), Edge { left, output, factor, outcome })
                })
            });
            for (choice, edges) in &edges.sorted_by_key(|(choice, _)| *choice).chunk_by(|(choice, _)| *choice) {
                let vertices =
                    choice.map_or(vec![vec![R::one()]], |choice| R::vertices(parameters.of(choice)).to_vec());
                let (left, output) = (layer.left.start as usize..layer.left.end as usize, layer.output.start as usize);
                let face = choice.and_then(|choice| parameters.of(choice).unlisted.clone()).map(Face::new);
                layers.push(SpineLayer {
                    left,
                    output,
                    allowed: Allowed { vertices: 0..vertices.len(), face },
                    vertices,
                    edges: edges.map(|(_, one)| one).collect(),
                });
            }
        }
        layers.reverse();
        let start = start.map(|node| (node as usize, values[node as usize].clone())).collect();
        Spine { layers, start, scale: R::one() }.without_fractions()
    }

    /// Scales each join so that its numbers are integers. Then exact arithmetic has no divisors to take out.
    fn without_fractions(mut self) -> Spine<R> {
        self.scale = scale_to_integers(self.start.iter_mut().map(|(_, weight)| weight).collect());
        for join in self.layers.chunk_by_mut(|a, b| a.left == b.left) {
            for layer in join.iter_mut().filter(|layer| layer.allowed.face.is_none()) {
                let scale = scale_to_integers(layer.vertices.iter_mut().flatten().collect());
                layer.edges.iter_mut().for_each(|one| one.factor = one.factor.divided_by(&scale));
            }
            let factors = join.iter_mut().flat_map(|layer| &mut layer.edges).map(|one| &mut one.factor);
            self.scale = self.scale.times(&scale_to_integers(factors.collect()));
        }
        self
    }
}

impl<R: Real> SpineLayer<R> {
    pub fn rows(&self) -> impl Iterator<Item = &[Edge<R>]> {
        self.edges.chunk_by(|a, b| a.left == b.left)
    }

    /// The least that a unit of a row's weight adds to the bound.
    pub fn minimum(&self, row: &[Edge<R>], bounds: &[R]) -> R {
        let Some(face) = &self.allowed.face else {
            return self
                .by_vertex(row, bounds)
                .map(|(_, value)| value)
                .min_by(R::order)
                .expect("a layer allows a vertex");
        };
        let values = by_outcome(face, row, bounds);
        dot(face.minimise(&values).iter(), &values)
    }

    /// Moves each row's weight on under its own best vertex. Returns how much the bound would rise if all
    /// rows took one vertex, for each that is allowed: the least first.
    pub fn regrets(&mut self, values: &mut [R], bounds: &[R]) -> Vec<(usize, R)> {
        if let Some(face) = &self.allowed.face {
            let mut together = vec![R::zero(); face.outcomes()];
            for one in &self.edges {
                together[one.outcome].add_product(&values[one.left].times(&one.factor), &bounds[one.output]);
            }
            self.vertices = vec![face.minimise(&together)];
        }
        let mut regrets = self.allowed.vertices.clone().map(|vertex| (vertex, R::zero())).collect_vec();
        for row in self.rows() {
            let best = match &self.allowed.face {
                Some(face) => Cow::Owned(face.minimise(&by_outcome(face, row, bounds))),
                None if regrets.len() == 1 => Cow::Borrowed(&self.vertices[regrets[0].0]),
                None => Cow::Borrowed(
                    &self.vertices[self.by_vertex(row, bounds).min_by(|a, b| a.1.order(&b.1)).expect("a vertex").0],
                ),
            };
            if regrets.len() > 1 || self.allowed.face.is_some() {
                let least = row_value(row, &best, bounds).negated();
                for ((_, regret), (_, mut value)) in regrets.iter_mut().zip(self.by_vertex(row, bounds)) {
                    value.add(&least);
                    regret.add_product(&values[row[0].left], &value.magnitude());
                }
            }
            advance(row, &best, values);
        }
        regrets.sort_by(|a, b| a.1.order(&b.1));
        regrets
    }

    /// The outcomes to which the best vertex of some row gives another probability than the layer's vertex does.
    pub fn disputed<'a>(&'a self, face: &'a Face, bounds: &'a [R]) -> impl Iterator<Item = usize> {
        let best = self.rows().map(move |row| face.minimise(&by_outcome(face, row, bounds)));
        best.flat_map(move |best| (0..best.len()).filter(move |&outcome| best[outcome] != self.vertices[0][outcome]))
    }

    fn by_vertex<'a>(&'a self, row: &'a [Edge<R>], bounds: &'a [R]) -> impl Iterator<Item = (usize, R)> {
        self.allowed.vertices.clone().map(move |vertex| (vertex, row_value(row, &self.vertices[vertex], bounds)))
    }
}

/// What a unit of a row's weight adds to the bound under one vertex.
fn row_value<R: Real>(row: &[Edge<R>], masses: &[R], bounds: &[R]) -> R {
    let mut value = R::zero();
    row.iter().for_each(|one| value.add_product(&one.factor.times(&masses[one.outcome]), &bounds[one.output]));
    value
}

/// The same for each outcome, were it certain.
fn by_outcome<R: Real>(face: &Face, row: &[Edge<R>], bounds: &[R]) -> Vec<R> {
    let mut values = vec![R::zero(); face.outcomes()];
    row.iter().for_each(|one| values[one.outcome].add_product(&one.factor, &bounds[one.output]));
    values
}

/// Multiplies numbers by their common denominator, and returns that.
fn scale_to_integers<R: Real>(numbers: Vec<&mut R>) -> R {
    let common = R::denominator(numbers.iter().map(|number| &**number));
    numbers.into_iter().for_each(|number| *number = number.times(&common));
    common
}

/// Moves weight from left nodes to output nodes under one vertex.
pub fn advance<R: Real>(edges: &[Edge<R>], masses: &[R], values: &mut [R]) {
    for one in edges {
        let moved = values[one.left].times(&one.factor);
        values[one.output].add_product(&moved, &masses[one.outcome]);
    }
}
