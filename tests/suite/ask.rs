//! Compiling once and asking again: `ask` must answer as `query` does on the edited text.

use credal::{Answers, AskOptions, CompileOptions, Engine, NewLabel, Program, QueryOptions, Syntax};
use itertools::iproduct;

/// Programs whose labels `A` and `B` belong to the heads `a` and `b`.
const TEMPLATES: [&str; 4] = [
    "A::a; B::b. 0.5::c. q :- a, c. r :- not a, not b. query(a). query(q). query(r).",
    "A::a. B::b. 0.5::c. q :- a, c. q :- not b, not c. query(q).",
    "0.5::c. A::a :- c. B::b :- a. q ; r :- not b. evidence(c). query(q). query(b).",
    "A::a. B::b. 0.5::c. :- a, not b, c. query(c).",
];
const LABELS: [[f64; 2]; 5] = [[0.0, 0.5], [1.0, 0.0], [0.0, 1.0], [0.5, 0.5], [0.25, 0.125]];

fn program(template: &str, [a, b]: &[String; 2], syntax: Syntax, engine: Engine) -> Program {
    let mut program = Program::from_text(&template.replace('A', a).replace('B', b), syntax);
    program.settings.engine = engine;
    program
}

/// The exact bounds, or the message.
fn summary(answers: credal::Result<Answers>) -> Result<Vec<[Option<String>; 2]>, String> {
    let queries = answers.map_err(|error| error.message().to_owned())?.queries;
    Ok(queries.into_iter().map(|query| [query.lower_exact, query.upper_exact]).collect())
}

#[test]
fn every_label_takes_a_new_value_even_if_it_was_zero_or_one() {
    let text = |label: NewLabel| match label {
        NewLabel::Precise(value) => format!("{value:?}"),
        NewLabel::Interval([low, high]) => format!("[{low:?},{high:?}]"),
    };
    let precise = LABELS.map(|labels| labels.map(NewLabel::Precise));
    let interval = [NewLabel::Interval([0.0, 0.5]), NewLabel::Precise(0.25)];
    for (template, old, syntax) in iproduct!(TEMPLATES, precise, [Syntax::Prolog, Syntax::Clingo]) {
        for engine in [Engine::Compile, Engine::Enumerate] {
            let compiled = program(template, &old.map(text), syntax, engine).compile(&CompileOptions::default());
            let compiled = compiled.unwrap();
            for new in precise.into_iter().chain([interval]) {
                let probabilities = [("a".to_owned(), new[0]), ("b".to_owned(), new[1])].into();
                let got = compiled.ask(&AskOptions { probabilities, exact: true, ..AskOptions::default() });
                let edited = program(template, &new.map(text), syntax, Engine::Enumerate);
                let want = edited.query(&QueryOptions { exact: true, ..QueryOptions::default() });
                assert_eq!(summary(got), summary(want), "{template} from {old:?} to {new:?} in {syntax:?}");
            }
        }
    }
}
