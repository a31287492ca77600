//! Clingo style, the declarations that both styles share, and `export --to ground`.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::support::{Run, assert_close, credal, credal_in, folder};

fn query(program: &str, options: &str) -> Run {
    credal(&[("p.lp", program)], &format!("query p.lp --json {options}"))
}

#[track_caller]
fn assert_bounds(run: &Run, expected: &[(&str, f64, f64)]) {
    let result = run.json();
    let found = result["queries"].as_array().unwrap();
    let name = |one: &Value| match one["given"].as_str() {
        Some(given) => format!("{} | {given}", one["query"].as_str().unwrap()),
        None => one["query"].as_str().unwrap().to_owned(),
    };
    assert_eq!(found.iter().map(name).collect::<Vec<_>>(), expected.iter().map(|one| one.0).collect::<Vec<_>>());
    for (one, &(_, lower, upper)) in found.iter().zip(expected) {
        assert_close(one["lower"].as_f64().unwrap(), lower, 1e-9);
        assert_close(one["upper"].as_f64().unwrap(), upper, 1e-9);
    }
}

#[test]
fn each_ground_instance_is_one_choice() {
    for (clause, probability) in [
        ("0.5::a. 0.5::a.", 0.75),
        ("#const c = 1. 0.5::c. a :- c.", 0.5),
        ("0.5::a :- n(X).", 0.875),
        ("0.5::a :- n(_).", 0.875),
        ("0.5::a :- n(1..2).", 0.75),
        ("0.5::a :- n(1;2;7).", 0.75),
        ("0.5::a :- X = 1..2.", 0.75),
        ("0.5::a :- not n(4..5).", 0.75),
        ("0.5::a :- not e(_, 9).", 0.5),
        ("0.5::a :- e(_, 1..2).", 0.875),
        ("0.5::a :- e(1,1; 1,2).", 0.75),
        ("0.5::a :- n(X) : e(X, Y).", 0.5),
        ("0.5::a :- #count{ X : n(X) } > 1.", 0.5),
        ("0.5::a :- n(Y), #count{ X : e(X, Y) } = N, N > 0.", 0.75),
        ("1/4::c(1..2); 1/2::d. a :- d.", 0.75),
        ("1 - 1/4::a :- n(1).", 0.75),
        ("0.5::a :- a. .25::a. 1.::b. 0e0::a.", 0.25),
    ] {
        let run = query(&format!("n(1..3). e(1,1). e(1,2). e(2,2). {clause} query(a)."), "");
        assert_bounds(&run, &[("a", probability, probability)]);
    }
}

#[test]
fn a_wide_annotated_disjunction_is_one_choice_for_each_instance() {
    let die = |toss| (1..=2000).map(|face| format!("1/2000::d({toss},{face})")).collect::<Vec<_>>().join("; ");
    let rules = "t(1..2). low :- d(T,F), F <= 1000. query(low).";
    assert_bounds(&query(&format!("{}. {rules}", die("1")), ""), &[("low", 0.5, 0.5)]);
    assert_bounds(&query(&format!("{} :- t(T). {rules}", die("T")), ""), &[("low", 0.75, 0.75)]);
}

#[test]
fn clauses_that_are_written_out_meet_the_rest_of_the_program() {
    for (program, options, probability) in [
        ("0.5::p(1). a :- p(1), n(2). n(X) :- X = 1..2.", "", 0.5),
        ("0.5::p(1). r(1) :- p(1). s(1) :- r(1). a :- s(X).", "", 0.5),
        ("0.5::p(1). p(1) :- b. 0.5::b. a :- p(1).", "", 0.75),
        ("#const k = 1. 0.5::p(k). a :- p(1).", "", 0.5),
        ("0.5::p(k). a :- p(1).", "-c k=1", 0.5),
        ("0.5::p(f(\"s\"), 16). a :- p(f(\"s\"), 0x10).", "", 0.5),
        ("#external b. [true] 0.5::b. a :- b.", "", 0.5),
        ("0.5::b. 0.5::-b. a :- b.", "--inconsistent normalize", 1.0 / 3.0),
    ] {
        assert_bounds(&query(&format!("{program} query(a)."), options), &[("a", probability, probability)]);
    }
}

