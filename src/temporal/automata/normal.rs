//! LTL in negation normal form, simplified, with equal subformulas stored once.

use rustc_hash::FxHashMap;

use super::Letters;
use crate::base::diagram::Bdd;
use crate::base::id::{IdVec, id};
use crate::syntax::formula::Ltl;

id!(pub Normal);

pub const FALSE: Normal = Normal(0);
pub const TRUE: Normal = Normal(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A part with no temporal operator: the letters that satisfy it.
    Now(Bdd),
    And(Vec<Normal>),
    Or(Vec<Normal>),
    Next(Normal),
    Until(Normal, Normal),
    Release(Normal, Normal),
    /// `F<=k`, with k at least 1.
    Within(u32, Normal),
    /// `G<=k`, with k at least 1.
    During(u32, Normal),
}

/// What the syntax of a formula shows about it.
#[derive(Clone, Copy)]
pub struct Class {
    /// A word that fails it does so on a finite prefix.
    pub safety: bool,
    /// A word that satisfies it does so on a finite prefix.
    pub guarantee: bool,
    /// It equals `F` of itself.
    eventual: bool,
    /// It equals `G` of itself.
    universal: bool,
}

impl Class {
    fn meet(self, other: Class) -> Class {
        Class {
            safety: self.safety && other.safety,
            guarantee: self.guarantee && other.guarantee,
            eventual: self.eventual && other.eventual,
            universal: self.universal && other.universal,
        }
    }

    /// Whether no finite prefix matters to it, as with `G F a`.
    fn ignores_prefixes(self) -> bool {
        self.eventual && self.universal
    }
}

pub struct Formulas {
    nodes: IdVec<Normal, (Node, Class)>,
    known: FxHashMap<Node, Normal>,
    negations: FxHashMap<Normal, Normal>,
}

impl Formulas {
    pub fn new() -> Formulas {
        let mut formulas =
            Formulas { nodes: IdVec::default(), known: Default::default(), negations: Default::default() };
        formulas.add(Node::Now(Bdd::FALSE));
        formulas.add(Node::Now(Bdd::TRUE));
        formulas
    }

    pub fn node(&self, formula: Normal) -> &Node {
        &self.nodes[formula].0
    }

    pub fn class(&self, formula: Normal) -> Class {
        self.nodes[formula].1
    }

    pub fn read(&mut self, formula: &Ltl<usize>, letters: &mut Letters) -> Normal {
        let parts: Vec<Normal> = formula.parts().iter().map(|part| self.read(part, letters)).collect();
        match *formula {
            Ltl::Atom(atom) => self.add(Node::Now(letters.sets.literal(atom as u32, true))),
            Ltl::Not(_) => self.not(parts[0], letters),
            Ltl::And(_) => self.and(&parts, letters),
            Ltl::Or(_) => self.or(&parts, letters),
            Ltl::Iff(_) => {
                let negated = [self.not(parts[0], letters), self.not(parts[1], letters)];
                let cases = [self.and(&parts, letters), self.and(&negated, letters)];
                self.or(&cases, letters)
            }
            Ltl::Next(_) => self.next(parts[0]),
            Ltl::Finally(Some(steps), _) => self.within(steps, parts[0]),
            Ltl::Globally(Some(steps), _) => self.during(steps, parts[0]),
            Ltl::Finally(None, _) => self.until(TRUE, parts[0], letters),
            Ltl::Globally(None, _) => self.release(FALSE, parts[0], letters),
            Ltl::Until(bound, _) => self.bounded_until(bound, parts[0], parts[1], letters),
            Ltl::Release(bound, _) => self.bounded_release(bound, parts[0], parts[1], letters),
            Ltl::WeakUntil(bound, _) => {
                let either = self.or(&parts, letters);
                self.bounded_release(bound, parts[1], either, letters)
            }
        }
    }

    /// `f U<=k g` is `(f U g) & F<=k g`, since the first step with `g` serves both.
    fn bounded_until(&mut self, bound: Option<u32>, left: Normal, right: Normal, letters: &mut Letters) -> Normal {
        let unbounded = self.until(left, right, letters);
        let Some(steps) = bound else { return unbounded };
        let deadline = self.within(steps, right);
        self.and(&[unbounded, deadline], letters)
    }

