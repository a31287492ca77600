//! The syntax tree of linear temporal logic.

/// A formula of linear temporal logic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ltl<A> {
    Atom(A),
    Not(Box<Ltl<A>>),
    /// True when empty.
    And(Vec<Ltl<A>>),
    /// False when empty.
    Or(Vec<Ltl<A>>),
    Iff(Box<[Ltl<A>; 2]>),
    Next(Box<Ltl<A>>),
    /// With a bound k: now, or within the next k steps.
    Finally(Option<u32>, Box<Ltl<A>>),
    /// With a bound k: now, and for the next k steps.
    Globally(Option<u32>, Box<Ltl<A>>),
    /// With a bound k, these three read only this step and the next k.
    Until(Option<u32>, Box<[Ltl<A>; 2]>),
    WeakUntil(Option<u32>, Box<[Ltl<A>; 2]>),
    Release(Option<u32>, Box<[Ltl<A>; 2]>),
}

impl<A> Ltl<A> {
    /// Its operands, from left to right.
    pub fn parts(&self) -> &[Ltl<A>] {
        match self {
            Ltl::Atom(_) => &[],
            Ltl::And(parts) | Ltl::Or(parts) => parts,
            Ltl::Not(inner) | Ltl::Next(inner) | Ltl::Finally(_, inner) | Ltl::Globally(_, inner) => {
                std::slice::from_ref(inner)
            }
            Ltl::Iff(sides) | Ltl::Until(_, sides) | Ltl::WeakUntil(_, sides) | Ltl::Release(_, sides) => &sides[..],
        }
    }

    /// Whether it has a temporal operator anywhere.
    pub fn is_temporal(&self) -> bool {
        match self {
            Ltl::Atom(_) | Ltl::Not(_) | Ltl::And(_) | Ltl::Or(_) | Ltl::Iff(_) => {
                self.parts().iter().any(Ltl::is_temporal)
            }
            _ => true,
        }
    }

    /// Replaces each atom, from left to right.
    pub fn map<B>(self, replace: &mut impl FnMut(A) -> B) -> Ltl<B> {
        let mut map = |part: Self| part.map(replace);
        match self {
            Ltl::Atom(atom) => Ltl::Atom(replace(atom)),
            Ltl::Not(inner) => Ltl::Not(map(*inner).into()),
            Ltl::And(parts) => Ltl::And(parts.into_iter().map(map).collect()),
            Ltl::Or(parts) => Ltl::Or(parts.into_iter().map(map).collect()),
            Ltl::Iff(sides) => Ltl::Iff(sides.map(map).into()),
            Ltl::Next(inner) => Ltl::Next(map(*inner).into()),
            Ltl::Finally(bound, inner) => Ltl::Finally(bound, map(*inner).into()),
            Ltl::Globally(bound, inner) => Ltl::Globally(bound, map(*inner).into()),
            Ltl::Until(bound, sides) => Ltl::Until(bound, sides.map(map).into()),
            Ltl::WeakUntil(bound, sides) => Ltl::WeakUntil(bound, sides.map(map).into()),
            Ltl::Release(bound, sides) => Ltl::Release(bound, sides.map(map).into()),
        }
    }
}
