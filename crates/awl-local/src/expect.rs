//! A scenario's `expect`, and how a report is held against it.

use awl_record::Outcome;
use awl_syntax::{Config, Map, Node, OneOrMany, Reader};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::Report;

/// Each key that is given is checked.
#[derive(Clone, Debug, Config)]
pub struct Expect {
    pub outcome: Option<Outcome>,
    /// The reason for the outcome.
    pub reason: Option<Words>,
    /// Every output that was applied or staged, in any order. Keys that an entry leaves out may have any value.
    pub outputs: Option<Vec<Pattern>>,
    /// Every changing request to GitHub, in any order, by `method`, `path` and `body`.
    pub writes: Option<Vec<Pattern>>,
    /// Every tool call, in order, by `tool`, `arguments`, `ok` and `output`.
    pub turns: Option<Vec<Pattern>>,
    /// By branch and path, what files hold after the run; null for one that must not exist.
    pub files: Option<Map<Map<Json>>>,
    /// The text that the agent was given.
    pub prompt: Option<Words>,
    pub hosts: Option<ExpectedHosts>,
    pub credits: Option<Bounds>,
}

/// What a text holds.
#[derive(Clone, Debug, Config)]
pub struct Words {
    #[config(shorthand)]
    pub contains: OneOrMany<String>,
    pub excludes: OneOrMany<String>,
}

#[derive(Clone, Debug, Config)]
pub struct ExpectedHosts {
    /// Every host that was reached.
    pub allowed: Option<Vec<String>>,
    /// Every host that was refused.
    pub blocked: Option<Vec<String>>,
}

#[derive(Clone, Debug, Config)]
pub struct Bounds {
    pub at_least: Option<f64>,
    #[config(shorthand)]
    pub at_most: Option<f64>,
}

/// A map that names some keys of another. For text, `{contains: …}` and `{excludes: …}` stand for part of it.
#[derive(Clone, Debug, Config)]
#[config(check = is_a_map)]
pub struct Pattern(pub Json);

fn is_a_map(pattern: &Pattern, node: &Node, reader: &mut Reader<'_>) {
    if !pattern.0.is_object() {
        reader.mismatch(node, "a list of maps");
    }
}

/// An expectation that does not hold. Both sides are YAML, laid out alike so that they can be compared by line.
#[derive(Clone, Debug, Serialize)]
pub struct Mismatch {
    pub key: &'static str,
    pub expected: String,
    pub found: String,
}

/// The key, and a diff from what was expected to what was found.
impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let diff = diffy::DiffOptions::new()
            .set_context_len(usize::MAX / 4)
            .create_patch(&self.expected, &self.found)
            .to_string();
        write!(f, "expect.{} does not hold (- expected, + found)", self.key)?;
        diff.lines().skip(3).try_for_each(|line| write!(f, "\n{line}"))
    }
}

impl Expect {
    pub fn check(&self, report: &Report) -> Vec<Mismatch> {
        let (expected, found) = (self.write(), self.corrected(report).write());
        let keys =
            ["outcome", "reason", "outputs", "writes", "turns", "files", "prompt", "hosts", "credits"].into_iter();
        let text = |tree: &Node, key| tree.get(key).map(awl_syntax::emit).unwrap_or_default();
        let differing = keys.filter(|key| expected.get(key) != found.get(key));
        differing.map(|key| Mismatch { key, expected: text(&expected, key), found: text(&found, key) }).collect()
    }

    /// The smallest change to these expectations that makes them hold for `report`.
    pub fn corrected(&self, report: &Report) -> Self {
        let list = |items: Json| items.as_array().cloned().unwrap_or_default();
        // A `noop` writes nothing, so it counts only where it is asked about.
        let is_noop = |item: &Json| item["type"] == "noop";
        let counts_noops = self.outputs.iter().flatten().any(|pattern| is_noop(&pattern.0));
        let outputs = report.outputs.iter().filter(|item| counts_noops || !is_noop(item)).cloned().collect();
        let hosts = |expected: &Option<Vec<String>>, found: &std::collections::BTreeSet<String>| {
            let holds = |expected: &&Vec<String>| {
                expected.len() == found.len() && expected.iter().all(|host| found.contains(host))
            };
            expected.as_ref().map(|expected| {
                Some(expected).filter(holds).cloned().unwrap_or_else(|| found.iter().cloned().collect())
            })
        };
        Self {
            outcome: self.outcome.map(|_| report.outcome),
            reason: self.reason.as_ref().map(|words| match words.holds(&report.reason) {
                true => words.clone(),
                false => Words { contains: vec![report.reason.clone()].into(), ..Words::default() },
            }),
            outputs: self.outputs.as_ref().map(|patterns| in_any_order(patterns, outputs)),
            writes: self.writes.as_ref().map(|patterns| in_any_order(patterns, list(json!(report.writes)))),
            turns: self.turns.as_ref().map(|patterns| {
                let unnamed = Pattern(json!({"tool": null, "ok": null}));
                let turns = list(json!(report.turns)).into_iter().enumerate();
                turns.map(|(index, turn)| Pattern(fit(&patterns.get(index).unwrap_or(&unnamed).0, &turn))).collect()
            }),
            files: self
                .files
                .as_ref()
                .map(|files| Config::from_json(&fit(&json!(files), &report.files)).unwrap_or_default()),
            prompt: self.prompt.as_ref().map(|words| words.sorted_for(&report.prompt)),
            hosts: self.hosts.as_ref().map(|expected| ExpectedHosts {
                allowed: hosts(&expected.allowed, &report.hosts.allowed),
                blocked: hosts(&expected.blocked, &report.hosts.blocked),
            }),
            credits: self.credits.as_ref().map(|bounds| Bounds {
                at_least: bounds
                    .at_least
                    .map(|least| if report.credits < least { report.credits.floor() } else { least }),
                at_most: bounds.at_most.map(|most| if report.credits > most { report.credits.ceil() } else { most }),
            }),
        }
    }