    /// The dual: `f R<=k g` is `(f R g) | G<=k g`.
    fn bounded_release(&mut self, bound: Option<u32>, left: Normal, right: Normal, letters: &mut Letters) -> Normal {
        let unbounded = self.release(left, right, letters);
        let Some(steps) = bound else { return unbounded };
        let throughout = self.during(steps, right);
        self.or(&[unbounded, throughout], letters)
    }

    pub fn not(&mut self, formula: Normal, letters: &mut Letters) -> Normal {
        if let Some(&negation) = self.negations.get(&formula) {
            return negation;
        }
        let node = self.node(formula).clone();
        let parts: Vec<Normal> = node.parts().into_iter().map(|part| self.not(part, letters)).collect();
        let negation = match node {
            Node::Now(set) => self.add(Node::Now(letters.sets.not(set))),
            Node::And(_) => self.or(&parts, letters),
            Node::Or(_) => self.and(&parts, letters),
            Node::Next(_) => self.next(parts[0]),
            Node::Until(..) => self.release(parts[0], parts[1], letters),
            Node::Release(..) => self.until(parts[0], parts[1], letters),
            Node::Within(steps, _) => self.during(steps, parts[0]),
            Node::During(steps, _) => self.within(steps, parts[0]),
        };
        self.negations.insert(formula, negation);
        negation
    }

    pub fn and(&mut self, parts: &[Normal], letters: &mut Letters) -> Normal {
        self.junction(true, parts, letters)
    }

    fn or(&mut self, parts: &[Normal], letters: &mut Letters) -> Normal {
        self.junction(false, parts, letters)
    }

    pub fn within(&mut self, steps: u32, inner: Normal) -> Normal {
        if steps == 0 || self.class(inner).eventual { inner } else { self.add(Node::Within(steps, inner)) }
    }

    pub fn during(&mut self, steps: u32, inner: Normal) -> Normal {
        if steps == 0 || self.class(inner).universal { inner } else { self.add(Node::During(steps, inner)) }
    }

    fn next(&mut self, inner: Normal) -> Normal {
        if self.class(inner).ignores_prefixes() { inner } else { self.add(Node::Next(inner)) }
    }

    pub fn until(&mut self, left: Normal, right: Normal, letters: &mut Letters) -> Normal {
        match *self.node(right) {
            _ if left == FALSE || left == right || self.class(right).eventual => Some(right),
            Node::Until(_, inner) if left == TRUE => Some(self.until(TRUE, inner, letters)),
            _ if left == TRUE => self.lift(right, letters, |all, rest, letters| all.until(TRUE, rest, letters)),
            _ => None,
        }
        .unwrap_or_else(|| self.add(Node::Until(left, right)))
    }

    pub fn release(&mut self, left: Normal, right: Normal, letters: &mut Letters) -> Normal {
        match *self.node(right) {
            _ if left == TRUE || left == right || self.class(right).universal => Some(right),
            Node::Release(_, inner) if left == FALSE => Some(self.release(FALSE, inner, letters)),
            _ if left == FALSE => self.lift(right, letters, |all, rest, letters| all.release(FALSE, rest, letters)),
            _ => None,
        }
        .unwrap_or_else(|| self.add(Node::Release(left, right)))
    }

    /// Takes the parts that ignore prefixes out from under `F` or `G`: `G(a | F G b)` is `G a | F G b`.
    fn lift(
        &mut self,
        inner: Normal,
        letters: &mut Letters,
        operator: fn(&mut Self, Normal, &mut Letters) -> Normal,
    ) -> Option<Normal> {
        let (all, parts) = match self.node(inner) {
            Node::And(parts) => (true, parts),
            Node::Or(parts) => (false, parts),
            _ => return None,
        };
        let (mut lifted, rest): (Vec<_>, Vec<_>) = parts.iter().partition(|&&part| self.class(part).ignores_prefixes());
        if lifted.is_empty() {
            return None;
        }
        let rest = self.junction(all, &rest, letters);
        lifted.push(operator(self, rest, letters));
        Some(self.junction(all, &lifted, letters))
    }

