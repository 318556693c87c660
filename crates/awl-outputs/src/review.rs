//! What detection looks at, and the fixed checks, which need no model and always block.

use std::collections::BTreeSet;

use awl_syntax::config::Json;
use awl_text::{MASK, Redactor, find_tokens, without_invisible};

use crate::attach::Attachment;
use crate::change::Change;
use crate::failure::Refusal;
use crate::{Handover, Outputs};

/// A piece of what may be written, as text for the detector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exhibit {
    pub title: String,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Review {
    pub exhibits: Vec<Exhibit>,
    /// Each change as a patch, for the author's own detection steps.
    pub patches: Vec<String>,
    pub secrets: BTreeSet<String>,
    pub hidden_characters: BTreeSet<String>,
}

impl Review {
    /// Each failure of a fixed check.
    pub fn findings(&self) -> Vec<String> {
        self.secrets.iter().chain(&self.hidden_characters).cloned().collect()
    }

    /// Adds something to be judged whole.
    pub fn add(&mut self, exhibit: Exhibit, redactor: &Redactor) {
        self.find_secrets(&exhibit.title, &exhibit.text, "", redactor);
        self.exhibits.push(exhibit);
    }

    /// A token that the change only moves or reformats is the repository's own, so `before` excuses it.
    fn find_secrets(&mut self, place: &str, text: &str, before: &str, redactor: &Redactor) {
        // The sanitizer takes invisible characters out, which could join the halves of a secret.
        let joined = without_invisible(text);
        let old: BTreeSet<&str> = find_tokens(before).into_iter().map(|token| &before[token.range]).collect();
        let tokens = find_tokens(&joined).into_iter().filter(|token| !old.contains(&joined[token.range.clone()]));
        let kinds = tokens.map(|token| shaped(token.kind)).chain(redactor.finds(&*joined).then(|| KNOWN.to_owned()));
        self.secrets.extend(kinds.map(|kind| format!("{place} holds {kind}")));
    }

    fn add_change(&mut self, place: &str, change: &Change, redactor: &Redactor) {
        for commit in &change.commits {
            let header = format!("{}\n{}\n{}", commit.author.name, commit.author.email, commit.message);
            self.find_secrets("a commit message", &header, "", redactor);
            self.find_hidden("a commit message", &header, "");
        }
        for diff in change.diffs() {
            let (path, added, removed) = (&diff.edit.path, diff.added(), diff.removed());
            let file = format!("the change to {path:?}");
            self.find_secrets(&file, &format!("{path}\n{added}"), &removed, redactor);
            if diff.edit.old.is_none() {
                self.find_hidden(&format!("the name {path:?}"), path, "");
            }
            self.find_hidden(&file, added.strip_prefix('\u{feff}').unwrap_or(&added), &removed);
        }
        let patch = change.patch();
        self.exhibits.push(Exhibit { title: format!("the patch of {place}"), text: patch.clone() });
        self.patches.push(patch);
    }

    fn find_hidden(&mut self, place: &str, added: &str, removed: &str) {
        let (added, removed) = (hidden(added), hidden(removed));
        let count = |found: &[char], c: char| found.iter().filter(|other| **other == c).count();
        let distinct: BTreeSet<char> = added.iter().copied().collect();
        if let Some(c) = distinct.into_iter().find(|c| count(&added, *c) > count(&removed, *c)) {
            self.hidden_characters.insert(format!("{place} adds the hidden character U+{:04X}", u32::from(c)));
        }
    }
}

const KNOWN: &str = "one of the run's secrets";

fn shaped(kind: &str) -> String {
    format!("something shaped like a credential ({kind})")
}

impl Handover {
    /// Whether anything in it could lead to a write.
    pub fn needs_verdict(&self, outputs: &Outputs) -> bool {
        !self.parts.is_empty() || self.manifest.proposals.iter().any(|proposal| outputs.writes(&proposal.tool))
    }

