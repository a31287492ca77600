//! LTL in negation normal form, simplified, with equal subformulas stored once.

use rustc_hash::FxHashMap;

use super::Alphabet;
use crate::base::diagram::Bdd;
use crate::base::id::{IdVec, id};
use crate::syntax::formula::Ltl;

id!(pub FormulaId);

pub const FALSE: FormulaId = FormulaId(0);
pub const TRUE: FormulaId = FormulaId(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Nnf {
    /// A part with no temporal operator: the letters that satisfy it.
    Propositional(Bdd),
    And(Vec<FormulaId>),
    Or(Vec<FormulaId>),
    Next(FormulaId),
    Until(FormulaId, FormulaId),
    Release(FormulaId, FormulaId),
    /// `F<=k`, with k at least 1.
    BoundedFinally(u32, FormulaId),
    /// `G<=k`, with k at least 1.
    BoundedGlobally(u32, FormulaId),
}

/// What the syntax of a formula shows about it.
#[derive(Clone, Copy)]
pub struct Fragment {
    /// A word that fails it does so on a finite prefix.
    pub safety: bool,
    /// A word that satisfies it does so on a finite prefix.
    pub guarantee: bool,
    /// It equals `F` of itself.
    eventual: bool,
    /// It equals `G` of itself.
    universal: bool,
}

impl Fragment {
    fn meet(self, other: Fragment) -> Fragment {
        Fragment {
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
    nodes: IdVec<FormulaId, (Nnf, Fragment)>,
    known: FxHashMap<Nnf, FormulaId>,
    negations: FxHashMap<FormulaId, FormulaId>,
}

impl Formulas {
    pub fn new() -> Formulas {
        let mut formulas =
            Formulas { nodes: IdVec::default(), known: Default::default(), negations: Default::default() };
        formulas.add(Nnf::Propositional(Bdd::FALSE));
        formulas.add(Nnf::Propositional(Bdd::TRUE));
        formulas
    }

    pub fn node(&self, formula: FormulaId) -> &Nnf {
        &self.nodes[formula].0
    }

    pub fn fragment(&self, formula: FormulaId) -> Fragment {
        self.nodes[formula].1
    }

    pub fn read(&mut self, formula: &Ltl<usize>, alphabet: &mut Alphabet) -> FormulaId {
        let parts: Vec<FormulaId> = formula.parts().iter().map(|part| self.read(part, alphabet)).collect();
        match *formula {
            Ltl::Atom(atom) => self.add(Nnf::Propositional(alphabet.sets.literal(atom as u32, true))),
            Ltl::Not(_) => self.not(parts[0], alphabet),
            Ltl::And(_) => self.and(&parts, alphabet),
            Ltl::Or(_) => self.or(&parts, alphabet),
            Ltl::Iff(_) => {
                let negated = [self.not(parts[0], alphabet), self.not(parts[1], alphabet)];
                let cases = [self.and(&parts, alphabet), self.and(&negated, alphabet)];
                self.or(&cases, alphabet)
            }
            Ltl::Next(_) => self.next(parts[0]),
            Ltl::Finally(Some(steps), _) => self.bounded_finally(steps, parts[0]),
            Ltl::Globally(Some(steps), _) => self.bounded_globally(steps, parts[0]),
            Ltl::Finally(None, _) => self.until(TRUE, parts[0], alphabet),
            Ltl::Globally(None, _) => self.release(FALSE, parts[0], alphabet),
            Ltl::Until(None, _) => self.until(parts[0], parts[1], alphabet),
            // `f U<=k g` is `(f U g) & F<=k g`, since the first step with `g` serves both.
            Ltl::Until(Some(steps), _) => {
                let both = [self.until(parts[0], parts[1], alphabet), self.bounded_finally(steps, parts[1])];
                self.and(&both, alphabet)
            }
            Ltl::Release(bound, _) => self.bounded_release(bound, [parts[0], parts[1]], alphabet),
            Ltl::WeakUntil(bound, _) => {
                let either = self.or(&parts, alphabet);
                self.bounded_release(bound, [parts[1], either], alphabet)
            }
        }
    }

    /// `f R<=k g` is `(f R g) | G<=k g`.
    fn bounded_release(
        &mut self,
        bound: Option<u32>,
        [left, right]: [FormulaId; 2],
        alphabet: &mut Alphabet,
    ) -> FormulaId {
        let unbounded = self.release(left, right, alphabet);
        let Some(steps) = bound else { return unbounded };
        let throughout = self.bounded_globally(steps, right);
        self.or(&[unbounded, throughout], alphabet)
    }

    pub fn not(&mut self, formula: FormulaId, alphabet: &mut Alphabet) -> FormulaId {
        if let Some(&negation) = self.negations.get(&formula) {
            return negation;
        }
        let node = self.node(formula).clone();
        let parts: Vec<FormulaId> = node.parts().into_iter().map(|part| self.not(part, alphabet)).collect();
        let negation = match node {
            Nnf::Propositional(set) => self.add(Nnf::Propositional(alphabet.sets.not(set))),
            Nnf::And(_) => self.or(&parts, alphabet),
            Nnf::Or(_) => self.and(&parts, alphabet),
            Nnf::Next(_) => self.next(parts[0]),
            Nnf::Until(..) => self.release(parts[0], parts[1], alphabet),
            Nnf::Release(..) => self.until(parts[0], parts[1], alphabet),
            Nnf::BoundedFinally(steps, _) => self.bounded_globally(steps, parts[0]),
            Nnf::BoundedGlobally(steps, _) => self.bounded_finally(steps, parts[0]),
        };
        self.negations.insert(formula, negation);
        negation
    }

    pub fn and(&mut self, parts: &[FormulaId], alphabet: &mut Alphabet) -> FormulaId {
        self.junction(true, parts, alphabet)
    }

    fn or(&mut self, parts: &[FormulaId], alphabet: &mut Alphabet) -> FormulaId {
        self.junction(false, parts, alphabet)
    }

    pub fn bounded_finally(&mut self, steps: u32, inner: FormulaId) -> FormulaId {
        if steps == 0 || self.fragment(inner).eventual { inner } else { self.add(Nnf::BoundedFinally(steps, inner)) }
    }

    pub fn bounded_globally(&mut self, steps: u32, inner: FormulaId) -> FormulaId {
        if steps == 0 || self.fragment(inner).universal { inner } else { self.add(Nnf::BoundedGlobally(steps, inner)) }
    }

    fn next(&mut self, inner: FormulaId) -> FormulaId {
        if self.fragment(inner).ignores_prefixes() { inner } else { self.add(Nnf::Next(inner)) }
    }

    pub fn until(&mut self, left: FormulaId, right: FormulaId, alphabet: &mut Alphabet) -> FormulaId {
        match *self.node(right) {
            _ if left == FALSE || left == right || self.fragment(right).eventual => Some(right),
            Nnf::Until(_, inner) if left == TRUE => Some(self.until(TRUE, inner, alphabet)),
            _ if left == TRUE => self.lift(right, alphabet, |all, rest, alphabet| all.until(TRUE, rest, alphabet)),
            _ => None,
        }
        .unwrap_or_else(|| self.add(Nnf::Until(left, right)))
    }

    pub fn release(&mut self, left: FormulaId, right: FormulaId, alphabet: &mut Alphabet) -> FormulaId {
        match *self.node(right) {
            _ if left == TRUE || left == right || self.fragment(right).universal => Some(right),
            Nnf::Release(_, inner) if left == FALSE => Some(self.release(FALSE, inner, alphabet)),
            _ if left == FALSE => self.lift(right, alphabet, |all, rest, alphabet| all.release(FALSE, rest, alphabet)),
            _ => None,
        }
        .unwrap_or_else(|| self.add(Nnf::Release(left, right)))
    }

    /// Takes the parts that ignore prefixes out from under `F` or `G`: `G(a | F G b)` is `G a | F G b`.
    fn lift(
        &mut self,
        inner: FormulaId,
        alphabet: &mut Alphabet,
        operator: fn(&mut Self, FormulaId, &mut Alphabet) -> FormulaId,
    ) -> Option<FormulaId> {
        let (all, parts) = match self.node(inner) {
            Nnf::And(parts) => (true, parts),
            Nnf::Or(parts) => (false, parts),
            _ => return None,
        };
        let (mut lifted, rest): (Vec<_>, Vec<_>) =
            parts.iter().partition(|&&part| self.fragment(part).ignores_prefixes());
        if lifted.is_empty() {
            return None;
        }
        let rest = self.junction(all, &rest, alphabet);
        lifted.push(operator(self, rest, alphabet));
        Some(self.junction(all, &lifted, alphabet))
    }

    /// The conjunction if `all`, else the disjunction: flat, sorted, and with no part that another makes needless.
    fn junction(&mut self, all: bool, parts: &[FormulaId], alphabet: &mut Alphabet) -> FormulaId {
        let (mut merged, mut kept) = (<[Vec<Bdd>; 3]>::default(), Vec::new());
        for &part in parts.iter().flat_map(|part| self.flat(all, part)) {
            match self.distributive(all, part) {
                Some((depth, set)) => merged[depth].push(set),
                None => kept.push(part),
            }
        }
        for (depth, sets) in merged.into_iter().enumerate() {
            let set = if all { alphabet.sets.all(sets) } else { alphabet.sets.any(sets) };
            if set == Bdd::constant(!all) {
                return if all { FALSE } else { TRUE };
            }
            if set != Bdd::constant(all) {
                let now = self.add(Nnf::Propositional(set));
                kept.push([all, !all][..depth].iter().fold(now, |inner, &always| {
                    self.add(if always { Nnf::Release(FALSE, inner) } else { Nnf::Until(TRUE, inner) })
                }));
            }
        }
        if kept.is_empty() {
            return if all { TRUE } else { FALSE };
        }
        kept.sort_unstable();
        kept.dedup();
        let covers =
            |other, part| if all { self.implies_directly(other, part) } else { self.implies_directly(part, other) };
        let needed = |&part: &FormulaId| !kept.iter().any(|&other| other != part && covers(other, part));
        match kept.iter().copied().filter(needed).collect::<Vec<_>>() {
            kept if kept.len() == 1 => kept[0],
            kept => self.add(if all { Nnf::And(kept) } else { Nnf::Or(kept) }),
        }
    }

    /// For a part whose operators distribute over the junction: their number, and the letters under them. Such parts are
    /// `f`, `G f` and `F G f` in a conjunction, and `f`, `F f` and `G F f` in a disjunction. So `G a & G b` is `G (a & b)`.
    fn distributive(&self, all: bool, part: FormulaId) -> Option<(usize, Bdd)> {
        let (inner, always) = match *self.node(part) {
            Nnf::Propositional(set) => return Some((0, set)),
            Nnf::Release(FALSE, inner) => (inner, true),
            Nnf::Until(TRUE, inner) => (inner, false),
            _ => return None,
        };
        match (self.node(inner), always == all) {
            (&Nnf::Propositional(set), true) => Some((1, set)),
            (Nnf::Release(..) | Nnf::Until(..), false) => match self.distributive(all, inner)? {
                (1, set) => Some((2, set)),
                _ => None,
            },
            _ => None,
        }
    }

    fn flat<'a>(&'a self, all: bool, formula: &'a FormulaId) -> &'a [FormulaId] {
        match self.node(*formula) {
            Nnf::And(parts) if all => parts,
            Nnf::Or(parts) if !all => parts,
            _ => std::slice::from_ref(formula),
        }
    }

    /// Whether their syntax shows that the first formula implies the second.
    pub fn implies(&self, strong: FormulaId, weak: FormulaId) -> bool {
        let forced =
            |&part: &FormulaId| self.flat(true, &strong).iter().any(|&other| self.implies_directly(other, part));
        weak == TRUE || self.flat(true, &weak).iter().all(forced)
    }

    /// Implication in one step. A tableau may drop `weak`, since expanding `strong` makes all of its promises.
    fn implies_directly(&self, strong: FormulaId, weak: FormulaId) -> bool {
        match (self.node(strong), self.node(weak)) {
            _ if strong == weak => true,
            (Nnf::BoundedFinally(few, one), Nnf::BoundedFinally(many, other)) if one == other => few <= many,
            (Nnf::BoundedGlobally(many, one), Nnf::BoundedGlobally(few, other)) if one == other => few <= many,
            (_, &Nnf::BoundedFinally(_, inner)) if inner == strong => true,
            (Nnf::Release(_, inner) | Nnf::BoundedGlobally(_, inner), _) => self.flat(true, inner).contains(&weak),
            _ => false,
        }
    }

    fn add(&mut self, node: Nnf) -> FormulaId {
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let everything = Fragment { safety: true, guarantee: true, eventual: true, universal: true };
        let shared = node.parts().into_iter().fold(everything, |class, part| class.meet(self.fragment(part)));
        let class = match node {
            Nnf::Propositional(set) => Fragment { eventual: set.is_constant(), universal: set.is_constant(), ..shared },
            Nnf::Until(left, _) => Fragment { safety: false, eventual: left == TRUE, ..shared },
            Nnf::Release(left, _) => Fragment { guarantee: false, universal: left == FALSE, ..shared },
            _ => shared,
        };
        let formula = self.nodes.push((node.clone(), class));
        self.known.insert(node, formula);
        formula
    }
}

impl Nnf {
    fn parts(&self) -> Vec<FormulaId> {
        match *self {
            Nnf::Propositional(_) => Vec::new(),
            Nnf::And(ref parts) | Nnf::Or(ref parts) => parts.clone(),
            Nnf::Next(inner) | Nnf::BoundedFinally(_, inner) | Nnf::BoundedGlobally(_, inner) => vec![inner],
            Nnf::Until(left, right) | Nnf::Release(left, right) => vec![left, right],
        }
    }
}
