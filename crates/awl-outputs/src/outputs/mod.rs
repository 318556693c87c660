//! A file for each output.

pub(crate) mod add_comment;
pub(crate) mod add_labels;
pub(crate) mod add_reviewer;
pub(crate) mod approve_workflow_run;
pub(crate) mod assign_milestone;
pub(crate) mod assign_to_agent;
pub(crate) mod assign_to_user;
pub(crate) mod authored;
pub(crate) mod autofix_code_scanning_alert;
pub(crate) mod call_workflow;
pub(crate) mod close_discussion;
pub(crate) mod close_issue;
pub(crate) mod close_pull_request;
pub(crate) mod create_agent_session;
pub(crate) mod create_check_run;
pub(crate) mod create_code_scanning_alert;
pub(crate) mod create_discussion;
pub(crate) mod create_issue;
pub(crate) mod create_project;
pub(crate) mod create_project_status_update;
pub(crate) mod create_pull_request;
pub(crate) mod create_pull_request_review_comment;
pub(crate) mod dismiss_pull_request_review;
pub(crate) mod dispatch_repository;
pub(crate) mod dispatch_workflow;
pub(crate) mod hide_comment;
pub(crate) mod link_sub_issue;
pub(crate) mod mark_pull_request_as_ready_for_review;
pub(crate) mod merge_pull_request;
pub(crate) mod missing_data;
pub(crate) mod missing_tool;
pub(crate) mod noop;
pub(crate) mod push_to_pull_request_branch;
pub(crate) mod remove_labels;
pub(crate) mod replace_label;
pub(crate) mod reply_to_pull_request_review_comment;
pub(crate) mod report_incomplete;
pub(crate) mod resolve_pull_request_review_thread;
pub(crate) mod set_issue_field;
pub(crate) mod set_issue_type;
pub(crate) mod submit_pull_request_review;
pub(crate) mod unassign_from_user;
pub(crate) mod update_discussion;
pub(crate) mod update_issue;
pub(crate) mod update_project;
pub(crate) mod update_pull_request;
pub(crate) mod update_release;
pub(crate) mod upload_artifact;
pub(crate) mod upload_asset;

/// What nearly every output uses.
mod prelude {
    pub(super) use awl_github::route;
    pub(super) use awl_policy::{Repository, Scope, SubjectKind};
    pub(super) use awl_syntax::{Config, Setting};
    pub(super) use serde_json::{Value as Json, json};

    pub(super) use crate::body::Body;
    pub(super) use crate::check::Check;
    pub(super) use crate::common::{Choices, Names, admit, choose, same_name};
    pub(super) use crate::failure::{Failure, Refusal, listed, refuse};
    pub(super) use crate::live::{Issue, Live, graphql};
    pub(super) use crate::output::{DISCUSSION, ISSUE, ISSUE_OR_PULL, Output, PULL, Preview, Spec, Trace};
    pub(super) use crate::permissions::Needs;
    pub(super) use crate::references::{Item, Reference};
    pub(super) use crate::text::Text;
    pub(super) use crate::tool::ToolSpec;
    pub(super) use crate::write::{Marked, Place, Writer, markers, send};
}
