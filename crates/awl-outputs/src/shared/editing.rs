//! Changing the body of an issue, a pull request, a discussion or a release.

use awl_syntax::{Config, Toggle};

use crate::body::{Body, LONGEST_BODY};
use crate::failure::{Failure, Refusal, refuse};
use crate::live::Live;
use crate::references::Item;
use crate::write::Writer;
use crate::write::markers::{self, WriteKey, marker};

/// How many edits a body remembers, besides the write that made it.
const MOST_KEYS: usize = 20;

/// Whether a field may be changed. The key alone, with no value, says yes.
pub(crate) type Field = Option<Toggle<()>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub(crate) enum Operation {
    Append,
    Prepend,
    Replace,
    /// Replaces only what this workflow put there before.
    ReplaceIsland,
}

/// A change to a body.
pub(crate) struct Revision {
    pub(crate) operation: Operation,
    pub(crate) body: Body,
}

impl Revision {
    /// What `current` becomes. Its markers stay at its end, and this write's key joins them.
    pub(crate) fn of(&self, current: &str, writer: &Writer<'_>) -> Result<String, Refusal> {
        self.within(LONGEST_BODY, current, writer)
    }

    /// The same, where GitHub allows `most` characters.
    pub(crate) fn within(&self, most: usize, current: &str, writer: &Writer<'_>) -> Result<String, Refusal> {
        let (new, id) = (writer.cautioned(&self.body), &writer.run().workflow.id);
        let [start, end] = ["start", "end"].map(|edge| format!("<!-- gh-aw-island-{edge}:{id} -->"));
        let (old, mut kept) = markers::split(current);
        let island = old.split_once(&start).and_then(|(before, rest)| Some((before, rest.rsplit_once(&end)?.1)));
        let joined = |first: &str, second: &str| match (first.trim(), second.trim()) {
            ("", only) | (only, "") => only.to_owned(),
            _ => format!("{}\n\n---\n\n{second}", awl_text::close_open_blocks(first).trim_end()),
        };
        let text = match (self.operation, island) {
            (Operation::Replace, _) => new,
            (Operation::Append, _) => joined(old, &new),
            (Operation::Prepend, _) => joined(&new, old),
            (Operation::ReplaceIsland, Some((before, after))) => format!("{before}{start}\n\n{new}\n\n{end}{after}"),
            (Operation::ReplaceIsland, None) => joined(old, &format!("{start}\n\n{new}\n\n{end}")),
        };

        let keys: Vec<&str> = kept.iter().copied().filter(|line| WriteKey::all_in(line).next().is_some()).collect();
        let forgotten = keys.get(1..keys.len().saturating_sub(MOST_KEYS)).unwrap_or_default();
        kept.retain(|line| !forgotten.contains(line));
        let workflow = markers::value(current, markers::WORKFLOW).is_none().then(|| marker(markers::WORKFLOW, id));
        let lines: Vec<String> =
            kept.into_iter().map(str::to_owned).chain(workflow).chain([writer.key.marker()]).collect();
        let revised = format!("{}\n\n{}", text.trim_end(), lines.join("\n"));
        if revised.chars().count() > most {
            refuse!("with the addition, the body would be over GitHub's limit of {most} characters");
        }
        Ok(revised)
    }

    /// Refuses an addition that cannot fit in an issue or a pull request.
    pub(crate) async fn verify(revision: Option<&Self>, item: &Item, live: &Live<'_>) -> Result<(), Failure> {
        let adds =
            |revision: &&Self| item.exists() && matches!(revision.operation, Operation::Append | Operation::Prepend);
        let Some(revision) = revision.filter(adds) else { return Ok(()) };
        match revision.body.clone().followed_by(live.issue(item).await?.body.unwrap_or_default()).excess() {
            0 => Ok(()),
            excess => {
                refuse!("the body would be {excess} characters too long; shorten yours, or use the operation `replace`")
            }
        }
    }
}

/// The names of the fields that a call changes, for its preview.
pub(crate) fn changed(fields: &[(&str, bool)]) -> Result<String, Refusal> {
    let names: Vec<_> = fields.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| *name).collect();
    if names.is_empty() {
        refuse!("the call changes nothing; pass at least one field");
    }
    Ok(names.join(", "))
}