#[test]
fn clingo_constructs_keep_their_meaning_in_both_engines() {
    for (rules, lower, upper) in [
        ("1 { a; c } 1 :- b(1).", 0.0, 0.5),
        ("a | c :- b(1). c :- b(2).", 0.0, 0.25),
        ("a :- b(X) : X = 1..2.", 0.25, 0.25),
        ("a :- #max{ X : b(X) } = 1.", 0.25, 0.25),
        ("a :- #sum{ 2 : b(1); -1 : b(2) } >= 1.", 0.5, 0.5),
        ("a :- 2 <= #count{ 1 : b(1); 2 : b(2); 3 : c }. c :- a.", 0.25, 0.25),
        ("{ a } :- b(1). false :- a, not false.", 0.0, 0.0),
        ("a :- not not a, b(1).", 0.0, 0.5),
        ("-c :- b(1). a :- not -c.", 0.5, 0.5),
        ("#external c. a :- not c.", 1.0, 1.0),
        ("#external c. [true] a :- c.", 1.0, 1.0),
        ("#external c. [free] a :- c, b(1).", 0.0, 0.5),
        ("#const k = 2. [0.1,0.2]::a :- b(k). #show a/0. #heuristic a. [1,sign] #program base.", 0.05, 0.1),
        ("(c(X) | b(X))[0.5, 0.5]. a :- c(1). b(1) :- b(2). b(2) :- b(1).", 0.0, 0.75),
        ("#semantics stable, credal. exactly_one([0.1,0.5]::a; [0.6,0.8]::c).", 0.2, 0.4),
    ] {
        for engine in ["compile", "enumerate"] {
            let run = query(&format!("0.5::b(1..2). {rules} query(a)."), &format!("--engine {engine}"));
            assert_bounds(&run, &[("a", lower, upper)]);
        }
    }
}

#[test]
fn questions_take_every_form() {
    let program = "0.5::b(1..2). c :- b(_). d(1;3). evidence(c).
        #query(b(1) | not b(2))\n#query b(1), \\+ b(2).\n#query(b(X) | b(2)) query(b(X)) :- d(X). query(not b(2)).";
    let (third, half) = (1.0 / 3.0, 0.5);
    let expected = [
        ("b(1) | not b(2)", 1.0),
        ("b(1), \\+ b(2)", third),
        ("b(1) | b(2)", half),
        ("b(2) | b(2)", 1.0),
        ("b(1)", 2.0 * third),
        ("b(3)", 0.0),
        ("not b(2)", third),
    ];
    assert_bounds(&query(program, ""), &expected.map(|(name, value)| (name, value, value)));
    assert_bounds(&query("#const n=1. 0.5::b(1..n).", "-c n=2 --query 'b(n)'"), &[("b(2)", half, half)]);
}

#[test]
fn files_as_people_save_them_give_the_same_answer() {
    let program =
        "\u{feff}% é\r\n0.5::café(\"ü\").\r\n%* a\r\nb *%\tüber(Ä) :-\u{a0}café(Ä). % old Mac\rquery(über(_)).";
    assert_bounds(&query(program, ""), &[("über(\"ü\")", 0.5, 0.5)]);
}

#[test]
fn includes_are_read_once_and_errors_point_into_them() {
    let files = [("p.lp", "#include \"q.lp\". #include \"q.lp\". query(a)."), ("q.lp", "0.5::a. #include \"p.lp\".")];
    assert_bounds(&credal(&files, "query p.lp --json"), &[("a", 0.5, 0.5)]);
    credal(&[files[0], ("q.lp", "\n0.5::a(X).")], "query p.lp").assert_refused(1, &["q.lp:2:8", "`X` is unsafe"]);
    credal(&files[..1], "query p.lp").assert_refused(1, &["p.lp:1:10", "cannot read"]);
}

