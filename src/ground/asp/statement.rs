//! Files cut into statements, with includes followed, and with what we do not run refused by name.

use std::ops::Range;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::token::{self, Kind, Lexer, Token};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::source::{Source, SourceId, Sources, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A fact, a rule or a constraint, whether clingo's or probabilistic. The tokens stop before the full stop.
    Clause,
    /// One that clingo reads as it stands, such as `#const`.
    Directive,
    /// What stands inside `#query(...)`.
    Query,
}

#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub form: Form,
    pub tokens: &'a [Token],
    pub span: Span,
}

#[derive(Default)]
pub struct Statements {
    tokens: Vec<Token>,
    list: Vec<(Form, Range<u32>, Span)>,
}

const DIRECTIVES: [&str; 9] =
    ["#const", "#defined", "#external", "#include", "#query", "#show", "#program", "#heuristic", "#project"];

impl Statements {
    pub fn read(sources: &mut Sources, files: &[SourceId], budget: &Budget) -> Result<Statements> {
        let canonical = |path: &PathBuf| path.canonicalize().ok();
        let mut seen: FxHashSet<PathBuf> =
            files.iter().filter_map(|&file| sources[file].path.as_ref().and_then(canonical)).collect();
        let (mut statements, mut files) = (Statements::default(), std::collections::VecDeque::from(files.to_vec()));
        while let Some(file) = files.pop_front() {
            for name in statements.read_file(sources, file, budget)? {
                let path = locate(sources, name);
                if canonical(&path).is_none_or(|path| seen.insert(path)) {
                    files.push_back(sources.push(Source::read(&path).map_err(|error| error.at(name))?));
                }
            }
        }
        Ok(statements)
    }

    pub fn get(&self, index: usize) -> Statement<'_> {
        let (form, tokens, span) = &self.list[index];
        Statement { form: *form, tokens: &self.tokens[tokens.start as usize..tokens.end as usize], span: *span }
    }

    pub fn iter(&self) -> impl Iterator<Item = Statement<'_>> {
        (0..self.list.len()).map(|index| self.get(index))
    }

    /// Adds a file's statements, and gives the strings that name the files it includes.
    fn read_file(&mut self, sources: &Sources, file: SourceId, budget: &Budget) -> Result<Vec<Span>> {
        let text = &sources[file].text;
        let mut lexer = Lexer::new(text, Span::new(file, 0..text.len()));
        let (mut includes, mut tokens) = (Vec::new(), Vec::new());
        while let Some(first) = lexer.token()? {
            tokens.clear();
            tokens.push(first);
            let word = lexer.text(first.span);
            refuse_by_first_token(word, first)?;
            if word == "#query" { read_query(&mut lexer, &mut tokens) } else { read_to_stop(&mut lexer, &mut tokens) }?;
            if matches!(word, "#const" | "#external" | "#heuristic") {
                read_suffix(&mut lexer, &mut tokens)?;
            }
            token::check_brackets(&tokens)?;
            let span = token::extent(&tokens);
            let before_stop = tokens.split_last().filter(|(last, _)| last.kind == Kind::Stop);
            let before_stop = before_stop.map_or(&tokens[..], |(_, before)| before);
            let operands = before_stop.get(1..).unwrap_or_default();
            match word {
                "#query" => self.push(Form::Query, token::inside(operands, b'(').unwrap_or(operands), span),
                "#include" => includes.extend(included(operands, span)?),
                "#program" | "#semantics" | "#inference" => check_setting(&lexer, word, operands)?,
                _ if DIRECTIVES.contains(&word) => {
                    refuse_clause(&lexer, before_stop, span)?;
                    self.push(Form::Directive, &tokens, span);
                }
                _ => {
                    refuse_clause(&lexer, before_stop, span)?;
                    self.push(Form::Clause, before_stop, span);
                }
            }
            if self.list.len().is_multiple_of(4096) {
                budget.check()?;
            }
        }
        Ok(includes)
    }

    fn push(&mut self, form: Form, tokens: &[Token], span: Span) {
        let start = self.tokens.len() as u32;
        self.tokens.extend(tokens);
        self.list.push((form, start..self.tokens.len() as u32, span));
    }
}

pub fn missing_stop(after: Span) -> Error {
    Error::new("expected a full stop").at(Span { start: after.end, ..after }).help("every statement ends with `.`")
}

fn read_to_stop(lexer: &mut Lexer, tokens: &mut Vec<Token>) -> Result<()> {
    while let Some(&last) = tokens.last().filter(|last| last.kind != Kind::Stop) {
        let starts_statement = |next: &Token| next.kind == Kind::Keyword && DIRECTIVES.contains(&lexer.text(next.span));
        let Some(next) = lexer.peek()?.filter(|next| !starts_statement(next)) else {
            token::check_brackets(tokens)?;
            return Err(missing_stop(last.span));
        };
        *lexer = lexer.after(next);
        tokens.push(next);
    }
    Ok(())
}

