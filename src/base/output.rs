//! What results share on their way out: numbers, aligned tables and files.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::error::{Error, Result};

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

/// Writes a file whole or not at all: a failed or interrupted write leaves an existing file as it was.
pub fn write_file(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = BufWriter::new(atomic_write_file::AtomicWriteFile::open(path)?);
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
}