    /// The conjunction if `all`, else the disjunction: flat, sorted, and with no part that another makes needless.
    fn junction(&mut self, all: bool, parts: &[Normal], letters: &mut Letters) -> Normal {
        let (mut pools, mut kept) = (<[Vec<Bdd>; 3]>::default(), Vec::new());
        for &part in parts.iter().flat_map(|part| self.flat(all, part)) {
            match self.pool(all, part) {
                Some((depth, set)) => pools[depth].push(set),
                None => kept.push(part),
            }
        }
        for (depth, sets) in pools.into_iter().enumerate() {
            let set = if all { letters.sets.all(sets) } else { letters.sets.any(sets) };
            if set == Bdd::constant(!all) {
                return if all { FALSE } else { TRUE };
            }
            if set != Bdd::constant(all) {
                let now = self.add(Node::Now(set));
                kept.push([all, !all][..depth].iter().fold(now, |inner, &always| {
                    self.add(if always { Node::Release(FALSE, inner) } else { Node::Until(TRUE, inner) })
                }));
            }
        }
        if kept.is_empty() {
            return if all { TRUE } else { FALSE };
        }
        kept.sort_unstable();
        kept.dedup();
        let covers = |other, part| if all { self.forces(other, part) } else { self.forces(part, other) };
        let needed = |&part: &Normal| !kept.iter().any(|&other| other != part && covers(other, part));
        match kept.iter().copied().filter(needed).collect::<Vec<_>>() {
            kept if kept.len() == 1 => kept[0],
            kept => self.add(if all { Node::And(kept) } else { Node::Or(kept) }),
        }
    }

    /// The number of operators over the letters of a part that joins others of its form. Those are `f`, `G f` and
    /// `F G f` in a conjunction, and `f`, `F f` and `G F f` in a disjunction.
    fn pool(&self, all: bool, part: Normal) -> Option<(usize, Bdd)> {
        let (inner, always) = match *self.node(part) {
            Node::Now(set) => return Some((0, set)),
            Node::Release(FALSE, inner) => (inner, true),
            Node::Until(TRUE, inner) => (inner, false),
            _ => return None,
        };
        match (self.node(inner), always == all) {
            (&Node::Now(set), true) => Some((1, set)),
            (Node::Release(..) | Node::Until(..), false) => match self.pool(all, inner)? {
                (1, set) => Some((2, set)),
                _ => None,
            },
            _ => None,
        }
    }

    fn flat<'a>(&'a self, all: bool, formula: &'a Normal) -> &'a [Normal] {
        match self.node(*formula) {
            Node::And(parts) if all => parts,
            Node::Or(parts) if !all => parts,
            _ => std::slice::from_ref(formula),
        }
    }

    /// Whether the first formula plainly implies the second.
    pub fn implies(&self, strong: Normal, weak: Normal) -> bool {
        let forced = |&part: &Normal| self.flat(true, &strong).iter().any(|&other| self.forces(other, part));
        weak == TRUE || self.flat(true, &weak).iter().all(forced)
    }

    /// Implication in one step. A tableau may forget `weak`, since expanding `strong` keeps track of all that it owes.
    fn forces(&self, strong: Normal, weak: Normal) -> bool {
        match (self.node(strong), self.node(weak)) {
            _ if strong == weak => true,
            (Node::Within(few, one), Node::Within(many, other)) if one == other => few <= many,
            (Node::During(many, one), Node::During(few, other)) if one == other => few <= many,
            (_, &Node::Within(_, inner)) if inner == strong => true,
            (Node::Release(_, inner) | Node::During(_, inner), _) => self.flat(true, inner).contains(&weak),
            _ => false,
        }
    }

    fn add(&mut self, node: Node) -> Normal {
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let everything = Class { safety: true, guarantee: true, eventual: true, universal: true };
        let shared = node.parts().into_iter().fold(everything, |class, part| class.meet(self.class(part)));
        let class = match node {
            Node::Now(set) => Class { eventual: set.is_constant(), universal: set.is_constant(), ..shared },
            Node::Until(left, _) => Class { safety: false, eventual: left == TRUE, ..shared },
            Node::Release(left, _) => Class { guarantee: false, universal: left == FALSE, ..shared },
            _ => shared,
        };
        let formula = self.nodes.push((node.clone(), class));
        self.known.insert(node, formula);
        formula
    }
}

impl Node {
    fn parts(&self) -> Vec<Normal> {
        match *self {
            Node::Now(_) => Vec::new(),
            Node::And(ref parts) | Node::Or(ref parts) => parts.clone(),
            Node::Next(inner) | Node::Within(_, inner) | Node::During(_, inner) => vec![inner],
            Node::Until(left, right) | Node::Release(left, right) => vec![left, right],
        }
    }
}
