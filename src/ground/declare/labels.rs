//! The labels of probabilistic clauses, and which of them make a distribution.

use num_traits::{One, Signed, ToPrimitive};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::Rational;
use crate::ground::program::{Alternative, Choice, ChoiceId, GroundProgram, Label, LabelId};

/// The labels of a table that was rounded can miss a sum of 1 by one part in this many.
const ROUNDING: i64 = 100_000;

/// Whether labels with this sum are taken to be a distribution that was rounded.
pub(super) fn is_nearly_one(sum: &Rational) -> bool {
    (sum - Rational::one()).abs() <= Rational::new(1.into(), ROUNDING.into())
}

type Heads = SmallVec<[LabelId; 4]>;

/// Adds labels and choices to a ground program, and checks each distinct one once.
#[derive(Default)]
pub struct Labels {
    ids: FxHashMap<Label, LabelId>,
    fitted: FxHashMap<(Heads, bool), Heads>,
}

impl Labels {
    pub fn label(&mut self, program: &mut GroundProgram, label: Label, at: Span) -> Result<LabelId> {
        if let Some(&id) = self.ids.get(&label) {
            return Ok(id);
        }
        if let Some(end) =
            [&label.low, &label.high].into_iter().find(|end| end.is_negative() || end.numer() > end.denom())
        {
            return Err(Error::new(format!("the probability {} is not between 0 and 1", show(end))).at(at));
        }
        if label.low != label.high && label.low > label.high {
            let (low, high) = (show(&label.low), show(&label.high));
            let error = Error::new(format!("the interval [{low},{high}] is reversed"));
            return Err(error.at(at).help(format!("the lower end comes first: [{high},{low}]")));
        }
        let id = program.labels.push(label.clone());
        self.ids.insert(label, id);
        Ok(id)
    }

    /// Adds one ground probabilistic clause. `exhaustive` is for `exactly_one`.
    pub fn choice(
        &mut self,
        program: &mut GroundProgram,
        mut alternatives: SmallVec<[Alternative; 1]>,
        exhaustive: bool,
        origin: Span,
    ) -> Result<ChoiceId> {
        if exhaustive || alternatives.len() > 1 {
            let heads = alternatives.iter().map(|alternative| alternative.label).collect();
            let fitted = self.fit(program, heads, exhaustive, origin)?;
            alternatives.iter_mut().zip(fitted).for_each(|(alternative, label)| alternative.label = label);
        }
        Ok(program.choices.push(Choice { alternatives, exhaustive, origin }))
    }

    /// Checks that the heads of one clause allow a distribution. If they miss one only by rounding, it rescales them.
    pub fn fit(&mut self, program: &mut GroundProgram, heads: Heads, exhaustive: bool, at: Span) -> Result<Heads> {
        let key = (heads, exhaustive);
        if let Some(fitted) = self.fitted.get(&key) {
            return Ok(fitted.clone());
        }
        let fitted = self.fit_anew(program, key.0.clone(), exhaustive, at)?;
        self.fitted.insert(key, fitted.clone());
        Ok(fitted)
    }

    fn fit_anew(&mut self, program: &mut GroundProgram, heads: Heads, exhaustive: bool, at: Span) -> Result<Heads> {
        let sum = |end: fn(&Label) -> &Rational| heads.iter().map(|&id| end(&program.labels[id])).sum::<Rational>();
        let (least, most, one) = (sum(|label| &label.low), sum(|label| &label.high), Rational::one());
        let (total, bound, end): (_, _, fn(&Label) -> &Rational) = match () {
            () if least > one => (&least, "at least ", |label| &label.low),
            () if exhaustive && most < one => (&most, "at most ", |label| &label.high),
            () => return Ok(heads),
        };
        if !is_nearly_one(total) {
            let total = format!("{}{}", if least == most { "" } else { bound }, show(total));
            let error = Error::new(format!("the probabilities of these heads sum to {total}")).at(at);
            return Err(if exhaustive {
                error.note("under `exactly_one` they must sum to 1")
            } else {
                error
                    .note("the heads exclude each other, so they sum to at most 1; independent ones need a clause each")
            });
        }
        let rescaled = |id| {
            let label = Label::precise(end(&program.labels[id]) / total);
            self.label(program, label, at)
        };
        heads.into_iter().map(rescaled).collect()
    }
}

fn show(value: &Rational) -> String {
    let near = value.to_f64().filter(|&near| near.abs() < 1e15 && (near != 1.0 || value.is_one()));
    near.map_or_else(|| value.to_string(), |near| near.to_string())
}
