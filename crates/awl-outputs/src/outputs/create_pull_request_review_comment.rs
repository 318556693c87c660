//! `create-pull-request-review-comment`: comments on lines of a pull request. A run's comments go out as one review.

use std::ops::RangeInclusive;

use awl_syntax::Word;

use super::prelude::*;
use super::submit_pull_request_review::submit;

#[derive(Clone, Debug, Config)]
pub(crate) struct CreatePullRequestReviewComment {
    /// The side of the diff that lines are counted on, unless the agent says.
    side: Side,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
#[config(upper_case)]
enum Side {
    Left,
    #[default]
    Right,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    path: String,
    /// The line's number in the file. It must be in the diff.
    #[config(required)]
    line: u32,
    /// Markdown.
    #[config(required)]
    body: String,
    /// The first line, if it is about several.
    start_line: Option<u32>,
    /// `LEFT` for the old version.
    side: Option<Side>,
}

pub(crate) struct Write {
    item: Item,
    path: String,
    lines: RangeInclusive<u32>,
    side: Side,
    text: String,
    /// The review's body, if the agent submits none.
    cover: Body,
}

impl Write {
    pub(super) fn to_json(&self) -> Json {
        let mut comment =
            json!({ "path": self.path, "line": self.lines.end(), "side": self.side.word(), "body": self.text });
        if self.lines.start() < self.lines.end() {
            (comment["start_line"], comment["start_side"]) = (json!(self.lines.start()), json!(self.side.word()));
        }
        comment
    }
}

impl Output for CreatePullRequestReviewComment {
    const SPEC: Spec = Spec::new(10)
        .on(PULL, "pull_request_number")
        .with_body_and_data()
        .reviewable()
        .grouped("review", false)
        .leaves(Trace::Key);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Comment on lines of a pull request's diff. The comments are sent together, as one review.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::PullRequests);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let lines = arguments.start_line.unwrap_or(arguments.line)..=arguments.line;
        if lines.is_empty() || *lines.start() == 0 {
            refuse!("lines are counted from 1, and `start_line` must not be after `line`");
        }
        let text = check.body("body", &arguments.body)?.bare();
        check.envelope.data = None;
        let (path, side) = (arguments.path.trim_start_matches("./").to_owned(), arguments.side.unwrap_or(self.side));
        Ok(Write { item: check.item()?, path, lines, side, text, cover: check.frame("body", Text::default())? })
    }

    /// One comment outside the diff would have GitHub refuse the whole review.
    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        let Write { item, path, lines, .. } = write;
        if !item.exists() {
            return Ok(());
        }
        // The review is pinned to the commit that the agent saw, whose diff GitHub no longer lists.
        if let Some(seen) = live.run.seen_head(item)
            && live.pull(item).await?.head.sha != seen
        {
            return Ok(());
        }
        let files = live.files(item).await?;
        let Some(file) = files.iter().find(|file| file["filename"] == *path) else {
            refuse!("{item} does not change `{path}`; give the path from the top of the repository");
        };
        let Some(hunks) = file["patch"].as_str().map(|patch| hunks(patch, write.side)) else { return Ok(()) };
        if !hunks.iter().any(|hunk| hunk.contains(lines.start()) && hunk.contains(lines.end())) {
            let ranges: Vec<_> = hunks.iter().map(|hunk| format!("{}-{}", hunk.start(), hunk.end())).collect();
            refuse!(
                "on the {} side, the diff of `{path}` holds only lines {}; stay within one range",
                write.side.word(),
                ranges.join(", ")
            );
        }
        Ok(())
    }

    fn preview(&self, write: &Write) -> Preview {
        let path = crate::change::some_of([write.path.as_str()]);
        Preview::new(format!("comment on line {} of {path} in {}", write.lines.end(), write.item))
            .with(Some(&write.text))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        submit(&write.item, "COMMENT", &write.cover, writer).await
    }
}

/// The lines that a patch shows of one side.
fn hunks(patch: &str, side: Side) -> Vec<RangeInclusive<u32>> {
    let range = |header: &str| {
        let span = header.strip_prefix("@@ ")?.split(' ').nth(usize::from(side == Side::Right))?.get(1..)?;
        let (start, length) = span.split_once(',').unwrap_or((span, "1"));
        let (start, length): (u32, u32) = (start.parse().ok()?, length.parse().ok()?);
        Some(start..=start.checked_add(length.checked_sub(1)?)?)
    };
    patch.lines().filter_map(range).collect()
}
