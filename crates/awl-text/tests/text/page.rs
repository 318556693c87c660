//! What comrak, a port of GitHub's renderer, makes of a text.

use std::sync::LazyLock;

use comrak::nodes::NodeValue;
use comrak::{Arena, Options};
use regex::Regex;
use url::Url;

use crate::HOST;

fn options() -> Options<'static> {
    let mut options = Options::default();
    let extension = &mut options.extension;
    (extension.autolink, extension.table, extension.strikethrough, extension.footnotes) = (true, true, true, true);
    options.render.r#unsafe = true;
    options
}

/// The content of each code block and code span.
pub(crate) fn code(markdown: &str) -> Vec<String> {
    let arena = Arena::new();
    let nodes = comrak::parse_document(&arena, markdown, &options()).descendants();
    let literal = |value: &NodeValue| match value {
        NodeValue::Code(span) => Some(span.literal.clone()),
        NodeValue::CodeBlock(block) => Some(block.literal.clone()),
        _ => None,
    };
    nodes.filter_map(|node| literal(&node.data.borrow().value)).collect()
}

/// The first thing on the rendered page that would act, lead away or hide. Some of GitHub's views have no footnotes.
pub(crate) fn live_part(markdown: &str) -> Option<String> {
    [true, false].into_iter().find_map(|footnotes| {
        let mut options = options();
        options.extension.footnotes = footnotes;
        live_under(&options, markdown)
    })
}

fn live_under(options: &Options<'_>, markdown: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"<(/?)([A-Za-z][A-Za-z0-9]*)([^>]*)>",
            r#"(?i)\s(?:href|src|srcset)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#,
            r"(?i)(^|[^a-z0-9])(@|&#64;|&commat;)[a-z0-9]|\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+#\d",
            r#"(?i)<!--|<\?|<(script|style|textarea|iframe|form)|<[a-z][^>"]*\s(on[a-z]+|title|style)\s*="#,
            r"\A\s*/[a-z]|[\p{Cf}\p{Cc}--[\n\t\r]]",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [tag, address, trigger, unsafe_html, in_source] = &*PATTERNS;
    // GitHub's parser ends the last line itself.
    let html = comrak::markdown_to_html(&format!("{markdown}\n"), options);
    if let Some(found) = in_source.find(markdown).or_else(|| unsafe_html.find(&html)) {
        return Some(found.as_str().to_owned());
    }
    let base = Url::parse(&format!("https://{HOST}/")).unwrap();
    let (mut inert, mut copied) = (0_usize, 0);
    for found in tag.captures_iter(&format!("{html}<end>")) {
        let whole = found.get_match();
        if let Some(live) = trigger.find(&html[copied..whole.start()]).filter(|_| inert == 0) {
            return Some(live.as_str().to_owned());
        }
        copied = whole.end();
        // GitHub links no mention in these.
        if matches!(&found[2], "code" | "pre" | "a") {
            inert = if found[1].is_empty() { inert + 1 } else { inert.saturating_sub(1) };
        }
        for target in address.captures_iter(&found[3]) {
            let target = target.iter().skip(1).flatten().next().unwrap().as_str();
            let leads_away =
                |url: Url| url.scheme() != "mailto" && (url.scheme(), url.host_str()) != ("https", Some(HOST));
            if base.join(target).is_ok_and(leads_away) {
                return Some(target.to_owned());
            }
        }
    }
    None
}
