//! A text with all that the workflow puts round it.

use std::fmt;

use crate::Run;
use crate::common::{Footer, Trimmings};
use crate::text::Text;

/// GitHub's limit for a body, in characters.
pub(crate) const LONGEST_BODY: usize = 65_536;
/// Kept free for the markers and notes that are added when it is written.
const RESERVED: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Body {
    above: Vec<String>,
    pub(crate) text: Text,
    below: Vec<String>,
    footer: Vec<String>,
    margin: usize,
}

impl Body {
    pub(crate) fn new(run: &Run, trimmings: &Trimmings, text: Text, data: Option<String>) -> Self {
        let (settings, messages) = (&run.outputs.settings, &run.outputs.settings.messages);
        let signed = match trimmings.footer.as_deref() {
            None => *settings.footer,
            Some(Footer::IfBody) => !text.trim().is_empty(),
            Some(footer) => *footer == Footer::Always,
        };
        let footers = [&*trimmings.body_footer, &settings.body_footer].into_iter();
        let footers = footers.chain(messages.footers(run).into_iter().filter(|_| signed));
        Self {
            above: messages.headers().iter().map(|template| run.fill(template, &[])).collect(),
            text,
            margin: run.margin,
            below: data.into_iter().collect(),
            footer: footers.map(|template| run.fill(template, &[])).collect(),
        }
    }

    /// Puts words of awl's own at the very top.
    pub(crate) fn headed(mut self, words: impl Into<String>) -> Self {
        self.above.insert(0, words.into());
        self
    }

    /// Puts words of awl's own between the text and the footer.
    pub(crate) fn followed_by(mut self, words: impl Into<String>) -> Self {
        self.below.push(words.into());
        self
    }

    /// The text and its data, for where a header and a footer stand elsewhere.
    pub(crate) fn bare(self) -> String {
        Self { above: Vec::new(), footer: Vec::new(), ..self }.to_string()
    }

    /// By how many characters it is too long.
    pub(crate) fn excess(&self) -> usize {
        (self.to_string().chars().count() + RESERVED + self.margin).saturating_sub(LONGEST_BODY)
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let above = self.above.iter().map(String::as_str);
        let blocks = above.chain([&*self.text]).chain(self.below.iter().chain(&self.footer).map(String::as_str));
        f.write_str(&blocks.map(str::trim_end).filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }
}
