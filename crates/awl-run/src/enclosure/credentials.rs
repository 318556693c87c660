//! Recognising credentials in variables and settings files, and where tools keep them.

use awl_text::{Redactor, find_tokens};

/// Under the home folder: files and folders that exist to hold credentials, or are likely to.
pub(super) const STORES: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude",
    ".claude.json",
    ".codex",
    ".composer/auth.json",
    ".config/composer/auth.json",
    ".config/configstore",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/helm/registry",
    ".config/helm/repositories.yaml",
    ".config/hub",
    ".config/op",
    ".config/pypoetry/auth.toml",
    ".config/rclone",
    ".config/sops",
    ".copilot",
    ".databrickscfg",
    ".docker",
    ".gem/credentials",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".ivy2/.credentials",
    ".kube",
    ".local/share/gem/credentials",
    ".local/share/keyrings",
    ".local/share/uv/credentials",
    ".m2/settings-security.xml",
    ".my.cnf",
    ".netrc",
    ".oci",
    ".password-store",
    ".pgpass",
    ".pki",
    ".pulumi/credentials.json",
    ".pypirc",
    ".s3cfg",
    ".sbt/.credentials",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".terraformrc",
    ".vault-token",
    ".zsh_history",
];

/// Variables that move one of those elsewhere.
pub(super) const STORE_VARIABLES: &[&str] =
    &["AWS_CONFIG_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "GNUPGHOME"];

/// The machine's own, which user 0 could read without any privilege.
pub(super) const SYSTEM_STORES: &[&str] = &[
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/krb5.keytab",
    "/etc/kubernetes",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/wireguard",
];

/// Under the home folder: settings that builds need, such as a mirror's address, and that may hold credentials too.
pub(super) const SETTINGS: &[&str] = &[
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/config",
    ".cargo/config.toml",
    ".condarc",
    ".config/NuGet/NuGet.Config",
    ".config/git/config",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".gitconfig",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".npmrc",
    ".nuget/NuGet/NuGet.Config",
    ".pip/pip.conf",
    ".yarnrc",
    ".yarnrc.yml",
];

pub(super) const SYSTEM_SETTINGS: &[&str] = &[
    "/etc/environment",
    "/etc/gitconfig",
    "/etc/maven/settings.xml",
    "/etc/npmrc",
    "/etc/pip.conf",
    "/etc/uv/uv.toml",
];

/// Variables that name a settings file.
pub(super) const SETTINGS_VARIABLES: &[&str] = &[
    "CONDARC",
    "GIT_CONFIG_GLOBAL",
    "GOENV",
    "NPM_CONFIG_USERCONFIG",
    "PIP_CONFIG_FILE",
    "UV_CONFIG_FILE",
    "npm_config_userconfig",
];

const ENDINGS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "AUTHIDENT",
    "AUTHORIZATION",
    "CONNECTIONSTRING",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "EXTRAHEADER",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "SECRETS",
    "TOKEN",
    "WEBHOOK",
];
const WORDS: &[&str] = &["AUTH", "BEARER", "CREDS", "DSN", "JWT", "KEY", "KUBECONFIG", "NETRC", "PASS", "PAT", "SAS"];

/// Whether the name of a variable or setting says that its value is a credential.
pub(super) fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_telling = |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending));
    name.split(|c: char| !c.is_ascii_alphabetic()).any(is_telling)
        || name.contains("CONNECTION_STRING")
        || name.ends_with("_PWD")
}

pub(super) fn holds_credential(text: &str, known: &Redactor) -> bool {
    let has_password =
        || text.to_ascii_lowercase().split([';', '&', '?', ' ']).any(|part| part.starts_with("password="));
    known.finds(text) || !find_tokens(text).is_empty() || has_password()
}

/// The text without the `user:password@` of any address in it. Only an SSH user is no secret.
pub(super) fn without_logins(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let authority = piece.split(|c: char| c.is_whitespace() || "/\"<".contains(c)).next().unwrap_or_default();
        let login = authority.rfind('@').filter(|&at| !clean.ends_with("ssh") || authority[..at].contains(':'));
        clean.extend(["://", &piece[login.map_or(0, |at| at + 1)..]]);
    }
    clean
}

