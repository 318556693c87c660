//! Cuts one file's body into text, expressions and directives.
//!
//! Expressions count everywhere. Comments, conditions and definitions count only outside code, so that a prompt can
//! show them. An import also counts in a fence, where it quotes a file.

use std::collections::HashMap;
use std::ops::Range;

use super::import::Import;
use super::origin::{Origin, remedy};
use super::{DefinitionKind, Fault, Kind, condition};
use crate::expr::{self, Embedded, Expression};

/// Each line of `text[range]` with its line break, and where it starts.
pub(super) fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    text[range.clone()].split_inclusive('\n').scan(range.start, |next, line| {
        *next += line.len();
        Some((*next - line.len(), line))
    })
}

/// Follows fenced code from line to line.
#[derive(Default)]
pub(super) struct Fences {
    open: Option<(char, usize)>,
}

impl Fences {
    pub(super) fn is_code(&mut self, line: &str) -> bool {
        let line = line.trim();
        let Some(mark) = line.chars().next().filter(|&c| c == '`' || c == '~') else { return self.open.is_some() };
        let info = line.trim_start_matches(mark);
        let length = line.len() - info.len();
        match self.open {
            Some((open, least)) if open == mark && length >= least && info.is_empty() => self.open = None,
            Some(_) => {}
            None if length >= 3 && !info.contains('`') => self.open = Some((mark, length)),
            None => return false,
        }
        true
    }
}

pub(super) fn scan(text: &str, body: Range<usize>) -> Result<Vec<(Kind, Range<usize>)>, Fault> {
    let text = &text[..body.end];
    let mut scanner = Scanner {
        text,
        parts: Vec::new(),
        copied: body.start,
        blocks: Vec::new(),
        last_comment_end: text.rfind("-->"),
    };
    let last_ends: HashMap<_, _> =
        lines(text, body.clone()).filter_map(|(start, line)| Some((definition(line, "end ")?, start))).collect();
    let mut fences = Fences::default();
    // The open definition, and whether it has an end marker.
    let mut open = None;
    for (start, line) in lines(text, body.clone()) {
        let row = start..start + line.len();
        let starts_afresh = scanner.copied <= start;
        let fenced = starts_afresh && fences.is_code(line);
        if starts_afresh && !fenced && line.starts_with("## ") {
            if let Some(named @ (kind, name)) = definition(line, "") {
                check_name(name, &row)?;
                open = Some((named, last_ends.get(&named).is_some_and(|&end| end > start)));
                scanner.push(Kind::Open(kind, name.to_owned()), row.clone());
            } else if let Some(named) = definition(line, "end ") {
                if open.take().is_none_or(|(open, _)| open != named) {
                    return Err(Fault::new(row, format!("`{}` is not open here", named.1), "remove this end marker"));
                }
                scanner.push(Kind::Close, row.clone());
            } else if open.take_if(|(_, has_marker)| !*has_marker).is_some() {
                scanner.push(Kind::Close, start..start);
            }
        }
        scanner.line(row, fenced)?;
    }
    if let Some((opening, _)) = scanner.blocks.pop() {
        return Err(Fault::new(opening, "this `{{#if}}` is never closed", "add `{{/if}}` in the same file"));
    }
    scanner.skip(body.end..body.end);
    Ok(scanner.parts)
}

/// Reads ``## agent: `name` `` or ``## skill: `name` ``, with `prefix` before the word.
fn definition<'a>(line: &'a str, prefix: &str) -> Option<(DefinitionKind, &'a str)> {
    let (word, name) = line.strip_prefix("## ")?.trim_start().strip_prefix(prefix)?.split_once(':')?;
    let kind = match word {
        "agent" => DefinitionKind::Agent,
        "skill" => DefinitionKind::Skill,
        _ => return None,
    };
    Some((kind, name.trim().strip_prefix('`')?.strip_suffix('`')?))
}

fn check_name(name: &str, row: &Range<usize>) -> Result<(), Fault> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(allowed) {
        return Ok(());
    }
    let help = "start with a lower-case letter, and use only those, digits, `_` and `-`";
    Err(Fault::new(row.clone(), format!("`{name}` cannot name an agent or a skill"), help))
}

