//! Why a proposal is not written.

/// Why the Policy does not allow a proposal, in words that let the agent correct it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(crate) String);

/// Returns a [`Refusal`], or an error that is made from one.
macro_rules! refuse {
    ($($words:tt)*) => {
        return Err($crate::failure::Refusal(format!($($words)*)).into())
    };
}
pub(crate) use refuse;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    GitHub(#[from] awl_github::Error),
    /// The workflow's own settings say to leave it out, so the run stays green.
    #[error("{0}")]
    Skipped(String),
}

impl Failure {
    /// Whether GitHub said no, so that asking again would not help and a fallback might.
    pub(crate) fn is_denial(&self) -> bool {
        matches!(self, Self::GitHub(error) if error.is_denial())
    }

    /// Whether GitHub or a check said no.
    pub(crate) fn is_final(&self) -> bool {
        self.is_denial() || matches!(self, Self::Refused(_))
    }
}

/// Names in backticks, for a message.
pub(crate) fn listed<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
