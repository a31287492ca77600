//! Prolog style: what programs mean, and how they are refused.

mod evidence;
mod odd_cycles;
mod random;
mod tables;

use std::collections::BTreeMap;

use crate::support::{Run, assert_close, credal};

fn run(arguments: &str, program: &str) -> Run {
    credal(&[("p.pl", program)], &format!("{arguments} p.pl --json"))
}

/// The lower and upper probability of each query.
#[track_caller]
fn bounds(run: &Run) -> BTreeMap<String, [f64; 2]> {
    let ends = |query: &serde_json::Value| ["lower", "upper"].map(|end| query[end].as_f64().unwrap());
    let queries = run.json()["queries"].as_array().cloned().unwrap_or_default();
    queries.iter().map(|query| (query["query"].as_str().unwrap().to_owned(), ends(query))).collect()
}

#[track_caller]
fn assert_bounds(program: &str, expected: &[(&str, [f64; 2])]) {
    let mut found = bounds(&run("query", program));
    for (query, ends) in expected {
        let got = found.remove(*query).unwrap_or_else(|| panic!("no {query} among {found:?}"));
        (0..2).for_each(|end| assert_close(got[end], ends[end], 1e-12));
    }
    assert!(found.values().all(|ends| ends[1] == 0.0), "also {found:?}");
}

/// Any other answer has probability 0.
#[track_caller]
fn assert_answers(program: &str, expected: &[(&str, f64)]) {
    assert_bounds(program, &expected.iter().map(|&(query, value)| (query, [value; 2])).collect::<Vec<_>>());
}

/// Each goal, with the values of `X` that it gives, in order.
#[track_caller]
fn assert_solutions(program: &str, goals: &[(&str, &str)]) {
    let clause = |(case, (goal, _)): (usize, &(&str, &str))| format!("case({case},L) :- findall(X, ({goal}), L).\n");
    let cases: String = goals.iter().enumerate().map(clause).collect();
    let found = bounds(&run("query", &format!("{program}\n{cases}query(case(_,_)).")));
    for (case, (goal, values)) in goals.iter().enumerate() {
        let got: Vec<_> = found.keys().filter(|name| name.starts_with(&format!("case({case},"))).collect();
        assert_eq!(got, [&format!("case({case},[{values}])")], "{goal}");
    }
}

#[track_caller]
fn assert_value(program: &str, expected: f64) {
    assert_close(run("solve --horizon 2 --discount 1", program).json()["value"].as_f64().unwrap(), expected, 1e-9);
}

#[test]
fn each_ground_instance_is_one_choice() {
    assert_answers("0.5::a. 0.5::a. query(a).", &[("a", 0.75)]);
    assert_answers("n(1). n(2). 0.5::a :- n(_). query(a).", &[("a", 0.75)]);
    assert_answers("n(1). n(1). 0.5::a :- n(X). query(a).", &[("a", 0.5)]);
    assert_answers("b. c. 0.5::a :- b ; c. query(a).", &[("a", 0.5)]);
    assert_answers("n(1). n(2). 0.5::a :- findall(X, n(X), _), \\+ n(f(_)). query(a).", &[("a", 0.5)]);
    // Three call patterns reach one coin.
    assert_answers("n(1). 0.5::e(X,X) :- n(X). q :- e(1,_), e(_,1), e(1,1). query(q).", &[("q", 0.5)]);
    assert_answers(
        "n(1). 0.3::a(X); 0.6::b(X) <- n(X). q :- a(_), b(1). r :- a(1) ; b(_). query(q). query(r).",
        &[("r", 0.9)],
    );
}

#[test]
fn labels_are_exact_where_the_arithmetic_is() {
    let program = "P::a :- P is 0.45 + 0.5 * 1/3. 1/3::b; 2/3::c. 1e-400::d. query(a). query(c). query(d).";
    let queries = run("query --exact", program).json()["queries"].clone();
    assert_eq!([&queries[0]["lower_exact"], &queries[1]["lower_exact"]], ["37/60", "2/3"]);
    assert_eq!(queries[2]["lower_exact"], format!("1/1{}", "0".repeat(400)));
    assert_bounds("[L,U]::a :- L is 1/4, U is L * 2. query(a).", &[("a", [0.25, 0.5])]);
    assert_bounds("p([0.1,0.2]). I::a :- p(I). query(a).", &[("a", [0.1, 0.2])]);
    assert_answers("P::a; Q::b :- P is sqrt(0.5)**2, Q is sqrt(0.5)**2. c :- a ; b. query(c).", &[("c", 1.0)]);
    assert_answers(
        "P::a :- P is sqrt(2) * sqrt(2) / 2. 0::b. 1::c. query(a). query(b). query(c).",
        &[("a", 1.0), ("c", 1.0)],
    );
    assert_bounds("exactly_one([0,1]::a; [0.25,0.5]::b). query(a).", &[("a", [0.5, 0.75])]);
}

