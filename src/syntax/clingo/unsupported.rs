//! Refusing by name what other tools run and we do not.

use super::ast::{Conditional, Head, Literal, LiteralKind, StatementKind};
use super::lexer::{Kind, Token};
use crate::base::error::{Error, Result, nearest};
use crate::base::source::{Sources, Span};

pub const DIRECTIVES: [&str; 9] =
    ["#const", "#defined", "#external", "#include", "#query", "#show", "#program", "#heuristic", "#project"];

pub fn unsupported(what: &str, at: Span) -> Error {
    Error::new(format!("{what} not supported")).at(at)
}

/// Refuses a statement before reading on, since a script's text is not made of our tokens.
pub fn check_first_token(word: &str, first: Token) -> Result<()> {
    let rewards = "every stable model counts here; to optimise, declare actions and `utility`, and run `solve`";
    let refuse = |what| unsupported(what, first.span);
    Err(match word {
        ":~" => refuse("weak constraints are").help(rewards),
        "#minimize" | "#minimise" | "#maximize" | "#maximise" => {
            refuse(&format!("weak constraints such as `{word}` are")).help(rewards)
        }
        "#script" | "#python" => refuse(&format!("scripts (`{word}`) are")),
        "#theory" | "&" => refuse("theory atoms and `#theory` are"),
        "#edge" => refuse("`#edge` is").help("derive reachability by rules, and forbid `reach(X,X)` by a constraint"),
        "#learn" | "#train" | "#test" | "#positive" | "#negative" => {
            refuse(&format!("parameter learning (`{word}`) is"))
        }
        "." => Error::new("expected a statement before this full stop").at(first.span),
        "#semantics" | "#inference" | "#true" | "#false" | "#count" | "#sum" | "#sum+" | "#min" | "#max" | "#inf"
        | "#sup" => {
            return Ok(());
        }
        _ if first.kind != Kind::Keyword || DIRECTIVES.contains(&word) => return Ok(()),
        _ => match nearest(word, DIRECTIVES) {
            Some(near) => refuse(&format!("the directive `{word}` is")).help(format!("did you mean `{near}`?")),
            None => refuse(&format!("the directive `{word}` is")),
        },
    })
}

/// Looks in a statement that did not parse for the constructs of clingo, dPASP and PASTA that we do not run.
pub fn check_tokens(sources: &Sources, tokens: &[Token], span: Span) -> Result<()> {
    let kinds = |at: usize| (tokens.get(at).map(|token| token.kind), tokens.get(at + 1).map(|token| token.kind));
    let word = |at: usize| tokens.get(at).map_or("", |token| sources.text(token.span));
    if let (Some(Kind::Name), Some(Kind::Name | Kind::Decimal | Kind::Integer | Kind::Open(b'['))) = kinds(0) {
        let task = match word(0) {
            "map" => "MAP inference (`map`) is",
            "abducible" => "abduction (`abducible`) is",
            "decision" => "PASTA's `decision` atoms are",
            "optimizable" | "reducible" | "learnable" => &format!("`{}` facts are", word(0)),
            _ => return Ok(()),
        };
        let error = unsupported(task, tokens[0].span);
        return Err(if word(0) == "decision" {
            error.help("write `action_fluent(a).`, and run `solve`")
        } else {
            error
        });
    }
    for (at, token) in tokens.iter().enumerate() {
        let neural = || (at..tokens.len()).any(|later| word(later) == "as");
        return Err(match kinds(at) {
            (Some(Kind::Sign(b'?' | b'!')), Some(Kind::Labels)) if neural() => unsupported("neural rules are", span),
            (Some(Kind::Sign(b'?' | b'*')), Some(Kind::Labels)) => {
                unsupported("learnable probabilities (`?::`) are", token.span)
            }
            (Some(Kind::Close(b')')), Some(Kind::Sign(b'~'))) => unsupported("data declarations (`~`) are", span),
            (Some(Kind::Sign(b'@')), _) => {
                unsupported("external functions (`@`), which need a script, are", token.span)
            }
            (Some(Kind::If | Kind::Comma | Kind::Not), Some(Kind::Sign(b'&'))) => unsupported("theory atoms are", span),
            _ => continue,
        });
    }
    Ok(())
}

/// PASTA's `x : gaussian(0,1).` would parse as a conditional literal.
pub fn check_statement(sources: &Sources, statement: &StatementKind, span: Span) -> Result<()> {
    if let StatementKind::Rule { head: Head::Disjunction(head), body } = statement
        && let ([Conditional { condition: Some(condition), .. }], []) = (&head[..], &body[..])
        && let [Literal { nots: 0, kind: LiteralKind::Atom(atom) }] = &condition[..]
        && let Some(name @ ("gaussian" | "uniform" | "exponential" | "gamma")) = atom.name(sources)
    {
        return Err(unsupported(&format!("continuous distributions (`{name}`) are"), span));
    }
    Ok(())
}
