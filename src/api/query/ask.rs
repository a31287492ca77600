//! Compiling queries once, and asking them again under new probabilities and new evidence.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use num_traits::ToPrimitive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pose::Posed;
use super::{Answers, QueryOptions};
use crate::api::Program;
use crate::base::error::{Error, Result, nearest};
use crate::base::source::{Sources, Span};
use crate::base::term::{Number, Rational};
use crate::ground::program::{AtomId, GroundProgram, Label, Literal, ParameterId};
use crate::infer::{Changes, Inference};

/// The queries to compile. All but `observable` are as in [`QueryOptions`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompileOptions {
    /// Formulas to ask in place of the program's queries.
    pub query: Vec<String>,
    /// A condition that always applies.
    pub given: Option<String>,
    /// The state of the step to ask about.
    pub state: Option<String>,
    /// The action of the step to ask about.
    pub action: Option<String>,
    /// Atoms that evidence may later be given on. One with variables stands for all its instances.
    pub observable: Vec<String>,
}

/// What differs from the program in one question. Nothing carries over to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AskOptions {
    /// New labels, by the names that [`CompiledQueries::parameters`] gives.
    pub probabilities: BTreeMap<String, NewLabel>,
    /// Values of observable atoms, or new values for the atoms of the program's own evidence.
    pub evidence: BTreeMap<String, bool>,
    /// Give the bounds as fractions too.
    pub exact: bool,
}

/// A label. Its numbers are read as the decimals that they print as, so 0.1 is one tenth.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a label is a number, or a pair of numbers for an interval")]
pub enum NewLabel {
    /// A probability.
    Precise(f64),
    /// The lower and the upper end of an interval.
    Interval([f64; 2]),
}

/// A label that can be changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Parameter {
    /// The head that it labels. Where several label one head, they are `head#1`, `head#2` and so on, as written.
    pub name: String,
    /// The line of its clause.
    pub line: usize,
    /// Its value in the program, or the lower end of its interval.
    pub lower: f64,
    /// Its value in the program, or the upper end of its interval.
    pub upper: f64,
}

/// Queries that are ground and compiled. Cloning is cheap.
#[derive(Clone)]
pub struct CompiledQueries {
    /// Each question runs under this program's limits and watcher.
    pub program: Program,
    shared: Arc<Shared>,
}

struct Shared {
    sources: Sources,
    posed: Posed,
    inference: Inference,
    parameters: IndexMap<String, ParameterId>,
    /// The atoms that evidence can be given on, and where each was named.
    observable: IndexMap<String, (AtomId, Span)>,
}

impl Program {
    /// Grounds and compiles queries, so that asking them again costs only the arithmetic.
    ///
    /// ```
    /// use credal::{AskOptions, CompileOptions, NewLabel, Program, Syntax};
    ///
    /// let program = Program::from_text("0.5::a. 0.5::b. c :- a. c :- b. query(a).", Syntax::Prolog);
    /// let compiled = program.compile(&CompileOptions { observable: vec!["c".into()], ..Default::default() })?;
    /// let (probabilities, evidence) = ([("b".into(), NewLabel::Precise(0.25))].into(), [("c".into(), true)].into());
    /// let answers = compiled.ask(&AskOptions { probabilities, evidence, exact: true })?;
    /// assert_eq!(answers.queries[0].lower_exact.as_deref(), Some("4/5"));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn compile(&self, options: &CompileOptions) -> Result<CompiledQueries> {
        let CompileOptions { query, given, state, action, observable } = options.clone();
        let asked = QueryOptions { query, given, state, action, ..QueryOptions::default() };
        self.run(|sources, budget| {
            let posed = self.pose(&asked, Some(&observable), sources, budget)?;
            let program = &posed.problem.program;
            let stated: IndexMap<_, _> =
                program.evidence.iter().map(|&(literal, span)| (literal.atom(), span)).collect();
            // The program's own evidence is compiled in, so it gets no switch.
            let switched = posed.observable.iter().map(|&(atom, _)| atom).filter(|atom| !stated.contains_key(atom));
            let inference =
                Inference::reusable(posed.problem.clone(), self.method(), &switched.unique().collect_vec(), budget)?;
            let names = |atom| posed.short_names.get(&atom).cloned().into_iter().chain([program.show(atom)]);
            let observable = posed.observable.iter().copied().chain(stated);
            let observable = observable.flat_map(|place| names(place.0).map(move |name| (name, place)));
            let (parameters, observable) = (parameters(program), observable.collect());
            let shared = Shared { sources: sources.clone(), posed, inference, parameters, observable };
            Ok(CompiledQueries { program: self.clone(), shared: Arc::new(shared) })
        })
    }
}

