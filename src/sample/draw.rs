//! Drawing 64 total choices at once.

use rand::Rng;

use super::Lanes;
use super::corners::Corner;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::compile::Parameters;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Literal};

/// For each choice, the chance of each alternative given that no earlier one was drawn.
pub struct ChoiceSampler(Csr<f64>);

/// For each choice, the lanes in which each alternative was drawn.
pub struct Drawn(Csr<Lanes>);

impl ChoiceSampler {
    pub fn new(program: &GroundProgram, parameters: &Parameters, corner: &Corner) -> ChoiceSampler {
        let (mut moved, mut chances, mut own) = (corner.iter().peekable(), Csr::default(), Vec::new());
        for choice in program.choices.ids() {
            let vertex = moved.next_if(|(other, _)| *other == choice).map_or(0, |&(_, vertex)| vertex);
            // Sums from the end give the last possible outcome a chance of exactly 1.
            let mut rest = 0.0;
            own.extend(parameters.of(choice).rounded[vertex].iter().rev().map(|mass| {
                rest += mass.to_f64();
                if rest == 0.0 { 0.0 } else { mass.to_f64() / rest }
            }));
            chances.push(own.drain(..).skip(1).rev());
        }
        ChoiceSampler(chances)
    }

    pub fn blank(&self) -> Drawn {
        let mut lanes = Csr::default();
        self.0.iter().for_each(|chances| lanes.push(chances.iter().map(|_| 0)));
        Drawn(lanes)
    }

    pub fn draw(&self, Drawn(drawn): &mut Drawn, random: &mut impl Rng) {
        for (choice, chances) in self.0.iter().enumerate() {
            let mut open = Lanes::MAX;
            for (lanes, &chance) in drawn[choice].iter_mut().zip(chances) {
                *lanes = bernoulli(open, chance, random);
                open &= !*lanes;
            }
        }
    }
}

/// The lanes whose uniform number lies below `chance`. Its bits are drawn only until it differs from that.
fn bernoulli(mut open: Lanes, mut chance: f64, random: &mut impl Rng) -> Lanes {
    let mut below = 0;
    while open != 0 {
        chance *= 2.0;
        let digit = u8::from(chance >= 1.0);
        chance -= f64::from(digit);
        let differs = open & random.next_u64();
        below |= differs & Lanes::from(digit).wrapping_neg();
        open &= !differs;
    }
    below
}

impl Drawn {
    pub fn lanes(&self, choice: ChoiceId, alternative: u32) -> Lanes {
        self.0[choice.index()][alternative as usize]
    }

    /// The value of each alternative's atom in one lane.
    pub fn literals(&self, program: &GroundProgram, lane: u32) -> impl Iterator<Item = Literal> {
        let choices = program.choices.iter().zip(self.0.iter());
        let alternatives = choices.flat_map(|(choice, lanes)| choice.alternatives.iter().zip(lanes));
        alternatives.map(move |(alternative, lanes)| Literal::new(alternative.atom, lanes >> lane & 1 == 1))
    }

    /// The alternatives drawn in one lane.
    pub fn atoms(&self, program: &GroundProgram, lane: u32) -> Vec<AtomId> {
        self.literals(program, lane).filter(|literal| literal.is_positive()).map(Literal::atom).collect()
    }
}
