//! Options and steps that several outputs have in common.

pub(crate) mod assignees;
pub(crate) mod closing;
pub(crate) mod code;
pub(crate) mod discussions;
pub(crate) mod editing;
pub(crate) mod fields;
pub(crate) mod inputs;
pub(crate) mod intent;
pub(crate) mod labels;
pub(crate) mod opening;
pub(crate) mod projects;
pub(crate) mod pulls;
pub(crate) mod reports;
pub(crate) mod workflows;
