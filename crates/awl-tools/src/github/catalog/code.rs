//! Repositories, files, commits and releases.

use awl_policy::tools::ToolGroup::{Git, Repos, Search};

use super::search;
use crate::github::files;
use crate::github::read::Target::Custom;
use crate::github::read::{Read, tool};

const LONG_TEXT: &str = "Which part of a long text";

pub(super) fn tools() -> Vec<Read> {
    vec![
        tool("get_file_contents", &[Repos], "Reads a file, or lists a folder.")
            .in_repository()
            .text("path", "The root unless given")
            .text("ref", "A branch, a tag or `refs/pull/N/head`; the default branch unless given")
            .text("sha", "A commit, in place of `ref`")
            .number("page", LONG_TEXT)
            .selectable()
            .method("", Custom(|call| Box::pin(files::contents(call)))),
        tool("get_file_blame", &[Repos], "Lists the commit that last changed each range of a file's lines.")
            .in_repository()
            .text("path!", "")
            .text("ref", "A branch, tag or commit; the default branch unless given")
            .number("start_line", "")
            .number("end_line", "")
            .number("perPage", "Up to 100")
            .number("after", "Where the last page ended")
            .method("", Custom(|call| Box::pin(files::blame(call, include_str!("queries/blame.graphql"))))),
        tool("get_repository_tree", &[Git], "Lists the paths in a repository.")
            .in_repository()
            .text("tree_sha", "A branch, tag or commit; the default branch unless given")
            .flag("recursive", "")
            .text("path_filter", "Only paths that start with this")
            .number("page", LONG_TEXT)
            .method("", Custom(|call| Box::pin(files::tree(call)))),
        tool("get_commit", &[Repos], "Reads a commit, with its changes.")
            .in_repository()
            .text("sha!", "A commit, branch or tag")
            .choice("detail", &["none", "stats", "full_patch"])
            .flag("include_diff", "")
            .paged()
            .method("", Custom(|call| Box::pin(files::commit(call)))),
        tool("list_commits", &[Repos], "Lists commits, newest first.")
            .in_repository()
            .text("sha", "A branch, tag or commit to start from")
            .text("path", "Only commits that touch this")
            .text("author", "A login or an email address")
            .text("since", "An ISO 8601 time")
            .text("until", "An ISO 8601 time")
            .paged()
            .selectable()
            .get("/repos/{owner}/{repo}/commits?sha&path&author&since&until"),
        tool("list_branches", &[Repos], "Lists branches.")
            .in_repository()
            .paged()
            .get("/repos/{owner}/{repo}/branches"),
        tool("list_tags", &[Repos], "Lists tags.").in_repository().paged().get("/repos/{owner}/{repo}/tags"),
        tool("get_tag", &[Repos], "Reads a tag.")
            .in_repository()
            .text("tag!", "")
            .method("", Custom(|call| Box::pin(files::tag(call)))),
        tool("list_releases", &[Repos], "Lists releases.")
            .in_repository()
            .paged()
            .selectable()
            .get("/repos/{owner}/{repo}/releases"),
        tool("get_latest_release", &[Repos], "Reads the latest release.")
            .in_repository()
            .get("/repos/{owner}/{repo}/releases/latest"),
        tool("get_release_by_tag", &[Repos], "Reads the release of a tag.")
            .in_repository()
            .text("tag!", "")
            .get("/repos/{owner}/{repo}/releases/tags/{tag*}"),
        tool("list_repository_collaborators", &[Repos], "Lists a repository's collaborators.")
            .in_repository()
            .choice("affiliation", &["outside", "direct", "all"])
            .paged()
            .get("/repos/{owner}/{repo}/collaborators?affiliation"),
        search(tool("search_code", &[Repos, Search], "Searches files on default branches."), &["indexed"])
            .get("/search/code?q=query&sort&order"),
        search(
            tool("search_commits", &[Repos, Search], "Searches commits on default branches."),
            &["author-date", "committer-date"],
        )
        .get("/search/commits?q=query&sort&order"),
        search(
            tool("search_repositories", &[Repos, Search], "Searches repositories."),
            &["stars", "forks", "help-wanted-issues", "updated"],
        )
        .flag("minimal_output", "True unless given")
        .prepare(|arguments| {
            if !arguments.is("minimal_output", false) {
                let fields = "full_name description html_url language topics stargazers_count archived updated_at";
                arguments.set_default("fields", fields.split(' ').collect::<Vec<_>>());
            }
        })
        .get("/search/repositories?q=query&sort&order"),
    ]
}
