//! Cutting files into statements, and following their includes.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::ast::Statement;
use super::lexer::{self, Kind, Lexer, Token};
use super::parser::{Parser, missing_stop};
use super::unsupported::{self, DIRECTIVES};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::{Source, SourceId, Sources, Span};

/// Parses files as one program. The files that they include are added to the sources, each once.
pub fn parse(sources: &mut Sources, files: &[SourceId], budget: &Budget) -> Result<Vec<Statement>> {
    let canonical = |path: &PathBuf| path.canonicalize().ok();
    let mut seen: FxHashSet<PathBuf> =
        files.iter().filter_map(|&file| sources[file].path.as_ref().and_then(canonical)).collect();
    let (mut statements, mut files) = (Vec::new(), VecDeque::from(files.to_vec()));
    while let Some(file) = files.pop_front() {
        for name in parse_file(sources, file, &mut statements, budget)? {
            let path = locate(sources, name);
            if canonical(&path).is_none_or(|path| seen.insert(path)) {
                files.push_back(sources.push(Source::read(&path).map_err(|error| error.at(name))?));
            }
        }
    }
    Ok(statements)
}

/// Adds a file's statements, and gives the strings that name the files it includes.
fn parse_file(
    sources: &Sources,
    file: SourceId,
    statements: &mut Vec<Statement>,
    budget: &Budget,
) -> Result<Vec<Span>> {
    let text = &sources[file].text;
    let mut lexer = Lexer::new(text, Span::new(file, 0..text.len()));
    let (mut includes, mut tokens) = (Vec::new(), Vec::new());
    while let Some(first) = lexer.token()? {
        let word = lexer.text(first.span);
        unsupported::check_first_token(word, first)?;
        tokens.clear();
        tokens.push(first);
        if word == "#query" { read_query(&mut lexer, &mut tokens) } else { read_to_stop(&mut lexer, &mut tokens) }?;
        if matches!(word, "#const" | "#external" | "#heuristic") {
            read_suffix(&mut lexer, &mut tokens)?;
        }
        let span = Span { end: tokens[tokens.len() - 1].span.end, ..first.span };
        tokens.push(Token::end(span));

        // An unmatched bracket, or a construct of another tool, explains a failure better than the parser can.
        let explain = |error| {
            lexer::check_brackets(&tokens)
                .and_then(|()| unsupported::check_tokens(sources, &tokens, span))
                .err()
                .unwrap_or(error)
        };
        if let Some(kind) = Parser::new(sources, &tokens).statement(&mut includes).map_err(explain)? {
            unsupported::check_statement(sources, &kind, span)?;
            let has_variables = tokens.iter().any(|token| matches!(token.kind, Kind::Variable | Kind::Anonymous));
            statements.push(Statement { kind, span, has_variables });
        }
        if statements.len().is_multiple_of(4096) {
            budget.check()?;
        }
    }
    Ok(includes)
}

fn read_to_stop(lexer: &mut Lexer, tokens: &mut Vec<Token>) -> Result<()> {
    while let Some(&last) = tokens.last().filter(|last| last.kind != Kind::Stop) {
        let starts_statement = |next: &Token| next.kind == Kind::Keyword && DIRECTIVES.contains(&lexer.text(next.span));
        let Some(next) = lexer.peek()?.filter(|next| !starts_statement(next)) else {
            lexer::check_brackets(tokens)?;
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

/// An included file lies beside the one that names it, or else in the working directory.
fn locate(sources: &Sources, name: Span) -> PathBuf {
    let written = sources.text(name).trim_matches('"').replace("\\\\", "\\");
    let folder = sources[name.source].path.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
    let (beside, here) = (folder.join(&written), Path::new(".").join(&written));
    if written == "-" || !beside.exists() && here.exists() { here } else { beside }
}
