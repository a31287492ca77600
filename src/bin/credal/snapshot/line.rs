//! The `% run:` lines of a program.

use std::path::Path;

/// The text of a comment line that starts with a keyword and a colon.
pub fn directive<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let comment = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('%')?.trim_start_matches('%');
    Some(comment.trim_start().strip_prefix(keyword)?.trim_start().strip_prefix(':')?.trim())
}

/// The arguments of a run in the folder of `file`. The file follows the command, unless the line names it.
pub fn arguments(line: &str, file: &Path) -> Result<Vec<String>, &'static str> {
    let mut words = shlex::split(line).ok_or("it has a quote that is not closed")?;
    if words.first().is_some_and(|first| first == "credal") {
        words.remove(0);
    }
    if words.iter().any(|word| {
        ["|", "||", "&&", ";", "<"].contains(&word.as_str()) || word.starts_with(['>']) || word.starts_with("2>")
    }) {
        return Err("it holds only arguments to credal, and no shell runs it");
    }
    let command = words.iter().position(|word| !word.starts_with('-')).ok_or("it names no command")?;
    let own = file.canonicalize().ok();
    let is_named = words.iter().any(|word| file.with_file_name(word).canonicalize().ok() == own);
    if !is_named && words[command] != "automaton" {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        words.insert(command + 1, if name.starts_with('-') { format!("./{name}") } else { name.into_owned() });
    }
    Ok(words)
}
