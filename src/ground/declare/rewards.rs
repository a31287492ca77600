//! Utilities, and norms with their sanctions and priorities.

use indexmap::{IndexMap, IndexSet};
use num_traits::Signed;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Declaration, unknown};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::{Number, Rational, TermId};
use crate::ground::process::{Norm, Utility};
use crate::ground::program::{GroundProgram, Literal, Rule};

/// A clause, its atom or norm, and its amount. Each of these counts once.
type Amount = (Span, TermId, Number);

#[derive(Default)]
pub struct RewardDeclarations {
    /// The bodies, any of which earns the amount.
    utilities: IndexMap<Amount, SmallVec<[SmallVec<[Literal; 2]>; 1]>, FxBuildHasher>,
    norms: IndexMap<TermId, Span, FxBuildHasher>,
    sanctions: IndexSet<Amount, FxBuildHasher>,
    priorities: IndexMap<TermId, (i64, Span), FxBuildHasher>,
}

impl RewardDeclarations {
    pub fn utility(&mut self, program: &GroundProgram, atom: TermId, amount: TermId, from: Declaration) -> Result<()> {
        let amount = number(program, amount, "the amount of a utility", from.origin)?;
        self.utilities.entry((from.origin, atom, amount)).or_default().push(from.body);
        Ok(())
    }

    pub fn norm(&mut self, name: TermId, origin: Span) {
        self.norms.entry(name).or_insert(origin);
    }

    pub fn sanction(&mut self, program: &GroundProgram, name: TermId, cost: TermId, origin: Span) -> Result<()> {
        self.sanctions.insert((origin, name, number(program, cost, "the cost of a sanction", origin)?));
        Ok(())
    }

    pub fn priority(&mut self, program: &GroundProgram, name: TermId, rank: TermId, origin: Span) -> Result<()> {
        let show = |term| program.terms.show(term);
        let not_whole = || Error::new(format!("a priority must be an integer, not `{}`", show(rank))).at(origin);
        let rank = program.terms.as_integer(rank).ok_or_else(not_whole)?;
        let (earlier, first) = *self.priorities.entry(name).or_insert((rank, origin));
        if earlier != rank {
            let error = Error::new(format!("the norm `{}` has two priorities, {earlier} and {rank}", show(name)));
            return Err(error.at(origin).label(first, "the other one"));
        }
        Ok(())
    }

    pub fn finish(self, program: &mut GroundProgram, warn: impl Fn(Error)) -> Result<()> {
        self.check_norm_names(program, self.sanctions.iter().map(|&(origin, name, _)| (name, origin)))?;
        self.check_norm_names(program, self.priorities.iter().map(|(&name, &(_, origin))| (name, origin)))?;
        let mut costs: FxHashMap<TermId, Rational> = FxHashMap::default();
        for (_, name, cost) in &self.sanctions {
            *costs.entry(*name).or_default() += cost.rational().expect("an amount is finite");
        }
        self.warn(program, &costs, warn);

        let norm = |(&name, &origin): (&TermId, &Span)| {
            let violation = program.terms.compound("violation", &[name]);
            let priority = self.priorities.get(&name).map_or(0, |&(rank, _)| rank);
            let exact_sanction = costs.get(&name).cloned().map(Number::decimal);
            let sanction = exact_sanction.as_ref().map(Number::float);
            Norm { name, violation: program.atom(violation), sanction, exact_sanction, priority, origin }
        };
        program.process.norms = self.norms.iter().map(norm).collect();
        program.process.norms.sort_by_cached_key(|norm| program.terms.show(norm.name));

        for ((origin, _, amount), mut bodies) in self.utilities {
            bodies.sort_unstable();
            bodies.dedup();
            let atom = match (&bodies[0][..], bodies.len()) {
                (&[literal], 1) if literal.is_positive() => literal.atom(),
                _ => {
                    let earned = program.auxiliary_atom();
                    for body in bodies {
                        program.rules.push(Rule::new([earned], body, Some(origin)));
                    }
                    earned
                }
            };
            program.process.utilities.push(Utility { atom, amount });
        }
        Ok(())
    }

    /// A clause with variables may cover more names than there are norms, but it must name one.
    fn check_norm_names(
        &self,
        program: &GroundProgram,
        mut uses: impl Iterator<Item = (TermId, Span)> + Clone,
    ) -> Result<()> {
        let useful: FxHashSet<Span> =
            uses.clone().filter(|(name, _)| self.norms.contains_key(name)).map(|(_, origin)| origin).collect();
        let Some((name, origin)) = uses.find(|(_, origin)| !useful.contains(origin)) else { return Ok(()) };
        let name = program.terms.show(name);
        let error = unknown(&name, "the name of a norm", self.norms.keys().map(|&norm| program.terms.show(norm)));
        Err(error
            .at(origin)
            .note(format!("no rule derives `violation({name})`, and no `forbidden` or `obliged` has that name")))
    }

    fn warn(&self, program: &GroundProgram, costs: &FxHashMap<TermId, Rational>, warn: impl Fn(Error)) {
        if let Some(&(origin, ..)) = self.sanctions.iter().find(|&&(_, name, _)| costs[&name].is_negative()) {
            let warning = Error::warning("this sanction is negative, so it rewards a violation");
            warn(warning.at(origin).help("a sanction is taken off the reward: write a cost as a positive number"));
        }
        if let Some((&name, &(_, origin))) = self.priorities.iter().find(|(name, _)| costs.contains_key(name)) {
            let message = format!("`{}` has a sanction, so its priority has no effect", program.terms.show(name));
            warn(Error::warning(message).at(origin).note("priorities order hard norms, which have no sanction"));
        }
    }
}

/// The number as a decimal, so that 2 and 2.0 are one amount.
fn number(program: &GroundProgram, term: TermId, what: &str, origin: Span) -> Result<Number> {
    let decimal = |value: Number| value.small().map(Number::Decimal).or_else(|| value.rational().map(Number::decimal));
    match program.terms.value(term).and_then(decimal) {
        Some(value) if value.float().is_finite() => Ok(value),
        Some(_) => Err(Error::new(format!("{what} is beyond the range of floating-point numbers")).at(origin)),
        None => Err(Error::new(format!("{what} must be a number, not `{}`", program.terms.show(term))).at(origin)),
    }
}
