//! npm, whose settings pnpm, Yarn and Bun read too.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::Url;

use super::{Registries, Site, addresses, ask, basic, read};

pub(super) fn discover(site: &Site, found: &mut Registries) {
    // npm reports no login, so those are read from the user's file.
    let file = site
        .env
        .get("npm_config_userconfig")
        .map(Into::into)
        .or_else(|| site.configured("NPM_CONFIG_USERCONFIG", ".npmrc"));
    let file = read(file);
    let listing = ask(site, "npm", &["config", "list", "--long"]).unwrap_or_default();
    let settings: Vec<(&str, String)> = [&file, &listing]
        .into_iter()
        .flat_map(|text| {
            text.lines().filter(|line| !line.starts_with([';', '#'])).filter_map(|line| line.split_once('='))
        })
        .map(|(key, value)| (key.trim(), expand(site, value.trim().trim_matches('"'))))
        .filter(|(_, value)| !value.is_empty() && value != "(protected)")
        .collect();

    let named =
        settings.iter().filter(|(key, _)| *key == "registry" || key.starts_with('@') && key.ends_with(":registry"));
    let variables = ["NPM_CONFIG_REGISTRY", "npm_config_registry", "YARN_NPM_REGISTRY_SERVER"]
        .into_iter()
        .filter_map(|name| site.env.get(name));
    let registries: Vec<Url> = named.map(|(_, value)| value.as_str()).chain(variables).flat_map(addresses).collect();
    for registry in &registries {
        found.add(registry);
        // A login is written for the registry's address or for any folder above it, without the scheme.
        let mut folder = registry.clone();
        loop {
            let prefix = folder[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/');
            if let Some(authorization) = login(&settings, prefix) {
                found.log_in(&folder, authorization);
                break;
            }
            if folder.path() == "/" || folder.path_segments_mut().map(|mut segments| _ = segments.pop()).is_err() {
                break;
            }
        }
    }
}

fn login(settings: &[(&str, String)], prefix: &str) -> Option<String> {
    let get = |name: &str| {
        let is_wanted = |key: &str| {
            key.strip_prefix("//")
                .and_then(|key| key.rsplit_once(':'))
                .is_some_and(|(at, key)| at.trim_end_matches('/') == prefix && key == name)
        };
        settings.iter().find(|(key, _)| is_wanted(key)).map(|(_, value)| value.as_str())
    };
    let by_password =
        || Some(basic(get("username")?, &String::from_utf8(BASE64_STANDARD.decode(get("_password")?).ok()?).ok()?));
    get("_authToken")
        .map(|token| format!("Bearer {token}"))
        .or_else(|| get("_auth").map(|pair| format!("Basic {pair}")))
        .or_else(by_password)
}

/// Fills in `${NAME}`. `actions/setup-node` exports a dummy token, which would make a registry refuse public reads.
fn expand(site: &Site, value: &str) -> String {
    let variable = |name: &str| site.env.get(name.trim_end_matches('?')).filter(|value| !value.starts_with("XXXXX-"));
    super::fill(value, variable)
}

#[cfg(test)]
mod tests {
    use super::super::tests::found;

    #[test]
    fn scoped_registries_get_the_nearest_login() {
        let npmrc = "\u{feff}registry=https://m.test/npm/public/\r\n@co:registry = http://n.test:4873\r\n//m.test/npm/:_authToken=${T}\r\n\
                     //n.test:4873/:username=u\r\n//n.test:4873/:_password=\"cA==\"\r\n//unused.test/:_authToken=x\r\n; registry=https://old.test\r\n";
        assert_eq!(
            found("node", &[(".npmrc", npmrc)], &[("T", "token")]),
            ["https://m.test:443", "http://n.test:4873", "m.test:443/npm/ Bearer token", "n.test:4873/ Basic dTpw"]
        );
    }
}
