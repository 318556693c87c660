//! What a reviewer should know before trusting a pull request's green checks, found without a model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{Change, FileDiff};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (^|/) (tests?|specs?|__tests__|e2e) / | (^|/) test_[^/]+$ | [._-] (tests?|spec) \.[a-z]+$
        | [a-z0-9] (Tests?|Spec|IT) \. (java|kt|cs|fs|swift|scala|php|ps1)$ | \.Tests? [./]",
    )
});
static TEST_CASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mx-u) \#\[ (\w+::)? test\b | ^\s* (async\ )? def\ test_ | ^func\ Test\w | @(Parameterized)?Test\b
        | \[<? (Fact|Theory|Test|TestMethod|TestCase) \b | ^\s* [xf]?(it|test) (\.\w+)? (\(|\ ['"]) | ^TEST(_[FP])?\("#,
    )
});
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) \#\[ignore\b | \b(it|test|describe)\.(skip|only|todo|fixme)\b | \b(xit|xdescribe|xtest|fit|fdescribe)\(['\x22`]
        | pytest\.(mark\.)?(skip|xfail) | unittest\.(skip|expectedFailure) | \.skipTest\( | \bt\.Skip(f|Now)?\(
        | @(Disabled|Ignore)\b | \[<?Ignore\b | \(\s*Skip\s*= | GTEST_SKIP | \bDISABLED_\w | markTestSkipped",
    )
});
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?mx-u) \b(debug_)?assert\w*\s*(!|\(|\.) | ^\s*assert\w*\  | \bexpect\s*\([\w(\[] | \b(Assert|require)\.[A-Z]
        | \b(EXPECT|ASSERT)_[A-Z]+\( | \bt\.(Fatal|Error)f?\( | \.[sS]hould\b | \bXCTAssert",
    )
});
static INSTALL_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (^|/) ( setup\.py | build\.rs | binding\.gyp | extconf\.rb | \.pnpmfile\.cjs | [^/]+\.pth
        | (pre|post)? (install|inst|setup|bootstrap) ([._-][^/]*)? \.(sh|bash|ps1|bat|cmd) | (pre|post)inst(all\.[cm]?js)? )$",
    )
});
static INSTALL_HOOK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#""((pre|post)?(install|prepare)|prepublish|(pre|post)-(install|update)-cmd|post-autoload-dump)"\s*:"#)
});

#[derive(Default)]
struct Tally {
    cases: isize,
    skips: isize,
    assertions: isize,
    deleted: bool,
    installs: bool,
}

impl Tally {
    fn add(&mut self, diff: &FileDiff) {
        let path = &diff.edit.path;
        let (added, removed) = (code(&diff.added()), code(&diff.removed()));
        let growth = |kind: &Regex| kind.find_iter(&added).count() as isize - kind.find_iter(&removed).count() as isize;
        self.cases += growth(&TEST_CASE);
        self.skips += growth(&SKIP);
        self.assertions += growth(&ASSERTION);
        self.deleted = match diff.moved_from {
            Some(from) => TEST_FILE.is_match(from) && !TEST_FILE.is_match(path),
            None => diff.edit.new.is_none() && TEST_FILE.is_match(path),
        };
        let manifest = path.ends_with("package.json") || path.ends_with("composer.json");
        self.installs |= INSTALL_FILE.is_match(path) || (manifest && INSTALL_HOOK.is_match(&(added + &removed)));
    }
}

/// Drops comment lines, so that commenting a check out counts as removing it.
fn code(lines: &str) -> String {
    let is_comment =
        |line: &str| ["//", "# ", "/*", "* ", "-- "].iter().any(|start| line.trim_start().starts_with(start));
    lines.split_inclusive('\n').filter(|line| !is_comment(line)).collect()
}

impl Change {
    /// Each thing that the change does to tests or install scripts, with the files where it does it.
    pub(crate) fn risks(&self) -> Vec<(&'static str, BTreeSet<&str>)> {
        let mut tallies = BTreeMap::<&str, Tally>::new();
        for diff in self.diffs().filter(|diff| diff.binary.is_none() && !diff.edit.path.ends_with(".md")) {
            tallies.entry(&diff.edit.path).or_default().add(&diff);
        }
        let files = |picks: fn(&Tally) -> bool| {
            tallies.iter().filter(|(_, tally)| picks(tally)).map(|(path, _)| *path).collect::<BTreeSet<_>>()
        };
        let risks = [
            ("Deletes tests", files(|tally| tally.deleted || tally.cases < 0)),
            ("Skips tests", files(|tally| tally.skips > 0)),
            ("Removes assertions", files(|tally| tally.assertions < 0 && !tally.deleted)),
            ("Edits install scripts", files(|tally| tally.installs)),
        ];
        risks.into_iter().filter(|(_, files)| !files.is_empty()).collect()
    }
}
