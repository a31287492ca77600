//! Propositional formulas, over atoms of any kind.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Formula<A> {
    Atom(A),
    Not(Box<Formula<A>>),
    /// True when empty.
    And(Vec<Formula<A>>),
    /// False when empty.
    Or(Vec<Formula<A>>),
    Iff(Box<[Formula<A>; 2]>),
}

impl<A> Formula<A> {
    pub const TRUE: Self = Formula::And(Vec::new());
    pub const FALSE: Self = Formula::Or(Vec::new());

    pub fn holds(&self, value: &impl Fn(&A) -> bool) -> bool {
        match self {
            Formula::Atom(atom) => value(atom),
            Formula::Not(inner) => !inner.holds(value),
            Formula::And(parts) => parts.iter().all(|part| part.holds(value)),
            Formula::Or(parts) => parts.iter().any(|part| part.holds(value)),
            Formula::Iff(sides) => sides[0].holds(value) == sides[1].holds(value),
        }
    }

    /// The atoms from left to right, repeats included.
    pub fn atoms(&self) -> Vec<&A> {
        match self {
            Formula::Atom(atom) => vec![atom],
            Formula::Not(inner) => inner.atoms(),
            Formula::And(parts) | Formula::Or(parts) => parts.iter().flat_map(Formula::atoms).collect(),
            Formula::Iff(sides) => sides.iter().flat_map(Formula::atoms).collect(),
        }
    }

    /// Replaces each atom, from left to right, by a formula.
    pub fn substitute<B, E>(&self, replace: &mut impl FnMut(&A) -> Result<Formula<B>, E>) -> Result<Formula<B>, E> {
        let mut all = |parts: &[Self]| parts.iter().map(|part| part.substitute(replace)).collect::<Result<_, E>>();
        Ok(match self {
            Formula::And(parts) => Formula::And(all(parts)?),
            Formula::Or(parts) => Formula::Or(all(parts)?),
            Formula::Atom(atom) => replace(atom)?,
            Formula::Not(inner) => !inner.substitute(replace)?,
            Formula::Iff(sides) => {
                Formula::Iff(Box::new([sides[0].substitute(replace)?, sides[1].substitute(replace)?]))
            }
        })
    }
}

impl<A> std::ops::Not for Formula<A> {
    type Output = Self;

    fn not(self) -> Self {
        Formula::Not(Box::new(self))
    }
}
