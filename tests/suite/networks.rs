//! Bayesian networks from `.bif` and `.uai` files.

use credal::{AskOptions, CompileOptions, NewLabel, Program};
use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use crate::support::{Run, assert_close, credal, folder};

const LAWN: &str = include_str!("../../programs/networks/lawn.bif");

fn lawn(arguments: &str) -> Run {
    credal(&[("n.bif", LAWN)], &format!("query n.bif {arguments}"))
}

/// Each query as `name: fraction`.
fn answers(run: Run) -> Vec<String> {
    let row = |row: &serde_json::Value| ["query", "lower_exact"].map(|field| row[field].as_str().unwrap()).join(": ");
    run.json()["queries"].as_array().unwrap().iter().map(row).collect()
}

/// A variable's number of states, its parents, and its table in tenths, with the child varying fastest.
type Table = (usize, Vec<usize>, Vec<usize>);

fn random_network(random: &mut impl RngExt) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    for variable in 0..5 {
        let states = random.random_range(1..=3);
        let parents = (0..variable).rev().filter(|_| random.random()).collect_vec();
        let mut entries = vec![0; states * parents.iter().map(|&parent: &usize| tables[parent].0).product::<usize>()];
        for row in entries.chunks_mut(states) {
            (0..2).for_each(|_| row[random.random_range(0..states)] += 4);
            row[random.random_range(0..states)] += 2;
        }
        tables.push((states, parents, entries));
    }
    tables
}

fn decimals<'a>(tenths: impl IntoIterator<Item = &'a usize>) -> String {
    tenths.into_iter().map(|&tenths| tenths as f64 / 10.0).join(" ")
}

fn as_uai(tables: &[Table]) -> String {
    let sizes = tables.iter().map(|table| table.0).join(" ");
    let scopes = tables
        .iter()
        .enumerate()
        .map(|(own, (_, parents, _))| format!("{} {} {own}", parents.len() + 1, parents.iter().join(" ")));
    let entries = tables.iter().map(|(.., entries)| format!("{} {}", entries.len(), decimals(entries)));
    format!("BAYES 5 {sizes} 5\n{}", scopes.chain(entries).join("\n"))
}

fn as_bif(tables: &[Table], by_rows: bool) -> String {
    let blocks = tables.iter().enumerate().map(|(own, (states, parents, entries))| {
        let contexts = parents.iter().map(|&parent| 0..tables[parent].0).multi_cartesian_product();
        let rows = contexts.zip(entries.chunks(*states)).map(|(context, row)| format!("({}) {};", context.iter().join(", "), decimals(row)));
        let by_state = (0..*states).flat_map(|state| entries[state..].iter().step_by(*states));
        let body = if by_rows { rows.collect_vec().iter().rev().join("\n") } else { format!("table {};", decimals(by_state)) };
        let (parents, names) = (parents.iter().map(|parent| format!("v{parent}")).join(", "), (0..*states).join(", "));
        format!("probability (v{own} | {parents}) {{ {body} }}\nvariable v{own} {{ type discrete[{states}] {{ {names} }}; }}")
    });
    blocks.collect_vec().join("\n")
}

#[test]
fn every_layout_has_the_marginals_of_the_joint_distribution() {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..12 {
        let tables = random_network(&mut random);
        let mass = |world: &[usize]| {
            let entries = tables.iter().zip(world).map(|((states, parents, entries), state)| {
                entries[parents.iter().fold(0, |row, &parent| row * tables[parent].0 + world[parent]) * states + state]
            });
            entries.product::<usize>()
        };
        let worlds = tables.iter().map(|table| 0..table.0).multi_cartesian_product().collect_vec();
        let seen = worlds.iter().max_by_key(|world| mass(world)).unwrap()[4];
        let joint = |variable: usize, state| {
            let agreeing = worlds.iter().filter(|world| world[4] == seen && world[variable] == state);
            agreeing.map(|world| mass(world)).sum::<usize>() as f64
        };
        for (name, text) in
            [("n.uai", as_uai(&tables)), ("n.bif", as_bif(&tables, true)), ("n.bif", as_bif(&tables, false))]
        {
            let result = credal(&[(name, &text)], &format!("query {name} --given v4={seen} --json")).json();
            let asked = (0..4).flat_map(|variable| (0..tables[variable].0).map(move |state| (variable, state)));
            for (row, (variable, state)) in result["queries"].as_array().unwrap().iter().zip_eq(asked) {
                assert_eq!(row["query"], format!("v{variable}={state}"));
                assert_close(row["lower"].as_f64().unwrap(), joint(variable, state) / joint(4, seen), 1e-12);
            }
        }
    }
}

#[test]
fn options_name_variables_and_states() {
    let ask = |arguments: &str| answers(lawn(&format!("--exact --json {arguments}")));
    assert_eq!(ask("-q Rain_mm --given Sky=clear"), ["Rain_mm=<1: 9/10", "Rain_mm=1-5: 1/10", "Rain_mm=5+: 0"]);
    assert_eq!(ask("-q \"'Wet'='TRUE'\" --given \"value('Rain_mm','1-5')\""), ["Wet=TRUE: 7/10"]);
    assert_eq!(
        ask("-q 'not Sky=clear' -q 'Sky=clear & !Rain_mm=<1'"),
        ["not Sky=clear: 2/5", "Sky=clear & !Rain_mm=<1: 3/50"]
    );
    lawn("--given Wet=true").assert_refused(1, &["no state `true`", "did you mean `TRUE`"]);
    lawn("--query Wt").assert_refused(1, &["did you mean `Wet`"]);
    lawn("--given Wet").assert_refused(1, &["write `Wet=TRUE`"]);
    lawn("--syntax clingo").assert_refused(2, &["Prolog style"]);
}

