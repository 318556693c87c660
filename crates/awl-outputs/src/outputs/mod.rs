//! A file for each output.

pub(crate) mod add_comment;
pub(crate) mod add_labels;
pub(crate) mod create_issue;
pub(crate) mod missing_data;
pub(crate) mod missing_tool;
pub(crate) mod noop;
pub(crate) mod report_incomplete;

/// What nearly every output uses.
mod prelude {
    pub(super) use awl_github::route;
    pub(super) use awl_policy::{Repository, Scope, SubjectKind};
    pub(super) use awl_syntax::{Config, Setting};
    pub(super) use serde_json::{Value as Json, json};

    pub(super) use crate::body::Body;
    pub(super) use crate::check::Check;
    pub(super) use crate::common::{Choices, Names, same_name};
    pub(super) use crate::failure::{Failure, Refusal, listed, refuse};
    pub(super) use crate::live::{Issue, Live, graphql};
    pub(super) use crate::output::{ISSUE_OR_PULL, Output, Preview, Spec};
    pub(super) use crate::permissions::Needs;
    pub(super) use crate::references::{Item, Reference};
    pub(super) use crate::text::Text;
    pub(super) use crate::tool::ToolSpec;
    pub(super) use crate::write::{Marked, Place, Writer, markers, send};
}