/// A `#query` needs no full stop: it ends with its line, once its brackets are closed and no operator is waiting.
fn read_query(lexer: &mut Lexer, tokens: &mut Vec<Token>) -> Result<()> {
    let mut depth = 0;
    while let (Some(next), Some(&last)) = (lexer.peek()?, tokens.last()) {
        let complete = depth == 0 && matches!(last.kind, Kind::Close(_) | Kind::Name);
        let continues = matches!(next.kind, Kind::Stop | Kind::Comma | Kind::Sign(b'|' | b'&'));
        let applies = last.kind == Kind::Name && next.kind == Kind::Open(b'(') && next.span.start == last.span.end;
        if last.kind == Kind::Stop || complete && !continues && !applies {
            break;
        }
        depth += i32::from(matches!(next.kind, Kind::Open(_))) - i32::from(matches!(next.kind, Kind::Close(_)));
        *lexer = lexer.after(next);
        tokens.push(next);
    }
    Ok(())
}

/// Reads what follows the full stop in `#external a. [true]`, unless it is the label in `[0.1,0.2]::b.`
fn read_suffix(lexer: &mut Lexer, tokens: &mut Vec<Token>) -> Result<()> {
    let (mut ahead, mut suffix) = (lexer.clone(), Vec::new());
    while let Some(next) = ahead.token()?.filter(|next| next.kind == Kind::Open(b'[') || !suffix.is_empty()) {
        suffix.push(next);
        if next.kind == Kind::Close(b']') {
            if ahead.peek()?.is_none_or(|after| after.kind != Kind::Labels) {
                tokens.extend(suffix);
                *lexer = ahead;
            }
            break;
        }
    }
    Ok(())
}

fn unsupported(what: &str, at: Span) -> Error {
    Error::new(format!("{what} not supported")).at(at)
}

/// Refuses a statement before reading on, since a script's text is not made of our tokens.
fn refuse_by_first_token(word: &str, first: Token) -> Result<()> {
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
        "#semantics" | "#inference" | "#true" | "#false" | "#count" | "#sum" | "#min" | "#max" | "#inf" | "#sup" => {
            return Ok(());
        }
        _ if first.kind != Kind::Keyword || DIRECTIVES.contains(&word) => return Ok(()),
        _ => match nearest(word, DIRECTIVES) {
            Some(near) => refuse(&format!("the directive `{word}` is")).help(format!("did you mean `{near}`?")),
            None => refuse(&format!("the directive `{word}` is")),
        },
    })
}

/// Refuses the clauses of dPASP and PASTA that ask for something other than bounds on queries.
fn refuse_clause(lexer: &Lexer, tokens: &[Token], span: Span) -> Result<()> {
    let kinds = |at: usize| (tokens.get(at).map(|token| token.kind), tokens.get(at + 1).map(|token| token.kind));
    let word = |at: usize| tokens.get(at).map_or("", |token| lexer.text(token.span));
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
            (Some(Kind::Colon), Some(Kind::Name)) if is_continuous(tokens, word(at + 1)) => {
                unsupported(&format!("continuous distributions (`{}`) are", word(at + 1)), span)
            }
            _ => continue,
        });
    }
    Ok(())
}

/// Whether a clause is PASTA's `x : gaussian(0,1).`
fn is_continuous(tokens: &[Token], word: &str) -> bool {
    let outline = token::outermost(tokens).filter(|(_, kind)| !matches!(kind, Kind::Open(b'(') | Kind::Close(b')')));
    matches!(word, "gaussian" | "uniform" | "exponential" | "gamma")
        && outline.map(|(_, kind)| kind).eq([Kind::Name, Kind::Colon, Kind::Name])
}

/// Accepts the settings that ask for what we do anyway.
fn check_setting(lexer: &Lexer, directive: &str, operands: &[Token]) -> Result<()> {
    let (accepted, reason): (&[&str], _) = match directive {
        "#program" => (&["base"], "only a script could ground a part other than `base`"),
        "#semantics" => (&["stable", "credal"], "credal computes the credal semantics over stable models"),
        _ => (&["exact"], "for an estimate, run `query --samples N`"),
    };
    let mut words = operands.iter().filter(|token| !matches!(token.kind, Kind::Open(_) | Kind::Close(_) | Kind::Comma));
    words.find(|token| !accepted.contains(&lexer.text(token.span))).map_or(Ok(()), |token| {
        Err(unsupported(&format!("`{directive} {}` is", lexer.text(token.span)), token.span).note(reason))
    })
}

fn included(operands: &[Token], span: Span) -> Result<Vec<Span>> {
    let name = |part: &[Token]| match part {
        [Token { kind: Kind::Text, span }] => Ok(*span),
        [Token { kind: Kind::Sign(b'<'), .. }, ..] => Err(unsupported("clingo's scripts (`#include <...>`) are", span)),
        _ => Err(Error::new("expected the name of a file in double quotes").at(span)),
    };
    token::split(operands, Kind::Comma).map(name).collect()
}

/// An included file lies beside the one that names it, or else in the working directory.
fn locate(sources: &Sources, name: Span) -> PathBuf {
    let written = sources.text(name).trim_matches('"').replace("\\\\", "\\");
    let folder = sources[name.source].path.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
    let (beside, here) = (folder.join(&written), Path::new(".").join(&written));
    if written == "-" || !beside.exists() && here.exists() { here } else { beside }
}
