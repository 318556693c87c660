//! Joins what this run did to a file with what other runs did to it meanwhile, keeping both wherever both can stand.

use std::collections::HashSet;

use diffy::{ConflictStyle, MergeOptions};
use serde_json::Value;

use super::files::{Change, Content, Files};

/// Longer than any rule that a note would draw.
const MARKER_LENGTH: usize = 211;
/// A diff takes time by the square of the lines that differ. Above this, lines are merged as a set.
const MOST_DIFFED_LINES: usize = 4000;

/// Applies `changes` to `files`, and returns the paths where another run's value had to give way.
pub(super) fn apply(files: &mut Files, changes: &[Change]) -> Vec<String> {
    let mut overruled = Vec::new();
    for Change { path, before, after } in changes {
        let theirs = files.remove(path);
        let merged = match (theirs, after) {
            (theirs, _) if theirs == *before || theirs == *after => after.clone(),
            // A change outweighs a removal.
            (None, ours) => ours.clone(),
            (theirs, None) => theirs,
            (Some(theirs), Some(ours)) => {
                let mut has_clash = false;
                let merged = merge(path, &before.clone().unwrap_or_default(), ours, &theirs, &mut has_clash);
                overruled.extend(has_clash.then(|| path.clone()));
                Some(merged)
            }
        };
        if let Some(content) = merged {
            overruled.extend(make_room(files, path));
            files.insert(path.clone(), content);
        }
    }
    overruled
}

/// Removes the files that could not stand in one folder with a file at `path`, and gives their paths.
fn make_room(files: &mut Files, path: &str) -> Vec<String> {
    let inside = format!("{path}/");
    let below =
        files.range(inside.clone()..).map(|(other, _)| other.as_str()).take_while(|other| other.starts_with(&inside));
    let above = path.match_indices('/').map(|(end, _)| &path[..end]).filter(|folder| files.contains_key(*folder));
    let in_the_way: Vec<String> = above.chain(below).map(Into::into).collect();
    in_the_way.iter().for_each(|other| _ = files.remove(other));
    in_the_way
}

fn merge(path: &str, base: &Content, ours: &Content, theirs: &Content, has_clash: &mut bool) -> Content {
    let json = |content: &Content| serde_json::from_slice::<Value>(&content.0).ok().filter(|_| path.ends_with(".json"));
    if let (Some(our_value), Some(their_value)) = (json(ours), json(theirs)) {
        let merged = merge_json(json(base).as_ref(), our_value, their_value, has_clash);
        return if ours.0.trim_ascii().contains(&b'\n') { format!("{merged:#}\n") } else { format!("{merged}\n") }
            .into();
    }
    match (base.text(), ours.text(), theirs.text()) {
        (Some(base), Some(ours), Some(theirs)) => merge_lines(base, ours, theirs).into(),
        _ => {
            *has_clash = true;
            ours.clone()
        }
    }
}

fn merge_json(base: Option<&Value>, ours: Value, theirs: Value, has_clash: &mut bool) -> Value {
    match (ours, theirs) {
        (ours, theirs) if base == Some(&theirs) || ours == theirs => ours,
        (ours, theirs) if base == Some(&ours) => theirs,
        (Value::Object(ours), Value::Object(mut merged)) => {
            let before = |key: &str| base.and_then(|base| base.get(key));
            merged.retain(|key, theirs| ours.contains_key(key) || before(key) != Some(theirs));
            for (key, ours) in ours {
                match merged.get_mut(&key) {
                    Some(theirs) => *theirs = merge_json(before(&key), ours, theirs.take(), has_clash),
                    None if before(&key) == Some(&ours) => {}
                    None => drop(merged.insert(key, ours)),
                }
            }
            merged.into()
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            merge_sets(base.and_then(Value::as_array).map_or(&[], Vec::as_slice), &ours, &theirs).into()
        }
        (ours, _) => {
            *has_clash = true;
            ours
        }
    }
}

/// Their items, less those that we removed, and then those that we added.
fn merge_sets<T: Clone + Eq + std::hash::Hash>(base: &[T], ours: &[T], theirs: &[T]) -> Vec<T> {
    let [in_base, in_ours, in_theirs] = [base, ours, theirs].map(|items| items.iter().collect::<HashSet<_>>());
    let kept = theirs.iter().filter(|item| in_ours.contains(item) || !in_base.contains(item));
    kept.chain(ours.iter().filter(|item| !in_base.contains(item) && !in_theirs.contains(item))).cloned().collect()
}

