//! Addresses in prose, which GitHub turns into links.
//!
//! GitHub reads such an address from the source, up to the next space, before it reads any markup in it. So an allowed
//! address that runs into other markup could reach another host, or swallow the backtick or backslash that keeps later
//! text inert. It is then put in angle brackets, which fix its end.

use std::ops::Range;

use super::address::{self, allows_host, split_host};
use super::prose::Syntax;
use super::triggers::Scan;
use super::{RemovalKind, links};

/// What GitHub leaves off the end of an address.
const TRAILING: [char; 10] = ['?', '!', '.', ',', ':', '*', '_', '~', '\'', '"'];

/// A stretch of source with no space in it. It is measured once, however many addresses it holds.
#[derive(Default)]
pub(super) struct Word {
    end: usize,
    /// Where its trailing punctuation starts.
    content_end: usize,
    last_markup: Option<usize>,
}

impl Word {
    fn at(source: &str, start: usize, in_brackets: bool) -> Self {
        let length = source[start..].bytes().position(|byte| byte.is_ascii_whitespace() || byte == b'<');
        let word = &source[start..length.map_or(source.len(), |length| start + length)];
        let last_markup = word.bytes().enumerate().rposition(|(at, byte)| match byte {
            b'`' | b'\\' => true,
            b'[' => !word[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric()).starts_with(']'),
            b']' => word[at + 1..].starts_with('('),
            _ => false,
        });
        Self {
            end: start + word.len(),
            content_end: start
                + word.trim_end_matches(|c| TRAILING.contains(&c) || ");".contains(c) || in_brackets && c == ']').len(),
            last_markup: last_markup.map(|at| start + at),
        }
    }
}

impl Scan<'_, '_> {
    /// Looks at the colon at `at`.
    pub(super) fn scheme(&mut self, at: usize) -> Option<usize> {
        let (before, after) = (&self.prose.text.as_bytes()[..at], &self.prose.text[at + 1..]);
        let start_of = |schemes: &[&str]| {
            let starts = schemes.iter().filter_map(|scheme| Some((at.checked_sub(scheme.len())?, scheme)));
            starts
                .into_iter()
                .find(|(start, scheme)| before[*start..].eq_ignore_ascii_case(scheme.as_bytes()))
                .map(|(start, _)| start)
        };
        if let Some(authority) = after.strip_prefix("//") {
            let names_a_host =
                authority.starts_with(|c: char| !(c.is_ascii_punctuation() || c.is_whitespace() || c.is_control()));
            return self.address(start_of(&["https", "http", "ftp"]).filter(|_| names_a_host)?, at + "://".len());
        }
        let start = start_of(&["mailto", "xmpp"]).filter(|_| self.prose.syntax == Syntax::Markdown)?;
        let account =
            after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || ".+-_".contains(c)).strip_prefix('@')?;
        let rest = account.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || ".-_/@".contains(c));
        let end = self.prose.text[..self.prose.text.len() - rest.len()].trim_end_matches('.').len();
        self.quote(RemovalKind::Link, start..end)
    }

    /// Looks at the full stop at `at`.
    pub(super) fn www(&mut self, at: usize) -> Option<usize> {
        let text = &self.prose.text;
        let start = at.checked_sub(3).filter(|&start| text.as_bytes()[start..at].eq_ignore_ascii_case(b"www"))?;
        if text[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || "/.@-".contains(c)) {
            return None;
        }
        if text[at + 1..].starts_with(char::is_alphanumeric) {
            return self.address(start, start);
        }
        // GitHub links even this.
        let stop = self.prose.unescaped(at).filter(|_| self.prose.syntax == Syntax::Markdown)?;
        self.pass.edits.escape(RemovalKind::Markup, self.pass.source, stop..stop + 1);
        None
    }

    fn address(&mut self, start: usize, authority: usize) -> Option<usize> {
        let (prose, rules) = (self.prose, self.pass.rules);
        let within = prose.piece(start).within;
        if within.code_tag && prose.syntax != Syntax::Markdown {
            return None;
        }
        let range = start..address_end(&prose.text, authority);
        let written = &prose.text[range.clone()];
        let (host, after_host) = split_host(&prose.text[authority..range.end]);
        let host_ends =
            !after_host.trim_start_matches('.').starts_with(|c: char| c.is_alphanumeric() || "@:%_".contains(c));
        let scheme = &prose.text[start..authority];
        if !(host_ends && (scheme.is_empty() || scheme.eq_ignore_ascii_case("https://")) && allows_host(host, rules)) {
            self.pass.edits.replace(RemovalKind::Link, prose.source(range.clone()), address::redacted(written));
            return Some(range.end);
        }
        if within.link {
            return None;
        }
        if scheme.is_empty() {
            // GitHub would link it over plain HTTP.
            self.pass.edits.replace(RemovalKind::Markup, prose.source(range.clone()), format!("https://{written}"));
            return Some(range.end);
        }
        if address::is_barred_reference(written, rules) {
            let plain = written.find(|c: char| !(c.is_ascii_alphanumeric() || ":/.-_#?=".contains(c)));
            return self.quote(RemovalKind::Reference, start..plain.map_or(range.end, |length| start + length));
        }
        if address::referenced_repository(written).is_some() {
            self.closing_keyword(start);
        }
        let host_end = range.end - after_host.len();
        if prose.syntax != Syntax::Markdown {
            return Some(host_end);
        }
        if self.has_one_reading(start..host_end, after_host) {
            return Some(range.end);
        }
        let range = if after_host.starts_with(['/', '?', '#']) { range } else { start..host_end };
        let explicit = format!("<{}>", links::encoded(&prose.text[range.clone()]));
        self.pass.edits.replace(RemovalKind::Markup, prose.source(range.clone()), explicit);
        Some(range.end)
    }

    /// Whether GitHub will link the address that starts with `origin` to that host, and take nothing else with it.
    fn has_one_reading(&mut self, origin: Range<usize>, path: &str) -> bool {
        let source = &self.pass.source[..self.prose.end];
        let written = self.prose.source(origin.clone());
        if written.start >= self.word.end {
            self.word = Word::at(source, written.start, self.open_brackets > 0);
        }
        let host_ends = written.end >= self.word.content_end || source[written.end..].starts_with(['/', '?', '#']);
        let may_stay_text = self.after_bracket || source[..written.start].ends_with(|c: char| c.is_ascii_alphabetic());
        written.len() == origin.len()
            && host_ends
            && self.word.last_markup.is_none_or(|at| at < written.start)
            && !(may_stay_text && (path.contains(['@', '[', ']']) || path.contains("//") || path.contains("www.")))
    }
}

/// Where a reader would say that the address ends.
fn address_end(text: &str, authority: usize) -> usize {
    let mut depth = 0_usize;
    let ends = |c: char| match c {
        '(' | '[' => {
            depth += 1;
            false
        }
        ')' | ']' => depth.checked_sub(1).map(|outer| depth = outer).is_none(),
        '<' | '>' | '`' | '"' => true,
        _ if c.is_ascii() => !c.is_ascii_graphic(),
        // Chinese, Japanese and Korean put no space after an address.
        _ => !c.is_alphanumeric() || c >= '\u{2E80}',
    };
    let end = text[authority..].find(ends).map_or(text.len(), |length| authority + length);
    authority + text[authority..end].trim_end_matches(|c| TRAILING.contains(&c) || c == ';').len()
}