#[test]
fn what_is_not_run_is_refused_by_name() {
    for (program, words) in [
        (":~ a. [1]", "weak constraints"),
        ("#minimize{ 1 : a }.", "#minimize"),
        ("#script (python)\ndef f(): return '$'\n#end.", "#script"),
        ("a(@f(1)).", "external functions"),
        ("&diff{ a } <= 1.", "theory atoms"),
        ("#edge (a,b).", "#edge"),
        ("#program step(t).", "#program step"),
        ("#include <incmode>.", "#include <"),
        ("#semantics maxent.", "maxent"),
        ("#query(undef a)", "undef"),
        ("0.5?::a.", "learnable"),
        ("?::d(X) as @net :- i(X).", "neural"),
        ("map 0.5::a.", "MAP"),
        ("abducible a.", "abduction"),
        ("x : gaussian(0,1).", "continuous"),
        ("P::a :- p(P).", "Prolog style"),
        ("p(0.5).", "decimals"),
        ("p(2147483648).", "32 bits"),
        ("0.3::true. #query(true)", "a constant in a formula"),
        ("p([1,2]).", "--syntax prolog"),
        ("a :- X = 1..3, X =< 2.", "is written `<=`"),
        ("a(Y) :- X = 1..3, Y is X.", "is written `=`"),
        ("a :- b\nc.", "full stop"),
        ("#show a/0\nc.", "full stop"),
        ("a :- b\n0.5::c.", "full stop"),
        ("1.5::a.", "1.5 is not between"),
        ("0.7::a; 0.6::b :- c.", "sum to 1.3"),
        ("exactly_one([0.1,0.2]::a; 0.5::b).", "at most 0.7"),
        ("0.5::a. evidence(b) :- a.", "depends on chance"),
        ("evidence(a(1/0)).", "undefined"),
    ] {
        query(program, "").assert_refused(1, &["p.lp:1:", words]);
    }
    query("0.2::false.", "--query false").assert_refused(1, &["p.lp:1:", "a constant in a formula"]);
    credal(&[("p.pl", "{ a } :- 1 #count{ 1 : b }.")], "query p.pl").assert_refused(1, &["--syntax clingo"]);
}

#[test]
fn an_undefined_predicate_is_false_with_a_warning() {
    let run = query("0.3::rain.\nwet :- rian. query(wet).", "");
    assert_bounds(&run, &[("wet", 0.0, 0.0)]);
    run.assert_refused(0, &["p.lp:2:8", "rian/0", "did you mean `rain`"]);
}

#[test]
fn hopeless_groundings_end_without_a_signal() {
    query("n(0). n(X+1) :- n(X).", "--timeout 0.2").assert_refused(3, &["n/1"]);
    query("n(1..9999). :- n(X), n(Y), n(Z), X+Y+Z < 0.", "--timeout 0.2").assert_refused(3, &["time limit"]);
    query(&format!("p({}a{}).", "f(".repeat(100_000), ")".repeat(100_000)), "").assert_refused(3, &["nests deeper"]);
}

#[test]
fn integers_never_wrap() {
    for clause in [
        "q(2147483647 + 1).",
        "q(-2147483647 - 1).",
        "q(2 ** 31).",
        "q(X + X) :- big(X).",
        "q(2 * X) :- big(X).",
        "q(X * X) :- big(X).",
        "q(X ** 3) :- big(X).",
        "q(X) :- big(X - 2000000000).",
        "q(X * 65536 * 65536) :- big(X).",
        "q(~X) :- X = 2147483647.",
        "q(S) :- S = #sum{ X,1 : big(X); X,2 : big(X) }.",
        "{ c(1..2) }. q(S) :- S = #sum{ X,I : big(X), c(I) }.",
        "{ c(1..2) }. q(1) :- #sum{ X,I : big(X), c(I) } > 5.",
        "{ c(1..2) }. q(1) :- #sum{ X : big(X), c(1); -X : big(X), c(2) } > 5.",
        "#sum{ X,I : q(I) : big(X), I = 1..2 } > 5.",
    ] {
        query(&format!("big(2000000000). query(q(_)).\n{clause}"), "").assert_refused(1, &["p.lp:2:", "32 bits"]);
    }
    for clause in [
        "q :- n(X), n(Y), 0 <= X, X <= 2000000000, 0 <= Y, Y <= 2000000000, X + Y >= 1.",
        "q :- n(X), 0 <= X, X <= 100000, 100000 * X > 5.",
        "q :- #count{ X : X = 2147483646..2147483647 } = 2.",
        "q :- 2 ** 30 - 1 + 2 ** 30 = 2147483647, (-1) ** 2147483647 = -1.",
    ] {
        assert_bounds(&query(&format!("n(1). {clause} query(q)."), ""), &[("q", 1.0, 1.0)]);
    }
}