fn parameters(program: &GroundProgram) -> IndexMap<String, ParameterId> {
    let mut by_head: IndexMap<_, Vec<_>> = IndexMap::new();
    for id in program.parameters().sorted_by_key(|id| program.choices[id.choice].origin) {
        by_head.entry(program.alternative(id).head).or_default().push(id);
    }
    let named = by_head.into_iter().flat_map(|(head, places)| {
        let (head, is_shared) = (program.terms.show(head), places.len() > 1);
        places
            .into_iter()
            .zip(1..)
            .map(move |(at, n)| (if is_shared { format!("{head}#{n}") } else { head.clone() }, at))
    });
    named.collect()
}

impl CompiledQueries {
    /// The labels that the queries and the evidence can depend on.
    pub fn parameters(&self) -> Vec<Parameter> {
        let Shared { sources, posed, parameters, .. } = &*self.shared;
        let (program, mut lines) = (&posed.problem.program, BTreeMap::new());
        let parameter = |(name, &id): (&String, &ParameterId)| {
            let (choice, float) = (&program.choices[id.choice], |end: &Rational| end.to_f64().unwrap_or(f64::NAN));
            let Label { low, high } = &program.labels[program.alternative(id).label];
            let line = *lines.entry(choice.origin).or_insert_with(|| sources.line(choice.origin));
            Parameter { name: name.clone(), line, lower: float(low), upper: float(high) }
        };
        parameters.iter().map(parameter).collect()
    }

    /// The bounds on the queries, as if the program had these labels and this evidence.
    pub fn ask(&self, options: &AskOptions) -> Result<Answers> {
        let shared = &*self.shared;
        let answers = self.program.settings.run(&self.program.watcher, |budget| {
            let inferred =
                shared.inference.answer(&shared.changes(options)?, self.program.method(), options.exact, budget)?;
            Ok(Answers::inferred(&shared.posed, inferred))
        });
        answers.map_err(|error| shared.posed.situate(error).within(&shared.sources))
    }
}

impl Shared {
    fn changes(&self, options: &AskOptions) -> Result<Changes> {
        let (mut labels, mut evidence) = (Vec::new(), Vec::new());
        for (name, label) in &options.probabilities {
            labels.push((*look_up(&self.parameters, name, "a label that bears on the queries")?, label.exact()?));
        }
        for (name, &value) in &options.evidence {
            let &(atom, span) = look_up(&self.observable, name, "among the atoms compiled as `observable`")?;
            evidence.push((Literal::new(atom, value), span));
        }
        Changes::new(&self.posed.problem.program, labels, evidence)
    }
}

fn look_up<'a, T>(known: &'a IndexMap<String, T>, name: &str, what: &str) -> Result<&'a T> {
    known.get(name).or_else(|| known.get(&name.replace(' ', ""))).ok_or_else(|| {
        let numbered = known.get_key_value(&format!("{name}#1")).map(|(first, _)| first);
        let near = numbered.or_else(|| nearest(name, known.keys())).map(|near| format!("did you mean `{near}`?"));
        near.into_iter().fold(Error::usage(format!("`{name}` is not {what}")), Error::help)
    })
}

impl NewLabel {
    fn exact(self) -> Result<Label> {
        let [low, high] = match self {
            NewLabel::Precise(value) => [value; 2],
            NewLabel::Interval(ends) => ends,
        };
        let decimal =
            |end| Number::Float(end).exact().rational().ok_or(Error::usage(format!("{end} is no probability")));
        Ok(Label { low: decimal(low)?, high: decimal(high)? })
    }
}