struct Scanner<'a> {
    text: &'a str,
    parts: Vec<(Kind, Range<usize>)>,
    /// Everything before this is in `parts` or was dropped.
    copied: usize,
    /// Each open `{{#if}}`, and whether its `{{else}}` has been passed.
    blocks: Vec<(Range<usize>, bool)>,
    last_comment_end: Option<usize>,
}

impl Scanner<'_> {
    fn line(&mut self, row: Range<usize>, fenced: bool) -> Result<(), Fault> {
        let text = self.text;
        let from = self.copied.clamp(row.start, row.end);
        let spans = if fenced { Vec::new() } else { code_spans(text, from..row.end) };
        let content = row.end - text[row.clone()].trim_start().len()..row.start + text[row.clone()].trim_end().len();
        // A directive or a comment alone on its line takes the line with it.
        let widened = |range: Range<usize>| if range == content { row.clone() } else { range };
        let mut directives_may_close = true;
        for at in memchr::memchr3_iter(b'$', b'{', b'<', &text.as_bytes()[from..row.end]).map(|found| from + found) {
            let rest = &text[at..];
            let in_span = spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.start <= at);
            if at < self.copied {
                continue;
            } else if rest.starts_with("${{") {
                let embedded = Embedded::at(text, at).map_err(|error| invalid(at..at + 3, &error))?;
                check(embedded.source, &embedded.range)?;
                self.push(Kind::Value(embedded.source.to_owned()), embedded.range);
            } else if in_span {
                continue;
            } else if rest.starts_with("<!--") && !fenced && self.last_comment_end.is_some_and(|end| end > at + 1) {
                let length = rest[2..].find("-->").map_or(rest.len(), |end| end + "<!-->".len());
                self.skip(widened(at..at + length));
            } else if rest.starts_with("{{") && directives_may_close {
                let Some(word) = Word::at(rest).filter(|word| !fenced || word.is_import()) else { continue };
                let Some(length) = directive_length(&text[at..row.end]) else {
                    directives_may_close = false;
                    word.refuse_if_known(at..content.end, "is not closed on its line")?;
                    continue;
                };
                let range = at..at + length;
                match self.directive(&word, &text[at + word.end..range.end - 2], &range)? {
                    Some(import @ Kind::Import(_)) => self.push(import, range),
                    Some(kind) => {
                        self.skip(widened(range.clone()));
                        self.parts.push((kind, range));
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// `None` for braces that belong to some other template language.
    fn directive(&mut self, word: &Word<'_>, argument: &str, range: &Range<usize>) -> Result<Option<Kind>, Fault> {
        let fault = |message: &str, help: &str| Err(Fault::new(range.clone(), message, help));
        let test = |written: &str| {
            let source = condition::source(written).map_err(|error| invalid(range.clone(), &error))?;
            check(&source, range).map(|()| source)
        };
        let argument = argument.trim();
        let (name, argument) = match (word.name.trim_start_matches('#'), argument.strip_prefix("if ")) {
            ("else", Some(condition)) => ("elseif", condition),
            ("else-if" | "else_if", _) => ("elseif", argument),
            (name, _) => (name, argument),
        };
        Ok(Some(match (name, self.blocks.last_mut()) {
            _ if word.is_import() => {
                let target = argument.trim_start_matches(':').trim();
                if target.is_empty() || target.contains("${{") {
                    return fault("an import needs a fixed path", "write `{{#runtime-import shared/notes.md}}`");
                }
                Kind::Import(Import::parse(target, name.ends_with('?')))
            }
            _ if word.name == "#if" => {
                self.blocks.push((range.clone(), false));
                Kind::If(test(argument)?)
            }
            ("elseif" | "else", Some((_, true))) => return fault("this comes after `{{else}}`", "put `{{else}}` last"),
            ("elseif", Some(_)) => Kind::ElseIf(test(argument)?),
            ("else", Some((_, passed))) => {
                *passed = true;
                Kind::Else
            }
            ("/if" | "endif", Some(_)) => {
                self.blocks.pop();
                Kind::EndIf
            }
            _ => return word.refuse_if_known(range.clone(), "has no `{{#if}}` before it").map(|()| None),
        }))
    }

    fn push(&mut self, kind: Kind, range: Range<usize>) {
        self.skip(range.clone());
        self.parts.push((kind, range));
    }

    fn skip(&mut self, range: Range<usize>) {
        if self.copied < range.start {
            self.parts.push((Kind::Text, self.copied..range.start));
        }
        self.copied = range.end;
    }
}

const DIRECTIVES: &[&str] =
    &["#if", "#else", "#elseif", "#else-if", "#else_if", "#endif", "/if", "#runtime-import", "#import"];

/// The first word between double braces.
struct Word<'a> {
    name: &'a str,
    /// Counted from the braces.
    end: usize,
}

impl<'a> Word<'a> {
    fn at(braces: &'a str) -> Option<Self> {
        let inside = braces["{{".len()..].trim_start_matches([' ', '\t']);
        let after = inside.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "#/-_?".contains(c));
        let word = Self { name: &inside[..inside.len() - after.len()], end: braces.len() - after.len() };
        (word.nearest().is_some() || word.name.starts_with("else")).then_some(word)
    }

    fn is_import(&self) -> bool {
        matches!(self.name.trim_end_matches('?'), "#runtime-import" | "#import")
    }

    /// The directive that it is, or is a slip for.
    fn nearest(&self) -> Option<&'static str> {
        let name =
            Some(self.name.trim_end_matches('?')).filter(|name| name.starts_with(['#', '/']) && name.len() < 20)?;
        let distance = |known: &str| strsim::damerau_levenshtein(&name.to_ascii_lowercase(), known);
        DIRECTIVES
            .iter()
            .copied()
            .min_by_key(|known| distance(known))
            .filter(|known| distance(known) <= known.len() / 5)
    }

    fn refuse_if_known(&self, range: Range<usize>, problem: &str) -> Result<(), Fault> {
        let name = self.name;
        match self.nearest() {
            Some(known) if known == name.trim_end_matches('?') => {
                Err(Fault::new(range, format!("`{{{{{name}}}}}` {problem}"), "to show it as text, put it in backticks"))
            }
            Some(known) => {
                Err(Fault::new(range, format!("`{name}` is not a directive"), format!("did you mean `{known}`?")))
            }
            None => Ok(()),
        }
    }
}