#[test]
fn integers_are_read_in_every_base() {
    for (written, value) in [
        ("0xFF", 255),
        ("0xaB", 171),
        ("0x7FFFFFFF", i32::MAX),
        ("0o17", 15),
        ("0o100", 64),
        ("0b101", 5),
        ("-0xC", -12),
    ] {
        // The first goes through clingo, and the second does not.
        let program = format!("#const k = {written}. v(k). u({written}). a :- v({value}), u({value}). query(a).");
        assert_bounds(&query(&program, ""), &[("a", 1.0, 1.0)]);
        let run = query(&format!("v({value}, {value})."), &format!("-c k={written} --query 'v(k, {written})'"));
        assert_bounds(&run, &[(&format!("v({value},{value})"), 1.0, 1.0)]);
    }
    assert_bounds(&query("0xA/0x100000000 * 2**28::a. query(a).", ""), &[("a", 0.625, 0.625)]);
    for (written, words) in
        [("0x80000000", "32 bits"), ("0o40000000000", "32 bits"), ("0o8", "base 8"), ("0b12", "base 2")]
    {
        query(&format!("v({written})."), "").assert_refused(1, &["p.lp:1:3", words]);
    }
}

#[test]
fn operators_bind_as_in_clingo() {
    for (term, value) in [
        ("2+3*4-5-1", 8),
        ("2**3**2", 512),
        ("-2**2", 4),
        ("7/2*2 + 17\\5\\3", 8),
        ("1 ? 2 & 4 ^ 3", 2),
        ("6 & 1 + 1", 2),
        ("~1 + |2-5| * ||-2|-4|", 4),
        ("(1+2)*(3) - -1", 10),
    ] {
        assert_bounds(&query(&format!("v({term}). query(v(_))."), ""), &[(&format!("v({value})"), 1.0, 1.0)]);
    }
}

#[test]
fn labels_and_amounts_are_exact() {
    assert_bounds(&query("#const k = 3. #const n = 2*k. [1/n, k/4]::a. query(a).", ""), &[("a", 1.0 / 6.0, 0.75)]);
    assert_bounds(&query("#const k = 3. k/4::a. query(a).", "-c k=1"), &[("a", 0.25, 0.25)]);
    let solve = |clauses| {
        let program = format!("#const k = 3. state_fluent(f). action(a). n(1..2).\n{clauses}");
        credal(&[("p.lp", &program)], "solve p.lp --horizon 1 --json")
    };
    for (clauses, reward) in [
        ("utility(a, k/2).", 1.5),
        ("utility(a, X/4) :- n(X).", 0.75),
        ("utility(a, 0*X/2 + 1) :- n(X).", 1.0),
        ("utility(a, 0.5*k + |1/2-1| + 2**-2 + (k\\2)/8).", 2.375),
        ("utility(a, (1;2)/8). utility(a, (1..2)/16).", 0.5625),
        ("utility(n(X), 1/X).", 1.5),
        ("utility(a, H) :- H = k/2.", 1.0),
        ("violation(v) :- a. sanction(v, k/2).", -1.5),
        ("violation(v(X)) :- n(X). sanction(v(X), X/4).", -0.75),
        ("violation(v) :- a, not a. priority(v, 2*k/3).", 0.0),
    ] {
        assert_close(solve(clauses).json()["value"].as_f64().unwrap(), reward, 1e-9);
    }
    for (clauses, words) in [
        ("#const h = k/2. utility(a, h).", "`h` is rounded"),
        ("#const h = 1/2. h::f(1).", "`h` is rounded"),
        ("utility(a, (1/2; 3/2)).", "exactly"),
        ("utility(a, k/2). rich :- utility(a, 1).", "a rule reads `utility`"),
        ("utility(a, 1/(X-1)) :- n(X).", "undefined"),
        ("utility(a, 9**9**9).", "undefined"),
        ("utility(a, much/2).", "`much` is not a number"),
        ("violation(v) :- a. priority(v, k/2).", "must be an integer"),
    ] {
        solve(clauses).assert_refused(1, &["p.lp:2:", words]);
    }
}

