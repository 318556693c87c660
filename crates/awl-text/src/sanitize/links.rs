//! Markdown links and images.

use std::ops::Range;

use percent_encoding::percent_encode_byte;
use pulldown_cmark::{CowStr, LinkType};

use super::{Audience, Pass, RemovalKind, Rules, address};

/// A reader sees neither a reference's label nor an image's description, so only short ones stay.
const MAX_LABEL: usize = 64;

/// People with screen readers need a sentence. An agent gets room for a file's name, and hardly for an order.
pub(super) fn max_description(rules: &Rules) -> usize {
    if rules.audience == Audience::Agent { 40 } else { 200 }
}

pub(super) struct Link<'a> {
    pub(super) is_image: bool,
    pub(super) form: LinkType,
    pub(super) destination: CowStr<'a>,
    pub(super) has_title: bool,
    pub(super) label: CowStr<'a>,
    pub(super) range: Range<usize>,
}

/// `address`, with nothing left in it that is markup.
pub(super) fn encoded(address: &str) -> String {
    address.chars().fold(String::new(), |mut out, c| {
        match u8::try_from(c) {
            Ok(byte) if b" <>()`\\|\"".contains(&byte) => out.push_str(percent_encode_byte(byte)),
            _ => out.push(c),
        }
        out
    })
}

impl Link<'_> {
    pub(super) fn text_start(&self) -> usize {
        self.range.start + 1 + usize::from(self.is_image)
    }

    /// Checks a link whose text ends at or shortly after `last_child_end`. Returns whether it stays as it is written.
    pub(super) fn inspect(&self, pass: &mut Pass<'_>, last_child_end: usize) -> bool {
        let (source, rules) = (pass.source, pass.rules);
        let from = last_child_end.clamp(self.text_start(), self.range.end);
        let text_end = source[from..self.range.end].find(']').map_or(from, |offset| from + offset);
        let tail = text_end..self.range.end;
        let text = &source[self.text_start()..text_end];
        let kind = if self.is_image { RemovalKind::Image } else { RemovalKind::Link };

        // The same text alone would be linked so too.
        let is_email =
            !self.is_image && self.destination.strip_prefix("mailto:") == Some(text) && !text.contains(['?', '%']);
        let instead = if !is_email && !address::is_allowed(&self.destination, rules) {
            Some((kind, address::redacted(&self.destination)))
        } else if address::is_barred_reference(&self.destination, rules) {
            Some((RemovalKind::Reference, format!("(`{}`)", encoded(&self.destination))))
        } else if text.trim_start().is_empty() && !self.is_image {
            Some((RemovalKind::HiddenText, String::new()))
        } else {
            None
        };
        if let Some((kind, note)) = instead {
            // Text that only repeats the address is redacted in its own right.
            let repeats = text == &*self.destination && kind != RemovalKind::Reference && text.contains("://");
            let note = if repeats {
                String::new()
            } else if text.is_empty() {
                note
            } else {
                format!(" {note}")
            };
            pass.edits.replace_quietly(self.range.start..self.text_start(), "");
            pass.edits.replace(kind, tail, note);
            return false;
        }
        if self.is_image && text.len() > max_description(rules) {
            pass.edits.replace(RemovalKind::HiddenText, self.text_start()..text_end, "image");
        }
        let written = &source[tail.clone()];
        let hides_text = match self.form {
            LinkType::Inline => self.has_title || self.destination.contains(' '),
            _ => self.form == LinkType::Reference && self.label.len() > MAX_LABEL,
        };
        // Once it is quoted, a mention would no longer match the label of its definition.
        let loses_label = matches!(self.form, LinkType::Shortcut | LinkType::Collapsed)
            && text.strip_prefix('@').is_some_and(|name| !rules.mentions.allows(name));
        if hides_text || loses_label || written.contains(['`', '\n']) || written.matches('(').count() > 8 {
            let kind = if hides_text { RemovalKind::HiddenText } else { RemovalKind::Markup };
            pass.edits.replace(kind, tail, format!("]({})", encoded(&self.destination)));
            return false;
        }
        true
    }

    /// Checks `<name@host>`. An odd name could start a comment, or leave a mention in the link's text.
    pub(super) fn inspect_email(&self, pass: &mut Pass<'_>) {
        let name = self.destination.split('@').next().unwrap_or_default();
        let is_plain = name.ends_with(|c: char| c.is_ascii_alphanumeric()) && !name.contains(['!', '?', '`', '/', '|']);
        if !is_plain {
            pass.edits.escape(RemovalKind::Markup, pass.source, self.range.clone());
        }
    }

    /// Checks `<https://…>`.
    pub(super) fn inspect_autolink(&self, pass: &mut Pass<'_>) {
        let address = &*self.destination;
        if !address::is_allowed(address, pass.rules) {
            // `Box<std::io::Error>` is an autolink too.
            if address.contains("//") {
                pass.edits.replace(RemovalKind::Link, self.range.clone(), address::redacted(address));
            } else {
                pass.edits.escape(RemovalKind::Link, pass.source, self.range.clone());
            }
        } else if address::is_barred_reference(address, pass.rules) {
            pass.edits.replace(RemovalKind::Reference, self.range.clone(), encoded(address));
        } else if address.contains('`') {
            pass.edits.replace(RemovalKind::Markup, self.range.clone(), format!("<{}>", encoded(address)));
        }
    }
}
