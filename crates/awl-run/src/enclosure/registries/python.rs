//! pip, uv and conda.

use super::{Registries, Site, ask, read};

const INDEX_VARIABLES: &[&str] = &["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"];
const EXTRA_VARIABLES: &[&str] = &["PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_EXTRA_INDEX_URL", "UV_INDEX"];
/// No command of pip's prints both of its default hosts, but its own library has them.
const PRINT_DEFAULTS: &str =
    "from pip._internal.models.index import PyPI as p; print(p.simple_url, 'https://' + p.file_storage_domain)";

pub(super) fn discover(site: &Site, found: &mut Registries) {
    let python = |arguments: &[&str]| ask(site, "python3", &[&["-I"], arguments].concat());
    let pip = python(&["-m", "pip", "config", "list"]).unwrap_or_default();
    let pip = || {
        pip.lines()
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.rsplit('.').next().unwrap_or(key), value))
    };
    let variables = |names: &'static [&str]| names.iter().filter_map(|name| site.env.get(name));

    let main: Vec<_> = pip()
        .filter(|(key, _)| *key == "index-url")
        .map(|(_, value)| value)
        .chain(variables(INDEX_VARIABLES))
        .collect();
    if main.is_empty() {
        found.add_all(&python(&["-c", PRINT_DEFAULTS]).unwrap_or_default());
    }
    let extra = pip().filter(|(key, _)| matches!(*key, "extra-index-url" | "find-links")).map(|(_, value)| value);
    // pip prints a line break in a value as an escape.
    main.into_iter()
        .chain(extra)
        .chain(variables(EXTRA_VARIABLES))
        .for_each(|value| found.add_all(&value.replace("\\n", " ")));

    let uv = read(site.configured("UV_CONFIG_FILE", ".config/uv/uv.toml"));
    let is_index = |line: &&str| {
        line.split('=').next().is_some_and(|key| matches!(key.trim(), "url" | "index-url" | "extra-index-url"))
    };
    uv.lines().filter(is_index).for_each(|line| found.add_all(line));

    let conda = ask(site, "conda", &["config", "--show", "channel_alias", "channels", "default_channels"]);
    found.add_all(&conda.unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use super::super::tests::found;

    #[test]
    fn a_login_in_an_address_goes_to_the_gateway() {
        let uv = "[[index]]\nurl = \"http://uv.test:8080/simple\"\npublish-url = \"https://upload.test\"\n";
        assert_eq!(
            found("python", &[(".config/uv/uv.toml", uv)], &[("PIP_INDEX_URL", "https://u:p%40@m.test/simple")]),
            ["https://m.test:443", "http://uv.test:8080", "m.test:443/ Basic dTpwQA=="]
        );
    }
}