/// The expected values are those of clingo 5.8.2.
#[test]
fn an_atom_that_is_external_twice_has_its_value_in_clingo() {
    for (externals, lower, upper) in [
        ("#external a(1..2). #external a(2). [true]", 0.0, 0.0),
        ("#external a(2). #external a(2). [true]", 0.0, 0.0),
        ("#external a(2). [true] #external a(2).", 1.0, 1.0),
        ("#external a(2). [true] #external a(2). [free]", 1.0, 1.0),
        ("#external a(2). [true] #external a(2). [release]", 0.0, 0.0),
        ("d. #external a(1..2) : d. #external a(1..2) : b. [true] #external b : d. [true] e :- a(2).", 1.0, 1.0),
        ("#external a(2). [release] #external a(2). [true]", 0.0, 0.0),
    ] {
        assert_bounds(&query(&format!("{externals} query(a(2))."), ""), &[("a(2)", lower, upper)]);
    }
}

#[test]
fn a_question_with_several_atoms_is_refused() {
    query("0.4::a. 0.5::b. query(a,b).", "").assert_refused(1, &["p.lp:1:17", "takes one atom", "#query(a, b)"]);
    query("0.4::a. query(a). evidence(a, true, 1).", "").assert_refused(1, &["takes one atom"]);
    assert_bounds(&query("0.4::a. query(1,2). b :- query(X,Y), a. query(b).", ""), &[("b", 0.4, 0.4)]);
}

