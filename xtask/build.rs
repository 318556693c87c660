//! Lists the rig's checks and benchmarks from their folders, so that none can be written and never run.

use std::{env, error::Error, fmt::Write, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    ["benches", "checks"].into_iter().try_for_each(list)
}

fn list(kind: &str) -> Result<(), Box<dyn Error>> {
    let folder = format!("src/rig/{kind}");
    println!("cargo::rerun-if-changed={folder}");
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let mut table = String::new();
    for name in files.iter().filter_map(|file| file.to_str()?.strip_suffix(".rs")).filter(|name| *name != "mod") {
        writeln!(table, "Check {{ name: {name:?}, tools: {name}::TOOLS, run: |rig| Box::pin({name}::run(rig)) }},")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(format!("{kind}.rs")), format!("&[{table}]"))?)
}
