//! Lists the examples for the gallery, so that adding one is adding its files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let examples = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("../../examples");
    println!("cargo::rerun-if-changed={}", examples.display());
    let mut rows = Vec::new();
    for entry in fs::read_dir(examples.join(".github/workflows"))?.chain(fs::read_dir(&examples)?) {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
        if name.ends_with(".test.yml") || (name.ends_with(".md") && name != "README.md") {
            rows.push(format!("({name:?}, include_str!({path:?})),\n"));
        }
    }
    rows.sort();
    fs::write(
        PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("gallery.rs"),
        format!("&[\n{}]", rows.concat()),
    )
}
