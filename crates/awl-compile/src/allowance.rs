//! How much one workflow may say, imports included. A lock file could hold no more, and stopping here bounds all later work.

use awl_syntax::{Diagnostics, Node, Span};

use crate::files::MAX_FILE_BYTES;

const MAX_VALUES: usize = 10_000;
pub(crate) const MAX_EXPRESSIONS: usize = 1_000;

#[derive(Default)]
pub(crate) struct Allowance {
    values: usize,
    expressions: usize,
    bytes: u64,
}

impl Allowance {
    /// Counts settings against the limits. `None` once they are passed, which is reported the first time.
    pub(crate) fn spend(&mut self, settings: &Node, span: Span, diagnostics: &mut Diagnostics) -> Option<()> {
        if self.passed().is_some() {
            return None;
        }
        settings.walk(&mut |keys, node| {
            let text = node.text().unwrap_or_default();
            self.values += 1;
            self.expressions += text.matches("${{").count();
            self.bytes += (text.len() + keys.last().map_or(0, |key| key.len())) as u64;
        });
        let Some(limit) = self.passed() else { return Some(()) };
        diagnostics
            .error("too-large", span, format!("the workflow's settings, with its imports', have more than {limit}"))
            .help("move long lists and scripts to files in the repository");
        None
    }

    pub(crate) fn passed(&self) -> Option<String> {
        if self.values > MAX_VALUES {
            Some(format!("{MAX_VALUES} values"))
        } else if self.expressions > MAX_EXPRESSIONS {
            Some(format!("{MAX_EXPRESSIONS} expressions"))
        } else {
            (self.bytes > MAX_FILE_BYTES).then(|| format!("{} MiB of text", MAX_FILE_BYTES >> 20))
        }
    }
}
