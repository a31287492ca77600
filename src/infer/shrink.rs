//! Cutting the cause of a failure down to what a message can show.

use crate::base::error::Result;
use crate::enumerate::StableModels;
use crate::ground::program::{GroundProgram, Literal};

/// Drops items while the failure stays, in ever smaller runs, until no single one can go. It makes fewer
/// tries in a large program, where each takes long: the result then still fails, but may not be minimal.
pub fn shrink<T: Copy>(
    program: &GroundProgram,
    mut items: Vec<T>,
    mut fails: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    let (mut tries, mut run) = ((4_000_000 / (program.rules.len() + 1)).clamp(4, 2000), items.len());
    while !items.is_empty() {
        let (before, mut end) = (items.len(), items.len());
        while end > 0 && tries > 0 {
            let start = end.saturating_sub(run);
            let rest = [&items[..start], &items[end..]].concat();
            if fails(&rest)? {
                items = rest;
            }
            (end, tries) = (start, tries - 1);
        }
        if run == 1 && items.len() == before {
            break;
        }
        run = run.min(items.len()).div_ceil(2);
    }
    Ok(items)
}

/// A minimal part of `suspects` that no stable model holds beside `fixed`, or nothing if one holds them all.
pub fn minimal_core(
    program: &GroundProgram,
    models: &mut StableModels,
    fixed: &[Literal],
    suspects: &[Literal],
) -> Result<Option<Vec<Literal>>> {
    let Some(mut core) = models.core(&[fixed, suspects].concat())? else { return Ok(None) };
    core.sort_unstable();
    let core: Vec<Literal> = suspects.iter().copied().filter(|one| core.binary_search(one).is_ok()).collect();
    let mut fails = |kept: &[Literal]| Ok(!models.exist(&[fixed, kept].concat())?);
    // clingo's core can be incomplete when assumptions imply each other.
    let start = if fails(&core)? { core } else { suspects.to_vec() };
    shrink(program, start, fails).map(Some)
}