    /// What a new scenario expects: the outcome, and the outputs in full.
    pub fn of(report: &Report) -> Self {
        Self { outcome: Some(report.outcome), outputs: Some(Vec::new()), ..Self::default() }.corrected(report)
    }
}

impl Words {
    fn holds(&self, text: &str) -> bool {
        self.sorted_for(text).write() == self.write()
    }

    /// The same words, each under the key that is true of `text`.
    fn sorted_for(&self, text: &str) -> Self {
        let all = self.contains.iter().chain(self.excludes.iter()).cloned();
        let (contains, excludes): (Vec<_>, Vec<_>) = all.partition(|word| text.contains(word.as_str()));
        Self { contains: contains.into(), excludes: excludes.into() }
    }
}

/// `pattern` if it matches `found`, or else `found` cut down to the keys that `pattern` names.
fn fit(pattern: &Json, found: &Json) -> Json {
    let words = || Words::from_json(pattern).ok().filter(|_| pattern.as_object().is_some_and(|keys| !keys.is_empty()));
    match (pattern, found) {
        (Json::Object(_), Json::String(text)) if words().is_some_and(|words| words.holds(text)) => pattern.clone(),
        (Json::Object(keys), Json::Object(_)) => {
            keys.iter().map(|(key, part)| (key.clone(), fit(part, &found[key]))).collect()
        }
        (Json::Array(parts), Json::Array(items)) if parts.len() == items.len() => {
            parts.iter().zip(items).map(|(part, item)| fit(part, item)).collect()
        }
        // A YAML block ends in a line break that nobody means.
        (Json::String(expected), Json::String(text)) if expected.trim_end() == text.trim_end() => pattern.clone(),
        _ => found.clone(),
    }
}

fn in_any_order(patterns: &[Pattern], found: Vec<Json>) -> Vec<Pattern> {
    let matches = |pattern: usize, item: usize| fit(&patterns[pattern].0, &found[item]) == patterns[pattern].0;
    let mut owners = vec![None; found.len()];
    let unmatched: Vec<_> = (0..patterns.len())
        .filter(|&pattern| !claim(pattern, &matches, &mut owners, &mut vec![false; found.len()]))
        .collect();
    // A pattern that matches nothing is shown against a spare item of its kind.
    for pattern in unmatched {
        let is_kin = |item: &Json| {
            ["type", "path"].iter().all(|key| patterns[pattern].0.get(key).is_none_or(|value| *value == item[key]))
        };
        if let Some(item) = (0..found.len()).find(|&item| owners[item].is_none() && is_kin(&found[item])) {
            owners[item] = Some(pattern);
        }
    }
    let mut pairs: Vec<_> = owners.into_iter().zip(found).collect();
    pairs.sort_by_key(|(owner, _)| owner.unwrap_or(usize::MAX));
    pairs
        .into_iter()
        .map(|(owner, item)| Pattern(owner.map_or_else(|| item.clone(), |pattern| fit(&patterns[pattern].0, &item))))
        .collect()
}

/// Finds `pattern` an item, moving earlier patterns to others if need be, so that a loose one starves no exact one.
fn claim(
    pattern: usize,
    matches: &impl Fn(usize, usize) -> bool,
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for item in 0..owners.len() {
        if !tried[item] && matches(pattern, item) {
            tried[item] = true;
            if owners[item].is_none_or(|owner| claim(owner, matches, owners, tried)) {
                owners[item] = Some(pattern);
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mismatches(expect: Json, outputs: Json) -> Vec<String> {
        let outputs = outputs.as_array().unwrap().clone();
        let report = Report { outputs, prompt: "Triage issue 7".into(), credits: 2.5, ..Report::new("job", true) };
        Expect::from_json(&expect)
            .unwrap()
            .check(&report)
            .into_iter()
            .map(|miss| format!("{}: {}", miss.key, miss.found))
            .collect()
    }

    #[test]
    fn a_loose_pattern_leaves_the_exact_one_its_item() {
        let outputs = json!([{"type": "c", "body": "one two"}, {"type": "c", "body": "three"}, {"type": "noop"}]);
        let expect = json!({"outputs": [{"type": "c"}, {"body": {"contains": "two", "excludes": "three"}}]});
        assert_eq!(mismatches(expect, outputs), [""; 0]);
    }

    #[test]
    fn missing_extra_and_different_outputs_are_mismatches() {
        let outputs = json!([{"type": "a", "labels": ["x", "y"], "more": 1}]);
        let found = |expected| mismatches(json!({"outputs": expected}), outputs.clone());
        assert_eq!(found(json!([{"type": "a", "labels": ["x"]}])), ["outputs: - type: a\n  labels: [x, \"y\"]\n"]);
        assert_eq!(found(json!([{"type": "a"}, {"type": "b"}])), ["outputs: - type: a\n"]);
        assert_eq!(found(json!([])).len(), 1);
        assert_eq!(found(json!([{"type": "a", "lables": ["x", "y"]}])), ["outputs: - type: a\n  lables:\n"]);
    }

    #[test]
    fn words_and_bounds_are_checked() {
        let holding = json!({"prompt": {"contains": "issue 7", "excludes": "8"}, "credits": 3, "outcome": "failed"});
        assert_eq!(mismatches(holding, json!([])), [""; 0]);
        let failing = json!({"prompt": ["issue 8"], "credits": {"at-most": 2}});
        assert_eq!(mismatches(failing, json!([])), ["prompt: excludes: [issue 8]\n", "credits: 3\n"]);
    }
}
