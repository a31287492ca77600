//! From the options of `query` to a ground program and the questions about it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{QueryOptions, network};
use crate::api::Program;
use crate::api::process::assignment;
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};
use crate::ground::program::{AtomId, GroundProgram, Literal, Query, Rule};
use crate::ground::request::Asked;
use crate::ground::request::{Grounding, Request};
use crate::infer::Problem;
use crate::model::{Actions, Space};
use crate::syntax::formula;

pub(super) struct Posed {
    pub problem: Arc<Problem>,
    /// Present where the queries are about one step.
    pub step: Option<FixedStep>,
    /// The atoms that evidence may be added on, and where each was named.
    pub observable: Vec<(AtomId, Span)>,
    /// `Variable=State`, for the atoms of a network.
    pub short_names: FxHashMap<AtomId, String>,
}

/// The state and the action that the queries are about.
pub(super) struct FixedStep {
    /// As in "from the state {a} under the action {b}".
    pub text: String,
    state: Vec<String>,
    action: Vec<String>,
}

impl Posed {
    /// Says which step a fault of the program belongs to.
    pub fn situate(&self, error: Error) -> Error {
        match &self.step {
            Some(FixedStep { text, state, action }) if error.kind() == ErrorKind::Program => {
                error.note(format!("this is the step {text}")).in_step(state.clone(), action.clone())
            }
            _ => error,
        }
    }
}

/// The formula of an option, and its whole text.
type Typed = (Formula<Asked>, Span);

