//! Decides whether a Bash script runs only the commands that `tools.bash` lists.

mod reader;
#[cfg(test)]
mod tests;

use self::reader::{Reader, Word};

/// Runs before a checked script. These builtins take a variable's name, whose subscript Bash evaluates; the programs
/// of the same names do not.
pub(super) const PRELUDE: &str = "enable -n printf test [; ";

/// They do nothing outside the shell, and lists of commands are awkward without them.
const ALWAYS_ALLOWED: [&str; 5] = ["cd", "true", "false", ":", "exit"];

/// Other variables can make an allowed program run another, as `GIT_PAGER` and `LD_PRELOAD` do.
const HARMLESS_VARIABLES: [&str; 8] =
    ["CI", "LANG", "LC_ALL", "NODE_ENV", "NO_COLOR", "RUST_BACKTRACE", "RUST_LOG", "TZ"];

/// Why a script is not run.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("`{0}` is not an allowed command")]
    Command(String),
    #[error("{0} cannot be checked against the list")]
    Syntax(&'static str),
    #[error("`{0}` cannot be set; give variables of your own a lower-case name, in a statement by itself")]
    Variable(String),
    #[error("the workflow has no `tools.edit`, so output cannot be sent to `{0}`")]
    Write(String),
}

type Checked<T = ()> = Result<T, Refusal>;

pub(super) fn check(script: &str, patterns: &[String], may_write: bool) -> Checked {
    let anything = List { patterns: Vec::new(), may_write };
    // `git add`, `git add *` and `git add:*` all allow any further arguments.
    let patterns = patterns.iter().map(|pattern| Reader::new(pattern.trim().trim_end_matches(" *"), &anything).words());
    Reader::new(script, &List { patterns: patterns.collect(), may_write }).script()
}

/// What a script may do. The reader asks it about each thing that it meets.
struct List {
    patterns: Vec<Vec<String>>,
    may_write: bool,
}

impl List {
    /// One simple command, with the variables that are set before it.
    fn command(&self, variables: &[&str], words: &[Word<'_>]) -> Checked {
        for name in variables.iter().filter(|name| !HARMLESS_VARIABLES.contains(name)) {
            // Bash and the programs that it starts read only upper-case names, but for npm.
            if !words.is_empty()
                || !name.starts_with(|first: char| first.is_ascii_lowercase())
                || name.starts_with("npm_")
            {
                return Err(Refusal::Variable((*name).to_owned()));
            }
        }
        let Some(name) = words.first() else { return Ok(()) };
        let starts_with = |pattern: &Vec<String>| {
            let fits =
                |(pattern, word): (&String, &Word<'_>)| word.text.as_ref().is_some_and(|text| matches(pattern, text));
            (1..=words.len()).contains(&pattern.len()) && pattern.iter().zip(words).all(fits)
        };
        if ALWAYS_ALLOWED.contains(&name.written) || self.patterns.iter().any(starts_with) {
            return Ok(());
        }
        let shown: Vec<_> = words.iter().take(3).map(|word| word.written).collect();
        Err(Refusal::Command(shown.join(" ").chars().take(100).collect()))
    }

    fn write(&self, target: &Word<'_>) -> Checked {
        let is_scratch = |path: &str| path == "/dev/null" || (path.starts_with("/tmp/gh-aw/") && stays_put(path));
        let allowed = self.may_write || target.text.as_deref().is_some_and(is_scratch);
        if allowed { Ok(()) } else { Err(Refusal::Write(target.written.to_owned())) }
    }
}

/// Unlike names elsewhere, options differ by case: `git -c` is not `git -C`.
fn matches(pattern: &str, word: &str) -> bool {
    if pattern == word || pattern.strip_suffix(":*") == Some(word) {
        return true;
    }
    let Some((head, tail)) = pattern.rsplit_once('*') else { return false };
    let mut pieces = head.split('*');
    let middle = word.strip_suffix(tail).and_then(|word| word.strip_prefix(pieces.next()?));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
        && (!pattern.contains('/') || stays_put(word))
}

/// Whether a path cannot leave the folder that it starts with, however Bash expands it.
fn stays_put(path: &str) -> bool {
    !["..", "{", ".?", ".*", ".["].iter().any(|way_up| path.contains(way_up))
}
