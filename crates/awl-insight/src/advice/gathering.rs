//! Moves commands that every run repeats into one step, whose output the agent reads in one call.
//!
//! The agent wrote these commands, and a step runs outside the sandbox. So only plain reads are moved: known programs
//! with known options, in words that mean nothing to a shell.

use awl_syntax::Node;
use awl_syntax::edit::Change;
use serde_json::json;

pub(super) const FILE: &str = "/tmp/gh-aw/agent/gathered.txt";
const STEP: &str = "Gather what the agent always reads";
/// None of these reads a file of the workspace, which a pull request could have made a link.
const LOCAL_READS: [&str; 5] = ["git describe", "git log", "git ls-files", "git ls-tree", "git show"];
const GITHUB_READS: [&str; 5] = ["gh issue list", "gh label list", "gh pr list", "gh release list", "gh run list"];
const OPTIONS: &str = "-- -L -n -r --author --date --format --json --label --limit --max-count --name-only --name-status \
    --no-merges --oneline --pretty --since --stat --state --status --tags --until --workflow";

/// `gh_is_filtered` says that `gh` in a step withholds what the agent's own does.
pub(super) fn can_move(command: &str, gh_is_filtered: bool) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " -_=./,:%".contains(c);
    let mut programs = LOCAL_READS.iter().chain(GITHUB_READS.iter().filter(|_| gh_is_filtered));
    let rest = programs
        .find_map(|program| command.strip_prefix(program).filter(|rest| rest.is_empty() || rest.starts_with(' ')));
    let is_harmless = |word: &str| match word.strip_prefix('-') {
        Some(count) if count.parse::<u32>().is_ok() => true,
        Some(_) => OPTIONS.split_whitespace().any(|option| word.split('=').next() == Some(option)),
        None => true,
    };
    command.chars().all(is_plain) && rest.is_some_and(|rest| rest.split_whitespace().all(is_harmless))
}

/// Whether the workflow has room for the step: it has none such yet, and its `steps` are a list or absent.
pub(super) fn has_room(frontmatter: &Node) -> bool {
    let is_ours = |step: &Node| step.get("name").and_then(Node::text) == Some(STEP);
    frontmatter.get("steps").is_none_or(|steps| steps.as_list().is_some() && !steps.items().iter().any(is_ours))
}

/// The change that adds the step after the workflow's own, and the sentence that the prompt needs with it.
pub(super) fn step(frontmatter: &Node, commands: &[&str]) -> (Change, String) {
    let lines: String = commands.iter().map(|command| format!("  echo '$ {command}'; {command}\n")).collect();
    let mut step = json!({"name": STEP, "run": format!("mkdir -p /tmp/gh-aw/agent\n{{\n{lines}}} > {FILE}\n")});
    if commands.iter().any(|command| command.starts_with("gh ")) {
        step["env"] = json!({"GH_TOKEN": "${{ github.token }}"});
    }
    let steps = frontmatter.get("steps").into_iter().flat_map(Node::items).map(Node::to_json).chain([step]);
    let sentence = format!("Start by reading `{FILE}`, which holds the output of `{}`.", commands.join("`, `"));
    (Change::set("steps", Node::from_json(&steps.collect())), sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_reads_leave_the_sandbox() {
        for command in
            ["git log", "git log -20 --oneline -- src", "git ls-tree -r --name-only HEAD", "gh pr list --limit 5"]
        {
            assert!(can_move(command, true), "{command}");
        }
        for command in [
            "make test",
            "cat README.md",
            "git logs",
            "git log --output=out",
            "git show --ext-diff",
            "git -c core.pager=less log",
            "git log; id",
            "git log\nid",
            "git log $HOME",
            "git log ${{ secrets.KEY }}",
            "gh issue list --jq env",
            "gh issue list --repo other/private",
        ] {
            assert!(!can_move(command, true), "{command}");
        }
        assert!(!can_move("gh issue list", false));
    }
}
