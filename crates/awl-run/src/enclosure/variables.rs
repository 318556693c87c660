//! Which of the host's variables a sandbox gets.

use awl_gateway::egress::PROXY;
use awl_policy::Env;
use awl_policy::network::RUNNER_ALIAS;
use awl_text::Redactor;

use super::credentials::{SETTINGS_VARIABLES, holds_credential, names_credential, without_logins};

/// What passes on a person's machine, besides the variables that say where a toolchain, certificate or setting is.
const PERSONAL: &[&str] = &[
    "CC",
    "CI",
    "COLORTERM",
    "CXX",
    "GOFLAGS",
    "GONOSUMDB",
    "GOPRIVATE",
    "GOPROXY",
    "GOSUMDB",
    "HOME",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LOGNAME",
    "NO_COLOR",
    "NPM_CONFIG_REGISTRY",
    "PATH",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "SHELL",
    "TERM",
    "TZ",
    "USER",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "npm_config_registry",
];

/// Variables that name a toolchain's folder.
pub(super) const TOOLCHAINS: &[&str] = &[
    "ANDROID_HOME",
    "ANDROID_SDK_ROOT",
    "ASDF_DATA_DIR",
    "BUN_INSTALL",
    "CARGO_HOME",
    "CONDA_PREFIX",
    "DOTNET_ROOT",
    "GEM_HOME",
    "GOMODCACHE",
    "GOROOT",
    "GRADLE_HOME",
    "JAVA_HOME",
    "MAVEN_HOME",
    "MISE_DATA_DIR",
    "NVM_DIR",
    "PLAYWRIGHT_BROWSERS_PATH",
    "PNPM_HOME",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "RUSTUP_HOME",
    "SDKMAN_DIR",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// Variables that name a file of certificate authorities.
pub(super) const AUTHORITIES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// Variables that name a file through which a step commands the runner.
pub(super) const COMMAND_FILES: &[&str] =
    &["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

/// Variables that lead to something on the host that is not inside.
const HOST_ONLY: &[&str] = &[
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "DOCKER_HOST",
    "GH_AW_SAFE_OUTPUTS",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "OLDPWD",
    "PWD",
    "RUNNER_TRACKING_ID",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "_",
];
const RUNNER_PREFIXES: &[&str] = &["ACTIONS_", "AWL_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "INPUT_", "STATE_"];

/// The short list of a person's variables that builds need.
pub fn personal_variables(env: &Env) -> Env {
    let lists = [PERSONAL, TOOLCHAINS, AUTHORITIES, SETTINGS_VARIABLES];
    env.iter().filter(|(name, _)| lists.iter().any(|list| list.contains(name))).collect()
}

pub(super) struct Filtered {
    pub kept: Env,
    /// The names that were left out only for their looks, which an author may want to hear of.
    pub suspected: Vec<String>,
}

/// Leaves out the runner's own variables, the `excluded` ones, and whatever is or looks like a credential.
pub(super) fn filter(env: &Env, excluded: &[String], known: &Redactor) -> Filtered {
    let mut filtered = Filtered { kept: Env::default(), suspected: Vec::new() };
    for (name, value) in env.iter() {
        let is_the_runners =
            COMMAND_FILES.contains(&name) || RUNNER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if is_the_runners || HOST_ONLY.contains(&name) || excluded.iter().any(|other| other == name) {
            continue;
        }
        // A mirror's address is still of use without its login, which the gateway adds.
        let shown = without_logins(value);
        if names_credential(name) || holds_credential(&shown, known) || shown != value && !value.contains("http") {
            filtered.suspected.push(name.into());
        } else {
            filtered.kept.set(name, shown);
        }
    }
    filtered
}

/// Points every program that honours a proxy at the gateway.
pub(super) fn through_gateway(env: &mut Env) {
    env.0.retain(|name, _| !name.to_ascii_uppercase().ends_with("_PROXY"));
    let (proxy, direct) = (format!("http://{PROXY}"), format!("localhost,127.0.0.1,::1,{RUNNER_ALIAS}"));
    for (name, value) in [("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", &direct)] {
        env.set(name, value);
        env.set(name.to_ascii_lowercase(), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_its_variables_less_credentials_and_the_runners() {
        let env = Env::from_iter([
            ("ACTIONS_RUNTIME_URL", "https://runner.test"),
            ("DATABASE_URL", "postgres://app:hunter2@db.test/app"),
            ("GITHUB_ENV", "/runner/env"),
            ("GITHUB_REPOSITORY", "octo/demo"),
            ("INNOCENT", "prefix known-to-the-job"),
            ("JAVA_HOME", "/opt/jdk"),
            ("LISTED", "x"),
            ("NPM_TOKEN", "x"),
            ("PIP_INDEX_URL", "https://user:hunter2@mirror.test/simple"),
        ]);
        let Filtered { kept, suspected } = filter(&env, &["LISTED".into()], &Redactor::new(["known-to-the-job"]));
        assert_eq!(
            Vec::from_iter(kept.iter()),
            [
                ("GITHUB_REPOSITORY", "octo/demo"),
                ("JAVA_HOME", "/opt/jdk"),
                ("PIP_INDEX_URL", "https://mirror.test/simple")
            ]
        );
        assert_eq!(suspected, ["DATABASE_URL", "INNOCENT", "NPM_TOKEN"]);
    }
}