    /// Lays out every proposal with its files, and runs the fixed checks on them. Changes to memory are not among them.
    pub fn review(&self, outputs: &Outputs, redactor: &Redactor) -> Result<Review, Refusal> {
        let mut review = Review { secrets: self.manifest.leaks.iter().cloned().collect(), ..Review::default() };
        let part =
            |name: &str| self.part(name).ok_or_else(|| Refusal(format!("the file {name:?} was not handed over")));
        for (index, proposal) in self.manifest.proposals.iter().enumerate() {
            let place = format!("call {} (`{}`)", index + 1, proposal.tool);
            if outputs.writes(&proposal.tool) {
                review.find_secrets(&place, &proposal.texts().join("\n"), "", redactor);
            }
            let lines = proposal.arguments.iter().map(|(name, value)| match value {
                Json::String(text) => format!("{name}: {text}\n"),
                other => format!("{name}: {other}\n"),
            });
            review.exhibits.push(Exhibit { title: place.clone(), text: lines.collect() });
            match &proposal.attachment {
                Some(Attachment::Change { claim, objects }) => {
                    let excluded = outputs.excluded_files(&proposal.tool)?;
                    let change = Change::read(claim, part(objects)?, &|path| excluded.matches(path))?;
                    review.find_secrets(&place, claim.branch.as_deref().unwrap_or_default(), "", redactor);
                    review.add_change(&place, &change, redactor);
                }
                Some(Attachment::Files(files)) => {
                    for file in files {
                        let text = crate::change::readable(part(&file.part)?).into_owned();
                        review.find_secrets(&place, &file.path, "", redactor);
                        review.add(Exhibit { title: format!("the file {:?} of {place}", file.path), text }, redactor);
                    }
                }
                None => {}
            }
        }
        Ok(review)
    }
}

/// Masks every secret among the strings in `value`, and says what kinds there were.
pub(crate) fn mask(value: &mut Json, redactor: &Redactor) -> BTreeSet<String> {
    match value {
        Json::String(text) => mask_text(text, redactor),
        Json::Array(items) => items.iter_mut().flat_map(|item| mask(item, redactor)).collect(),
        Json::Object(entries) => {
            let mut kinds = BTreeSet::new();
            for (mut key, mut value) in std::mem::take(entries) {
                kinds.extend(mask_text(&mut key, redactor).into_iter().chain(mask(&mut value, redactor)));
                entries.insert(key, value);
            }
            kinds
        }
        _ => BTreeSet::new(),
    }
}

/// Masks the run's secrets and anything shaped like one, and says what kinds there were.
pub fn mask_text(text: &mut String, redactor: &Redactor) -> BTreeSet<String> {
    let mut kinds = BTreeSet::new();
    let (mut masked, mut copied) = (String::new(), 0);
    for token in find_tokens(text) {
        masked.extend([&text[copied..token.range.start], MASK]);
        copied = token.range.end;
        kinds.insert(shaped(token.kind));
    }
    if redactor.finds(&text) {
        kinds.insert(KNOWN.to_owned());
    }
    if !kinds.is_empty() {
        *text = redactor.redact(&(masked + &text[copied..])).into_owned();
    }
    kinds
}

/// Reorders text or hides in it, and no language needs it in source code.
fn is_always_hidden(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{200b}' | '\u{feff}' | '\u{180e}')
        || matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{e0000}'..='\u{e007f}')
}

/// Invisible, but part of how emoji and some scripts are written.
fn is_script_mark(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{200c}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// The characters in `text` that a reviewer would not see, and that its script does not account for.
fn hidden(text: &str) -> Vec<char> {
    if text.is_ascii() {
        return Vec::new();
    }
    // The flags of England, Scotland and Wales are the only emoji that are spelled with tag characters.
    let flag = |region: &str| -> String {
        let tags = region.chars().filter_map(|c| char::from_u32(0xe0000 + u32::from(c)));
        ['\u{1f3f4}'].into_iter().chain(tags).chain(['\u{e007f}']).collect()
    };
    let text =
        ["gbeng", "gbsct", "gbwls"].iter().fold(text.to_owned(), |text, region| text.replace(&flag(region), "?"));
    let chars: Vec<char> = [' ', ' '].into_iter().chain(text.chars()).chain([' ']).collect();
    let is_script = |c: char| !c.is_ascii() && !is_script_mark(c);
    let unexplained = chars.windows(4).filter(|around| {
        let [earlier, before, c, after] = around[..] else { return false };
        let explained =
            is_script(before) || is_script(after) && before.is_ascii() || is_script(earlier) && c == '\u{200d}';
        is_always_hidden(c) || is_script_mark(c) && !explained
    });
    unexplained.map(|around| around[2]).collect()
}
