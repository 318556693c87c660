//! Lists the rig's checks from their folder, so that none can be written and never run.

use std::{env, error::Error, fmt::Write, fs, path::Path};

const CHECKS: &str = "src/rig/checks";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CHECKS}");
    let mut files = fs::read_dir(CHECKS)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let mut table = String::new();
    for name in files.iter().filter_map(|file| file.to_str()?.strip_suffix(".rs")).filter(|name| *name != "mod") {
        writeln!(table, "Check {{ name: {name:?}, tools: {name}::TOOLS, run: |rig| Box::pin({name}::run(rig)) }},")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("checks.rs"), format!("&[{table}]"))?)
}
