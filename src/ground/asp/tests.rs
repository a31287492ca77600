//! Damaged programs get an answer or an error, and never a panic.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::escape::{escape, unescape};
use crate::base::budget::Budget;
use crate::base::source::{Source, Sources};
use crate::ground::request::{Goal, Request};
use crate::norms::add_monitors;
use crate::syntax::formula::option;
use crate::testing::cases;

const PROGRAMS: [&str; 4] = [
    "#const n = 3 . 0.4 :: b ( 1 .. n ) . { f ( X ) } :- b ( X ) . :- #sum { 10 , X : f ( X ) ; - 6 , X : b ( X ) } < 0 . \
     ( g ( X ) | b ( X ) ) [ 0.5 , 1 ] . #query ( f ( X ) | not g ( 1 ; 2 ) ) \n query ( \\+ g ( _ ) ) .",
    "exactly_one ( [ 0.1 , 0.3 ] :: é ; 3 / 4 :: - a ( \"s\" ) ) :- p ( _ , 1 .. 2 ) , not q ; r : s . p ( 1 , 2 ; 2 , 1 ) . \
     #external q . [ free ] %* c *% a | b :- é . evidence ( a , false ) . #show a / 0 . % end",
    "state_fluent ( f ( 1 .. 2 ) , multivalued ) . action ( a ; b ) . initially ( f ( 1 ) ) . f ( X , 1 ) :- f ( X , 0 ) . \
     utility ( f ( X , 1 ) , - 0.5 ) :- a . observation ( o ) . 0.5 :: o . after ( a , neg ( f ( 2 ) ) ) .",
    "state_fluent ( F ) :- v ( F ) . v ( w ) . action_fluent ( a ) . terminal_state :- w ( 0 ) . sanction ( n ( _ ) , 2 ) . \
     obliged ( n ( 1 ) , within ( 2 , if ( w , a , any ) ) ) :- violation ( m ) . violation ( m ) :- a . priority ( m , 1 ) .",
];

#[test]
fn damaged_programs_never_panic() {
    let vocabulary = PROGRAMS.iter().flat_map(|program| program.split(' '));
    let vocabulary: Vec<&str> =
        vocabulary.chain(["\0", "\"", "'", "#", "@", "99999999999", "1e999999", "Ж", "\r"]).collect();
    let (mut answers, mut errors) = (0, 0);
    for (seed, mut random) in cases(1500) {
        let mut words: Vec<&str> = PROGRAMS[seed as usize % PROGRAMS.len()].split(' ').collect();
        for _ in 0..(seed / 4 % 4) {
            let (at, word) = (random.random_range(0..words.len()), *vocabulary.choose(&mut random).unwrap());
            match random.random_range(0..5) {
                0 => words.insert(at, word),
                1 => words[at] = word,
                2 => words[at] = "",
                3 => words[at..].iter_mut().take(3).for_each(|word| *word = ""),
                _ => words.truncate(at + 1),
            }
        }
        let (text, mut sources) = (words.join(if seed % 5 == 0 { "" } else { " " }), Sources::default());
        let files = [sources.push(Source::from_text("test", &text))];
        let goal = Goal { span: option(&mut sources, "--query", "f(X)"), timeless: true };
        let request = Request { queries: true, step: true, goals: vec![goal], ..Request::default() };
        let budget = Budget::new(Some(Duration::from_secs(10)), u64::MAX, Arc::new(()));
        let grounding = super::ground(&mut sources, &files, &request, &budget);
        match grounding.and_then(|mut grounding| add_monitors(&mut grounding.program, &budget)) {
            Ok(()) => answers += 1,
            Err(error) => {
                let (error, undamaged) = (error.within(&sources), seed / 4 % 4 == 0 && seed % 5 != 0);
                let message = error.to_string();
                assert!(
                    error.place().is_some() && !message.contains("_'") && !undamaged,
                    "seed {seed}: {text}\n{message}"
                );
                errors += 1;
            }
        }
    }
    assert!(answers > 300 && errors > 300, "{answers} answers, {errors} errors");
}

#[test]
fn groundings_on_several_threads_keep_their_own_rules() {
    let rules = |size: usize| {
        let mut sources = Sources::default();
        let files = [sources.push(Source::from_text("test", &format!("{{ a(1..{size}) }}. b(X) :- a(X).")))];
        super::ground(&mut sources, &files, &Request::default(), &Budget::unlimited()).unwrap().program.rules.len()
    };
    std::thread::scope(|scope| {
        for size in [1, 10, 300, 1000] {
            scope.spawn(move || (0..30).for_each(|_| assert_eq!(rules(size), 2 * size)));
        }
    });
}

#[test]
fn names_in_any_script_come_back_unchanged() {
    for name in ["café", "été", "Über", "_日本", "a''b", "x'é'", "plain"] {
        assert!(escape(name).is_ascii());
        assert_eq!(unescape(&escape(name)), name);
    }
}
