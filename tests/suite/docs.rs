//! Every `$ credal` line of the README and the manual prints what stands under it. A line `...` stands for any lines.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{credal, credal_in, folder};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let manual = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual.filter(|page| page.extension().is_some_and(|it| it == "md")).chain([root().join("README.md")]).collect()
}

/// The text of each fenced block in this language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn matches(want: &[&str], got: &[&str]) -> bool {
    match want.split_first() {
        None => got.is_empty(),
        Some((&"...", rest)) => (0..=got.len()).any(|skipped| matches(rest, &got[skipped..])),
        Some((line, rest)) => got.first() == Some(line) && matches(rest, &got[1..]),
    }
}

/// A scratch folder with a copy of `programs/`, since examples write files.
fn workspace() -> tempfile::TempDir {
    let scratch = folder(&[]);
    for entry in walkdir::WalkDir::new(root().join("programs")).into_iter().map(Result::unwrap) {
        let copy = scratch.path().join(entry.path().strip_prefix(root()).unwrap());
        if entry.file_type().is_dir() { fs::create_dir(copy) } else { fs::copy(entry.path(), copy).map(drop) }.unwrap();
    }
    scratch
}

#[test]
fn examples_print_what_the_manual_shows() {
    let mut faults = Vec::new();
    for page in pages() {
        let (text, scratch) = (fs::read_to_string(&page).unwrap(), workspace());
        for example in blocks(&text, "console").iter().flat_map(|block| block.split("$ credal ").skip(1)) {
            let (arguments, want) = example.split_once('\n').unwrap();
            let run = credal_in(scratch.path(), arguments);
            let got = run.stdout + &run.stderr;
            let [want, lines] = [want, &got].map(|text| text.trim_end().lines().map(str::trim_end).collect::<Vec<_>>());
            if !matches(&want, &lines) {
                faults.push(format!("{}: credal {arguments}\n{got}", page.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A snippet may read predicates that it does not define.
#[test]
fn every_snippet_is_a_program_in_one_of_the_syntaxes() {
    for page in pages() {
        for snippet in blocks(&fs::read_to_string(&page).unwrap(), "prolog") {
            let files = [("lenient.pl", ":- unknown(fail)."), ("p.pl", snippet), ("p.lp", snippet)];
            let [prolog, clingo] = ["check lenient.pl p.pl", "check p.lp"].map(|command| credal(&files, command));
            assert!(
                prolog.status == 0 || clingo.status == 0,
                "{}:\n{}{}",
                page.display(),
                prolog.stderr,
                clingo.stderr
            );
        }
    }
}

#[test]
fn the_tutorial_quotes_its_programs() {
    let tutorial = fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    for entry in fs::read_dir(root().join("programs/tutorial")).unwrap() {
        let program = fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(blocks(&tutorial, "prolog").contains(&program.as_str()), "{program}");
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose = text.split('`').step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let anchor = |line: &str| {
                line.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            let found = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line)[1..] == *heading)
            };
            assert!(heading.is_empty() || found(), "{}: {link}", page.display());
        }
    }
}
