use serde_json::json;

use super::*;

fn gates(json: serde_json::Value) -> Gates {
    Gates::from_json(&json).unwrap()
}

#[test]
fn any_whitespace_ends_a_command() {
    let command = gates(json!({"slash_command": ["fix", "run-*"]})).slash_command.unwrap();
    let matched = |text| command.matched("id", Place::IssueComment, text);
    for text in ["/fix", "/fix it", "/fix\r\nit", "/fix\tit", "\n /fix\u{a0}it"] {
        assert_eq!(matched(text), Some("fix"), "{text:?}");
    }
    assert_eq!(matched("/run-tests now"), Some("run-tests"));
    assert_eq!(["/fixes", "/fix.", "please /fix", "`/fix`", "/id", "/run-$(x)", "/"].map(matched), [None; 7]);
}

#[test]
fn a_command_is_named_after_its_workflow_and_keeps_to_its_places() {
    let command = gates(json!({"slash_command": {"events": "issue_comment"}})).slash_command.unwrap();
    assert_eq!(command.matched("triage", Place::IssueComment, "/triage"), Some("triage"));
    assert_eq!(command.matched("triage", Place::PullRequestComment, "/triage"), None);
}

#[test]
fn reactions_are_read_as_yaml_gives_them() {
    for (written, emoji) in [
        (json!(1), Emoji::ThumbsUp),
        (json!(-1), Emoji::ThumbsDown),
        (json!("+1"), Emoji::ThumbsUp),
        (json!("-1"), Emoji::ThumbsDown),
    ] {
        let read = gates(json!({"reaction": written}));
        assert_eq!(Gates::try_from_node(&read.write()).unwrap().reaction_on(SubjectKind::Issue), Some(emoji));
    }
    let quiet = gates(json!({"slash_command": "a", "reaction": "none", "status-comment": false}));
    let quiet = Gates::try_from_node(&quiet.write()).unwrap();
    assert_eq!((quiet.reaction_on(SubjectKind::Issue), quiet.reports_status_on(SubjectKind::Issue)), (None, false));
}

#[test]
fn deadlines_take_every_documented_form() {
    let compiled = "2030-05-01T00:00:00Z".parse().unwrap();
    let deadline = |text: &str| text.parse::<StopAfter>().map(|stop| stop.deadline(compiled).to_string());
    let forms = [
        "2030-06-01",
        "06/01/2030",
        "June 1 2030",
        "Jun 1, 2030",
        "1st June 2030",
        "2030-06-01 00:00:00",
        "2030-06-01T02:00:00+02:00",
        "+1mo",
        "+4w2d23h60m",
    ];
    for text in forms {
        assert_eq!(deadline(text).as_deref(), Ok("2030-06-01T00:00:00Z"), "{text}");
    }
    assert_eq!(deadline("25/12/2030 15:30").as_deref(), Ok("2030-12-25T15:30:00Z"));
    assert!(["+30m", "soon", "2030-13-01", "+", "1/2/30"].iter().all(|text| deadline(text).is_err()));
}

#[test]
fn only_frontmatter_makes_a_lock_file_stale() {
    let digest = |text| Sources::new([("a.md", text)]).digest;
    assert_eq!(digest("---\non: push\n---\nOne"), digest("\u{feff}---\r\non: push\r\n---\r\nTwo"));
    assert_eq!(digest("---\na: &x [1]\nb: *x\n---\n"), digest("---\n# Note\na:  \n  - 1\n\nb: [1]\n---\n"));
    assert_ne!(digest("---\non: push\n---\nOne"), digest("---\non: fork\n---\nOne"));
}
