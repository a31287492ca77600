//! Names and numbers as Storm and PRISM read them.

use std::fmt;

use indexmap::IndexSet;
use itertools::Itertools;

/// The words that PRISM or Storm reserves and that a user's atom could spell, and those that the export uses itself.
const KEYWORDS: &str = "atLeastOneOf atMostOneOf bool ceil clock const csg ctmc ctmdp deadlock double dtmc end endinit \
    endinvariant endmodule endobservables endplayer endrewards endsystem exactlyOneOf false filter floor formula func \
    global idtmc imdp init int invariant ipomdp label log lts ma max maxmax maxmin mdp min minmax minmin mod module \
    nondeterministic observable observables of player pomdp popta pow prob probabilistic pta rate rewards round s smg \
    stochastic system terminal tptg true";

/// Distinct identifiers that resemble some names, and are no keywords. `at(1,-2)` gives `at_1_neg_2`.
pub fn identifiers(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken: IndexSet<String> = KEYWORDS.split_whitespace().map(String::from).collect();
    let keywords = taken.len();
    for name in names {
        let words = name.replace('-', " neg ");
        let plain =
            words.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_");
        // Both tools reserve words that start with a capital, such as `F` and `Pmax`.
        let plain = match plain.chars().next() {
            None => "none".to_owned(),
            Some(first) if first.is_ascii_lowercase() => plain,
            Some(_) => format!("a_{plain}"),
        };
        // No plain name has two underscores in a row.
        if !taken.insert(plain.clone()) {
            taken.insert(format!("{plain}__{}", taken.len() - keywords));
        }
    }
    taken.into_iter().skip(keywords).collect()
}

/// A number without the noise that rounding leaves in its last two digits.
///
/// `{:#}` gives a decimal point to a whole number that PRISM's 32-bit integers cannot hold.
pub struct Decimal(pub f64);

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let rounded = format!("{:.14e}", self.0).parse().ok().filter(|it: &f64| it.is_finite()).unwrap_or(self.0) + 0.0;
        let needs_point = out.alternate() && rounded.fract() == 0.0 && rounded.abs() > f64::from(i32::MAX);
        write!(out, "{rounded}{}", if needs_point { ".0" } else { "" })
    }
}

/// A probability, or an interval of them.
#[derive(Clone, Copy)]
pub struct Mass(pub [f64; 2]);

impl Mass {
    pub fn is_precise(self) -> bool {
        self.0[0] == self.0[1]
    }
}

/// `{:#}` writes even a precise mass as an interval.
impl fmt::Display for Mass {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [low, high] = self.0.map(Decimal);
        if out.alternate() || !self.is_precise() { write!(out, "[{low}, {high}]") } else { write!(out, "{low}") }
    }
}
