//! Our evaluator agrees with GitHub's own, `@actions/expressions`, on seeded random expressions.

use std::fs;

use anyhow::{Result, ensure};
use awl_syntax::expr::{Expression, Scope};
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{process::Run, project, rig::Rig};

pub(super) const TOOLS: &[&str] = &["node", "workflow-parser"];

const CASES: usize = 20_000;
const LITERALS: &str = "null true false 0 1 -1 2 1.5 0x10 1e3 '' 'a' 'A' 'ab' 'é' 'É' '0' '1' '0x10' '1.50' 'true' 'null' \
    'name' '{0}' '{{{0}}}{1}' '{' '[1,[2]]' '{\"a\":1}' ','";
const PATHS: &str =
    "a a.text a.TEXT a.list a.list.* a.list.*.name a.list[1] a.map a.map.* a.*.* a.missing a.missing.* a.empty";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let list = json!([{"name": "Ab"}, 1, {"name": null}, ["a"], ""]);
    let contexts = json!({"a": {"text": " 1 ", "list": list, "map": {"name": "a", "b": false}, "empty": []}});
    let mut rng = Rng::with_seed(6);
    let expressions: Vec<_> = (0..CASES).map(|_| expression(&mut rng, 3)).collect();
    let (cases, bundle) = (rig.work.join("cases.json"), rig.work.join("evaluate.cjs"));
    fs::write(&cases, json!({"contexts": contexts.to_string(), "expressions": expressions}).to_string())?;
    Command::new("esbuild")
        .arg(project::root().join("xtask/scripts/evaluate-expressions.ts"))
        .args(["--bundle", "--platform=node", "--format=cjs", &format!("--outfile={}", bundle.display())])
        .env("NODE_PATH", rig.tool("workflow-parser")?.join("node_modules"))
        .succeed()
        .await?;
    let theirs: Vec<Value> = serde_json::from_str(&Command::new("node").arg(bundle).arg(cases).finish().await?.stdout)?;
    ensure!(theirs.iter().filter(|result| !result.is_null()).count() > CASES / 2, "too few have a value");

    let mut differences: Vec<_> = (expressions.iter().zip(theirs))
        .filter_map(|(source, theirs)| {
            let ours = Expression::parse(source).and_then(|parsed| parsed.evaluate(&Scope::new(&contexts)));
            let ours = ours.map_or(Value::Null, |value| json!({"value": value}));
            // That package evaluates every argument first, so it fails on a branch that `case()` does not take.
            let is_eager = theirs.is_null() && source.contains("case(");
            (ours != theirs && !is_eager).then(|| format!("{source}: ours {ours}, GitHub's {theirs}"))
        })
        .collect();
    differences.sort_by_key(String::len);
    let shortest = differences[..differences.len().min(30)].join("\n");
    ensure!(differences.is_empty(), "{} differ, such as\n{shortest}", differences.len());
    Ok(())
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    let pick = |rng: &mut Rng, words: &'static str| {
        rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap_or_default()
    };
    if depth == 0 || rng.u8(..4) == 0 {
        let words = if rng.bool() { LITERALS } else { PATHS };
        return pick(rng, words).to_owned();
    }
    let [a, b, c] = [(); 3].map(|()| expression(rng, depth - 1));
    match rng.u8(..9) {
        0..=2 => format!("{a} {} {b}", pick(rng, "== != < <= > >= && ||")),
        3 => format!("!({a})"),
        4 => format!("{}({a}, {b})", pick(rng, "contains startsWith endsWith join")),
        5 => format!("{}({a})", pick(rng, "toJSON fromJSON join")),
        6 => format!("format({a}, {b}, {c})"),
        7 => format!("case(!({a}), {b}, {c})"),
        _ => format!("({a})[{b}]"),
    }
}
