//! Cargo applies our stand-in for cmake only in this workspace. In the packaged crate, and in a crate that depends
//! on this one, clingo-sys has built clingo without our mends. The mended one is then built here, and is linked first.

mod clingo;

use std::path::Path;
use std::{env, fs, io};

const PREFIX: &str = "mended_";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build/main.rs");
    // Only the real `cmake` crate sets it.
    let Some(root) = env::var_os("DEP_CLINGO_ROOT") else { return Ok(()) };
    let settings = fs::read_to_string(Path::new(&root).join("build/CMakeCache.txt"))?;
    let source = settings.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
    let source = source.ok_or_else(|| io::Error::other("cmake did not record where the clingo sources are"))?;
    println!(
        "cargo::rustc-link-search=native={}",
        clingo::build_once(Path::new(source), PREFIX)?.join("lib").display()
    );
    for (name, _) in clingo::LIBRARIES {
        println!("cargo::rustc-link-lib=static={PREFIX}{name}");
    }
    Ok(())
}
