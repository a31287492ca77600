//! From a program's text to its ground program.

use std::sync::Arc;

use super::{Program, Syntax};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{SourceId, Sources, Span};
use crate::ground::request::{Grounding, Request};
use crate::ground::widen::widen;
use crate::ground::{asp, prolog, rddl};
use crate::pomdp::cassandra;
use crate::syntax::network::BayesianNetwork;
use crate::{norms, syntax};

impl Program {
    /// Grounds what a command asks for. `sources` holds the program's files, and after them the texts of options.
    pub(super) fn ground(&self, sources: &mut Sources, request: &Request, budget: &Budget) -> Result<Grounding> {
        let mut grounding = self.ground_without_monitors(sources, request, budget)?;
        norms::add_monitors(&mut grounding.program, budget)?;
        budget.statistic("ground atoms", grounding.program.names.len());
        budget.statistic("ground rules", grounding.program.rules.len());
        budget.statistic("ground choices", grounding.program.choices.len());
        Ok(grounding)
    }

    /// Leaves `forbidden` and `obliged` as the rules that they were written as.
    pub(super) fn ground_without_monitors(
        &self,
        sources: &mut Sources,
        request: &Request,
        budget: &Budget,
    ) -> Result<Grounding> {
        let mut files: Vec<SourceId> = self.sources.ids().collect();
        let network = request.network.clone().map_or_else(|| self.network(budget), |read| Ok(Some(read)))?;
        let widening = self.settings.widening()?;
        if widening.is_some() && request.variable_labels {
            return Err(Error::usage("a program that is compiled for new probabilities cannot be widened")
                .help("give the new probabilities as intervals"));
        }
        network.iter().for_each(|network| network.translate(sources, request));
        let added = network.as_ref().filter(|_| request.queries).map(|network| (network, network.add_queries(sources)));
        files.extend(added.map(|(_, file)| file));
        let mut grounding = self.ground_files(sources, files, request, budget)?;
        added.into_iter().for_each(|(network, file)| network.select_queries(&mut grounding, file, request));
        widening.iter().for_each(|share| widen(&mut grounding.program, share));
        Ok(grounding)
    }

    /// The Bayesian network among the program's files, if there is one.
    pub(super) fn network(&self, budget: &Budget) -> Result<Option<Arc<BayesianNetwork>>> {
        match BayesianNetwork::find(&self.sources, budget)? {
            Some(_) if self.syntax == Syntax::Clingo => {
                Err(Error::usage("the files that go with a network are in Prolog style"))
            }
            found => Ok(found.map(Arc::new)),
        }
    }

    fn ground_files(
        &self,
        sources: &mut Sources,
        files: Vec<SourceId>,
        request: &Request,
        budget: &Budget,
    ) -> Result<Grounding> {
        let normalize = !self.refuses_inconsistency();
        let request = &Request { constants: self.constants.clone(), normalize, ..request.clone() };
        let has_rddl = files.iter().any(|&file| sources[file].is_rddl());
        if has_rddl && cassandra::find(sources)?.is_some() {
            return Err(Error::usage("a .pomdp file and RDDL files are each a whole process: give one of them"));
        }
        if cassandra::translate(sources, budget)? && self.syntax == Syntax::Clingo {
            return Err(Error::usage("the files that go with a .pomdp file are in Prolog style"));
        }
        match self.syntax {
            Syntax::Prolog if !request.constants.is_empty() => {
                Err(Error::usage("--const sets a `#const`, which only clingo-style programs have"))
            }
            Syntax::Prolog if has_rddl => rddl::ground(sources, &files, request, budget),
            Syntax::Clingo if has_rddl => Err(Error::usage("the files that go with RDDL files are in Prolog style")),
            Syntax::Prolog => prolog::ground(sources, &files, request, budget).map_err(|error| {
                let is_foreign = error.kind() == ErrorKind::Program
                    && (prolog::is_strong_negation(&error) || !syntax::prolog::parses(sources, &files));
                if is_foreign && asp::parses(sources, &files, budget) {
                    return error.help("the text is valid in clingo style; to read it so, add `--syntax clingo`");
                }
                error
            }),
            Syntax::Clingo => asp::ground(sources, &files, request, budget).map_err(|error| {
                let may_be_prolog = error.kind() == ErrorKind::Program && request.constants.is_empty();
                if may_be_prolog && prolog::accepts(sources, &files, request) {
                    return error.help("the text is valid in Prolog style; to read it so, add `--syntax prolog`");
                }
                error
            }),
        }
    }

    /// The first variable other than `_` in an atom of an option, as the program's own reader finds it.
    pub(super) fn named_variable(&self, sources: &Sources, atom: Span) -> Option<Span> {
        match self.syntax {
            Syntax::Prolog => syntax::prolog::named_variable(sources, atom),
            Syntax::Clingo => syntax::clingo::named_variable(sources, atom),
        }
    }
}
