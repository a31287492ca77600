//! What results share on their way out: numbers, aligned tables and files.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::error::{Error, Result};
use super::source::Sources;

/// A number to ten significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-5..1e15).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

/// Writes rows of cells in aligned columns. A cell wider than any terminal sticks out, and widens no other row.
pub fn table(out: &mut impl fmt::Write, rows: &[Vec<String>]) -> fmt::Result {
    const WIDEST: usize = 400;
    let length = |cell: &String| cell.chars().count();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(length).filter(|&own| own <= WIDEST).max();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(|column| width(column).unwrap_or(0)).collect();
    rows.iter().try_for_each(|row| {
        let padded =
            |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(length(cell)) + 2);
        writeln!(out, "{}", row.iter().zip(&widths).map(padded).collect::<String>().trim_end())
    })
}

/// Refuses, before the work is done, files that have no folder to go in or that would replace each other or an input.
pub fn check_outputs<'a>(outputs: impl IntoIterator<Item = &'a Option<PathBuf>>, inputs: &Sources) -> Result<()> {
    let inputs: Vec<PathBuf> = inputs.iter().filter_map(|source| source.path.as_ref()?.canonicalize().ok()).collect();
    let mut taken = Vec::new();
    for path in outputs.into_iter().flatten() {
        let refuse = |cause: &str| Error::usage(format!("cannot write {}: {cause}", path.display()));
        if path == Path::new("-") {
            return Err(refuse("this option takes the name of a file"));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let folder = folder.canonicalize().map_err(|_| refuse(&format!("there is no folder {}", folder.display())))?;
        let target = path.canonicalize().unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
        if inputs.contains(&target) {
            return Err(refuse("it is an input of this run, and would be overwritten"));
        }
        if taken.contains(&target) {
            return Err(refuse("two options name this file"));
        }
        taken.push(target);
    }
    Ok(())
}

/// Writes a file whole or not at all: a failed or interrupted write leaves an existing file as it was.
pub fn write_file(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<()> {
        // Renaming would get past a file's permissions, and would replace a link, a pipe or a device.
        if path.exists() {
            let mut existing = BufWriter::new(File::options().write(true).open(path)?);
            if !path.is_file() {
                return contents(&mut existing).and_then(|()| existing.flush());
            }
        }
        let mut file = BufWriter::new(AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?);
        contents(&mut file)?;
        file.into_inner()?.commit()
    };
    write().map_err(|cause| Error::new(format!("cannot write {}: {cause}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("policy.json");
        write_file(&path, |out| out.write_all(b"old")).unwrap();
        let failing = |out: &mut dyn Write| out.write_all(&[0; 100_000]).and(Err(io::ErrorKind::StorageFull.into()));
        assert!(write_file(&path, failing).unwrap_err().message().contains("policy.json"));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let [target, link] = ["target", "link"].map(|name| folder.path().join(name));
        std::fs::write(&target, "old").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        write_file(&link, |out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(std::fs::read(&target).unwrap(), b"new");
    }

    #[test]
    fn an_output_may_replace_neither_an_input_nor_another_output() {
        let folder = tempfile::tempdir().unwrap();
        let named = |name: &str| Some(folder.path().join(name));
        std::fs::write(folder.path().join("a.pl"), "a.").unwrap();
        let inputs = vec![crate::base::source::Source::read(&folder.path().join("a.pl")).unwrap()].into();
        assert!(check_outputs(&[named("x"), None, named("y")], &inputs).is_ok());
        for outputs in [[named("./a.pl"), None], [named("x"), named("./x")], [named("no/x"), None]] {
            assert!(check_outputs(&outputs, &inputs).is_err(), "{outputs:?}");
        }
    }
}
