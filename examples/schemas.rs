//! Prints the JSON Schemas of every command's options and of its `--json` output. `python/stubs.py` reads them.

use clap::{Args, Command, ValueHint};
use credal::*;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

/// Options are read and results are written, which differ in the fields that may be absent.
struct Schemas {
    inputs: SchemaGenerator,
    outputs: SchemaGenerator,
    calls: Vec<Value>,
}

impl Schemas {
    /// A call whose options are also flags. Only the flags tell a path from any other string.
    fn command<Options: JsonSchema + Args, Output: JsonSchema>(&mut self) {
        let flags = Options::augment_args(Command::new("credal"));
        let paths = flags.get_arguments().filter(|flag| flag.get_value_hint() == ValueHint::AnyPath);
        self.call::<Options, Output>(paths.map(|flag| flag.get_id().as_str()).collect());
    }

    fn call<Options: JsonSchema, Output: JsonSchema>(&mut self, paths: Vec<&str>) {
        let (options, result) = (self.inputs.subschema_for::<Options>(), self.outputs.subschema_for::<Output>());
        self.calls.push(json!({ "options": options, "paths": paths, "result": result }));
    }
}

fn main() {
    let mut schemas = Schemas {
        inputs: SchemaSettings::default().for_deserialize().into_generator(),
        outputs: SchemaSettings::default().for_serialize().into_generator(),
        calls: Vec::new(),
    };
    schemas.inputs.subschema_for::<Settings>();
    schemas.call::<AskOptions, Answers>(Vec::new());
    schemas.call::<CompileOptions, Vec<Parameter>>(Vec::new());
    schemas.command::<AutomatonOptions, Translation>();
    schemas.command::<BeliefOptions, Posterior>();
    schemas.command::<CheckOptions, Checked>();
    schemas.command::<EvaluateOptions, Evaluation>();
    schemas.command::<ExportOptions, Exported>();
    schemas.command::<HoldsOptions, Verdict>();
    schemas.command::<LearnOptions, Learning>();
    schemas.command::<PredictOptions, Prediction>();
    schemas.command::<QueryOptions, Answers>();
    schemas.command::<ReachOptions, Reached>();
    schemas.command::<SimulateOptions, Simulation>();
    schemas.command::<SolveOptions, Solution>();
    schemas.command::<TransitionsOptions, Transitions>();
    let Schemas { inputs, outputs, calls } = schemas;
    println!("{:#}", json!({ "calls": calls, "inputs": inputs.definitions(), "outputs": outputs.definitions() }));
}