/// The length of the directive that `line` starts with. Its argument may hold `${{ }}`.
fn directive_length(line: &str) -> Option<usize> {
    let mut at = "{{".len();
    loop {
        at += line[at..].find(['$', '}'])?;
        if line[at..].starts_with("}}") {
            return Some(at + 2);
        }
        at = if line[at..].starts_with("${{") { Embedded::at(line, at).ok()?.range.end } else { at + 1 };
    }
}

/// The code spans within one line, in order.
fn code_spans(text: &str, row: Range<usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr_iter(b'`', &text.as_bytes()[row.clone()]).map(|found| row.start + found) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let last_of_length: HashMap<_, _> = runs.iter().map(|run| (run.len(), run.start)).collect();
    let mut runs = runs.into_iter();
    let mut spans = Vec::new();
    while let Some(opening) = runs.find(|run| last_of_length[&run.len()] > run.start) {
        spans.extend(runs.find(|run| run.len() == opening.len()).map(|closing| opening.start..closing.end));
    }
    spans
}

fn invalid(range: Range<usize>, error: &expr::Error) -> Fault {
    Fault::new(range, error.to_string(), "to show the braces as text, write `${{ '${{' }}`")
}

fn check(source: &str, range: &Range<usize>) -> Result<(), Fault> {
    let expression = Expression::parse(source).map_err(|error| invalid(range.clone(), &error))?;
    if expression.uses_status() || expression.hashes_files() {
        let message = "a prompt cannot call `hashFiles()` or a status function";
        return Err(Fault::new(range.clone(), message, "compute it in a job, and use that job's output"));
    }
    match expression.paths().into_iter().find(|path| Origin::of(path).is_none()) {
        Some(path) => Err(Fault::new(range.clone(), format!("`{path}` is not allowed in a prompt"), remedy(&path))),
        None => Ok(()),
    }
}
