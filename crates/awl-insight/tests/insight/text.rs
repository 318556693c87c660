//! What a run wrote stays text wherever it is shown.

use awl_insight::WorkflowTools;
use awl_insight::reports::audit::Audit;
use awl_insight::reports::logs::Logs;
use awl_policy::{Stage, Toolset};
use awl_record::events::engine::EngineEvent;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::fixture::{Made, REPO, Site, plain};

const HOSTILE: &str = "=HYPERLINK(1);+2 </pre></summary>\"'><script>alert(1)</script><img src=//a.example> ![i](//a.example) \
    [l](//a.example) @octo #1 https://a.example | \u{1b}]0;title\u{7} \u{202e}\r\n```\n::error::x\n# heading";

fn hostile_run() -> Made {
    let made = json!({"title": HOSTILE, "html_url": "javascript:alert(1)"});
    let run = Made::new(1).calling(HOSTILE, json!({"command": HOSTILE}), HOSTILE).applying(HOSTILE, &made);
    run.with(Stage::Agent, EngineEvent::Message { text: HOSTILE.into() }).failing(HOSTILE)
}

#[test]
fn in_the_terminal() {
    let text = plain(&Audit::new(&hostile_run().evidence()).document());
    assert!(text.contains("alert(1)") && !text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'));
    assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
}

#[test]
fn in_markdown() {
    let markdown = Audit::new(&hostile_run().evidence()).document().to_markdown();
    let (mut in_code, mut prose) = (false, String::new());
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::Html(_) => panic!("{event:?} in {markdown}"),
            Event::InlineHtml(html) => prose.push_str(if &*html == "<!---->" { "·" } else { panic!("{html}") }),
            Event::Start(tag) => in_code = matches!(tag, Tag::CodeBlock(_)),
            Event::Text(text) if !in_code => prose.push_str(&text),
            _ => {}
        }
    }
    assert!(prose.contains("<script>") && ["@octo", "#1", "://"].iter().all(|live| !prose.contains(live)), "{prose}");
}

#[test]
fn in_the_page() {
    let page = Audit::new(&hostile_run().evidence()).document().to_html();
    assert!(
        page.contains("&lt;script&gt;")
            && ["<script", "<img", "href=\"javascript"].iter().all(|live| !page.contains(live))
    );
}

#[test]
fn in_a_spreadsheet() {
    let mut csv = Vec::new();
    Logs::new(vec![hostile_run().summary()]).write_csv(&mut csv).unwrap();
    let rows: Vec<_> = csv::Reader::from_reader(&csv[..]).records().map(Result::unwrap).collect();
    let reason = rows[0].iter().find(|cell| cell.contains("HYPERLINK")).unwrap();
    assert!(rows.len() == 1 && reason.starts_with("'=HYPERLINK(1);'+2"), "{reason}");
}

#[tokio::test]
async fn an_agent_behind_the_integrity_filter_gets_figures_but_no_text() {
    let site = Site::new("{}");
    let run = Made::new(1)
        .calling("shell", json!({"command": "MARKER"}), "MARKER")
        .applying("add_comment", &json!({"title": "MARKER"}));
    site.add(&run.with(Stage::Agent, EngineEvent::Message { text: "MARKER".into() }).failing("MARKER").on_github());
    for shows_text in [false, true] {
        let tools = WorkflowTools::new(site.history.clone(), REPO, shows_text);
        for (tool, arguments) in [("logs", json!({"max_tokens": 9})), ("audit", json!({"run_id_or_url": 1}))] {
            let reply = tools.call(tool, arguments).await;
            assert!(reply.ok && reply.text.contains("\"credits\":3.0"), "{}", reply.text);
            assert_eq!(reply.text.contains("MARKER"), shows_text, "{}", reply.text);
        }
        assert!(tools.call("status", json!({})).await.text.contains("\"conclusion\":\"failure\""));
        assert!(
            !tools.call("audit", json!({"run_ids_or_urls": ["https://github.com/octo/other/actions/runs/1"]})).await.ok
        );
    }
}
