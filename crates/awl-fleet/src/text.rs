//! Paths within a repository, and a quick look at a file's settings.

use awl_syntax::edit::Change;
use awl_syntax::{Config, Diagnostics, Node, Sources, split_frontmatter};

use crate::Error;

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// A workflow's id, from the path of its source or its lock file.
pub(crate) fn id_of(path: &str) -> &str {
    let name = file_name(path);
    [".md", ".lock.yml"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

/// Resolves `.` and `..`. A path that leaves the repository starts with `..`.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match (part, parts.last()) {
            ("" | ".", _) => {}
            ("..", Some(&last)) if last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// A Markdown file's frontmatter as it is written, or null if it cannot be read. The compiler reports why.
pub(crate) fn frontmatter(text: &str) -> Node {
    awl_syntax::frontmatter(text).unwrap_or_default()
}

pub(crate) fn set_key(path: &str, text: &str, key: &str, value: Node) -> Result<String, Error> {
    Change::set(key, value).edit(text).map_err(|cause| Error::Edit { path: path.into(), cause })
}

pub(crate) fn without_key(path: &str, text: &str, key: &str) -> Result<String, Error> {
    if frontmatter(text).find(key).is_none() {
        return Ok(text.into());
    }
    Change::remove(key).edit(text).map_err(|cause| Error::Edit { path: path.into(), cause })
}

/// The text without the record of where it came from. It goes by lines, since a conflict may keep the YAML from parsing.
pub(crate) fn without_source(text: &str) -> String {
    let Some(range) = split_frontmatter(text).ok().and_then(|parts| parts.frontmatter) else { return text.into() };
    let mut in_record = false;
    let kept = text[range.clone()].split_inclusive('\n').filter(|line| {
        in_record =
            line.starts_with("source:") || line.starts_with("source-sha:") || (in_record && line.starts_with(' '));
        !in_record
    });
    [&text[..range.start], &kept.collect::<String>(), &text[range.end..]].concat()
}

/// Records where the text came from, at the end of its frontmatter.
pub(crate) fn with_source(text: &str, source: Option<&str>, commit: Option<&str>) -> String {
    let Some(source) = source else { return text.into() };
    let mut text = without_source(text);
    if let Some(range) = split_frontmatter(&text).ok().and_then(|parts| parts.frontmatter) {
        let record =
            awl_syntax::emit(&Node::map([("source", source)].into_iter().chain(commit.map(|id| ("source-sha", id)))));
        let record = if text.contains("\r\n") { record.replace('\n', "\r\n") } else { record };
        text.insert_str(range.end, &record);
    }
    text
}

/// Reads a YAML file. The error shows each mistake in its place.
pub(crate) fn read_config<T: Config>(path: &str, text: &str) -> Result<T, Error> {
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let source = sources.add(path, text);
    let value =
        awl_syntax::parse(&sources, source, &mut diagnostics).and_then(|node| T::from_node(&node, &mut diagnostics));
    value.filter(|_| !diagnostics.has_errors()).ok_or_else(|| Error::Invalid(diagnostics.render(&sources, false)))
}

/// The first character that a model would read and a reviewer would not see, with its line.
pub(crate) fn hidden_character(text: &str) -> Option<(char, usize)> {
    let hidden = |c: char| {
        matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e01ef}')
            || (c.is_control() && !c.is_whitespace())
    };
    text.lines().zip(1..).find_map(|(line, number)| Some((line.chars().find(|&c| hidden(c))?, number)))
}