#[test]
fn quotes_hide_no_variable_of_an_option() {
    let program = r#"0.5::p("o'k",1). 0.5::q'(2). 0.5::r("X")."#;
    query(program, r#"--query "p(\"o'k\",X), q'(2)""#).assert_refused(1, &["variable `X`"]);
    query(program, r#"--query "r(1), q'(Y)""#).assert_refused(1, &["variable `Y`"]);
    assert_bounds(&query(program, r#"--query "q'(2), r(\"X\")""#), &[(r#"q'(2), r("X")"#, 0.25, 0.25)]);
}

#[test]
fn quotes_and_primes_confuse_no_two_actions() {
    for (file, one, other, typed) in [
        ("p.pl", r"'it\'s a'", r"'it\'sa'", r"'it\'s a'"),
        ("p.lp", r#"say("\"a b")"#, r#"say("\"ab")"#, r#"say( "\"a b" )"#),
        ("p.lp", "go'(1,2)", "go'(2,1)", "go'(1, 2)"),
    ] {
        let program = format!("state_fluent(f). action({one}). action({other}). f(1) :- {one}. query(f(1)).");
        for (action, value) in [(typed, 1.0), (other, 0.0)] {
            let arguments = format!("query {file} --json --action {}", shlex::try_quote(action).unwrap());
            assert_bounds(&credal(&[(file, &program)], &arguments), &[("f(1)", value, value)]);
        }
    }
}

#[test]
fn action_is_an_ordinary_predicate_outside_a_process() {
    let program = "0.6::action(shoot); 0.4::action(pass). 0.5::scores :- action(shoot). query(scores).";
    assert_bounds(&query(program, ""), &[("scores", 0.3, 0.3)]);
}

#[test]
fn warnings_point_at_their_terms() {
    query("p(a).\nq(6/X) :- p(X). query(q(1)).", "").assert_refused(0, &["p.lp:2:3", "undefined", "^^^\n"]);
    query("a :- not b. query(a).", "-c n=1").assert_refused(0, &["`b/0`", "no constant `n`"]);
    assert_eq!(query("#defined b/0. a :- not b. query(a).", "").stderr, "");
    query("#const k=1.\n#const k=2.", "").assert_refused(1, &["p.lp:2:1", "redefinition"]);
}

#[test]
fn an_inconsistency_points_at_its_clauses() {
    let run = query("0.5::a(1..2).\nb :- a(1).\nb :- never.\n:- b, #count{ X : a(X) } > 1.\nquery(b).", "");
    run.assert_refused(1, &["inconsistent", "p.lp:4:1", "\n  | ----------\n3 |"]);
}

const BOTH_STYLES: [&str; 2] = ["p.pl", "p.lp"];

#[test]
fn declarations_that_do_not_fit_are_errors_in_both_styles() {
    for (clauses, words) in [
        ("0.5::c. action(b) :- c.", "depends on chance or on the step"),
        ("state_fluent(g) :- f(0).", "depends on chance or on the step"),
        ("f(0) :- a.", "derive `f(1)`"),
        ("f(0).", "derive `f(1)`"),
        ("0.5::a.", "the agent chooses"),
        ("0.5::f :- a.", "without its time argument"),
        ("f(1) :- f.", "time"),
        ("utility(f, 1).", "time"),
        ("f(2) :- a.", "neither 0 nor 1"),
        ("f(next) :- a.", "neither 0 nor 1"),
        ("f(1) :- f(-1).", "neither 0 nor 1"),
        ("now(1). f(T+1) :- now(T).", "neither 0 nor 1"),
        ("utility(f(2), 1).", "neither 0 nor 1"),
        ("state_fluent(g(x)). f(1) :- g(X, 2).", "neither 0 nor 1"),
        ("utility(a, much).", "much"),
        ("utility(a).", "does not fit"),
        ("state_fluent(f, multivalued).", "two ways"),
        ("state_fluent(g, many).", "not a kind of fluent"),
        ("action_fluent(a).", "both as"),
        ("initially(f(0)).", "no time argument"),
        ("initially(f) :- a.", "belongs to a step"),
        ("0.5::terminal_state.", "depends on chance"),
        ("violation(speeding) :- a. sanction(speding, 1).", "did you mean `speeding`"),
        ("sanction(n(_), 1).", "norm"),
        ("priority(n, 1).", "not the name of a norm"),
        ("violation(n) :- a. priority(n, 1). priority(n, 2).", "two priorities"),
        ("after(a, g).", "not a declared fluent"),
    ] {
        for file in BOTH_STYLES {
            let program = format!("state_fluent(f). action(a).\n{clauses}");
            credal(&[(file, &program)], &format!("solve {file}")).assert_refused(1, &[&format!("{file}:2:"), words]);
        }
    }
}

#[test]
fn an_unread_predicate_that_looks_meaningful_gets_a_warning_in_both_styles() {
    for (clauses, words) in [
        ("evidense(up(1)).", "`evidence`"),
        ("query(up(0), up(1)).", "for each atom"),
        ("utilty(up(1), 1).", "`utility`"),
        ("reward(up(1), 1).", "`utility`"),
        ("terminal :- up(0).", "`terminal_state`"),
        ("0.5::upp(1) :- go.", "`up`"),
        ("discount(1).", "--discount"),
        ("reward(go, 1). utility(A, R) :- reward(A, R).", ""),
        ("terminal :- up(0). query(terminal).", ""),
    ] {
        for file in BOTH_STYLES {
            let run = credal(&[(file, &format!("state_fluent(up). action(go).\n{clauses}"))], &format!("solve {file}"));
            match words {
                "" => assert_eq!((run.status, run.stderr.as_str()), (0, "")),
                _ => run.assert_refused(0, &[&format!("{file}:2:"), "nothing reads it", words]),
            }
        }
    }
}

#[test]
fn rewards_add_up_alike_in_both_styles() {
    for (clauses, reward) in [
        ("utility(a, 2). utility(a, 2).", 4.0),
        ("utility(a, 2) :- n(X).", 2.0),
        ("utility(a, X) :- n(X).", 3.0),
        ("utility(n(X), -0.25).", -0.5),
        ("utility(a, 1/4).", 0.25),
        ("utility(a, (-1)/2 + 3 * 1/4 - -2).", 2.25),
        ("action(f(go)). utility(f(go), 3).", 3.0),
        ("0.5::c(X) :- n(X). utility(a, 4) :- c(X).", 3.0),
        ("pays(a, 5). utility(A, R) :- pays(A, R).", 5.0),
        ("violation(v(X)) :- n(X). sanction(v(_), 1.5). sanction(v(1), 1).", -4.0),
        ("violation(v) :- a, not a. sanction(v, 1).", 0.0),
        ("lamp(g(1)). state_fluent(F) :- lamp(F). initially(g(1)). utility(g(X, 0), 7).", 7.0),
    ] {
        for file in BOTH_STYLES {
            let program = format!("state_fluent(f). action(a). n(1). n(2). {clauses}");
            let run = credal(&[(file, &program)], &format!("solve {file} --horizon 1 --json"));
            assert_close(run.json()["value"].as_f64().unwrap(), reward, 1e-9);
        }
    }
}

/// Exports a program, and checks that a command gives the same result on the export, in each of some styles.
#[track_caller]
fn assert_reads_back(file: &str, program: &str, command: &str, exports: &[&str]) {
    let folder = folder(&[(file, program)]);
    let run = |arguments: String| credal_in(folder.path(), &arguments);
    let (expected, ground) = (run(format!("{command} {file} --json")), run(format!("export {file} --to ground")));
    assert_eq!(ground.status, 0, "{}", ground.stderr);
    for export in exports {
        std::fs::write(folder.path().join(export), &ground.stdout).unwrap();
        let again = run(format!("{command} {export} --json"));
        assert_eq!((again.json(), again.stderr.as_str()), (expected.json(), ""), "{program}\n{}", ground.stdout);
    }
}

#[test]
fn ground_programs_read_back() {
    let lists =
        "0.5::on(X) :- member(X, [[1], 'A b']). aux(1) :- on([_]), \\+ on(2.5). query(aux(1)). query(\\+ on('A b')).";
    assert_reads_back("p.pl", lists, "query --exact", &["g.pl"]);
    let goals = credal(&[("p.pl", "0.5::a. 0.5::b. query((a, b)). query(1 < 2).")], "export p.pl --to ground").stdout;
    let again = credal(&[("g.pl", &goals)], "query g.pl --json").json();
    assert_eq!([&again["queries"][0]["lower"], &again["queries"][1]["lower"]], [0.25, 1.0]);
    assert_reads_back("p.lp", include_str!("../../programs/birds.lp"), "query --exact", &["g.lp"]);
    assert_reads_back("p.pl", include_str!("../../programs/courier.pl"), "solve --horizon 5 -g 1", &["g.pl", "g.lp"]);
}

#[test]
fn random_programs_mean_the_same_in_both_styles_and_as_exports() {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(3);
    for _ in 0..25 {
        let mut program =
            "d(1). d(2). 0.5::p(1). 1/3::q(2). 0.25::r(1). query(p(1)). query(q(1)). query(r(2)).".to_owned();
        for _ in 0..4 {
            let [head, other, positive, negative] = [(); 4].map(|()| {
                format!(
                    "{}({})",
                    ["p", "q", "r"].choose(&mut random).unwrap(),
                    ["X", "Y", "1"].choose(&mut random).unwrap()
                )
            });
            let head = match random.random_range(0..6) {
                0 => format!("0.3::{head}; 0.5::{other}"),
                1 => format!("{head}; {other}"),
                2 => format!("0.5::{head}"),
                _ => head,
            };
            program += &format!("\n{head} :- d(X), d(Y), X < Y, {positive}, not {negative}.");
        }
        let command = "query --exact --inconsistent normalize";
        let [prolog, clingo] = BOTH_STYLES.map(|file| credal(&[(file, &program)], &format!("{command} {file} --json")));
        assert_eq!(prolog.json(), clingo.json(), "{program}");
        assert_reads_back(BOTH_STYLES.choose(&mut random).unwrap(), &program, command, &["g.pl", "g.lp"]);
    }
}
