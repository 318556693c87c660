//! GitHub Actions' own syntax as types. The author's steps and jobs are read into them, and ours are built from them.

mod condition;
mod job;
mod permissions;
mod step;
mod variables;

use awl_syntax::{Config, Map, Node, Spanned, Value};

pub use self::condition::Condition;
pub use self::job::{CacheMode, Concurrency, Container, Environment, Job, Queue, RunsOn, Secrets};
pub use self::permissions::TokenPermissions;
pub use self::step::{Step, Uses};
pub use self::variables::{Scalar, Variables};

/// A whole workflow file.
#[derive(Clone, Debug, Config)]
pub struct Workflow {
    pub name: String,
    pub run_name: Option<Spanned<String>>,
    /// Each event with its filters.
    pub on: Map<Node>,
    pub permissions: Option<TokenPermissions>,
    pub concurrency: Option<Concurrency>,
    pub env: Variables,
    pub jobs: Map<Job>,
}

impl Workflow {
    /// The file's text, under a comment.
    pub fn to_yaml(&self, header: &str) -> String {
        print(self, header).1
    }
}

/// The workflow as a tree and as text.
pub(crate) fn print(workflow: &Workflow, header: &str) -> (Node, String) {
    let mut tree = workflow.write().comment_above(header);
    let space_out = |map: &mut Node, from: usize| {
        if let Value::Map(entries) = &mut map.value {
            for entry in entries.iter_mut().skip(from).filter(|entry| entry.key != "run-name") {
                entry.value.layout.get_or_insert_default().gap = true;
            }
        }
    };
    space_out(&mut tree, 0);
    tree.get_mut("jobs").into_iter().for_each(|jobs| space_out(jobs, 1));
    let text = awl_syntax::emit(&tree);
    (tree, text)
}
