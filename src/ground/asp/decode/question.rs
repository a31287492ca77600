//! The instances of `ask`, as queries, evidence and goals.

use std::convert::Infallible;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::rewrite::{QuestionKind, QuestionRule};
use super::{Decoder, InternalAtom};
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};
use crate::base::term::TermId;
use crate::ground::program::{AtomId, GroundProgram, Literal, Query};
use crate::ground::request::Request;

impl Decoder<'_, '_> {
    /// Adds the queries and the evidence, and gives the instances of each goal.
    pub(super) fn questions(&mut self, request: &Request) -> Result<Vec<Vec<AtomId>>> {
        let instances = self.program.process.instances();
        let current: FxHashMap<TermId, AtomId> = instances.map(|instance| (instance.name, instance.now)).collect();
        let (questions, mut goals) =
            (std::mem::take(&mut self.tables.questions), vec![Vec::new(); request.goals.len()]);
        let mut unanswered = vec![true; questions.len()];
        for (internal, terms) in self.sorted_instances()? {
            let QuestionRule { kind, is_ground, origin } = &questions[internal.entry];
            unanswered[internal.entry] = false;
            match *kind {
                QuestionKind::Goal { position, timeless } => goals[position].push(match current.get(&terms[0]) {
                    Some(&now) if timeless => now,
                    _ => self.atom_named(terms[0], *origin)?,
                }),
                QuestionKind::Query { .. } | QuestionKind::Formulas(_) if !request.queries => {}
                QuestionKind::Query { negated } => {
                    let atom = self.atom_named(terms[0], *origin)?;
                    let (text, formula) = (self.program.show(atom), Formula::Atom(atom));
                    let (text, formula) = if negated { (format!("not {text}"), !formula) } else { (text, formula) };
                    self.program.queries.push(Query { text, formula, given: None, origin: *origin });
                }
                QuestionKind::Evidence { negated } => self.evidence(internal, &terms, negated, *origin)?,
                QuestionKind::Formulas(query) => self.conditional(&query.parts, &terms, *is_ground, *origin)?,
            }
        }
        if let Some((question, _)) =
            questions.iter().zip(unanswered).find(|&(one, unanswered)| unanswered && one.is_ground)
        {
            let what = if matches!(question.kind, QuestionKind::Evidence { .. }) { "evidence" } else { "query" };
            return Err(Error::new(format!("this {what} has arithmetic that is undefined")).at(question.origin));
        }
        let mut seen = FxHashSet::default();
        self.program.queries.retain(|query| seen.insert((query.text.clone(), query.given.clone())));
        Ok(goals)
    }

    /// In the order of the questions, and each question's instances sorted as text.
    fn sorted_instances(&mut self) -> Result<Vec<(InternalAtom, Vec<TermId>)>> {
        let internal_atoms = self.internal_atoms("ask");
        let with_terms = |internal: InternalAtom| {
            Ok((internal, internal.rest.iter().map(|&symbol| self.term(symbol)).collect::<Result<Vec<_>>>()?))
        };
        let mut instances = internal_atoms.into_iter().map(with_terms).collect::<Result<Vec<_>>>()?;
        let show = |terms: &[TermId]| terms.iter().map(|&term| self.program.terms.show(term)).collect::<Vec<_>>();
        instances.sort_by_cached_key(|(internal, terms)| (internal.entry, show(terms)));
        Ok(instances)
    }

    fn evidence(&mut self, internal: InternalAtom, terms: &[TermId], negated: bool, origin: Span) -> Result<()> {
        let atom = self.atom_named(terms[0], origin)?;
        let value = match terms.get(1).map(|&value| self.program.terms.show(value)).as_deref() {
            None | Some("true") => true,
            Some("false") => false,
            Some(other) => return Err(Error::new(format!("evidence is `true` or `false`, not `{other}`")).at(origin)),
        };
        if self.condition(internal.atom).iter().any(|&literal| literal != atom.into()) {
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
        let (atoms, sources) = (atoms.collect::<Result<FxHashMap<_, _>>>()?, self.diagnostics.program.sources);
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
