//! Definitions of links and footnotes. GitHub shows nothing of one that is not used.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use pulldown_cmark::{CowStr, RefDefs};

use super::{Audience, Pass, RemovalKind, Rules, address, links, two_readings};

#[derive(Default)]
pub(super) struct Definitions<'a> {
    /// Source that no event covers and that has a bracket in it. The parser reports definitions in no other way.
    gaps: Vec<Range<usize>>,
    /// Each label that a link uses, and whether that link stays.
    labels: Vec<(CowStr<'a>, bool)>,
    footnotes: Vec<(CowStr<'a>, Range<usize>)>,
    cited: HashSet<String>,
}

impl<'a> Definitions<'a> {
    pub(super) fn gap(&mut self, source: &str, range: Range<usize>) {
        if range.len() >= "[a]:b".len() && source[range.clone()].contains('[') {
            self.gaps.push(range);
        }
    }

    pub(super) fn link(&mut self, label: CowStr<'a>, stays: bool) {
        self.labels.push((label, stays));
    }

    pub(super) fn footnote(&mut self, label: CowStr<'a>, range: Range<usize>) {
        self.footnotes.push((label, range));
    }

    /// Parsers disagree on where a block starts that shares a line with a footnote's label, so that is no footnote.
    pub(super) fn block_at(&mut self, source: &str, start: usize) {
        if let Some((label, _)) = self.footnotes.last_mut().filter(|(_, range)| {
            range.contains(&start) && range.start < start && !source[range.start..start].contains('\n')
        }) {
            *label = "".into();
        }
    }

    pub(super) fn citation(&mut self, label: &str, at: usize) {
        let cites_itself =
            self.footnotes.last().is_some_and(|(own, range)| range.contains(&at) && own.eq_ignore_ascii_case(label));
        if !cites_itself {
            self.cited.insert(label.to_lowercase());
        }
    }

    pub(super) fn inspect(mut self, pass: &mut Pass<'_>, defined: &RefDefs<'_>) {
        let source = pass.source;
        // Where each used definition starts and ends, and whether a link that stays needs it.
        let mut used = BTreeMap::new();
        for (label, stays) in &self.labels {
            if let Some(definition) = defined.get(label) {
                used.entry(definition.span.start).or_insert((definition, false)).1 |= stays;
            }
        }
        for (definition, needed) in used.values() {
            let (span, written) = (definition.span.clone(), &source[definition.span.clone()]);
            if !needed {
                pass.edits.replace_quietly(span, "");
            } else if two_readings::definition_runs_on(source, span.clone(), |start| used.contains_key(&start)) {
                pass.edits.replace(RemovalKind::Markup, span, format!("{written}\n"));
            } else if let Some((label, _)) = written
                .split_once("]:")
                .filter(|_| definition.title.is_some() || definition.dest.contains(' ') || written.contains('\n'))
            {
                pass.edits.replace(
                    RemovalKind::HiddenText,
                    span,
                    format!("{}]: <{}>", label.replace('\n', " "), links::encoded(&definition.dest)),
                );
            }
        }
        for gap in self.gaps {
            let mut at = gap.start;
            while let Some(start) = source.get(at..gap.end).and_then(|rest| rest.find('[')).map(|offset| at + offset) {
                let next_used = used.range(start..gap.end).next().map(|(_, (definition, _))| &definition.span);
                if let Some(span) = next_used.filter(|span| span.start == start) {
                    at = span.end;
                    continue;
                }
                at = next_used.map_or(gap.end, |span| span.start);
                reveal(pass, start..start + source[start..at].trim_end_matches([' ', '\t', '\n', '>']).len());
            }
        }
        for (label, range) in self.footnotes {
            let written = source[range.clone()].trim_end();
            let could_link = written.split_once("]:").is_some_and(|(_, body)| could_lead_away(body, pass.rules));
            let plain = label.len() <= 40 && label.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
            if !(self.cited.remove(&label.to_lowercase()) && plain) || could_link {
                reveal(pass, range.start..range.start + written.len());
            }
        }
    }
}

/// Where footnotes are off, as in some of GitHub's views, one is a link's definition if its text has that look. With no
/// text, the next line is taken.
fn could_lead_away(footnote: &str, rules: &Rules) -> bool {
    let line = footnote.trim().lines().next().unwrap_or_default();
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let ends_there = word.starts_with('<') || rest.trim_start().chars().next().is_none_or(|next| "\"'(".contains(next));
    word.is_empty() || ends_there && !address::is_allowed(word.trim_start_matches('<').trim_end_matches('>'), rules)
}

/// Turns the definitions in `range` into text, or drops them.
fn reveal(pass: &mut Pass<'_>, range: Range<usize>) {
    let source = pass.source;
    if pass.rules.audience == Audience::Agent {
        return pass.edits.replace(RemovalKind::HiddenText, range, "");
    }
    let mut start = range.start;
    for line in source[range].split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t', '>']);
        if content.starts_with('[') {
            let bracket = start + line.len() - content.len();
            let label = content.find(']').unwrap_or(0);
            pass.edits.escape(RemovalKind::HiddenText, source, bracket..bracket + label + 1);
        }
        start += line.len();
    }
    // The definitions that follow must not become part of this new paragraph.
    if source[start..].strip_prefix('\n').is_some_and(|next| next.starts_with('[')) {
        pass.edits.replace_quietly(start..start, "\n");
    }
}
