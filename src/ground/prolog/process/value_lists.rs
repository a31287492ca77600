//! Fluents whose values an annotated disjunction lists, as in a fork of mdp-problog. Its labels play no part.
//!
//! ```text
//! 1/2::level(low); 1/2::level(high).
//! state_fluent(tide(Port, L)) :- port(Port), level(L).
//! ```
//!
//! This declares one multi-valued fluent for each port, since `Port` can vary while the head that is drawn stays.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::term::TermId;
use crate::ground::program::ChoiceId;
use crate::ground::prolog::resolver::Resolver;
use crate::ground::prolog::resolver::proofs::{Origin, ProofNodeId};

impl Resolver<'_> {
    /// The declarations that the answers of a `state_fluent` clause stand for, if each takes a value from such a list.
    pub fn listed_fluents(&mut self, answers: &[(TermId, ProofNodeId)]) -> Option<Vec<TermId>> {
        let (functor, arity) = match self.program.terms.parts(answers.first()?.0)? {
            ("state_fluent", arguments) => (self.program.terms.functor(answers[0].0)?.0, arguments.len()),
            _ => return None,
        };
        let listed = |&(term, node): &(TermId, ProofNodeId)| {
            let fluent = self.program.terms.arguments(term)[0];
            Some((fluent, self.listing_heads(fluent, node)?))
        };
        let fluents: Vec<_> = answers.iter().map(listed).collect::<Option<_>>()?;
        if arity == 2 {
            return Some(answers.iter().map(|&(term, _)| term).collect());
        }
        let (mut first, mut keys) = (FxHashMap::default(), FxHashSet::default());
        for (fluent, heads) in &fluents {
            let [(head, _)] = heads[..] else { return None };
            let [one, other] =
                [*fluent, *first.entry(head).or_insert(*fluent)].map(|one| self.program.terms.arguments(one));
            keys.extend((0..one.len()).filter(|&position| one.get(position) != other.get(position)));
        }
        let declaration = |(fluent, heads): (TermId, Vec<(ProofNodeId, ChoiceId)>)| {
            let (list, terms) = (self.program.choices[heads[0].1].alternatives[0].head, &mut self.program.terms);
            let arguments = terms.arguments(fluent).iter().enumerate().filter(|(position, _)| keys.contains(position));
            let key: Vec<TermId> = arguments.map(|(_, &argument)| argument).chain([list]).collect();
            let key = terms.compound("", &key);
            let kind = terms.compound("multivalued", &[key]);
            terms.apply(functor, &[fluent, kind])
        };
        Some(fluents.into_iter().map(declaration).collect())
    }

    /// The alternatives that are all that an answer rests on, if each gives the fluent one of its arguments.
    fn listing_heads(&self, fluent: TermId, answer: ProofNodeId) -> Option<Vec<(ProofNodeId, ChoiceId)>> {
        let mut derivations = self.tables.proofs.derivations(answer);
        let (Some((body @ [_, ..], _)), None) = (derivations.next(), derivations.next()) else { return None };
        let terms = &self.program.terms;
        let heads = body.iter().map(|condition| {
            let equivalent = self.equivalent(condition.node);
            let head = &self.tables.proofs.nodes[equivalent.node];
            let Origin::Alternative(choice) = head.origin else { return None };
            let gives_value = terms.arguments(head.term).iter().any(|value| terms.arguments(fluent).contains(value));
            let is_list = self.program.choices[choice].alternatives.len() > 1;
            (condition.holds && equivalent.holds && gives_value && is_list).then_some((equivalent.node, choice))
        });
        heads.collect()
    }
}
