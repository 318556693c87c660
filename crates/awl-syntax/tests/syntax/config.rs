use awl_syntax::{Config, Credential, Map, Node, OneOrMany, Setting, Toggle, Variable, emit};
use serde_json::json;

use crate::yaml::read;

#[derive(Debug, Config)]
struct Job {
    /// What it is called.
    #[config(required)]
    name: String,
    #[config(flatten)]
    limits: Limits,
    #[config(alias = "label")]
    labels: Setting<OneOrMany<String>>,
    engine: Option<Engine>,
    cache: Toggle<Limits>,
    target: Option<Target>,
    token: Option<Credential>,
}

#[derive(Debug, Config)]
struct Limits {
    #[config(default = 5.into())]
    max_turns: Setting<u32>,
}

#[derive(Debug, Config)]
struct Engine {
    #[config(shorthand, default = "builtin")]
    id: String,
    #[config(rest)]
    options: Map<bool>,
}

#[derive(Debug, PartialEq, Config)]
enum Target {
    Triggering,
    #[config(rename = "*")]
    Any,
    Number(u64),
}

fn job(text: &str) -> Job {
    Job::try_from_node(&read(text).0.unwrap()).unwrap()
}

#[test]
fn defaults_are_filled_in_and_left_out_again() {
    let read = job("name: 3.10\nengine:\ncache:\nlabel: bug\ntarget: 7\nmax-turns: 5\n");
    assert_eq!((*read.limits.max_turns, read.target.as_ref()), (5, Some(&Target::Number(7))));
    assert_eq!(emit(&read.write()), "name: \"3.10\"\nlabels: [bug]\nengine: {}\ncache: true\ntarget: 7\n");
}

#[test]
fn a_shorthand_and_other_keys_come_back() {
    for text in ["name: a\nengine: claude\n", "name: a\nengine:\n  id: claude\n  fast: true\n"] {
        assert_eq!(emit(&job(text).write()), text);
    }
}

#[test]
fn every_mistake_is_reported() {
    let (node, sources, mut diagnostics) =
        read("max_turn: 3\ncache: {max-turns: many}\ntarget: all\nlabel: a\nlabels: b\n");
    assert!(Job::from_node(&node.unwrap(), &mut diagnostics).is_none());
    diagnostics.sort();
    insta::assert_snapshot!(diagnostics.render(&sources, false), @r"
    error[unknown-key]: unknown key `max_turn`
     --> file.yml:1:1
      |
    1 | max_turn: 3
      | ^^^^^^^^
      |
      = help: did you mean `max-turns`?

    error[missing-key]: `name` is missing
     --> file.yml:1:1
      |
    1 | max_turn: 3
      | ^^^^^^^^^^^
      |
      = help: add it, as text

    error[invalid-value]: `cache.max-turns` must be a whole number, 0 or more, but is `many`
     --> file.yml:2:20
      |
    2 | cache: {max-turns: many}
      |                    ^^^^
      |
      = help: write a whole number, 0 or more

    error[invalid-value]: `target` must be `triggering`, `*` or a whole number, 0 or more, but is `all`
     --> file.yml:3:9
      |
    3 | target: all
      |         ^^^
      |
      = help: write `triggering`, `*` or a whole number, 0 or more

    error[duplicate-key]: `label` and `labels` are the same setting
     --> file.yml:5:1
      |
    5 | labels: b
      | ^^^^^^
      |
      = help: keep `labels`
    ");
}

#[test]
fn a_number_in_json_is_not_text() {
    let error = Job::from_json(&json!({"name": 7})).unwrap_err();
    assert_eq!(error.to_string(), "`name` must be text, but is `7`; write text");
}

#[test]
fn a_variable_fills_one_typed_field() {
    let filled = |key: &str, text: Option<&str>| {
        let variable = Variable { name: "V".into(), secret: key == "token", text: text.map(Into::into) };
        Job::try_from_node(&Node::map([("name", Node::from("a")), (key, variable.into())]))
    };
    assert_eq!(*filled("max-turns", Some("9")).unwrap().limits.max_turns, 9);
    assert_eq!(*filled("max-turns", Some("")).unwrap().limits.max_turns, 5);
    assert_eq!(filled("labels", Some("a, b\nc")).unwrap().labels.0, ["a", "b", "c"]);
    assert_eq!(filled("labels", Some(r#"["a, b"]"#)).unwrap().labels.0, ["a, b"]);
    assert!(filled("max-turns", Some("${{ 1 }}")).is_err(), "a value is never an expression");
    assert!(filled("labels", None).is_err(), "a limit that did not arrive is not a default");
    assert_eq!(filled("token", None).unwrap().token.unwrap().expose(), None);
    assert_eq!(emit(&filled("token", Some("hidden")).unwrap().write()), "name: a\ntoken: !secret V\n");
}

#[test]
fn the_schema_follows_the_type() {
    let schema = Job::schema();
    assert_eq!(schema["required"], json!(["name"]));
    assert_eq!(schema["properties"]["name"], json!({"type": "string", "description": "What it is called."}));
    assert_eq!(schema["properties"]["max-turns"]["default"], 5);
    let target = json!([{"type": "string", "enum": ["triggering", "*"]}, {"type": "integer"}]);
    assert_eq!(schema["properties"]["target"]["anyOf"], target);
}
