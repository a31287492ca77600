//! Compile once, then ask again under new probabilities and new evidence.

use num_traits::{One, Zero};
use smallvec::smallvec;

use super::consistency::Consistency;
use super::labels::{Labels, Polytope};
use super::logic::{Logic, Root, Source};
use super::queries::Queries;
use super::race::Effort;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::base::term::Rational;
use crate::ground::credal_set::Distribution;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Literal, Rule};
use crate::ground::question::{Answer, Inconsistency, Question};

/// The outcomes of the choice that stands for an observable atom.
const SEEN_FALSE: u32 = 0;
const SEEN_TRUE: u32 = 1;
const UNSEEN: u32 = 2;

/// What differs from the program in one evaluation.
#[derive(Default)]
pub struct Changes {
    /// A precise distribution for each of some choices, with "none of them" last.
    pub distributions: Vec<(ChoiceId, Distribution)>,
    /// Further evidence, on atoms that were compiled as observable.
    pub evidence: Vec<Literal>,
}

pub struct Compiled {
    labels: Labels,
    observable: Vec<(AtomId, ChoiceId)>,
    queries: Queries,
    consistency: Option<Consistency>,
}

impl Compiled {
    pub fn new(
        program: &GroundProgram,
        question: &Question,
        observable: &[AtomId],
        budget: &Budget,
    ) -> Result<Compiled> {
        let mut labels = Labels::new(program);
        let mut logic = Logic::of_question(program, question, &labels);
        // An outcome that is impossible now may not stay so.
        for (root, choice) in logic.roots.iter_mut().zip(program.choices.iter()) {
            root.outcomes = (0..choice.alternatives.len() as u32 + u32::from(!choice.exhaustive)).collect();
        }
        let consistency = Consistency::new(logic.clone(), Effort::UNLIMITED, budget)?;
        let switches = (program.choices.len()..).map(ChoiceId::new);
        let observable: Vec<_> = observable.iter().copied().zip(switches).collect();
        for &(atom, switch) in &observable {
            labels.set(switch, surely(UNSEEN));
            logic.observe(atom, switch);
        }
        let queries = Queries::new(logic, &labels, Effort::UNLIMITED, budget)?;
        Ok(Compiled { labels, observable, queries, consistency })
    }

    pub fn answer(&self, changes: &Changes, exact: bool, budget: &Budget) -> Result<Answer> {
        if changes.evidence.iter().any(|&literal| changes.evidence.contains(&!literal)) {
            return Ok(Answer { bounds: None, stopped: None, proves_consistency: false });
        }
        self.queries.answer(&self.labels(changes), exact, budget)
    }

    pub fn inconsistency(
        &self,
        program: &GroundProgram,
        changes: &Changes,
        exact: bool,
        budget: &Budget,
    ) -> Result<Option<Inconsistency>> {
        let Some(consistency) = &self.consistency else { return Ok(None) };
        consistency.check(program, &self.labels(changes), exact, budget)
    }

    fn labels(&self, changes: &Changes) -> Labels {
        let mut labels = self.labels.clone();
        for (choice, distribution) in &changes.distributions {
            labels.set(*choice, Polytope::new(vec![distribution.clone()]));
        }
        for literal in &changes.evidence {
            let switch =
                self.observable.iter().find(|(atom, _)| *atom == literal.atom()).expect("an observable atom").1;
            labels.set(switch, surely(if literal.is_positive() { SEEN_TRUE } else { SEEN_FALSE }));
        }
        labels
    }
}

fn surely(outcome: u32) -> Polytope {
    Polytope::new(vec![
        (0..=UNSEEN).map(|other| if other == outcome { Rational::one() } else { Rational::zero() }).collect(),
    ])
}

impl Logic {
    /// Adds the evidence that an atom agrees with what a choice says was seen of it.
    fn observe(&mut self, atom: AtomId, switch: ChoiceId) {
        let (atom, [seen_false, seen_true, disagrees]) = (Logic::local(atom), [(); 3].map(|()| self.fresh_atom()));
        let atoms = smallvec![(seen_false, SEEN_FALSE), (seen_true, SEEN_TRUE)];
        self.roots.push(Root { source: Source::Choice(switch), outcomes: (0..=UNSEEN).collect(), atoms });
        self.rules.push(Rule::new([disagrees], [seen_false.into(), atom.into()], None));
        self.rules.push(Rule::new([disagrees], [seen_true.into(), Literal::new(atom, false)], None));
        self.evidence.push(Literal::new(disagrees, false));
    }
}
