use super::*;

fn with<T>(text: &str, read: impl Fn(&Sources, Span) -> T) -> T {
    let mut sources = Sources::default();
    let span = option(&mut sources, "--option", text);
    read(&sources, span)
}

/// The tree in prefix form, or the message.
fn tree(text: &str, temporal: bool) -> String {
    fn show(formula: &Ltl<Span>, sources: &Sources) -> String {
        let node = |name: &str, parts: &[Ltl<Span>]| {
            format!("{name}<{}>", parts.iter().map(|part| show(part, sources)).collect::<Vec<_>>().join(" "))
        };
        let bound = |bound: &Option<u32>| bound.map_or(String::new(), |bound| bound.to_string());
        match formula {
            Ltl::Atom(atom) => sources.text(*atom).to_owned(),
            Ltl::Not(inner) => format!("!{}", show(inner, sources)),
            Ltl::Next(inner) => format!("X{}", show(inner, sources)),
            Ltl::Finally(steps, inner) => format!("F{}{}", bound(steps), show(inner, sources)),
            Ltl::Globally(steps, inner) => format!("G{}{}", bound(steps), show(inner, sources)),
            Ltl::And(parts) => node("and", parts),
            Ltl::Or(parts) => node("or", parts),
            Ltl::Iff(sides) => node("iff", &sides[..]),
            Ltl::Until(steps, sides) => node(&format!("U{}", bound(steps)), &sides[..]),
            Ltl::WeakUntil(steps, sides) => node(&format!("W{}", bound(steps)), &sides[..]),
            Ltl::Release(steps, sides) => node(&format!("R{}", bound(steps)), &sides[..]),
        }
    }
    with(text, |sources, span| match Reader::new(sources, span, temporal).whole() {
        Ok(formula) => show(&formula, sources),
        Err(error) => error.message().to_owned(),
    })
}

#[test]
fn operators_bind_in_order() {
    assert_eq!(tree("a, not b | \\+c -> d <-> true", false), "iff<or<!or<and<a !b> !c> d> and<>>");
    assert_eq!(tree("GFa & (!b U X c W d)", true), "and<GFa U<!b W<Xc d>>>");
    assert_eq!(tree("F<=3 at(1,X)R G <= 2(-b)", true), "R<F3at(1,X) G2-b>");
}

#[test]
fn what_model_checkers_read_differently_is_refused_with_both_readings() {
    for (text, one, other) in [
        ("F a & b", "F (a & b)", "(F a) & b"),
        ("c & !G F<=2 !a | b | d", "!G F<=2 (!a | b | d)", "(!G F<=2 !a) | b | d"),
        ("G a -> b", "G (a -> b)", "(G a) -> b"),
        ("X (a | b), c", "X ((a | b), c)", "(X (a | b)), c"),
        ("F a & (X b)", "F (a & (X b))", "(F a) & (X b)"),
        ("G (a & b U c)", "(a & b) U c", "a & (b U c)"),
        ("d -> a | e & b W c", "(a | e & b) W c", "a | e & (b W c)"),
        ("a U b | c", "a U (b | c)", "(a U b) | c"),
        ("a R<=2 b -> c", "a R<=2 (b -> c)", "(a R<=2 b) -> c"),
        ("a -> b <-> c", "a -> (b <-> c)", "(a -> b) <-> c"),
        ("a <-> b & d -> c", "a <-> (b & d -> c)", "(a <-> b & d) -> c"),
    ] {
        assert_eq!(tree(text, true), format!("this could mean `{one}` or `{other}`"));
        assert!(with(one, ltl).is_ok() && with(other, ltl).is_ok(), "{text}");
    }
    for (text, meaning) in [
        ("F a & G b", "(F a) & (G b)"),
        ("F a -> !F b", "(F a) -> (!F b)"),
        ("a -> F b", "a -> (F b)"),
        ("a -> b U c", "a -> (b U c)"),
        ("a U b | G a", "(a U b) | (G a)"),
        ("F a U b", "(F a) U b"),
        ("G !c & (F G a | F G b)", "(G !c) & (F G a | F G b)"),
        ("a -> b -> c", "a -> (b -> c)"),
    ] {
        assert!(with(text, ltl).is_ok() && tree(text, true) == tree(meaning, true), "{text}");
    }
}

#[test]
fn atoms_are_passed_over_whole() {
    assert_eq!(
        tree("p([a|T], 'it''s )', \"|\") & -q' & note & X > 1.", false),
        "and<p([a|T], 'it''s )', \"|\") -q' note X > 1>"
    );
}

#[test]
fn the_spellings_of_other_tools_are_read_or_explained() {
    assert_eq!(tree(r#"c <=> G ("at(1)" => F "b")"#, true), tree("c <-> G (at(1) -> F b)", true));
    assert_eq!(tree("(1 U<=3 a) xor 0 | b", true), "!iff<U3<and<> a> or<or<> b>>");
    assert_eq!(tree("a M b", true), "!W<!a !b>");
    assert_eq!(tree("f up", true), "expected an operator, found `up`");
    for (text, hint) in [("<> a", "is `F`"), ("[] a", "is `G`"), ("a U[0,3] b", "U<=3"), ("Pmax=? [F a]", "inside")] {
        assert!(format!("{:?}", with(text, ltl).unwrap_err()).contains(hint), "{text}");
    }
}

#[test]
fn a_list_may_be_written_as_it_is_printed() {
    for (text, count) in [(" {a, f(1,2)} ", 2), ("{}", 0), ("(none)", 0), ("{a},{b}", 2), ("{a}", 1)] {
        assert_eq!(with(text, atoms).unwrap().len(), count, "{text}");
    }
}

#[test]
fn faults_are_named() {
    assert_eq!(tree("a &", false), "expected an atom, but the formula ends");
    assert_eq!(tree("f(a", false), "this bracket has no closing `)`");
    assert_eq!(tree("a b", true), "expected an operator, found `b`");
    for piece in ["(", "a U ", "a -> "] {
        assert!(tree(&piece.repeat(10_000), true).contains("limit of 200"), "{piece}");
    }
    assert!(with("a | b", query).is_err() && with("(a | b)", query).is_ok());
}

#[test]
fn lists_split_outside_brackets() {
    let texts =
        |sources: &Sources, spans: &[Span]| spans.iter().map(|&span| sources.text(span)).collect::<Vec<_>>().join("+");
    with("a(1;2) ; b, c(x,y);", |sources, span| {
        let steps: Vec<_> = steps(sources, span).unwrap().iter().map(|step| texts(sources, step)).collect();
        assert_eq!(steps, ["a(1;2)", "b+c(x,y)", ""]);
    });
    with("go:l,r;go:", |sources, span| {
        let seen: Vec<_> = history(sources, span).unwrap().iter().map(|step| texts(sources, &step.1)).collect();
        assert_eq!(seen, ["l+r", ""]);
    });
    with("box(seq(a,b), p | q)", |sources, span| {
        let (name, arguments) = call(sources, span).unwrap();
        assert_eq!((name, texts(sources, &arguments).as_str()), ("box", "seq(a,b)+p | q"));
    });
}
