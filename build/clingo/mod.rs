//! Compiles the clingo sources that come with clingo-sys, with our mends. A C++ compiler is all that it needs.

mod mends;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Each static library, with the folders of its sources.
pub const LIBRARIES: [(&str, &[&str]); 5] = [
    ("reify", &["libreify/src"]),
    ("gringo", &["libgringo/gen", "libgringo/src"]),
    ("clingo", &["libclingo/src"]),
    ("clasp", &["clasp/src"]),
    ("potassco", &["clasp/libpotassco/src"]),
];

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

/// What cmake would put in clasp's `config.h`.
const CLASP_SETTINGS: [(&str, &str); 8] = [
    ("@CLASP_VERSION@", "3.3.9"),
    ("@CLASP_VERSION_MAJOR@", "3"),
    ("@CLASP_VERSION_MINOR@", "3"),
    ("@CLASP_VERSION_PATCH@", "9"),
    ("#cmakedefine01 CLASP_HAS_THREADS", "#define CLASP_HAS_THREADS 1"),
    ("@CLASP_USE_STD_VECTOR@", "0"),
    ("@CLASP_DEFINE_ATOMIC@", "namespace mt { using std::atomic; }"),
    ("@CLASP_ATOMIC_TYPE@", "std::atomic"),
];

/// Returns the folder whose `lib` holds the libraries, each with `prefix` before its name.
/// The build takes minutes and is always optimised, so every profile shares one copy.
pub fn build_once(source: &Path, prefix: &str) -> io::Result<PathBuf> {
    let variable = |name| env::var(name).map_err(io::Error::other);
    // OUT_DIR is <root>/<profile>/build/<package>/out.
    let own = PathBuf::from(variable("OUT_DIR")?);
    let root = own.ancestors().nth(4).unwrap_or(&own);
    let texts = [include_str!("mod.rs"), include_str!("fit.hh"), include_str!("allocate.cc")];
    let recipe = (source.canonicalize()?, prefix, variable("TARGET")?, texts, mends::MENDS);
    let out = root.join(format!("clingo-{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(recipe)));
    fs::create_dir_all(&out)?;
    let lock = fs::File::create(out.join("lock"))?;
    lock.lock()?;
    if !out.join("built").exists() {
        compile(source, &out, prefix)?;
        fs::write(out.join("built"), "")?;
    }
    Ok(out)
}

fn compile(original: &Path, out: &Path, prefix: &str) -> io::Result<()> {
    let (source, lib) = (out.join("source"), out.join("lib"));
    copy_mended(original, &source)?;
    fs::create_dir_all(&lib)?;

    let mut base = cc::Build::new();
    base.cpp(true).std("c++14").opt_level(2).debug(false).out_dir(&lib);
    base.flag_if_supported("-fvisibility=hidden");
    base.warnings(false).cargo_warnings(false).cargo_metadata(false);
    base.includes(HEADERS.map(|folder| source.join(folder)));
    base.define("NDEBUG", None).define("CLINGO_BUILD_LIBRARY", None);
    base.define("CLINGO_NO_VISIBILITY", None).define("CLINGO_MAP_TYPE", "0");
    // The linker finds this copy before the shared library, which takes a millisecond to load. With no shared C++
    // library left to free what clingo allocates, `new` can be replaced.
    if let Some(archive) = static_standard_library(&base) {
        fs::write(lib.join("libstdc++.a"), fs::read(archive)?)?;
        fs::write(source.join("libgringo/src/allocate.cc"), include_str!("allocate.cc"))?;
    }
    for (name, folders) in LIBRARIES {
        let mut build = base.clone();
        for folder in folders {
            let is_source = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "cc" || ending == "cpp");
            build.files(files_under(&source.join(folder))?.into_iter().filter(is_source));
        }
        build.compile(&format!("{prefix}{name}"));
    }
    fs::remove_dir_all(source)
}

/// Copies the sources, with the files that cmake would generate and with our mends.
fn copy_mended(original: &Path, copy: &Path) -> io::Result<()> {
    for file in files_under(original)? {
        let target = copy.join(file.strip_prefix(original).expect("it lies under the folder"));
        fs::create_dir_all(target.parent().expect("it lies in a folder"))?;
        fs::write(target, fs::read(file)?)?;
    }
    let template = fs::read_to_string(copy.join("clasp/clasp/config.h.in"))?;
    let config = CLASP_SETTINGS.iter().fold(template, |text, (from, to)| text.replace(from, to));
    fs::write(copy.join("clasp/clasp/config.h"), config)?;

    let grounder = copy.join("libgringo");
    fs::write(grounder.join("gen/src/input/clingopath.hh"), "static std::vector<std::string> const g_paths = {};\n")?;
    fs::write(grounder.join("fit.hh"), include_str!("fit.hh"))?;
    for (file, from, to) in mends::MENDS.concat() {
        let text = fs::read_to_string(grounder.join(file))?;
        assert!(text.contains(from), "clingo's {file} has no `{from}` to mend");
        fs::write(grounder.join(file), text.replace(from, &to.replace('$', from)))?;
    }
    Ok(())
}

/// On Linux, the compiler's `libstdc++.a`, if that is installed.
fn static_standard_library(build: &cc::Build) -> Option<PathBuf> {
    env::var("CARGO_CFG_TARGET_OS").ok().filter(|system| system == "linux")?;
    let answer = build.get_compiler().to_command().arg("-print-file-name=libstdc++.a").output().ok()?;
    Some(PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}

/// In sorted order, at any depth.
fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