#[test]
fn goals_wait_for_their_variables() {
    let facts = "0.5::p(1). 0.5::p(2). n(1). 0.5::any(_).";
    for (body, value) in [
        ("\\+ p(X), n(X)", 0.5),
        ("\\+ p(_)", 0.25),
        ("Y is X + 1, p(Y), n(X)", 0.5),
        ("any(X), n(X)", 0.5),
        ("X \\= 2, n(X)", 1.0),
        ("lacks(X), n(X)", 0.5),
        ("chain(X), n(X)", 0.5),
        ("member(2, L), L = [1,2]", 1.0),
        ("G, G = p(1)", 0.5),
        ("(X > 0 -> p(1) ; true), n(X)", 0.5),
        ("var(X), \\+ ground(X), X \\== 1, n(X)", 1.0),
        ("no(p(_))", 0.25),
    ] {
        let rules = "lacks(X) :- \\+ p(X). chain(X) :- chain(X) ; lacks(X). no(G) :- \\+ call(G).";
        assert_answers(&format!("{facts} {rules} q :- {body}. query(q)."), &[("q", value)]);
    }
}

#[test]
fn a_test_that_sees_a_free_variable_does_not_leak_into_other_calls() {
    let program = "0.5::a. 0.25::b. p(X) :- var(X), X = 1, a. p(X) :- nonvar(X), b.";
    let queries = "free :- p(_). bound :- p(1). query(free). query(bound).";
    assert_answers(&format!("{program} {queries}"), &[("free", 0.5), ("bound", 0.25)]);
}

#[test]
fn a_test_sees_only_the_bindings_that_its_proof_made() {
    let program = "0.5::u. 0.5::v. s(_) :- u. s(k) :- v. g :- s(Y), Y == k. query(g). query(s(k)).";
    assert_answers(program, &[("g", 0.5), ("s(k)", 0.75)]);
    let program = "0.5::u. 0.5::v. s(k,_) :- u. s(_,k) :- v. f(X,Y) :- X == k, Y == k. f(X,Y) :- s(X,Y), f(X,Y).";
    assert_answers(&format!("{program} query(f(_,_))."), &[("f(k,k)", 0.25)]);
    // The answer `p(1)` of the call `p(_)` is not the atom `p(1)`.
    let program = "0.5::a. 0.25::b. p(X) :- var(X), X = 1, a. p(X) :- nonvar(X), b. bound :- p(1).";
    assert_answers(&format!("{program} query(p(_)). query(bound)."), &[("p(1)", 0.5), ("bound", 0.25)]);
    assert_answers(&format!("{program} query(p(_)). query(p(1))."), &[("p(1)", 0.25)]);
    let exported = credal(&[("p.pl", &format!("{program} query(p(_)). query(bound)."))], "export p.pl --to ground");
    let values: Vec<_> = bounds(&run("query", &exported.stdout)).into_values().collect();
    assert_eq!(values, [[0.5; 2], [0.25; 2]], "{}", exported.stdout);
    // The general call lists `'12'`, and the call for `12` holds too.
    assert_answers("p(X) :- atom_concat(1,2,X). query(p(_)). query(p(12)).", &[("p('12')", 1.0), ("p(12)", 1.0)]);
}

#[test]
fn a_negation_that_waits_is_warned_of_where_problog_would_not() {
    let warns = |body: &str| {
        let rules = ":- dynamic none/1. 0.5::p(1). n(1). n(2). lacks(X) :- \\+ p(X).";
        let result = run("query", &format!("{rules} q :- {body}. query(q)."));
        assert_eq!(result.status, 0);
        result.stderr.matches("ProbLog runs it at once").count()
    };
    for body in ["\\+ p(X), n(X)", "X \\= 1, n(X)", "lacks(X), n(X)"] {
        assert_eq!(warns(body), 1, "{body}");
    }
    for body in ["n(X), lacks(X)", "\\+ p(_)", "\\+ X > 1, n(X)", "Y is X + 1, n(X), n(Y)", "\\+ none(X), n(X)"] {
        assert_eq!(warns(body), 0, "{body}");
    }
}

