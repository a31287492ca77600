//! The instances of `ask`, as queries, evidence and goals.

use std::convert::Infallible;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::rewrite::{Asked, Question};
use super::{Lifter, Record};
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};
use crate::base::term::TermId;
use crate::ground::program::{AtomId, GroundProgram, Literal, Query};
use crate::ground::request::Request;

impl Lifter<'_, '_> {
    /// Adds the queries and the evidence, and gives the instances of each goal.
    pub(super) fn questions(&mut self, request: &Request) -> Result<Vec<Vec<AtomId>>> {
        let instances = self.program.process.fluents.iter().flat_map(|fluent| &fluent.instances);
        let current: FxHashMap<TermId, AtomId> = instances.map(|instance| (instance.name, instance.now)).collect();
        let (questions, mut goals) = (std::mem::take(&mut self.key.questions), vec![Vec::new(); request.goals.len()]);
        let mut unanswered = vec![true; questions.len()];
        for (record, terms) in self.sorted_instances()? {
            let Question { asked, origin } = &questions[record.entry];
            unanswered[record.entry] = false;
            match *asked {
                Asked::Goal { position, timeless } => goals[position].push(match current.get(&terms[0]) {
                    Some(&now) if timeless => now,
                    _ => self.atom_named(terms[0], *origin)?,
                }),
                Asked::Query { .. } | Asked::Formulas { .. } if !request.queries => {}
                Asked::Query { negated } => {
                    let atom = self.atom_named(terms[0], *origin)?;
                    let (text, formula) = (self.program.show(atom), Formula::Atom(atom));
                    let (text, formula) = if negated { (format!("not {text}"), !formula) } else { (text, formula) };
                    self.program.queries.push(Query { text, formula, given: None, origin: *origin });
                }
                Asked::Evidence { negated } => self.evidence(record, &terms, negated, *origin)?,
                Asked::Formulas { ref parts, ground } => self.conditional(parts, &terms, ground, *origin)?,
            }
        }
        for (question, _) in questions.iter().zip(unanswered).filter(|&(_, unanswered)| unanswered) {
            self.doubts.expect_no_instance(question)?;
        }
        let mut seen = FxHashSet::default();
        self.program.queries.retain(|query| seen.insert((query.text.clone(), query.given.clone())));
        Ok(goals)
    }

    /// In the order of the questions, and each question's instances sorted as text.
    fn sorted_instances(&mut self) -> Result<Vec<(Record, Vec<TermId>)>> {
        let records = self.records("ask");
        let with_terms = |record: Record| {
            Ok((record, record.rest.iter().map(|&symbol| self.term(symbol)).collect::<Result<Vec<_>>>()?))
        };
        let mut instances = records.into_iter().map(with_terms).collect::<Result<Vec<_>>>()?;
        let show = |terms: &[TermId]| terms.iter().map(|&term| self.program.terms.show(term)).collect::<Vec<_>>();
        instances.sort_by_cached_key(|(record, terms)| (record.entry, show(terms)));
        Ok(instances)
    }

    fn evidence(&mut self, record: Record, terms: &[TermId], negated: bool, origin: Span) -> Result<()> {
        let atom = self.atom_named(terms[0], origin)?;
        let value = match terms.get(1).map(|&value| self.program.terms.show(value)).as_deref() {
            None | Some("true") => true,
            Some("false") => false,
            Some(other) => return Err(Error::new(format!("evidence is `true` or `false`, not `{other}`")).at(origin)),
        };
        if self.condition(record.atom).iter().any(|&literal| literal != atom.into()) {
            let error = Error::new(format!("whether `{}` is evidence depends on chance", self.program.show(atom)));
            return Err(error.at(origin).help("the body of `evidence` may read only what is certain, such as facts"));
        }
        self.program.evidence.push((Literal::new(atom, value != negated), origin));
        Ok(())
    }

    fn conditional(
        &mut self,
        parts: &[(Span, Formula<Span>)],
        terms: &[TermId],
        ground: bool,
        origin: Span,
    ) -> Result<()> {
        let spans = parts.iter().flat_map(|(_, formula)| formula.atoms());
        let atoms = spans.zip(terms).map(|(&span, &term)| Ok((span, self.atom_named(term, span)?)));
        let (atoms, sources) = (atoms.collect::<Result<FxHashMap<_, _>>>()?, self.doubts.sources);
        let instance = |(span, formula): &(Span, Formula<Span>), as_typed: bool| {
            let Ok(instance) = formula.substitute(&mut |span| Ok::<_, Infallible>(Formula::Atom(atoms[span])));
            let replaced = formula.atoms().into_iter().filter(|_| !as_typed).map(|span| (*span, atoms[span]));
            (respell(sources, &self.program, *span, replaced), instance)
        };
        let ((text, formula), given) = (instance(&parts[0], false), parts.get(1).map(|part| instance(part, ground)));
        self.program.queries.push(Query { text, formula, given, origin });
        Ok(())
    }
}

/// A formula's text, with these atoms as results print them.
fn respell(
    sources: &Sources,
    program: &GroundProgram,
    whole: Span,
    atoms: impl Iterator<Item = (Span, AtomId)>,
) -> String {
    let (mut text, mut start) = (String::new(), whole.start);
    for (span, atom) in atoms {
        text += sources.text(Span { start, end: span.start, ..whole });
        text += &program.show(atom);
        start = span.end;
    }
    (text + sources.text(Span { start, ..whole })).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
