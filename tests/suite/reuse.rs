//! A model that is built once, and a solution in place of a policy file.

use std::sync::{Arc, Mutex};

use credal::{ErrorKind, EvaluateOptions, Program, SimulateOptions, SolveOptions, Syntax, Watcher};

use crate::support::{assert_close, folder};

fn example(name: &str) -> Program {
    Program::from_files(&[format!("{}/programs/{name}", env!("CARGO_MANIFEST_DIR"))], None).unwrap()
}

/// Keeps the names of the statistics, each of which one stage reports.
#[derive(Default)]
struct Stages(Mutex<Vec<String>>);

impl Watcher for Stages {
    fn statistic(&self, name: &str, _: &str) {
        self.0.lock().unwrap().push(name.to_owned());
    }
}

#[test]
fn a_model_grounds_and_lists_its_states_once() {
    let (mut program, stages) = (example("machine.pl"), Arc::new(Stages::default()));
    program.watcher = stages.clone();
    let model = program.model().unwrap();
    model.simulate(&SimulateOptions { trials: 5, ..Default::default() }).unwrap();
    let solution = model.solve(&SolveOptions::default()).unwrap();
    model.solve(&SolveOptions { discount: Some(0.5), ..Default::default() }).unwrap();
    model.evaluate_solution(&solution, &EvaluateOptions::default()).unwrap();
    let count = |stage: &str| stages.0.lock().unwrap().iter().filter(|name| *name == stage).count();
    assert_eq!((count("step nodes"), count("states")), (1, 1));
}

#[test]
fn a_model_answers_as_its_program_does_in_any_order() {
    let program = example("machine.pl");
    let model = program.model().unwrap();
    let in_state = |state: &str| SolveOptions { state: Some(state.to_owned()), ..Default::default() };
    let goal = SolveOptions { ltl: Some("G !condition(broken)".into()), ..Default::default() };
    for options in
        [in_state("condition(worn)"), goal, in_state("nowhere"), SolveOptions::default(), in_state("condition(worn)")]
    {
        let [once, fresh] = [model.solve(&options), program.solve(&options)]
            .map(|solved| solved.map_or_else(|error| error.to_string(), |solution| solution.to_string()));
        assert_eq!(once, fresh);
    }
    for policy in ["cautious.pl", "thrifty.csv"] {
        let policy = Some(format!("{}/programs/policies/{policy}", env!("CARGO_MANIFEST_DIR")).into());
        let options = EvaluateOptions { policy, ..Default::default() };
        assert_eq!(model.evaluate(&options).unwrap().to_string(), program.evaluate(&options).unwrap().to_string());
    }
}

#[test]
fn a_solution_serves_as_its_policy_file_does() {
    let scratch = folder(&[]);
    let file = Some(scratch.path().join("policy.json"));
    let questions = [
        ("machine.pl", SolveOptions::default()),
        ("machine.pl", SolveOptions { horizon: Some(4), ..Default::default() }),
        ("courier.pl", SolveOptions { summary: true, ..Default::default() }),
        ("frozen_lake.pl", SolveOptions { ltl: Some("F goal".into()), summary: true, ..Default::default() }),
        ("tiger.pl", SolveOptions::default()),
    ];
    for (name, options) in questions {
        let program = example(name);
        program.solve(&SolveOptions { policy_out: file.clone(), ..options.clone() }).unwrap();
        let (model, solution) = (program.model().unwrap(), program.solve(&options).unwrap());
        let evaluation = model.evaluate_solution(&solution, &EvaluateOptions::default()).unwrap();
        assert_close(evaluation.lower.unwrap(), solution.value.unwrap(), 2e-6);
        let from_file = program.evaluate(&EvaluateOptions { policy: file.clone(), ..Default::default() }).unwrap();
        assert_eq!(evaluation.to_string(), from_file.to_string(), "{name}");
        let runs = SimulateOptions { trials: 5, nature: credal::Temper::Random, ..Default::default() };
        let simulation = model.simulate_solution(&solution, &runs).unwrap();
        assert_eq!(
            simulation.reward,
            program.simulate(&SimulateOptions { policy: file.clone(), ..runs }).unwrap().reward
        );
    }
}

#[test]
fn a_solution_can_be_tried_on_another_program() {
    let casino = |chance| {
        Program::from_text(
            &format!("action(bet). action(pass). {chance}::win :- bet. utility(win, 2). utility(pass, 1)."),
            Syntax::Prolog,
        )
    };
    let solution = casino(0.9).solve(&SolveOptions::default()).unwrap();
    assert_close(
        casino(0.1).evaluate_solution(&solution, &EvaluateOptions::default()).unwrap().lower.unwrap(),
        2.0,
        1e-6,
    );
    let both = EvaluateOptions { policy: Some("policy.json".into()), ..Default::default() };
    assert_eq!(casino(0.1).evaluate_solution(&solution, &both).unwrap_err().kind(), ErrorKind::Usage);
}
