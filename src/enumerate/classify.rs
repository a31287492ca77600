//! What the stable models of one total choice say about a question.

use super::models::StableModels;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::id::Id;
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule};
use crate::ground::question::Question;

/// The kinds of stable model that a total choice has, for a query q and the evidence e.
#[derive(Clone, Copy, Debug)]
pub struct ModelKinds {
    /// One that holds q and e.
    pub has_query: bool,
    /// One that holds e and not q.
    pub has_negation: bool,
    /// One that does not hold e.
    pub has_other: bool,
}

impl ModelKinds {
    /// Whether the total choice counts towards the lower and upper P(q, e), and the lower and upper P(not q, e).
    pub fn events(&self) -> [bool; 4] {
        let ModelKinds { has_query, has_negation, has_other } = *self;
        [has_query && !has_negation && !has_other, has_query, has_negation && !has_query && !has_other, has_negation]
    }
}

/// All that is learnt from one total choice.
pub struct Classification {
    /// Whether it has a stable model.
    pub consistent: bool,
    /// Whether one of them holds the evidence.
    pub possible: bool,
    /// One for each query.
    pub queries: Vec<ModelKinds>,
}

pub struct Classifier<'a> {
    models: StableModels<'a>,
    /// Atoms for e and not e, then for (q, e) and (not q, e) of each query.
    watched: Vec<AtomId>,
}

impl<'a> Classifier<'a> {
    pub fn new(
        program: &GroundProgram,
        question: &Question,
        open: impl IntoIterator<Item = AtomId>,
        budget: &'a Budget,
    ) -> Result<Classifier<'a>> {
        let mut added = Definitions { rules: Vec::new(), atoms: program.names.len() };
        let evidence = added.literal(&question.evidence);
        let mut watched = vec![added.any([vec![evidence]]), added.any([vec![!evidence]])];
        for query in &question.queries {
            let query = added.literal(query);
            watched.extend([query, !query].map(|side| added.any([vec![side, evidence]])));
        }
        Ok(Classifier { models: StableModels::new(program.rules.iter().chain(&added.rules), open, budget)?, watched })
    }

    pub fn classify(&mut self, drawn: &[Literal]) -> Result<Classification> {
        let brave = self.models.brave(drawn, &self.watched)?;
        let (possible, has_other) = (brave[0], brave[1]);
        let queries =
            brave[2..].chunks(2).map(|sides| ModelKinds { has_query: sides[0], has_negation: sides[1], has_other });
        Ok(Classification { consistent: possible || has_other, possible, queries: queries.collect() })
    }
}

/// Rules for new atoms that stand for formulas. Nothing else reads them, so they remove no stable model.
struct Definitions {
    rules: Vec<Rule>,
    atoms: usize,
}

impl Definitions {
    fn any(&mut self, bodies: impl IntoIterator<Item = Vec<Literal>>) -> AtomId {
        let atom = AtomId::new(self.atoms);
        self.atoms += 1;
        self.rules.extend(bodies.into_iter().map(|body| Rule::new([atom], body, None)));
        atom
    }

    fn literal(&mut self, formula: &Formula<AtomId>) -> Literal {
        let bodies = match formula {
            Formula::Atom(atom) => return (*atom).into(),
            Formula::Not(inner) => return !self.literal(inner),
            Formula::And(parts) => vec![parts.iter().map(|part| self.literal(part)).collect()],
            Formula::Or(parts) => parts.iter().map(|part| vec![self.literal(part)]).collect(),
            Formula::Iff(sides) => {
                let (left, right) = (self.literal(&sides[0]), self.literal(&sides[1]));
                vec![vec![left, right], vec![!left, !right]]
            }
        };
        self.any(bodies).into()
    }
}
