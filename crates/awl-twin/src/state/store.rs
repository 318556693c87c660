//! Actions secrets and variables, of a repository or of the organization.

use std::collections::BTreeMap;

use awl_syntax::Map;
use jiff::Timestamp;

use super::now;
use crate::refusal::{Outcome, validate};

const MAX_VALUE_BYTES: usize = 48 * 1024;

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) variables: Values,
    pub(crate) secrets: Values,
}

/// Values and when they were set, by name in upper case.
#[derive(Default)]
pub(crate) struct Values(pub(crate) BTreeMap<String, (String, Timestamp)>);

impl Store {
    pub(crate) fn seed(&mut self, variables: &Map<String>, secrets: &Map<String>) -> Outcome {
        variables.iter().try_for_each(|(name, value)| self.variables.set(name, value).map(drop))?;
        secrets.iter().try_for_each(|(name, value)| self.secrets.set(name, value).map(drop))
    }
}

impl Values {
    pub(crate) fn get(&self, name: &str) -> Option<&(String, Timestamp)> {
        self.0.get(&name.to_uppercase())
    }

    /// Returns whether the name is new.
    pub(crate) fn set(&mut self, name: &str, value: &str) -> Outcome<bool> {
        let name = name.to_uppercase();
        let well_formed = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !name.starts_with("GITHUB_");
        validate(
            well_formed,
            format!("`{name}` must be letters, digits and _, and not start with a digit or GITHUB_"),
        )?;
        validate(value.len() <= MAX_VALUE_BYTES, "Value is too large.")?;
        Ok(self.0.insert(name, (value.to_owned(), now())).is_none())
    }
}