#[test]
fn control_constructs() {
    let program = "n(1). n(2). n(3). odd(1). odd(3). twice(X,Y) :- Y is 2*X.";
    assert_solutions(
        program,
        &[
            ("n(X) ; X = 0 ; odd(X)", "1,2,3,0,1,3"),
            ("n(Y), (odd(Y) -> X = o ; Y > 5 -> X = big ; X = e)", "o,e,o"),
            ("(n(X) -> true ; X = none)", "1"),
            ("(n(7) -> X = 1)", ""),
            ("once(odd(X))", "1"),
            ("ignore(n(7)), X = 1", "1"),
            ("n(X), not(odd(X))", "2"),
            ("n(X), \\+ (n(Y), Y > X)", "3"),
            ("n(X), \\+ \\+ odd(X)", "1,3"),
            ("forall(odd(Y), n(Y)), \\+ forall(n(Y), odd(Y)), X = yes", "yes"),
            ("call(twice, 4, X) ; G = twice(1), call(G, X) ; call((n(X), \\+ odd(X)))", "8,2,2"),
            ("n(_), X = a", "a,a,a"),
            ("all(Y, (odd(Y) ; odd(Y)), X) ; all(Y, fail, X) ; all_or_none(Y, fail, X)", "[1,3],[]"),
        ],
    );
    assert_answers(
        "0.5::a(1). 0.5::a(2). q(Y) :- (a(X) -> Y = X ; Y = none). query(q(_)).",
        &[("q(1)", 0.5), ("q(2)", 0.25), ("q(none)", 0.25)],
    );
    assert_answers(
        "0.5::a(1). 0.5::a(2). 0.5::a(1). q(X) :- once(a(X)). query(q(_)).",
        &[("q(1)", 0.625), ("q(2)", 0.25)],
    );
}

#[test]
fn findall_over_uncertain_goals() {
    assert_answers(
        "0.5::p(a). 0.5::p(b). 0.5::p(a). q(L) :- findall(X, p(X), L). query(q([_,_])).",
        &[("q([a,b])", 0.125), ("q([a,a])", 0.125), ("q([b,a])", 0.125)],
    );
    // Neither one coin behind many elements nor the many heads of one choice multiply the lists.
    assert_answers(
        "0.5::c. p(X) :- between(1,99,X), c. q(N) :- findall(X, p(X), L), length(L, N). query(q(_)).",
        &[("q(0)", 0.5), ("q(99)", 0.5)],
    );
    let die: Vec<String> = (1..=40).map(|face| format!("1/40::d({face})")).collect();
    assert_answers(&format!("{}. q :- findall(X, d(X), L), L = [_]. query(q).", die.join(";")), &[("q", 1.0)]);
    assert_bounds(
        "a(1) ; a(2). q(L) :- findall(X, a(X), L). query(q(_)).",
        &[("q([1])", [0.0, 1.0]), ("q([2])", [0.0, 1.0])],
    );
    assert_solutions(
        "e(1,2). e(2,1). r(X) :- e(1,X). r(X) :- r(Y), e(Y,X).",
        &[("findall(Y, r(Y), L), sort(L, X)", "[1,2]")],
    );
}

#[test]
fn negative_heads_prevent() {
    assert_answers("0.5::a. b. 0.3::\\+b :- a. query(b). query(\\+b).", &[("b", 0.85), ("\\+b", 0.15)]);
    assert_answers("n(1). n(2). p(X) :- n(X). \\+p(2). query(p(_)).", &[("p(1)", 1.0)]);
}

#[test]
fn queries_and_evidence_with_variables() {
    let facts = "0.5::p(1). 0.5::p(2). both :- p(1), p(2). n(2).";
    assert_answers(&format!("{facts} evidence(p(_)). query(both)."), &[("both", 1.0)]);
    assert_answers(&format!("{facts} evidence(\\+p(X), false) :- n(X). query(p(X))."), &[("p(1)", 0.5), ("p(2)", 1.0)]);
    assert_answers(&format!("{facts} evidence(both, none). query((p(1), \\+ p(2)))."), &[("(p(1),\\+p(2))", 0.25)]);
    assert!(bounds(&run("query", &format!("{facts} query(p(f(_)))."))).is_empty());
}

#[test]
fn a_goal_with_variables_and_no_instance_is_false() {
    let facts = "0.5::spare(fan,1).";
    assert_answers(&format!("{facts} query(\\+ spare(pump,_))."), &[("\\+spare(pump,_)", 1.0)]);
    assert_eq!(bounds(&run("query --query 'not spare(pump,_)'", facts))["not spare(pump,_)"], [1.0; 2]);
    let asked = format!("{facts} query(spare(fan,1)).");
    run("query", &format!("{asked} evidence(spare(pump,_)).")).assert_refused(1, &["evidence"]);
    assert_answers(&format!("{asked} evidence(spare(pump,_), false)."), &[("spare(fan,1)", 0.5)]);
}

