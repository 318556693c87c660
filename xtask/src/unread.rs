//! Finds settings that are parsed, and may even reach the Policy, but that no code reads.
//!
//! The derive reads every field to write it back, so the lint for dead code sees nothing. Instead a copy of the sources
//! marks each field as deprecated, and the compiler then lists every use of it, resolved by type.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use crate::{process::Run, project};

/// The crates whose types make up the Policy and the arguments of the agent's tools.
const CRATES: [&str; 2] = ["crates/awl-policy/src/", "crates/awl-outputs/src/"];
/// Code that only describes a setting.
const REPORTS: [&str; 2] = ["crates/awl-compile/src/diff/", "crates/awl-compile/src/explain/"];
/// Types that only let a key through to be reported. The compatibility test sees to that report.
const REPORTED: [&str; 3] = ["NoEffect,", "Unsupported,", "Option<Node>,"];
/// Types and fields that are not read by name, each with what becomes of it.
const EXCUSED: &str = "xtask/src/unread.tsv";

const MARK: &str = "@unread ";

pub(crate) async fn run() -> Result<()> {
    let (root, mut fields) = (project::root(), BTreeMap::new());
    let copy = root.join("target/unread");
    _ = fs::remove_dir_all(&copy);
    let listed = Command::new("git")
        .args(["-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard"])
        .current_dir(root)
        .succeed()
        .await?;
    for path in listed.split_terminator('\0').filter(|path| root.join(path).is_file()) {
        let mut bytes = fs::read(root.join(path))?;
        if CRATES.iter().any(|folder| path.starts_with(folder)) && path.ends_with(".rs") {
            bytes = mark(path, str::from_utf8(&bytes)?, &mut fields).into_bytes();
        }
        fs::create_dir_all(copy.join(path).parent().unwrap_or(&copy))?;
        fs::write(copy.join(path), bytes)?;
    }
    let mut check = project::cargo();
    check.args(["check", "--locked", "--bin", "awl", "--message-format=json", "--target-dir"]).arg(root.join("target"));
    let total = fields.len();
    let checked = check.current_dir(&copy).finish().await?;
    ensure!(checked.code == Some(0), "the copy in {} does not compile\n{}", copy.display(), checked.stderr);
    for line in checked.stdout.lines() {
        let message = &serde_json::from_str::<Value>(line)?["message"];
        if let Some((_, field)) = message["message"].as_str().and_then(|text| text.split_once(MARK))
            && is_read(&copy, &message["spans"][0]).with_context(|| format!("cannot read {message}"))?
        {
            fields.remove(field);
        }
    }
    let mut faults = Vec::new();
    for excused in fs::read_to_string(root.join(EXCUSED))?.lines().filter_map(|line| line.split('\t').next()) {
        let before = fields.len();
        fields.retain(|field, _| field != excused && !field.starts_with(&format!("{excused}.")));
        faults.extend((fields.len() == before).then(|| format!("{EXCUSED}: {excused} needs no excuse")));
    }
    faults.extend(fields.iter().map(|(field, place)| format!("{place}: nothing reads {field}")));
    ensure!(
        faults.is_empty(),
        "use each field, report its key as having no effect, or excuse it in {EXCUSED}\n{}",
        faults.join("\n")
    );
    println!("each of {total} fields is read or excused");
    Ok(())
}

/// Marks the fields of each `Config` struct as `module::Type.field`, and notes where they are. It relies on rustfmt's layout.
fn mark(path: &str, source: &str, fields: &mut BTreeMap<String, String>) -> String {
    let module = path.trim_end_matches(".rs").trim_end_matches("/mod").rsplit('/').next().unwrap_or_default();
    let (mut marked, mut is_config, mut is_key, mut owner) = (String::new(), false, true, None);
    for (number, line) in (1..).zip(source.split_inclusive('\n')) {
        let mut words = line.split_whitespace().skip_while(|word| word.starts_with("pub"));
        match (words.next().unwrap_or_default(), owner) {
            (word, None) if word.starts_with("#[derive") => is_config = line.contains("Config"),
            ("struct", None) if is_config && line.starts_with(['p', 's']) && line.ends_with("{\n") => {
                owner = words.next().and_then(|name| name.split('<').next());
            }
            ("}", _) => (owner, is_config) = (None, false),
            (word, Some(_)) if word.starts_with("#[config") => is_key = !line.contains("span"),
            (word, Some(owner)) if word.ends_with(':') => {
                let is_meant_unread =
                    word.starts_with('_') || words.next().is_some_and(|kind| REPORTED.contains(&kind));
                if std::mem::replace(&mut is_key, true) && !is_meant_unread {
                    let field = format!("{module}::{owner}.{}", word.trim_end_matches(':'));
                    marked += &format!("#[deprecated = \"{MARK}{field}\"]");
                    fields.insert(field, format!("{path}:{number}"));
                }
            }
            _ => {}
        }
        marked += line;
    }
    marked
}

/// Whether a use of a field takes its value: `.field` that is not assigned to, or a field in a pattern.
fn is_read(copy: &Path, span: &Value) -> Option<bool> {
    let path = span["file_name"].as_str()?;
    let source = fs::read_to_string(copy.join(path)).ok()?;
    let [start, end] = ["byte_start", "byte_end"].map(|key| usize::try_from(span[key].as_u64()?).ok());
    let (used, after) = (source.get(start?..end?)?, source.get(end?..)?);
    let is_derived = span["expansion"]["macro_decl_name"].as_str().is_some_and(|name| name.starts_with("#[derive"));
    if is_derived
        || span["text"][0]["text"].as_str()?.contains(MARK)
        || REPORTS.iter().any(|folder| path.starts_with(folder))
    {
        return Some(false);
    }
    let name_end = used.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '#');
    let is_in_braces = name_end.is_none_or(|at| used[at..].starts_with(": "));
    Some(if is_in_braces { is_pattern(after) } else { !after.starts_with(" = ") })
}

/// Whether the braces that `rest` closes are a pattern's, and not those of a new value.
fn is_pattern(rest: &str) -> bool {
    let mut depth = 1;
    let close = rest.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    });
    let next = close.map_or("", |at| rest[at + 1..].trim_start_matches([')', ' ']));
    ["= ", "=>", ": ", "| ", "if ", "in "].iter().any(|sign| next.starts_with(sign))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_taking_a_value_counts_as_reading_it() {
        let scratch = tempfile::tempdir().unwrap();
        for (source, expected) in [
            ("f(«self.max»);", true),
            ("let Own { «max», .. } = own;", true),
            ("Some(Own { «max: Some(most)» }) => most,", true),
            ("«self.max» = 3;", false),
            ("Own { «max», other: Other { a } }\n", false),
            ("Own { «max: other.max» };", false),
        ] {
            let (start, end) = (source.find('«').unwrap(), source.find('»').unwrap() - '«'.len_utf8());
            fs::write(scratch.path().join("a.rs"), source.replace(['«', '»'], "")).unwrap();
            let span = json!({"file_name": "a.rs", "byte_start": start, "byte_end": end, "text": [{"text": source}]});
            assert_eq!(is_read(scratch.path(), &span), Some(expected), "{source}");
        }
    }
}
