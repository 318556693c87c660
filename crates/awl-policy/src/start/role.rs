//! People's roles and apps' names.

use awl_syntax::Config;

/// A role in the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Role {
    Admin,
    #[config(alias = "maintain")]
    Maintainer,
    Write,
    Triage,
    Read,
    /// Anyone at all.
    All,
}

impl Role {
    /// The role that GitHub's API calls `name`.
    pub fn from_api(name: &str) -> Option<Self> {
        Some(match name {
            "admin" => Self::Admin,
            "maintain" => Self::Maintainer,
            "write" => Self::Write,
            "triage" => Self::Triage,
            "read" => Self::Read,
            _ => return None,
        })
    }
}

/// Whether two logins are one, with or without `[bot]`. Copilot acts under two names.
pub fn is_same_account(a: &str, b: &str) -> bool {
    let stem = |login: &str| {
        let login =
            login.trim_start_matches('@').trim_start_matches("app/").trim_end_matches("[bot]").to_ascii_lowercase();
        if login == "copilot-swe-agent" { "copilot".to_owned() } else { login }
    };
    stem(a) == stem(b)
}
