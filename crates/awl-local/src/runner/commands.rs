//! The files through which a step talks to its runner.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

const VARIABLES: [&str; 4] = ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"];

const MOST_BYTES: u64 = 16 << 20;

pub(super) struct CommandFiles(PathBuf);

/// What a step left in them.
#[derive(Default)]
pub(super) struct Commands {
    pub(super) outputs: BTreeMap<String, String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) path: Vec<String>,
    pub(super) summary: String,
}

impl CommandFiles {
    pub(super) fn create(folder: &Path) -> io::Result<Self> {
        fs::create_dir(folder)?;
        VARIABLES.iter().try_for_each(|name| fs::write(folder.join(name), ""))?;
        Ok(Self(folder.to_owned()))
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        VARIABLES.into_iter().map(|name| (name, self.0.join(name).display().to_string()))
    }

    pub(super) fn read(&self) -> Result<Commands, String> {
        let is_too_large = |name: &&str| fs::metadata(self.0.join(name)).is_ok_and(|file| file.len() > MOST_BYTES);
        if let Some(name) = VARIABLES.into_iter().find(is_too_large) {
            return Err(format!("${name} is larger than {} MiB", MOST_BYTES >> 20));
        }
        let [outputs, env, path, summary] = VARIABLES.map(|name| {
            // The step ran in a sandbox, and a link must not lead us out of it.
            let path = self.0.join(name);
            let is_plain = path.canonicalize().is_ok_and(|real| real == path && real.is_file());
            let bytes = is_plain.then(|| fs::read(&path).ok()).flatten().unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Ok(Commands {
            outputs: assignments(&outputs).map_err(|problem| format!("$GITHUB_OUTPUT {problem}"))?,
            env: assignments(&env).map_err(|problem| format!("$GITHUB_ENV {problem}"))?,
            path: path.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect(),
            summary,
        })
    }
}

/// Reads `name=value` lines and `name<<END` blocks.
fn assignments(text: &str) -> Result<BTreeMap<String, String>, String> {
    let (mut lines, mut values) = (text.lines(), BTreeMap::new());
    while let Some(line) = lines.find(|line| !line.is_empty()) {
        let (name, value) = match (line.split_once('='), line.split_once("<<")) {
            (Some((name, value)), _) if !name.contains("<<") => (name, value.to_owned()),
            (_, Some((name, end))) => {
                let length =
                    lines.clone().position(|line| line == end).ok_or(format!("never ends the value of `{name}`"))?;
                let block: Vec<_> = lines.by_ref().take(length + 1).collect();
                (name, block[..length].join("\n"))
            }
            _ => return Err(format!("has a line that is not `name=value`: {line}")),
        };
        values.insert(name.to_owned(), value);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::assignments;

    #[test]
    fn both_forms_are_read() {
        let values = assignments("a=b<<c\n\nd<<E=F\none\n\nx=y\nE=F\na2=\n").unwrap();
        let pairs: Vec<_> = values.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        assert_eq!(pairs, [("a", "b<<c"), ("a2", ""), ("d", "one\n\nx=y")]);
        assert_eq!(assignments("a<<E\nb\n").unwrap_err(), "never ends the value of `a`");
    }
}
