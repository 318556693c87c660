//! The security page names only tests that exist, and every attack.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

fn sources(folder: &Path, text: &mut String) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources(&path, text);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            // A check of the rig is named by its file.
            text.push_str(&format!(
                "fn {}(\n{}",
                path.file_stem().unwrap().display(),
                fs::read_to_string(&path).unwrap()
            ));
        }
    }
}

#[test]
fn the_security_page_matches_the_tests() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (page, mut code) = (fs::read_to_string(root.join("docs/security.md")).unwrap(), String::new());
    ["crates", "xtask/src"].iter().for_each(|folder| sources(&root.join(folder), &mut code));

    let attacks = include_str!("attacks.rs").lines().filter_map(|line| line.strip_prefix("    ")?.split_once(": "));
    let attacks: BTreeSet<_> =
        attacks.map(|(name, _)| name).filter(|name| name.starts_with('g') && name.contains('_')).collect();
    let tests_column = page.lines().filter(|line| line.starts_with('|')).filter_map(|row| row.rsplit('|').nth(1));
    let listed: BTreeSet<_> =
        tests_column.flat_map(|cell| cell.split('`').skip(1).step_by(2)).filter(|name| name.contains('_')).collect();
    let gone: Vec<_> = listed.difference(&attacks).filter(|name| !code.contains(&format!("fn {name}("))).collect();
    let unlisted: Vec<_> = attacks.difference(&listed).collect();
    assert!(
        attacks.len() > 40 && gone.is_empty() && unlisted.is_empty(),
        "no such test: {gone:?}; not on the page: {unlisted:?}"
    );
}
