//! One HTML tag: whether it may stay, and with which attributes.

use super::links::max_description;
use super::{RemovalKind, Rules, address};

/// Tags that only lay text out, in alphabetical order.
pub(super) const ALLOWED: [&str; 54] = [
    "a",
    "abbr",
    "b",
    "bdi",
    "blockquote",
    "br",
    "caption",
    "cite",
    "code",
    "dd",
    "del",
    "details",
    "div",
    "dl",
    "dt",
    "em",
    "figcaption",
    "figure",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "hr",
    "i",
    "img",
    "ins",
    "kbd",
    "li",
    "mark",
    "ol",
    "p",
    "picture",
    "pre",
    "q",
    "rt",
    "ruby",
    "s",
    "samp",
    "source",
    "span",
    "strong",
    "sub",
    "summary",
    "sup",
    "table",
    "tbody",
    "td",
    "tfoot",
    "th",
    "thead",
    "tr",
    "ul",
];

/// Attributes whose value is a number or a single word.
const LAYOUT: [&str; 13] = [
    "align", "border", "colspan", "dir", "height", "id", "lang", "name", "open", "rowspan", "start", "valign", "width",
];

pub(super) struct Tag<'a> {
    pub(super) length: usize,
    /// Its place in [`ALLOWED`].
    pub(super) index: usize,
    pub(super) closes: bool,
    attributes: Vec<Attribute<'a>>,
}

struct Attribute<'a> {
    name: &'a str,
    value: &'a str,
    written: &'a str,
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\n'])
}

impl<'a> Tag<'a> {
    /// The allowed tag that `text` starts with, if it is so regular that every parser reads it alike.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let closes = text.starts_with("</");
        let named = &text[1 + usize::from(closes)..];
        let mut rest = named.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
        let name = &named[..named.len() - rest.len()];
        // `<B>` and `<Table>` are type parameters. Our parser does not end a block at `</PRE>`, and GitHub's does.
        let shouted = name.len() > 1 && name != "PRE" && !name.contains(|c: char| c.is_ascii_lowercase());
        let index =
            if shouted { ALLOWED.binary_search(&&*name.to_ascii_lowercase()) } else { ALLOWED.binary_search(&name) }
                .ok()?;
        let mut attributes = Vec::new();
        loop {
            let next = skip_blanks(rest);
            if let Some(after) = next.strip_prefix('>').or_else(|| next.strip_prefix("/>").filter(|_| !closes)) {
                return Some(Self { length: text.len() - after.len(), index, closes, attributes });
            }
            if closes || next.len() == rest.len() {
                return None;
            }
            let attribute = Attribute::parse(next)?;
            rest = &next[attribute.written.len()..];
            attributes.push(attribute);
        }
    }

    pub(super) fn name(&self) -> &'static str {
        ALLOWED[self.index]
    }

    pub(super) fn is_void(&self) -> bool {
        matches!(self.name(), "br" | "hr" | "img" | "source")
    }

    /// Whether it is more likely a placeholder in prose, as in `cp <source> <target>`.
    pub(super) fn is_empty_shell(&self) -> bool {
        matches!(self.name(), "img" | "source") && self.attributes.is_empty()
    }

    /// What to write instead, if some attribute must go.
    pub(super) fn trimmed(&self, rules: &Rules) -> Option<(RemovalKind, String)> {
        let refused: Vec<_> =
            self.attributes.iter().filter(|attribute| !attribute.is_allowed(self.name(), rules)).collect();
        refused.first()?;
        let find = |name: &str| refused.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(name));
        if let Some(source) = find("src").filter(|_| self.name() == "img") {
            return Some((RemovalKind::Image, address::redacted(source.value)));
        }
        let kept = self.attributes.iter().filter(|attribute| attribute.is_allowed(self.name(), rules));
        let kept: String = kept.flat_map(|attribute| [" ", attribute.written]).collect();
        Some((find("href").map_or(RemovalKind::Html, |_| RemovalKind::Link), format!("<{}{kept}>", self.name())))
    }
}

impl<'a> Attribute<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_:.-".contains(c));
        let name = Some(&text[..text.len() - after_name.len()]).filter(|name| !name.is_empty())?;
        let Some(written) = skip_blanks(after_name).strip_prefix('=').map(skip_blanks) else {
            return Some(Self { name, value: "", written: name });
        };
        let (value, rest) = match written.chars().next()? {
            quote @ ('"' | '\'') => {
                let (value, rest) = written[1..].split_at(written[1..].find([quote, '<'])?);
                (value, rest.strip_prefix(quote)?)
            }
            _ => {
                written.split_at(written.find([' ', '\t', '\n', '"', '\'', '=', '<', '>', '`']).filter(|&end| end > 0)?)
            }
        };
        Some(Self { name, value, written: &text[..text.len() - rest.len()] })
    }

    fn is_allowed(&self, tag: &str, rules: &Rules) -> bool {
        let value = self.value;
        let made_of = |punctuation: &str| {
            value.len() <= 64 && value.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
        };
        let is_address = || address::is_allowed(value, rules) && !value.contains([' ', '`']);
        match (tag, self.name.to_ascii_lowercase().as_str()) {
            ("a", "href") => is_address() && !address::is_barred_reference(value, rules),
            ("img", "src") => is_address(),
            ("source", "srcset") => is_address() && !value.contains([',', '&']),
            ("source", "media") => value.starts_with("(prefers-color-scheme:") && value.len() <= 30,
            ("img", "alt") => value.len() <= max_description(rules) && !value.contains(['`', '\n']),
            (_, name) => LAYOUT.contains(&name) && made_of("%_-."),
        }
    }
}