impl Program {
    /// `observable` is present where the program will be asked again, under other labels and evidence.
    pub(super) fn pose(
        &self,
        options: &QueryOptions,
        observable: Option<&[String]>,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Posed> {
        let step = options.state.is_some() || options.action.is_some();
        let mut request = Request { queries: options.query.is_empty(), step, ..Request::default() };
        request.variable_labels = observable.is_some();
        request.network = self.network(budget)?;
        let mut asked = Vec::new();
        for text in &options.query {
            for whole in option(&request, sources, "--query", text) {
                asked.push(self.read(&mut request, sources, whole, true)?);
            }
        }
        let given = options.given.as_ref().map(|text| formula::option(sources, "--given", text));
        let given = given.map(|whole| self.read(&mut request, sources, whole, false)).transpose()?;
        given.iter().for_each(|(formula, _)| request.condition_on(formula, true));
        let mut atoms = observable
            .into_iter()
            .flatten()
            .flat_map(|text| option(&request, sources, "observable", text))
            .collect_vec();
        if let Some(network) = &request.network {
            atoms =
                atoms.into_iter().map(|atom| network::spell_out_atom(network, sources, atom)).collect::<Result<_>>()?;
        }
        let observable = atoms.into_iter().map(|atom| request.ask(atom, false)).collect_vec();

        let mut grounding = self.ground(sources, &request, budget)?;
        let instances = |&asked: &Asked| grounding.instances(asked).iter().map(move |&atom| (atom, asked.span));
        let observable = observable.iter().flat_map(instances).collect();
        if !asked.is_empty() {
            grounding.program.queries = asked.iter().flat_map(|typed| queries(&grounding, sources, typed)).collect();
        }
        let given = given.map(|(asked, whole)| (grounding.formula(&asked), whole));
        let mut program = grounding.program;
        let short_names = request.network.map(|network| network.names_of_atoms(&program)).unwrap_or_default();
        for query in &mut program.queries {
            if let Formula::Atom(atom) = query.formula
                && let Some(name) = short_names.get(&atom)
            {
                query.text.clone_from(name);
            }
        }
        if let Some((formula, whole)) = &given {
            program.queries.iter_mut().for_each(|query| add_condition(query, sources.text(*whole).trim(), formula));
        }
        if program.queries.is_empty() {
            let help =
                "write `query(atom).` or pass --query; a query with variables has only the instances that can hold";
            budget.warn(Error::warning("there is nothing to answer").help(help));
        }
        let step = fix_step(&mut program, options, sources)?;
        let problem = Problem::new(program, given.map(|(_, whole)| whole), step.is_some());
        Ok(Posed { problem: Arc::new(problem), step, observable, short_names })
    }

    /// Reads the formula of `--query` or of `--given`, and adds its atoms to the request.
    fn read(&self, request: &mut Request, sources: &mut Sources, whole: Span, is_query: bool) -> Result<Typed> {
        let mut parsed = if is_query { formula::query } else { formula::propositional }(sources, whole)?;
        if let Some(network) = &request.network {
            parsed = network::spell_out(network, sources, &parsed)?;
        }
        parsed.atoms().into_iter().try_for_each(|&atom| refuse_assignment(sources, atom))?;
        if !(is_query && as_literal(&parsed).is_some()) {
            parsed.atoms().into_iter().try_for_each(|&atom| refuse_variables(self, sources, atom))?;
        }
        Ok((request.ask_formula(&parsed, false), whole))
    }
}

/// The text of an option, or the atom of each state if that text is a network's variable.
fn option(request: &Request, sources: &mut Sources, flag: &str, text: &str) -> Vec<Span> {
    let whole = formula::option(sources, flag, text);
    request.network.as_ref().and_then(|network| network::each_state(network, sources, whole)).unwrap_or(vec![whole])
}

fn as_literal<A: Copy>(formula: &Formula<A>) -> Option<(A, bool)> {
    match formula {
        Formula::Atom(atom) => Some((*atom, true)),
        Formula::Not(inner) => as_literal(inner).map(|(atom, positive)| (atom, !positive)),
        _ => None,
    }
}

/// `a=true` would be read as a unification, which never holds.
fn refuse_assignment(sources: &Sources, atom: Span) -> Result<()> {
    let Some((name, value)) = sources.text(atom).rsplit_once('=') else { return Ok(()) };
    let Ok(value) = value.trim().parse::<bool>() else { return Ok(()) };
    let meant = format!("write `{}{}`", if value { "" } else { "not " }, name.trim());
    Err(Error::new("an atom is not given its value with `=`").at(atom).help(meant))
}

/// The atoms of a formula are grounded one by one, so a variable could not tie two of them together.
fn refuse_variables(program: &Program, sources: &Sources, atom: Span) -> Result<()> {
    match program.named_variable(sources, atom).map(|variable| sources.text(variable)) {
        None => Ok(()),
        Some(variable) => Err(Error::new(format!("the variable `{variable}` stands in a formula or a condition"))
            .at(atom)
            .note("only a query that is one atom is answered for each of its instances")
            .help("write `_` for \"some instance\", or define the formula by a rule and ask for its head")),
    }
}

/// One query for each instance of an atom or its negation, and one for any other formula.
fn queries(grounding: &Grounding, sources: &Sources, &(ref asked, origin): &Typed) -> Vec<Query> {
    let query = |text, formula| Query { text, formula, given: None, origin };
    let typed = sources.text(origin).trim();
    // The negation of an atom that has no instance is certain, and is answered as it was typed.
    let lists_instances = |&(atom, positive): &(Asked, bool)| positive || !grounding.instances(atom).is_empty();
    let Some((atom, positive)) = as_literal(asked).filter(lists_instances) else {
        return vec![query(typed.to_owned(), grounding.formula(asked))];
    };
    let instance = |&instance: &AtomId| {
        let text = if positive {
            grounding.program.show(instance)
        } else {
            typed.replacen(sources.text(atom.span), &grounding.program.show(instance), 1)
        };
        query(text, Literal::new(instance, positive).into())
    };
    grounding.instances(atom).iter().map(instance).collect()
}

fn add_condition(query: &mut Query, text: &str, formula: &Formula<AtomId>) {
    let bracketed = |text: &str| if text.contains(['|', '>']) { format!("({text})") } else { text.to_owned() };
    query.given = Some(match query.given.take() {
        None => (text.to_owned(), formula.clone()),
        Some((own_text, own)) => {
            (format!("{}, {}", bracketed(&own_text), bracketed(text)), Formula::And(vec![own, formula.clone()]))
        }
    });
}

/// Makes facts of the state and the action, and names them. Where an option is left out and the queries
/// read what it would give, it is the state or the action in which nothing holds.
fn fix_step(program: &mut GroundProgram, options: &QueryOptions, sources: &mut Sources) -> Result<Option<FixedStep>> {
    let (states, actions) = (Space::of_states(program), Actions::of(program).space);
    let process = std::mem::take(&mut program.process);
    let now = process.instances().map(|instance| instance.now).collect();
    let doable = process.actions.iter().chain(&process.action_fluents).copied().collect();
    let (reads_state, reads_action) = (reads_any(program, &now), reads_any(program, &doable));
    if let (None, true, Some(initially)) = (&options.state, reads_state, process.initially) {
        return Err(Error::new("the queries depend on the state, and `query` does not read `initially`")
            .at(initially)
            .help("give the state with --state, or ask `credal predict`, which starts from `initially`"));
    }
    if reads_state || reads_action {
        process.refuse_knowledge()?;
    }
    let (mut words, mut state, mut action) = (Vec::new(), Vec::new(), Vec::new());
    for (space, flag, option, is_read, noun, names) in [
        (states, "--state", &options.state, reads_state, "from the state", &mut state),
        (actions, "--action", &options.action, reads_action, "under the action", &mut action),
    ] {
        let values = match option {
            Some(text) => assignment(&space, sources, flag, text)?,
            None if is_read => space.parse(&[""; 0]).map_err(|error| error.help(format!("give it with {flag}")))?,
            None => continue,
        };
        for atom in space.atoms(&values) {
            program.rules.push(Rule::new([atom], [], None));
        }
        names.extend(space.names(&values).into_iter().map(String::from));
        words.push(format!("{noun} {}", space.show(&values)));
    }
    Ok((!words.is_empty()).then(|| FixedStep { text: words.join(" "), state, action }))
}

fn reads_any(program: &GroundProgram, atoms: &FxHashSet<AtomId>) -> bool {
    let formulas =
        program.queries.iter().flat_map(|query| query.given.iter().map(|(_, given)| given).chain([&query.formula]));
    let literals =
        program.rules.iter().flat_map(|rule| &rule.body).chain(program.evidence.iter().map(|(stated, _)| stated));
    let mut read = literals.map(|literal| literal.atom()).chain(formulas.flat_map(Formula::atoms).copied());
    !atoms.is_empty() && read.any(|atom| atoms.contains(&atom))
}
