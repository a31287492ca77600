//! Compiles clingo, with our patches, into one static library. A C++ compiler is all that it needs.

mod source;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use self::source::Files;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const HEADERS: [&str; 12] = [
    "libclingo",
    "libgringo",
    "libgringo/gen/src",
    "libgringo/gen/src/input",
    "libreify",
    "clasp",
    "clasp/libpotassco",
    "third_party/ordered-map/include",
    "third_party/hopscotch-map/include",
    "third_party/sparse-map/include",
    "third_party/optional/include",
    "third_party/variant/include",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={}", source::ARCHIVE);
    println!("cargo::rerun-if-changed={}", source::PATCHES);
    // docs.rs links nothing.
    if env::var_os("DOCS_RS").is_some() {
        return Ok(());
    }
    let system = env::var("CARGO_CFG_TARGET_OS")?;
    let mut build = cc::Build::new();
    build.cpp(true).std("c++14").opt_level(2).debug(false).warnings(false).cargo_warnings(false);
    build.flag_if_supported("-fvisibility=hidden");
    build.define("NDEBUG", None).define("CLINGO_BUILD_LIBRARY", None);
    build.define("CLINGO_NO_VISIBILITY", None).define("CLINGO_MAP_TYPE", "0");
    let standard_library = if system == "linux" { static_standard_library(&build)? } else { None };
    if standard_library.is_some() {
        build.define("CREDAL_REPLACE_NEW", None);
    }

    let files = source::patched()?;
    let cache = cache_folder(&files, &build)?;
    fs::create_dir_all(&cache)?;
    let lock = fs::File::create(cache.join("lock"))?;
    lock.lock()?;
    if !cache.join("libclingo.a").exists() {
        // The linker finds this copy before the shared library, which takes a millisecond to load.
        if let Some(archive) = standard_library {
            fs::write(cache.join("libstdc++.a"), fs::read(archive)?)?;
        }
        compile(&files, build, &cache)?;
    }

    println!("cargo::rustc-link-search=native={}", cache.display());
    println!("cargo::rustc-link-lib=static=clingo");
    println!("cargo::rustc-link-lib={}", if system == "macos" { "c++" } else { "stdc++" });
    Ok(())
}

/// The compiler's `libstdc++.a`, if that is installed.
fn static_standard_library(build: &cc::Build) -> Result<Option<PathBuf>> {
    let answer = build.try_get_compiler()?.to_command().arg("-print-file-name=libstdc++.a").output()?;
    Ok(Some(PathBuf::from(String::from_utf8(answer.stdout)?.trim())).filter(|path| path.is_absolute()))
}

/// The build takes minutes and is always optimised, so all profiles share one folder. Its name is a hash of all that
/// the library depends on: the patched sources, the target, the compiler and its flags.
fn cache_folder(files: &Files, build: &cc::Build) -> Result<PathBuf> {
    let compiler = build.try_get_compiler()?;
    let version = compiler.to_command().arg("--version").output()?.stdout;
    let inputs = (files, HEADERS, env::var("TARGET")?, compiler.path(), version, compiler.args());
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(inputs);
    // OUT_DIR is <root>/<profile>/build/<package>/out.
    let own = PathBuf::from(env::var("OUT_DIR")?);
    Ok(own.ancestors().nth(4).unwrap_or(&own).join(format!("clingo-{key:016x}")))
}

/// `libclingo.a` is moved into the cache last, so an interrupted build leaves none.
fn compile(files: &Files, mut build: cc::Build, cache: &Path) -> Result<()> {
    let work = cache.join("work");
    for (path, text) in files {
        let path = work.join(path);
        fs::create_dir_all(path.parent().expect("it lies in a folder"))?;
        fs::write(&path, text)?;
        if path.extension().is_some_and(|extension| extension == "cc" || extension == "cpp") {
            build.file(path);
        }
    }
    build.includes(HEADERS.map(|folder| work.join(folder))).out_dir(&work).cargo_metadata(false);
    build.try_compile("clingo")?;
    fs::rename(work.join("libclingo.a"), cache.join("libclingo.a"))?;
    Ok(fs::remove_dir_all(work)?)
}