#[test]
fn a_certain_answer_may_have_variables() {
    assert_answers("same(X,X,_). same(_,_,z). query(same(_,_,_)).", &[("same(_1,_1,_)", 1.0), ("same(_,_,z)", 1.0)]);
    assert_answers("s(_). 0.5::s(k). query(s(_)).", &[("s(_)", 1.0), ("s(k)", 1.0)]);
}

#[test]
fn a_query_or_evidence_with_several_atoms_is_refused() {
    for clauses in ["query(a,b).", "query(a). query(a,b).", "query(1,2).", "query(a). evidence(a,b,true)."] {
        run("query", &format!("0.5::a. 0.5::b. {clauses}")).assert_refused(1, &["takes one atom"]);
    }
    assert_answers("0.5::a. query(1, weather). query(a).", &[("a", 0.5)]);
}

#[test]
fn the_variables_of_an_option_are_those_that_the_reader_finds() {
    let program = r#"0.5::p("o'k",1). 0.5::p('It\'s "X"',1). 0.5::q("o'k",2)."#;
    run(r#"query --query "p(\"o'k\",X), q(\"o'k\",X)""#, program).assert_refused(1, &["the variable `X`"]);
    let answers = bounds(&run(r#"query --query "p('It\\'s \"X\"',1), q(\"o'k\",_)""#, program));
    assert_eq!(answers.into_values().collect::<Vec<_>>(), [[0.25; 2]]);
}

#[test]
fn action_is_an_ordinary_predicate_unless_a_step_is_asked_about() {
    let plain = "0.6::action(shoot); 0.4::action(pass). 0.5::scores :- action(shoot). query(scores).";
    for name in ["p.pl", "p.lp"] {
        assert_close(bounds(&credal(&[(name, plain)], &format!("query {name} --json")))["scores"][0], 0.3, 1e-12);
        assert_eq!(credal(&[(name, plain)], &format!("check {name} --json")).json()["consistent"], true);
    }
    let process = "action(shoot). action(pass). 0.5::scores :- shoot. query(scores).";
    assert_eq!(bounds(&run("query --action shoot", process))["scores"], [0.5; 2]);
    run("query", process).assert_refused(1, &["shoot/0", "--action"]);
}

#[test]
fn different_atoms_print_differently() {
    let third = "0.5::p(X) :- X is 1/3. query(p(_)).";
    assert_answers(third, &[("p(0.333333333333333)", 0.5)]);
    assert_answers(&format!("{third} p(0.333333333333333)."), &[("p(1r3)", 0.5), ("p(0.333333333333333)", 1.0)]);
    assert_answers("0.5::p(X) :- X is inf. p(inf). query(p(_)).", &[("p(1.0Inf)", 0.5), ("p(inf)", 1.0)]);
}

#[test]
fn a_problog_file_that_is_named_as_clingo_is_told_of_the_option() {
    let hint = |text| credal(&[("p.lp", text)], "query p.lp").stderr.contains("--syntax prolog");
    for text in ["P::a :- P is 1/2. query(a).", "0.5::a(X). b :- a(1). query(b).", "a :- member(1, [1]). query(a)."] {
        assert!(hint(text), "{text}");
    }
    assert!(!hint("a :- X < 1. query(a)."));
    assert!(run("query", "-a. b :- -a. query(b).").stderr.contains("--syntax clingo"));
    assert!(!run("query", "-a. b :- member(1, [1]). query(b).").stderr.contains("--syntax clingo"));
}

#[test]
fn arithmetic_agrees_with_problog() {
    assert_solutions(
        "",
        &[
            ("X is 4/2 ; X is 1/3 ; X is 7 // -2 ; X is -7 mod 2 ; X is 7.5 mod 2", "2.0,0.333333333333333,-4,1,1.5"),
            ("X is 2**10 ; X is 2** -1 ; X is 2^0.5 ; X is -2**2 ; X is 0**0", "1024,0.5,1.414213562373095,-4,1"),
            (
                "X is 2**64 + 1 ; X is 2**64 - 2**64 ; X is -9223372036854775808 // -1",
                "18446744073709551617,0,9223372036854775808",
            ),
            ("X is round(2.5) ; X is round(-3.5) ; X is ceiling(2.1) ; X is integer(-2.7)", "2,-4,3,-2"),
            ("X is max(1, 2.0) ; X is abs(-3) ; X is sign(-0.5) ; X is float(3) ; X is gcd(12, 18)", "2.0,3,-1,3.0,6"),
            ("X is 6 /\\ 3 ; X is 6 \\/ 3 ; X is 6 xor 3 ; X is 1 << 4 ; X is -9 >> 1 ; X is \\ 0", "2,7,5,16,-5,-1"),
            ("X is exp(0) ; X is log(e) ; X is gamma(5) ; X is cos(pi) ; X is -inf", "1.0,1.0,24.0,-1.0,-inf"),
            ("0.1 + 0.2 =:= 0.3, 1 =:= 1.0, 1 \\= 1.0, 1 < inf, X = yes", "yes"),
            ("succ(X, 4) ; succ(4, X) ; plus(1, X, 3) ; between(1, 2, X)", "3,5,2,1,2"),
        ],
    );
}

#[test]
fn terms_are_inspected_and_ordered() {
    assert_solutions(
        "",
        &[
            ("f(a,b) =.. X ; X =.. [g,1] ; X =.. [7]", "[f,a,b],g(1),7"),
            ("functor(f(a,b), N, A), X = N/A ; functor(X, g, 1), arg(1, X, z)", "f/2,g(z)"),
            ("arg(I, f(a,b), A), X = I-A", "1-a,2-b"),
            ("copy_term(f(A,A), f(1,X)), var(A)", "1"),
            ("msort([b, f(a), 2, \"s\", 1.0, a, 1, b, [1]], X)", "[1.0,1,2,\"s\",a,b,b,f(a),[1]]"),
            ("sort([c,a,c], X) ; keysort([b-1,a-2,b-0], X)", "[a,c],[a-2,b-1,b-0]"),
            ("compare(X, 1, a) ; compare(X, f(b), f(a))", "<,>"),
            ("member(X, [1, 1.5, a, \"s\", f(x), []]), atom(X)", "a,[]"),
            ("subsumes_term(f(_), f(a)), \\+ subsumes_term(f(a), f(_)), \\+ A = f(A), X = yes", "yes"),
            (
                "atom_concat(a, X, abc) ; atom_number('1.5', X) ; atom_chars(X, [h,i]) ; atom_length(été, X)",
                "bc,1.5,hi,3",
            ),
            ("atom_concat(X, 1, a1) ; atom_concat(1, 2, 12), X = yes", "a,yes"),
            ("join('-', [a,1], X) ; concat([a,\"b\"], X) ; sub_string(abc, _, 2, _, X)", "'a-1',ab,ab,bc"),
        ],
    );
}

#[test]
fn the_libraries() {
    let program = ":- use_module(library(lists)). :- use_module(library(apply)). odd(X) :- X mod 2 =:= 1.";
    assert_solutions(
        program,
        &[
            ("append(X, _, [1,2]) ; append([[1],[],[2]], X)", "[],[1],[1,2],[1,2]"),
            ("append([X,_], [1,2]) ; append([[1],X], [1,2])", "[],[1],[1,2],[2]"),
            ("enum_groups([a-1,b=2,(a,3)], K, V), X = K-V", "a-[1,3],b-[2]"),
            ("select(2, [1,2,3], X) ; select(2, [1,2], b, X) ; selectchk(a, [a,b,a], X)", "[1,3],[1,b],[b,a]"),
            ("nth0(1, [a,b], X) ; nth1(X, [a,b,a], a) ; nth1(2, [a,b,c], _, X) ; last([a,b], X)", "b,1,3,[a,c],b"),
            ("permutation([1,2], X) ; permutation(X, [3]) ; reverse([1,2], X)", "[1,2],[2,1],[3],[2,1]"),
            ("flatten([1,[2,[]],[[3]]], X) ; numlist(1, 3, X) ; list_to_set([b,a,b], X)", "[1,2,3],[1,2,3],[b,a]"),
            ("sum_list([1,2.5], X) ; max_list([1,3,2], X) ; min_member([b,a], X) ; max_member(X, [a,b])", "3.5,3,a,b"),
            (
                "delete([a-1,b-2,a-3], a-_, X) ; subtract([1,2,3], [2], X) ; union([1,2], [2,3], X)",
                "[b-2],[1,3],[1,2,3]",
            ),
            ("intersection([1,2], [2,3], X), subset(X, [2]), is_set(X) ; memberchk(X-1, [a-1,b-1])", "[2],a"),
            ("length(X, 2), maplist(=(z), X) ; maplist(succ, [1,2], X) ; foldl(plus, [1,2,3], 0, X)", "[z,z],[2,3],6"),
            ("include(odd, [1,2,3], X) ; exclude(odd, [1,2,3], X) ; scanl(plus, [1,2], 0, X)", "[1,3],[2],[1,3]"),
        ],
    );
    assert_answers(
        "q(X) :- select_weighted(i, [1,0,3], [a,b,c], X, _). query(q(_)).",
        &[("q(a)", 0.25), ("q(c)", 0.75)],
    );
    assert_answers(
        "q :- select_uniform(1, [a,b,c], X, R), select_uniform(2, R, Y, _), X-Y = a-c. query(q).",
        &[("q", 1.0 / 6.0)],
    );
    assert_answers(
        "pay(x,ann,2). pay(x,bo,2). 0.5::pay(x,cy,5). pay(y,di,1). mean(G, avg<S>) :- pay(G,_,S). query(mean(_,_)).",
        &[("mean(x,2.0)", 0.5), ("mean(x,3.0)", 0.5), ("mean(y,1.0)", 1.0)],
    );
}

#[test]
fn a_programs_own_definition_wins_and_the_library_keeps_its_own() {
    assert_solutions(
        "member(mine, _). length(_, 7). append(_, _, _) :- fail.",
        &[("member(X, [1]) ; length([], X)", "mine,7"), ("union([1], [2], X) ; memberchk(X, [1])", "[1,2],1")],
    );
}

#[test]
fn clauses_can_be_read_and_cut() {
    assert_solutions(
        "p(1). p(2) :- r, \\+ p(1). 0.5::r. f(1,0,1). f(2,N,F) :- M is N - 1, cut(f(M,G)), F is N * G.",
        &[
            ("clause(p(A), B), X = A-B", "1-true,2-(r,\\+p(1))"),
            ("clause(r, true, X) ; clause(p(1), _, X) ; clause(none, X)", "0.5,1.0"),
            ("cut(f(4, X)) ; cut(f(0, _), X)", "24,1"),
        ],
    );
    assert_answers(
        ":- use_module(library(cut)). 0.4::r(2,c). 0.2::r(2,d). 0.5::r(1,b). 0.3::r(3,e). q(X) :- cut(r(X)). query(q(_)).",
        &[("q(b)", 0.5), ("q(c)", 0.2), ("q(d)", 0.1), ("q(e)", 0.072)],
    );
}

#[test]
fn many_boolean_fluents_with_a_computed_head_keep_their_values() {
    let cells = "cell(X) :- between(1, 300, X). state_fluent(at(X)) :- cell(X). initially(at(7)). action(go).";
    assert_value(&format!("{cells} 0.5::at(Y,1) :- at(X,0), Y is X + 1. utility(at(X,1), X)."), 4.0 + 9.0 / 4.0);
}

#[test]
fn what_is_certain_does_not_reach_the_ground_program() {
    let program =
        "e(X,Y) :- between(1,30,X), Y is X+1. r(1). r(Y) :- r(X), e(X,Y). 0.5::q :- r(31), \\+ r(40). query(q).";
    let run = run("query --stats", program);
    assert!(run.stderr.contains("ground rules: 1\n") && run.stderr.contains("ground choices: 1\n"), "{}", run.stderr);
}

#[test]
fn fluents_are_asked_once_for_each_declared_instance() {
    let process = "c(a). c(b). state_fluent(on(C)) :- c(C). action(wait).";
    assert_value(&format!("{process} on(C,1) :- \\+ on(C,0). utility(on(_,1), 1)."), 2.0);
    assert_value(&format!("{process} 0.5::on(_,1). utility(on(_,0), 2*3)."), 6.0);
    assert_value(&format!("{process} initially(on(_)). utility(on(_,0), 1)."), 2.0);
    assert_value(&format!("{process} off(C) :- \\+ on(C,0). on(a,1). utility(off(_), 1)."), 3.0);
    // Nothing waits in `findall`, so each instance is asked by itself.
    let counting = "l(a,x). l(b,x). l(b,y). on(C,1) :- findall(X, l(C,X), [_]), c(C). utility(on(_,1), 1).";
    assert_value(&format!("{process} {counting}"), 2.0);
    assert_value(
        &format!("{} {counting}", process.replace("on(C))", "on(C), multivalued)") + "initially(on(b))."),
        2.0,
    );
}

#[test]
fn utilities_and_sanctions_cover_their_instances() {
    let process = "n(1). n(2). state_fluent(f). action(go).";
    assert_value(&format!("{process} utility(go, 1) :- n(_). utility(go, 1). utility(go, N) :- n(N)."), 10.0);
    assert_value(&format!("{process} p(N) :- n(N), go. utility(p(N), N * 10). 0.5::utility(\\+ f(0), 1)."), 61.0);
    assert_value(&format!("{process} violation(v(N)) :- n(N), go. sanction(v(N), N + 1)."), -10.0);
    let counted = "forbidden(a, go). sanction(a, 0). count(N) :- findall(V, violation(V), L), length(L, N).";
    assert_value(&format!("{process} {counted} utility(count(N), N)."), 2.0);
}

#[test]
fn faults_of_a_process_are_explained() {
    for (clauses, words) in [
        ("on(1) :- on.", &["on/0", "time", "`on(0)`"][..]),
        ("on :- go.", &["without its time argument", "`on(1)`"]),
        ("0.5::on(S) :- go, on(T), S is T + 1.", &["`on(2)`", "neither 0 nor 1"]),
        ("on(0) :- go.", &["on(0)", "current value"]),
        ("on(T) :- go.", &["on(0)", "current value"]),
        ("go :- on(0).", &["the action `go`"]),
        ("on(1) :- go(0).", &["go/1", "no time argument"]),
        ("action(stop) :- on(0).", &["action(stop)", "depends on"]),
        ("action(stop) :- \\+ on(0). on(1).", &["action(stop)", "depends on"]),
        ("action(stop) :- redy. ready.", &["redy", "ready"]),
        ("action(move(_)).", &["not ground"]),
        ("utility(go).", &["utility/1", "utility(Atom, Amount)"]),
        ("utility(go, lots).", &["`lots` is not a number"]),
        ("sanction(late(_), 1).", &["not the name of a norm"]),
    ] {
        run("solve", &format!("state_fluent(on). action(go).\n{clauses}"))
            .assert_refused(1, &[&["p.pl:2"], words].concat());
    }
}

#[test]
fn faults_are_explained_where_they_stand() {
    for (clause, words) in [
        ("q :- a\nr.", &["p.pl:2:6", "no full stop"][..]),
        ("q :- a", &["no full stop"]),
        ("q :- p(1, .", &["expected a term"]),
        ("q :- p (1).", &["no space"]),
        ("q :- p(1.", &["opened here"]),
        ("q :- 'open.", &["not closed"]),
        ("q. /* open", &["no closing"]),
        ("q :- p(X), X <= 1.", &["`=<`"]),
        ("q :- Rain(1).", &["`Rain` is a variable"]),
        ("q :- p(‘a’).", &["quotes are straight"]),
        ("0.5::q 0.5::r.", &["expected an operator"]),
        ("q :- a, lenght([], _).", &["p.pl:2:9", "lenght/2", "length/2"]),
        ("q :- p(1, 2).", &["p/2", "p/1"]),
        ("q :- 3.", &["cannot be a goal"]),
        ("Q :- a.", &["must be an atom"]),
        ("q, r.", &["conjunction"]),
        ("X is 1 :- q.", &["is/2", "built in"]),
        ("0.5::q; r.", &["p.pl:2:9", "needs a probability"]),
        ("1.5::unused. q.", &["1.5"]),
        ("P::q :- P is 3/2.", &["1.5", "the head is `q`"]),
        ("[0.1,0.2,0.3]::q.", &["two ends"]),
        ("high::q.", &["`high` is not a number"]),
        ("q :- X is 1/0.", &["division by zero"]),
        ("q :- X is log(0).", &["no finite value"]),
        ("q :- X is foo(1).", &["foo/1", "arithmetic"]),
        ("q :- between(1, a, _).", &["an integer", "`a`"]),
        ("q :- sum_list([a], _).", &["p.pl:2:6", "`a` is not a number"]),
        ("q :- X is Y + 1, p(X).", &["`Y`"]),
        ("q :- \\+ p(X), \\+ p(X).", &["this negation", "`X`"]),
        ("q :- r(_). 0.5::r(Who).", &["probabilistic clause", "`Who`"]),
        ("q :- make_list(_, a, [a]), length(_, _).", &["needs a value"]),
        ("q. r(_) :- a. query(r(_)).", &["not ground"]),
        ("q :- findall(1, q, []).", &["findall"]),
        ("q. 0.2::evidence(a).", &["without a label"]),
        ("q. :- evidence(a).", &["not a directive"]),
        ("q:0.3; r:0.5.", &["two colons"]),
        ("0,3::q.", &["not a comma"]),
        ("q :- -a.", &["strong negation"]),
        ("q. evidence(a, yes).", &["`yes`"]),
        ("q :- error('no ', luck).", &["no luck"]),
    ] {
        run("query", &format!("0.5::a. p(1). query(q).\n{clause}")).assert_refused(1, &[&["p.pl:2"], words].concat());
    }
}

#[test]
fn what_is_left_out_is_refused_by_name() {
    for (clause, name) in [
        ("q :- true, !.", "cut"),
        ("q :- assertz(r).", "assertz/1"),
        ("q :- subquery(q, _).", "subquery/2"),
        ("scope(1):q.", "scope"),
        (":- use_module('model.py').", "Python"),
        (":- use_module(library(db)).", "library(db)"),
        (":- op(700, xfx, is_a).", "op"),
        ("t(_)::q.", "learnable"),
        ("?::q.", "--horizon 1"),
        ("q --> [a].", "grammar"),
        ("-q.", "strong negation"),
    ] {
        run("query", &format!("query(q). {clause}")).assert_refused(1, &[name]);
    }
}

#[test]
fn directives() {
    assert_answers(":- unknown(fail). q :- \\+ missing. query(q).", &[("q", 1.0)]);
    assert_answers(":- dynamic a/0, b/1. :- discontiguous q/0. q :- \\+ a, \\+ b(_). query(q).", &[("q", 1.0)]);
    for program in ["q :- writeln(hello). query(q).", ":- write(hello), nl. q. query(q)."] {
        let written = run("query", program);
        assert!(bounds(&written)["q"] == [1.0; 2] && written.stderr.contains("print nothing"));
    }

    // A file is read once, however often it is consulted.
    let files = [("p.pl", ":- consult(coin), ['coin.pl']. query(a)."), ("coin.pl", ":- consult(p). 0.5::a.")];
    assert_eq!(bounds(&credal(&files, "query p.pl --json"))["a"], [0.5; 2]);
    credal(&files[..1], "query p.pl").assert_refused(1, &["p.pl:1", "cannot read coin"]);
    let files = [
        ("p.pl", ":- use_module(m). helper. query(a)."),
        ("m.pl", ":- module(m, [a/0]). a :- helper. helper :- fail."),
    ];
    credal(&files, "query p.pl").assert_refused(1, &["helper/0", "private"]);
}

#[test]
fn import_lists_rename() {
    let lists = ":- use_module(library(lists), [member/2 as element, append/3]). member(mine, _).";
    assert_solutions(lists, &[("element(X, [1,2]) ; member(X, [1])", "1,2,mine")]);
    let module = ("m.pl", ":- module(m, [a/0, b/0]). 0.5::a. 0.5::b.");
    let files = [("p.pl", ":- use_module(m, [a/0 as coin]). query(coin)."), module];
    assert_eq!(bounds(&credal(&files, "query p.pl --json"))["coin"], [0.5; 2]);
    for imports in ["[a/0]", "except([b/0])", "[b/0 as c]"] {
        let main = format!(":- use_module(m, {imports}). 0.5::b. query(b).");
        credal(&[("p.pl", &main), module], "query p.pl").assert_refused(1, &["b/0", "private"]);
    }
}

#[test]
fn files_as_people_save_them() {
    let plain = "% Café\n0.25::öffnen('Café Olé').\n雨 :- öffnen(Ü), Ü \\= x.\nquery(雨).\n";
    for saved in [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        format!("\u{feff}{}", plain.trim_end()),
        plain.replace(":- ", ":-\t\u{a0}"),
    ] {
        assert_answers(&saved, &[("雨", 0.25)]);
    }
}

#[test]
fn depth_takes_no_stack() {
    assert_answers("n(0). n(N) :- N > 0, M is N - 1, n(M). 0.5::q :- n(100000). query(q).", &[("q", 0.5)]);
    assert_answers("0.5::q :- numlist(1, 50000, L), sum_list(L, _), msort(L, M), L == M. query(q).", &[("q", 0.5)]);
    let cases: Vec<String> = (0..1000).map(|case| format!("X = {case} -> Y = c{case}")).collect();
    assert_answers(&format!("q(X,Y) :- {}. query(q(999,_)).", cases.join(" ; ")), &[("q(999,c999)", 1.0)]);
    let nested = |depth| format!("p({}a{}). q :- p(X), p(X). query(q).", "f(".repeat(depth), ")".repeat(depth));
    assert_answers(&nested(49_000), &[("q", 1.0)]);
    run("query", &nested(100_000)).assert_refused(3, &["nested deeper"]);
}

#[test]
fn endless_grounding_stops_at_a_limit_and_names_the_predicate() {
    run("query", "nat(0). nat(s(X)) :- nat(X). q :- nat(_). query(q).").assert_refused(3, &["nat/1", "limit"]);
    run("query", "big(2). big(X) :- big(Y), X is Y * Y. query(big(_)).").assert_refused(3, &["big/1", "bits"]);
    for leaf in ["a", "_"] {
        let doubling = format!("t(0,{leaf}). t(N,f(X,X)) :- N > 0, M is N - 1, t(M,X). query(t(60,_)).");
        run("query", &doubling).assert_refused(3, &["t/2", "written out"]);
    }
    run("query --memory 100", "up(N) :- M is N + 1, up(M). query(up(0)).").assert_refused(3, &["up/1", "memory"]);
    run("query", "0.5::p(X) :- between(1, 40, X). q :- findall(X, p(X), _). query(q).").assert_refused(3, &["lists"]);
}