/// A settings file without its credentials, and without what cannot work inside: its proxy, and signing.
pub(super) fn scrub(text: &str, known: &Redactor) -> String {
    let mut text = without_logins(text);
    for element in ["servers", "proxies", "packageSourceCredentials", "apikeys"] {
        let (open, close) = (format!("<{element}>"), format!("</{element}>"));
        while let Some((start, length)) = text.find(&open).and_then(|start| Some((start, text[start..].find(&close)?)))
        {
            text.replace_range(start..start + length + close.len(), "");
        }
    }
    let is_markup = text.trim_start_matches('\u{feff}').trim_start().starts_with('<');
    let mut clean = String::new();
    for line in text.split_inclusive('\n') {
        if is_markup {
            clean.push_str(&without_secret_elements(line));
        } else if !is_secret_setting(line) && (is_heading(line) || !holds_credential(line, known)) {
            clean.push_str(line);
        }
    }
    known.redact(&clean).into_owned()
}

/// Whether an `.npmrc` holds a login itself, and not just the name of a variable.
pub(super) fn spells_out_login(npmrc: &str) -> bool {
    let settings =
        npmrc.lines().filter_map(|line| line.rsplit_once("/:").map_or(line, |(_, setting)| setting).split_once('='));
    settings.into_iter().any(|(key, value)| key.trim().starts_with('_') && !value.contains("${"))
}

fn is_heading(line: &str) -> bool {
    line.trim_start().starts_with('[')
}

fn is_secret_setting(line: &str) -> bool {
    // npm puts a registry's address before the key.
    let setting = line.rsplit_once("/:").map_or(line, |(_, setting)| setting).trim_start_matches(['#', ';', ' ', '\t']);
    let key = setting.split(['=', ':', ' ', '\t']).next().unwrap_or_default().to_ascii_lowercase();
    let is_proxy =
        key != "goproxy" && (key.ends_with("proxy") || key.ends_with("proxyhost") || key.ends_with("proxyport"));
    // Bundler's key for a login is the host's name, and git's helpers may be scripts that print one.
    let is_login = key.starts_with("bundle_")
        && key.contains("__")
        && setting.matches(':').count() > 1
        && !setting.contains("://");
    let is_provider = key.contains("credential-provider");
    !is_heading(line)
        && !is_provider
        && (names_credential(&key) || is_proxy || is_login || key == "helper" || key == "gpgsign")
}

/// Empties elements such as Maven's `<gpg.passphrase>`.
fn without_secret_elements(line: &str) -> String {
    let empty = |piece: &'_ str| match piece.split_once('>') {
        Some((name, _)) if !name.starts_with(['/', '!']) && !name.contains(' ') && names_credential(name) => {
            format!("{name}>")
        }
        _ => piece.to_owned(),
    };
    line.split('<').map(empty).collect::<Vec<_>>().join("<")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_tell_of_a_credential() {
        let secret = "GH_TOKEN npm_config__authToken DB_PASSWORD PGPASSWORD OPENAI_API_KEY AZURE_DEVOPS_EXT_PAT SSH_AUTH_SOCK TOKEN2";
        let plain = "PATH PWD GOPATH TOKENIZERS_PARALLELISM MAX_TOKENS GIT_AUTHOR_NAME KEYBOARD JAVA_HOME BYPASS_CACHE";
        assert_eq!(secret.split(' ').find(|name| !names_credential(name)), None);
        assert_eq!(plain.split(' ').find(|name| names_credential(name)), None);
    }

    #[test]
    fn settings_keep_all_but_their_credentials() {
        let known = Redactor::new(["known-to-the-job"]);
        for (written, shown) in [
            ("registry=https://m.test/\n//m.test/:_authToken=abc\nproxy=http://p.test\n", "registry=https://m.test/\n"),
            (
                "[global]\r\nindex-url = https://u:p@ss@m.test/simple\r\n",
                "[global]\r\nindex-url = https://m.test/simple\r\n",
            ),
            ("[http \"https://g.test/\"]\n\textraheader = AUTHORIZATION: basic abc\n", "[http \"https://g.test/\"]\n"),
            (
                "[url \"https://abc@g.test/\"]\n\tinsteadOf = ssh://git@g.test/\n",
                "[url \"https://g.test/\"]\n\tinsteadOf = ssh://git@g.test/\n",
            ),
            ("npmAuthToken: abc\nodd: known-to-the-job\nnodeLinker: pnp\n", "nodeLinker: pnp\n"),
            ("BUNDLE_GEMS__TEST: \"u:p\"\nBUNDLE_JOBS: \"4\"\n", "BUNDLE_JOBS: \"4\"\n"),
            ("GOPROXY=https://u:p@m.test,direct\n", "GOPROXY=https://m.test,direct\n"),
            (
                "<s><servers>\n<password>p</password></servers><gpg.passphrase>p</gpg.passphrase></s>",
                "<s><gpg.passphrase></gpg.passphrase></s>",
            ),
        ] {
            assert_eq!(scrub(written, &known), shown);
        }
    }
}
