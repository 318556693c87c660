//! What a sanitizer lets through.

use std::fmt;
use std::sync::Arc;

use crate::Redactor;

pub const MAX_BYTES: usize = 512 * 1024;
pub const MAX_LINES: usize = 65_000;

/// The default allows links to GitHub and references to any issue, and nothing else.
#[derive(Debug, Clone)]
pub struct Rules {
    pub audience: Audience,
    /// Hosts that links and images may point to, besides GitHub's own.
    pub allow_host: HostRule,
    pub mentions: Mentions,
    /// How many allowed mentions stay live.
    pub max_mentions: usize,
    /// How many phrases such as `Fixes #1` stay live.
    pub max_closing_keywords: usize,
    /// `None` allows references to every repository.
    pub references: Option<References>,
    pub redactor: Redactor,
    pub max_bytes: usize,
    pub max_lines: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            audience: Audience::default(),
            allow_host: HostRule::default(),
            mentions: Mentions::default(),
            max_mentions: usize::MAX,
            max_closing_keywords: 0,
            references: None,
            redactor: Redactor::default(),
            max_bytes: MAX_BYTES,
            max_lines: MAX_LINES,
        }
    }
}

/// Who reads the result. It decides the fate of text that GitHub would not show, such as an unused link definition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Audience {
    /// It is published, so such text is made visible and nothing is lost.
    #[default]
    People,
    /// It goes into a prompt, so such text is dropped: the agent reads no more than the maintainer saw.
    Agent,
}

/// Decides on a host name, given in lower case.
#[derive(Clone)]
pub struct HostRule(pub Arc<dyn Fn(&str) -> bool + Send + Sync>);

impl HostRule {
    pub fn new(allows: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(allows))
    }

    /// Each of `domains` and its subdomains; `*.example.com` means the same as `example.com`.
    pub fn domains(domains: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let domains: Vec<_> =
            domains.into_iter().map(|domain| domain.as_ref().trim_start_matches("*.").to_ascii_lowercase()).collect();
        Self::new(move |host| domains.iter().any(|domain| is_within(host, domain)))
    }

    pub(super) fn allows(&self, host: &str) -> bool {
        // Not `github.io`, where anyone can serve a page.
        ["github.com", "githubusercontent.com"].iter().any(|domain| is_within(host, domain)) || self.0(host)
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

impl Default for HostRule {
    fn default() -> Self {
        Self::new(|_| false)
    }
}

impl fmt::Debug for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HostRule")
    }
}

/// Who may be notified.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Mentions {
    #[default]
    Nobody,
    /// Logins and `org/team` names.
    Only(Vec<String>),
    Anyone,
}

impl Mentions {
    pub(super) fn allows(&self, name: &str) -> bool {
        match self {
            Self::Nobody => false,
            Self::Only(names) => names.iter().any(|allowed| allowed.trim_start_matches('@').eq_ignore_ascii_case(name)),
            Self::Anyone => true,
        }
    }
}

/// The repositories whose issues may be referred to, which adds an entry to their timelines.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct References {
    /// The `owner/name` that the text is published in, and that a bare `#1` means.
    pub current: String,
    /// Each is `owner/name`, `owner/*`, or `repo` for the current one.
    pub allowed: Vec<String>,
}

impl References {
    pub(super) fn allows(&self, repository: Option<&str>) -> bool {
        let repository = repository.unwrap_or(&self.current);
        self.allowed.iter().any(|allowed| match allowed.strip_suffix('*') {
            Some(start) => repository.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start)),
            None => repository.eq_ignore_ascii_case(if allowed == "repo" { &self.current } else { allowed }),
        })
    }
}