#[test]
fn further_files_add_evidence_and_replace_the_default_queries() {
    let with = |rules| answers(credal(&[("n.bif", LAWN), ("r.pl", rules)], "query n.bif r.pl --exact --json"));
    let observed = "evidence(value('Sky',clear)). evidence(value('Rain_mm','1-5')).";
    assert_eq!(with(observed), ["Wet=TRUE: 7/10", "Wet=FALSE: 3/10"]);
    assert_eq!(with("query(value('Sky',clear))."), ["Sky=clear: 3/5"]);
}

#[test]
fn names_numbers_and_comments_may_be_spelt_in_many_ways() {
    let text = "\u{feff}// one\r\nnetwork \"a b\" { property note = \"x; }\" ; }\r\n\
        variable \"It's on\" { property p = (1, 2); type discrete[6] { Asy/Patch, >=7.5, 007, -, mod, \"a, (b)\" }; }\r\n\
        variable 1 { type discrete [ 2 ] { true false }; } /* two */\r\n\
        probability ( \"It's on\" ) { table .5 25E-2 0.125 1.25e-1 0. 0; }\r\n\
        probability ( 1 \"It's on\" ) { default 0.3333333 0.3333333e0; (007) 1 0; }";
    let run = |text: &str, arguments| credal(&[("N.BIF", text)], &format!("query N.BIF --exact --json {arguments}"));
    run(text, "").assert_refused(1, &["sum to 0.6666666", "N.BIF (as clauses):6"]);
    let text = text.replace("0.3333333", "0.4999999");
    let states = ["Asy/Patch: 1/2", ">=7.5: 1/4", "007: 1/8", "-: 1/8", "mod: 0", "a, (b): 0"]
        .map(|state| format!("It's on={state}"));
    assert_eq!(answers(run(&text, "")), [&states[..], &["1=true: 9/16".into(), "1=false: 7/16".into()]].concat());
    assert_eq!(answers(run(&text, "-q 1=true --given \"'It''s on'=>=7.5\"")), ["1=true: 1/2"]);
}

#[test]
fn a_faulty_network_is_refused_with_its_place() {
    for (old, new, words) in [
        ("(clear) 0.9, 0.1, 0.0;", "", ["no row for (clear)", "n.bif:15"]),
        ("(clear)", "(cloudy)", ["given twice", "n.bif:17"]),
        ("(clear)", "(claer)", ["did you mean `clear`", "n.bif:17"]),
        ("0.9, 0.1, 0.0", "0.9, 0.1", ["needs 3 numbers", "n.bif:17"]),
        ("0.9, 0.1, 0.0", "0.9, 0.2, -0.1", ["expected a probability", "n.bif:17"]),
        ("0.9, 0.1, 0.0", "0, 0, 0", ["sum to 0", ":17"]),
        ("[ 3 ]", "[ 4 ]", ["declares 4 states", "n.bif:7"]),
        ("( Sky ) {\n  table", "( Sky | Wet ) {\n  default", ["has a cycle", "`Sky`"]),
        ("probability ( Sky ) {\n  table 0.4, 0.6;\n}", "", ["`Sky` has no table", "n.bif:3"]),
        ("Wet | Rain_mm", "Wet | Wet", ["twice", "n.bif:19"]),
    ] {
        credal(&[("n.bif", &LAWN.replace(old, new))], "query n.bif").assert_refused(1, &words);
    }
    credal(&[("n.uai", "MARKOV 1 2 1 1 0 2 1 1")], "query n.uai").assert_refused(1, &["`MARKOV`"]);
    credal(&[("n.uai", "BAYES 1 2 1 1 0 3 1 0 0")], "query n.uai").assert_refused(1, &["needs 2 entries"]);
    credal(&[("n.uai", "BAYES 1 99999999999999")], "query n.uai").assert_refused(3, &["memory limit"]);
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    let folder = folder(&[]);
    for (name, text) in [("n.bif", LAWN.trim_end()), ("n.uai", "BAYES 2 2 1 2 1 0 2 0 1 2 0.5 0.5 2 1 1")] {
        for length in 0..=text.len() {
            let path = folder.path().join(name);
            std::fs::write(&path, &text[..length]).unwrap();
            let checked = Program::from_files(&[path], None).unwrap().check(&Default::default());
            assert_eq!(checked.is_ok(), length == text.len(), "{}", &text[..length]);
        }
    }
}

#[test]
fn a_compiled_network_takes_evidence_and_a_new_value_for_a_zero() {
    let folder = folder(&[("n.bif", LAWN)]);
    let options =
        CompileOptions { query: vec!["Wet=TRUE".into()], observable: vec!["Sky".into()], ..Default::default() };
    let compiled = Program::from_files(&[folder.path().join("n.bif")], None).unwrap().compile(&options).unwrap();
    let labels = [("value('Rain_mm','1-5')#2", 0.0), ("value('Rain_mm','5+')#2", 0.1)];
    assert!(compiled.parameters().iter().any(|parameter| parameter.name == labels[1].0 && parameter.line == 17));
    let probabilities = labels.map(|(name, value)| (name.to_owned(), NewLabel::Precise(value))).into();
    let answers =
        compiled.ask(&AskOptions { probabilities, evidence: [("Sky=clear".into(), true)].into(), exact: true });
    assert_eq!(answers.unwrap().queries[0].lower_exact.as_deref(), Some("19/100"));
}
