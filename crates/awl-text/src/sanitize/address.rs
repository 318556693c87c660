//! Decides on the destination of a link or an image.
//!
//! Browsers repair odd addresses in many ways, so only plainly written ones are read, and the rest are refused.

use super::Rules;

/// Whether `address` is relative, or HTTPS on an allowed host. Character references in it may be undecoded.
pub(super) fn is_allowed(address: &str, rules: &Rules) -> bool {
    if address.contains(char::is_control) {
        return false;
    }
    let address = address.trim();
    match strip_prefix(address, "https://") {
        Some(rest) => {
            let (host, after) = split_host(rest);
            (after.is_empty() || after.starts_with(['/', '?', '#'])) && allows_host(host, rules)
        }
        None => is_relative(address),
    }
}

pub(super) fn allows_host(host: &str, rules: &Rules) -> bool {
    !host.is_empty() && rules.allow_host.allows(&host.to_ascii_lowercase())
}

fn is_relative(address: &str) -> bool {
    if let Some(path) = address.strip_prefix('/') {
        return !path.starts_with(['/', '\\', '&']);
    }
    let first = address.split(['/', '?', '#']).next().unwrap_or(address);
    !(first.contains([':', '\\', ';']) || first.ends_with('&'))
}

pub(super) fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.get(..prefix.len()).filter(|head| head.eq_ignore_ascii_case(prefix)).map(|_| &text[prefix.len()..])
}

/// The host name that `authority` starts with, and what follows it and its port.
pub(super) fn split_host(authority: &str) -> (&str, &str) {
    let length =
        authority.bytes().take(256).take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte)).count();
    let (host, after) = authority.split_at(authority[..length].trim_end_matches('.').len());
    let port = after.strip_prefix(':').map_or(0, |port| port.bytes().take(5).take_while(u8::is_ascii_digit).count());
    (host, if port > 0 { &after[1 + port..] } else { after })
}

/// What stands in place of a refused address. It names the host, so that a reader knows what to allow.
pub(super) fn redacted(address: &str) -> String {
    let after_scheme = address.split_once("//").map(|(_, rest)| rest).or_else(|| strip_prefix(address, "www."));
    let authority = after_scheme.and_then(|rest| rest.split(['/', '?', '#', '\\']).next()).unwrap_or("");
    let (mut host, after) = split_host(authority.rsplit('@').next().unwrap_or(authority));
    while let Some(rest) = strip_prefix(host, "www.") {
        host = rest;
    }
    if host.is_empty() || host.len() > 64 || !after.is_empty() {
        "(redacted)".to_owned()
    } else {
        format!("({host}/redacted)")
    }
}

/// The `owner/name` in the address of an issue, a pull request or a discussion.
pub(super) fn referenced_repository(address: &str) -> Option<&str> {
    let path = strip_prefix(address, "https://").map_or(address, |rest| split_host(rest).1).strip_prefix('/')?;
    let mut names = path.splitn(4, '/');
    let (owner, name, kind, number) = (names.next()?, names.next()?, names.next()?, names.next()?);
    let is_item = matches!(kind, "issues" | "pull" | "discussions") && number.starts_with(|c: char| c.is_ascii_digit());
    is_item.then(|| &path[..owner.len() + 1 + name.len()])
}

/// Whether a link to `address` would add to the timeline of an item that must not be referred to.
pub(super) fn is_barred_reference(address: &str, rules: &Rules) -> bool {
    let Some(references) = &rules.references else { return false };
    referenced_repository(address).is_some_and(|repository| !references.allows(Some(repository)))
}
