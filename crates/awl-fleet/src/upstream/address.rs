//! How a workflow or package in another repository is written, on the command line and in `source:`.

use std::fmt;

use awl_github::Host;
use awl_policy::Repository;

use crate::Error;

/// `[HOST/]OWNER/REPO[/PATH][@REF]`, or the same as a web address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Address {
    /// The user's own server if `None`.
    pub(crate) host: Option<Host>,
    pub(crate) repository: Repository,
    pub(crate) path: String,
    pub(crate) reference: Option<String>,
}

impl Address {
    pub(crate) fn parse(written: &str) -> Result<Self, Error> {
        let (place, reference) = written.trim().split_once('@').map_or((written.trim(), None), |(a, b)| (a, Some(b)));
        // No owner's name has a dot or a colon.
        let (host, place) = match place.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) => (Some(Host::from_server(host)?), rest),
            _ => (None, place),
        };
        let parts: Vec<&str> = place.trim_end_matches('/').split('/').collect();
        let address = Self::from_parts(host, &parts, 2, reference).filter(|_| reference != Some(""));
        address.ok_or_else(|| Error::NotAddress(written.into()))
    }

    /// What a web address can mean; nothing if it is not in a repository. It does not say where a ref with slashes ends.
    pub(crate) fn readings_of_url(url: &str, home: &Host) -> Result<Vec<Self>, Error> {
        let url = url.split(['?', '#']).next().unwrap_or(url);
        let decoded = percent_encoding::percent_decode_str(url).decode_utf8_lossy();
        let mut parts: Vec<&str> = decoded.trim_end_matches('/').split('/').skip(3).collect();
        let mut host = Host::from_server(url)?;
        if host.name() == "raw.githubusercontent.com" && parts.len() > 3 {
            host = Host::default();
            parts.insert(2, "raw");
        }
        if host.name() != home.name() && host != Host::default() {
            return Ok(Vec::new());
        }
        if let [_, name] = &mut parts[..] {
            *name = name.trim_end_matches(".git");
            return Ok(Self::from_parts(Some(host), &parts, 2, None).into_iter().collect());
        }
        let start = match parts[..] {
            [_, _, "blob" | "raw" | "tree", "refs", "heads" | "tags", ..] => 5,
            [_, _, "blob" | "raw" | "tree", ..] => 3,
            _ => return Ok(Vec::new()),
        };
        let read = |end| Self::from_parts(Some(host.clone()), &parts, end, Some(&parts[start..end].join("/")));
        Ok((start + 1..=parts.len()).filter_map(read).collect())
    }

    fn from_parts(host: Option<Host>, parts: &[&str], path_start: usize, reference: Option<&str>) -> Option<Self> {
        let path = parts.get(path_start..).filter(|path| path.iter().all(|part| !matches!(*part, "" | "." | "..")))?;
        let repository = parts.get(..2)?.join("/").parse().ok()?;
        Some(Self { host, repository, path: path.join("/"), reference: reference.map(str::to_owned) })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.host.iter().map(|host| host.name().to_owned());
        let path = Some(self.path.clone()).filter(|path| !path.is_empty());
        f.write_str(&host.chain([self.repository.to_string()]).chain(path).collect::<Vec<_>>().join("/"))?;
        self.reference.iter().try_for_each(|reference| write!(f, "@{reference}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_reads_back_as_written() {
        for written in ["octo/kit", "octo/kit/triage@v1.0.0", "git.example.com/octo/kit/workflows/a.md@release/1"] {
            assert_eq!(Address::parse(written).unwrap().to_string(), written);
        }
        for written in ["triage", "octo/kit/../other/a.md", "octo/kit/a@", "octo//a"] {
            assert!(Address::parse(written).is_err(), "{written}");
        }
    }

    #[test]
    fn web_addresses_become_repository_addresses() {
        let readings = |url| -> Vec<String> {
            Address::readings_of_url(url, &Host::default()).unwrap().iter().map(Address::to_string).collect()
        };
        assert_eq!(readings("https://github.com/octo/kit.git"), ["github.com/octo/kit"]);
        assert_eq!(
            readings("https://github.com/octo/kit/blob/a/b/c%20d.md?plain=1#L3"),
            ["github.com/octo/kit/b/c d.md@a", "github.com/octo/kit/c d.md@a/b", "github.com/octo/kit@a/b/c d.md"]
        );
        let raw = readings("https://raw.githubusercontent.com/octo/kit/refs/heads/main/a.md");
        assert_eq!(raw[0], "github.com/octo/kit/a.md@main");
        assert!(readings("https://example.com/octo/kit/blob/main/a.md").is_empty());
    }
}
