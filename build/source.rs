//! clingo's sources, unpacked and patched in memory.

use std::collections::BTreeMap;
use std::fs;
use std::io::read_to_string;
use std::path::{Path, PathBuf};

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use flate2::read::GzDecoder;

use crate::Result;

pub const ARCHIVE: &str = "build/clingo-5.6.2.tar.gz";
pub const PATCHES: &str = "build/patches";

/// The text of each file, by its path from the root of clingo's tree.
pub type Files = BTreeMap<PathBuf, String>;

/// Applies the patches in the order of their names.
pub fn patched() -> Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(GzDecoder::new(fs::File::open(ARCHIVE)?)).entries()? {
        let entry = entry?;
        files.insert(entry.path()?.into_owned(), read_to_string(entry)?);
    }
    let mut patches = fs::read_dir(PATCHES)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    patches.retain(|path| path.extension().is_some_and(|extension| extension == "patch"));
    patches.sort();
    for patch in patches {
        apply(&patch, &mut files).map_err(|cause| format!("{}: {cause}", patch.display()))?;
    }
    Ok(files)
}

fn apply(patch: &Path, files: &mut Files) -> Result<()> {
    for change in PatchSet::parse(&fs::read_to_string(patch)?, ParseOptions::unidiff()) {
        let change = change?;
        let (FileOperation::Create(path) | FileOperation::Modify { modified: path, .. }) =
            change.operation().strip_prefix(1)
        else {
            return Err("a patch may only add or change files".into());
        };
        let text = files.entry(PathBuf::from(&*path)).or_default();
        let hunks = change.patch().as_text().ok_or("a patch must be text")?;
        *text = diffy::apply(text, hunks).map_err(|cause| format!("{path}: {cause}"))?;
    }
    Ok(())
}
