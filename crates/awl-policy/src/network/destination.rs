//! One entry of a list of hosts: a pattern, or an ecosystem that stands for several.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use awl_syntax::{Config, Map};

use super::{Host, HostPattern};

static BUILT_IN: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let lines = include_str!("ecosystems.txt").lines().filter(|line| !line.starts_with('#'));
    let mut ecosystems = BTreeMap::<_, Vec<_>>::new();
    for (name, entries) in lines.filter_map(|line| line.split_once(':')) {
        ecosystems.entry(name).or_default().extend(entries.split_whitespace());
    }
    ecosystems
});

pub fn ecosystem_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.keys().copied()
}

/// A host such as `example.com`, `*.example.com` or `https://example.com:8443`, or an ecosystem such as `python`.
#[derive(Clone, Debug, Eq, PartialEq, Config)]
#[config(from_str)]
pub enum Destination {
    /// A bare word. If no ecosystem has that name, it is a host.
    Word(String),
    Hosts(HostPattern),
    /// Only a run knows its value.
    Expression(String),
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains("${{") {
            return Ok(Self::Expression(text.into()));
        }
        Ok(match text.parse()? {
            HostPattern { scheme: None, wildcard: false, host: Some(Host::Name(word)), port: None }
                if !word.contains('.') =>
            {
                Self::Word(word)
            }
            pattern => Self::Hosts(pattern),
        })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Expression(text) => formatter.write_str(text),
            Self::Hosts(pattern) => pattern.fmt(formatter),
        }
    }
}

/// A list with its ecosystems spelled out.
#[derive(Clone, Debug, Default)]
pub struct Expanded {
    pub patterns: Vec<HostPattern>,
    /// Every ecosystem that it named, also through another.
    pub ecosystems: BTreeSet<String>,
}

impl Expanded {
    /// `own` holds the repository's additions to the built-in ecosystems.
    pub fn of<'a>(list: impl IntoIterator<Item = &'a Destination>, own: &Map<Vec<HostPattern>>) -> Self {
        let mut expanded = Self::default();
        list.into_iter().for_each(|destination| expanded.add(destination, own));
        expanded
    }

    fn add(&mut self, destination: &Destination, own: &Map<Vec<HostPattern>>) {
        match destination {
            Destination::Word(name) if BUILT_IN.contains_key(name.as_str()) || own.contains_key(name) => {
                if self.ecosystems.insert(name.clone()) {
                    let built_in = BUILT_IN.get(name.as_str()).into_iter().flatten();
                    built_in.filter_map(|entry| entry.parse().ok()).for_each(|entry| self.add(&entry, own));
                    self.patterns.extend(own.get(name).into_iter().flatten().cloned());
                }
            }
            Destination::Word(host) => self.patterns.extend(host.parse().ok()),
            Destination::Hosts(pattern) => self.patterns.push(pattern.clone()),
            Destination::Expression(_) => {}
        }
    }
}

/// The built-in ecosystem that allows a host, if one does. Of several, the one that allows least.
pub fn ecosystem_of(host: &Host) -> Option<&'static str> {
    let covers =
        |entry: &&str| entry.contains('.') && entry.parse::<HostPattern>().is_ok_and(|pattern| pattern.covers(host));
    let is_engine = |name: &str| matches!(name, "codex" | "copilot" | "gh-aw" | "threat-detection");
    let covering = BUILT_IN.iter().filter(|(name, entries)| !is_engine(name) && entries.iter().any(covers));
    covering.min_by_key(|(_, entries)| entries.len()).map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_entry_is_a_host_or_an_ecosystem() {
        for entry in BUILT_IN.values().flatten() {
            match entry.parse().unwrap() {
                Destination::Word(name) => assert!(BUILT_IN.contains_key(name.as_str()), "{name}"),
                // One with a port could reach a private address, which only an author may ask for.
                other => assert!(matches!(other, Destination::Hosts(HostPattern { scheme: None, port: None, .. }))),
            }
        }
    }

    #[test]
    fn ecosystems_nest_and_take_the_repositorys_additions() {
        let own = Map::from([("rust".to_owned(), vec!["mirror.test".parse().unwrap()])]);
        let expanded = Expanded::of([&"python-native".parse().unwrap()], &own);
        assert_eq!(Vec::from_iter(&expanded.ecosystems), ["python", "python-native", "rust"]);
        assert!(expanded.patterns.contains(&"mirror.test".parse().unwrap()));
        assert_eq!(ecosystem_of(&"api.github.com".parse().unwrap()), Some("github"));
    }
}
