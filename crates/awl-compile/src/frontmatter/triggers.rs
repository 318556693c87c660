//! The `on` key.

use awl_policy::start::Gates;
use awl_syntax::{Config, Map, Node, OneOrMany, Reader, Span, Spanned};

use super::events::{Event, Events};
use crate::actions::{Step, TokenPermissions};

/// What starts the workflow, and who may.
#[derive(Clone, Debug, Config)]
#[config(check = Self::check)]
pub struct Triggers {
    /// When to run: words such as `daily` or `weekly on monday around 9am`, or cron. It can also be run by hand.
    pub schedule: OneOrMany<Schedule>,
    #[config(flatten)]
    pub events: Events,
    #[config(flatten)]
    pub gates: Gates,
    /// When an event adds or removes a label, runs only for these.
    pub labels: OneOrMany<String>,
    /// For each event, the kinds of author whose items start no run.
    pub skip_author_associations: Map<OneOrMany<Association>>,
    /// An environment whose reviewers must approve each run.
    pub manual_approval: Option<Spanned<String>>,
    /// Jobs that must finish before anything else starts.
    pub needs: OneOrMany<Spanned<String>>,
    /// Steps that run after the actor has been checked. The outcome of each is the output `ID_result` of `pre_activation`.
    pub steps: Vec<Step>,
    /// What the token of those steps may do.
    pub permissions: TokenPermissions,
    #[config(span)]
    pub span: Span,
}

#[derive(Clone, Debug, Config)]
pub struct Schedule {
    /// Words, or five fields of cron.
    #[config(shorthand, required)]
    pub cron: Spanned<String>,
    /// The IANA time zone that the schedule is read in.
    pub timezone: Option<Spanned<String>>,
}

/// How an author stands to the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(upper_case)]
pub enum Association {
    Owner,
    Member,
    Collaborator,
    Contributor,
    FirstTimeContributor,
    FirstTimer,
    Mannequin,
    None,
}

impl Triggers {
    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        self.gates.check(node, reader);
    }

    pub fn event(&self, name: &str) -> Option<&Event> {
        self.events.0.get(name)
    }
}