fn merge_lines(base: &str, ours: &str, theirs: &str) -> String {
    let ended =
        |text: &str| if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
    let [base, ours, theirs] = [base, ours, theirs].map(ended);
    if let (Some(added), true) = (ours.strip_prefix(&base), theirs.starts_with(&base) && !base.is_empty()) {
        return theirs + added;
    }
    let lines = [&base, &ours, &theirs].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    if lines.iter().any(|lines| lines.len() > MOST_DIFFED_LINES) {
        return merge_sets(&lines[0], &lines[1], &lines[2]).concat();
    }
    let mut options = MergeOptions::new();
    options.set_conflict_style(ConflictStyle::Merge).set_conflict_marker_length(MARKER_LENGTH);
    options.merge(&base, &theirs, &ours).unwrap_or_else(|conflicted| keep_both_sides(&conflicted))
}

/// Resolves each conflict to its first side and then its second, less the lines that both start with.
fn keep_both_sides(conflicted: &str) -> String {
    let [opens, divides, closes] = ["<", "=", ">"].map(|mark| mark.repeat(MARKER_LENGTH));
    let (mut merged, mut lines) = (String::new(), conflicted.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        if !line.starts_with(&opens) {
            merged += line;
            continue;
        }
        let first: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with(&divides)).collect();
        let second: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with(&closes)).collect();
        let shared = first.iter().zip(&second).take_while(|(one, other)| one == other).count();
        merged.extend(first.into_iter().chain(second.into_iter().skip(shared)));
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_and_a_folder_of_one_name_do_not_both_stay() {
        let mut files = Files::from(["a", "b/1", "b/2", "b.md"].map(|path| (path.to_owned(), "theirs".into())));
        let ours = ["a/1", "b"].map(|path| Change { path: path.into(), before: None, after: Some("ours".into()) });
        assert_eq!(apply(&mut files, &ours), ["a", "b/1", "b/2"]);
        assert_eq!(Vec::from_iter(files.keys()), ["a/1", "b", "b.md"]);
    }

    fn merged(path: &str, base: Option<&str>, ours: Option<&str>, theirs: Option<&str>) -> (Option<String>, bool) {
        let mut files: Files = theirs.map(|text| (path.to_owned(), text.into())).into_iter().collect();
        let change = Change { path: path.into(), before: base.map(Into::into), after: ours.map(Into::into) };
        let overruled = apply(&mut files, &[change]);
        (files.get(path).map(|content| content.text().unwrap().to_owned()), !overruled.is_empty())
    }

    #[test]
    fn both_runs_keep_their_lines() {
        for (base, ours, theirs, expected) in [
            (Some("a"), "a\nours", "a\ntheirs", "a\ntheirs\nours\n"),
            (None, "# Log\nours\n", "# Log\ntheirs\n", "# Log\ntheirs\nours\n"),
            (Some("a\nb\nc\nd\n"), "A\nb\nc\nd\n", "a\nb\nc\n", "A\nb\nc\n"),
            (
                Some("Title\n=======\nx\nend\n"),
                "Title\n=======\ny\nend\n",
                "Title\n=======\nz\nend\n",
                "Title\n=======\nz\ny\nend\n",
            ),
        ] {
            assert_eq!(merged("notes.md", base, Some(ours), Some(theirs)), (Some(expected.into()), false));
        }
    }

    #[test]
    fn json_stays_json() {
        let base = r#"{"seen":[1,2],"old":1,"at":0}"#;
        let (text, overruled) = merged(
            "s.json",
            Some(base),
            Some(r#"{"seen":[2,3],"at":5}"#),
            Some(r#"{"seen":[1,2,4],"old":1,"at":6,"new":1}"#),
        );
        assert_eq!((text.unwrap().trim(), overruled), (r#"{"seen":[2,4,3],"at":5,"new":1}"#, true));
    }

    #[test]
    fn a_removal_takes_only_what_was_seen() {
        assert_eq!(merged("a", Some("1"), None, Some("1")).0, None);
        assert_eq!(merged("a", Some("1"), None, Some("2")).0.unwrap(), "2");
        assert_eq!(merged("a", Some("1"), Some("2"), None).0.unwrap(), "2");
    }
}
