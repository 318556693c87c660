//! Read-only GitHub tools, under the names and arguments of GitHub's own MCP server.

mod call;
mod catalog;
mod files;
mod logs;
mod read;
mod trim;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use awl_policy::tools::GithubTools;
use awl_policy::{BoxFuture, Reply, Tool, Toolset, glob_matches};
use serde_json::Value;

use self::read::Read;
pub(crate) use self::trim::page_of_text;
use crate::Filter;
use crate::toolbox::no_such_tool;

pub struct GithubReads {
    filter: Arc<Filter>,
    offered: Vec<Offer>,
}

struct Offer {
    read: Read,
    is_listed: bool,
    /// A tool and its older names draw on one count.
    limit: Option<(u32, Arc<AtomicU32>)>,
}

impl GithubReads {
    /// The tools that `settings` allow. An older name always works, but is listed only if `prompt` uses it: agent
    /// CLIs call nothing unlisted, and each listed tool costs tokens on every turn.
    pub fn new(settings: &GithubTools, filter: Arc<Filter>, prompt: &str) -> Self {
        let groups = settings.groups();
        let allowance = |name: &str| settings.allowed.iter().position(|allowed| glob_matches(&allowed.name, name));
        let words: std::collections::HashSet<_> =
            prompt.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
        let mut offered = Vec::new();
        for tool in catalog::all() {
            let counter = Arc::new(AtomicU32::new(0));
            let current = tool.name;
            let older = tool.older_forms();
            for read in std::iter::once(tool).chain(older) {
                let (own, inherited) = (allowance(read.name), allowance(current));
                let allowed = own.or(inherited).map(|index| &settings.allowed[index]);
                let is_named = allowed.is_some_and(|allowed| !allowed.name.contains('*'));
                let is_in_group = read.groups.iter().any(|group| groups.contains(group));
                // With no `toolsets`, naming a tool is enough.
                let is_on = is_in_group || (is_named && settings.toolsets.is_empty());
                if is_on && (allowed.is_some() || settings.allowed.is_empty()) {
                    let counter = if inherited.is_some() { counter.clone() } else { Arc::default() };
                    offered.push(Offer {
                        is_listed: read.name == current || words.contains(read.name) || (own.is_some() && is_named),
                        limit: allowed.and_then(|allowed| allowed.max_calls).map(|most| (most, counter)),
                        read,
                    });
                }
            }
        }
        Self { filter, offered }
    }

    /// The entries of `allowed` that give the agent nothing, such as tools that write.
    pub fn unmatched<'a>(&self, settings: &'a GithubTools) -> Vec<&'a str> {
        let names = settings.allowed.iter().map(|allowed| allowed.name.as_str());
        names.filter(|name| !self.offered.iter().any(|offer| glob_matches(name, offer.read.name))).collect()
    }

    fn offer(&self, name: &str) -> Option<&Offer> {
        self.offered.iter().find(|offer| offer.read.name == name)
    }
}

impl Toolset for GithubReads {
    fn tools(&self) -> Vec<Tool> {
        self.offered.iter().filter(|offer| offer.is_listed).map(|offer| offer.read.describe()).collect()
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let Some(Offer { read, limit, .. }) = self.offer(name) else { return no_such_tool(name, &self.tools()) };
            if let Some((most, calls)) = limit
                && calls.fetch_add(1, Ordering::Relaxed) >= *most
            {
                return Reply::error(format!("`{name}` has reached this workflow's limit on calls ({most})"));
            }
            read.call(&self.filter, arguments).await.into()
        })
    }

    fn also_answers(&self, name: &str) -> bool {
        self.offer(name).is_some_and(|offer| !offer.is_listed)
    }
}
