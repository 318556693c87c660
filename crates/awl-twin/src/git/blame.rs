//! Which commit last changed each line of a file.

use diffy::{DiffOptions, Line};

use super::{Git, Oid};

impl Git {
    /// A commit for each line, going by first parents.
    pub(crate) fn blame(&self, tip: Oid, path: &str) -> Vec<Oid> {
        let history = std::iter::successors(Some(tip), |id| self.commit(*id)?.parents.first().copied());
        let versions: Vec<_> = history.map_while(|id| Some((id, self.file_at(id, path)?))).collect();
        let (mut before, mut owners) = (bytes::Bytes::new(), Vec::new());
        for (id, text) in versions.into_iter().rev() {
            if text == before {
                continue;
            }
            let mut earlier = std::mem::take(&mut owners).into_iter();
            let patch = DiffOptions::new().set_context_len(usize::MAX / 4).create_patch_bytes(&before, &text);
            for line in patch.hunks().iter().flat_map(|hunk| hunk.lines()) {
                match line {
                    Line::Context(_) => owners.extend(earlier.next()),
                    Line::Delete(_) => _ = earlier.next(),
                    Line::Insert(_) => owners.push(id),
                }
            }
            before = text;
        }
        owners
    }
}
