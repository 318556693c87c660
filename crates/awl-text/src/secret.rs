//! A credential in memory.

use std::fmt;

use secrecy::{ExposeSecret, SecretString};

/// A credential. It has no `Display` and no `Serialize`, its `Debug` hides the value, and it is wiped when dropped.
#[derive(Clone)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(SecretString::from(value.into()))
    }

    /// The value itself. Each call is a place where it could leak.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// Whether `candidate` is this secret, in a time that does not depend on where they differ.
    pub fn matches(&self, candidate: &str) -> bool {
        let value = self.expose();
        let difference =
            value.bytes().zip(candidate.bytes()).fold(0, |bits, (a, b)| std::hint::black_box(bits | (a ^ b)));
        difference == 0 && value.len() == candidate.len()
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.matches(other.expose())
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(***)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_hides_the_value() {
        assert_eq!(format!("{:?}", Some(Secret::new("hunter2hunter2"))), "Some(Secret(***))");
    }

    #[test]
    fn matches_only_the_whole_value() {
        let secret = Secret::new("abcdef");
        assert!(secret.matches("abcdef"));
        assert!(["", "abc", "abcdefg", "abcdeg"].iter().all(|other| !secret.matches(other)));
    }
}
