//! Maven. Gradle's default repository is the same one.

use std::fs::{self, File};
use std::io::Read;

use super::{Registries, Site, addresses, basic, fill, read};

const DEFAULT_MODEL: &str = "org/apache/maven/model/pom-4.0.0.xml";

pub(super) fn discover(site: &Site, found: &mut Registries) {
    let installed = site
        .search_path()
        .filter(|folder| !folder.starts_with(&site.workspace))
        .find_map(|folder| folder.join("mvn").canonicalize().ok());
    let installed = installed.as_deref().and_then(|program| program.parent()?.parent());
    let settings =
        [site.in_home(".m2/settings.xml"), installed.map(|folder| folder.join("conf/settings.xml"))].map(read).concat();
    let settings = without_comments(&settings);
    let value = |block: &str, name: &str| elements(block, name).next().map(|text| unescape(site, text));

    let replaces_central = |mirror: &str| {
        value(mirror, "mirrorOf")
            .is_some_and(|of| of.split(',').any(|id| matches!(id.trim(), "*" | "central" | "external:*")))
    };
    let default =
        if elements(&settings, "mirror").any(replaces_central) { None } else { installed.and_then(default_model) };
    let text = settings.clone() + &without_comments(&default.unwrap_or_default());
    let sources = ["mirror", "repository", "pluginRepository"].into_iter().flat_map(|kind| elements(&text, kind));
    for source in sources.filter(|source| value(source, "blocked").as_deref() != Some("true")) {
        let Some(url) = value(source, "url").and_then(|url| addresses(&url).next()) else { continue };
        found.add(&url);
        let server = elements(&settings, "server").find(|server| value(server, "id") == value(source, "id"));
        if let Some((user, password)) =
            server.and_then(|server| value(server, "username").zip(value(server, "password")))
        {
            found.log_in(&url, basic(&user, &password));
        }
    }
}

/// The model that every project inherits, which names the default repository.
fn default_model(installed: &std::path::Path) -> Option<String> {
    let mut jars = fs::read_dir(installed.join("lib")).ok()?.flatten();
    let jar = jars.find(|jar| jar.file_name().to_string_lossy().starts_with("maven-model-builder"))?;
    let mut model = String::new();
    zip::ZipArchive::new(File::open(jar.path()).ok()?)
        .ok()?
        .by_name(DEFAULT_MODEL)
        .ok()?
        .read_to_string(&mut model)
        .ok()?;
    Some(model)
}

/// The contents of each `<name>`. These elements have no attributes and do not nest.
fn elements<'a>(xml: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let close = format!("</{name}>");
    let contents: Vec<_> =
        xml.split(&format!("<{name}>")).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0)).collect();
    contents.into_iter()
}

fn without_comments(xml: &str) -> String {
    let mut pieces = xml.split("<!--");
    pieces.next().into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("-->")?.1))).collect()
}

fn unescape(site: &Site, text: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    let text =
        entities.iter().fold(text.trim().to_owned(), |text, (entity, character)| text.replace(entity, character));
    fill(&text, |name| site.env.get(name.strip_prefix("env.")?))
}

#[cfg(test)]
mod tests {
    use super::super::tests::found;

    #[test]
    fn a_mirror_gets_the_login_of_its_server() {
        let settings = "<settings xmlns=\"http://schema.test\"><!-- <mirror><url>https://old.test</url></mirror> -->
            <mirrors><mirror><id>co</id><mirrorOf>*</mirrorOf><url> https://m.test/maven </url></mirror></mirrors>
            <servers><server><id>co</id><username>u</username><password>${env.P}</password></server></servers></settings>";
        assert_eq!(
            found("java", &[(".m2/settings.xml", settings)], &[("P", "p")]),
            ["https://m.test:443", "m.test:443/maven/ Basic dTpw"]
        );
    }
}
