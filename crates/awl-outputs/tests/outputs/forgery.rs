//! The artifact between the jobs is untrusted: even under a clean verdict, a forged one writes nothing.

use std::fs;

use awl_outputs::{Clearance, FOLDER, Handover};
use serde_json::{Value as Json, json};

use crate::bench::{Bench, ON_ISSUE};

const OUTPUTS: &str = "{add-comment: , create-pull-request: {allowed-files: ['src/*']}}";

async fn honest(outputs: &str, file: &str) -> (Bench, Json) {
    let bench = Bench::new(outputs, ON_ISSUE);
    bench.checkout("--depth 1").shell(&format!("echo benign > {file}; git add .; git commit -qm Change"));
    bench.propose("add_comment", "{body: B}").await;
    bench.propose("create_pull_request", "{title: T, body: B}").await;
    bench.handover();
    let manifest = fs::read(bench.record().join(FOLDER).join("proposals.json")).expect("it was saved");
    (bench, serde_json::from_slice(&manifest).expect("it is JSON"))
}

async fn refusal(bench: &Bench, manifest: &Json) -> String {
    fs::write(bench.record().join(FOLDER).join("proposals.json"), manifest.to_string()).expect("it is writable");
    let refusal = bench.write(&Handover::read(&bench.record()).expect("it is well formed"), &Clearance::Clean).await;
    assert_eq!(bench.twin.writes().len(), 0);
    bench.plain(&refusal.expect_err("it is forged").to_string())
}

#[tokio::test]
async fn extra_items_other_targets_and_swapped_patches_write_nothing() {
    let (bench, manifest) = honest(OUTPUTS, "src/lib.rs").await;
    let (mut refusals, digest) = (Vec::new(), bench.handover().digest().to_owned());
    let extra = |tool: &str| {
        let mut forged = manifest.clone();
        forged["proposals"].as_array_mut().unwrap().push(json!({ "tool": tool, "arguments": { "body": "Extra." } }));
        forged
    };
    let changed = |index: usize, key: &str, value: Json| {
        let mut forged = manifest.clone();
        forged["proposals"][index][key] = value;
        forged
    };
    let (other, other_manifest) = honest("{add-comment: , create-pull-request: }", "Makefile").await;
    let swapped = other_manifest["proposals"][1]["attachment"].clone();
    let objects = swapped["change"]["objects"].as_str().unwrap();
    fs::copy(other.record().join(FOLDER).join(objects), bench.record().join(FOLDER).join(objects)).unwrap();
    for forged in [
        extra("add_comment"),
        extra("close_issue"),
        changed(0, "arguments", json!({ "body": "B", "item_number": 8 })),
        changed(0, "arguments", json!({ "body": "B", "item_number": "octo/other#7" })),
        changed(0, "attachment", swapped.clone()),
        changed(1, "attachment", swapped.clone()),
        changed(1, "attachment", Json::Null),
    ] {
        refusals.push(refusal(&bench, &forged).await);
        assert_ne!(Handover::read(&bench.record()).unwrap().digest(), digest);
    }

    let path =
        bench.record().join(FOLDER).join(manifest["proposals"][1]["attachment"]["change"]["objects"].as_str().unwrap());
    let mut objects = fs::read(&path).unwrap();
    let at = objects.windows(6).position(|bytes| bytes == b"benign").unwrap();
    objects[at..at + 6].copy_from_slice(b"wicked");
    fs::write(path, objects).unwrap();
    refusals.push(refusal(&bench, &manifest).await);
    insta::assert_snapshot!(refusals.join("\n"), @r#"
    proposal 3 breaks the Policy: this run has used its 1 allowed call(s) of `add_comment`; those stand, and no more can be made
    proposal 3 breaks the Policy: this workflow has no output "close_issue"; it has `add_comment`, `create_pull_request`, `noop`, `missing_tool`, `missing_data`, `report_incomplete`
    proposal 1 breaks the Policy: this output acts only on #7, not on #8; leave `item_number` out
    proposal 1 breaks the Policy: `octo/other` is not an allowed repository; use `octo/demo`
    proposal 1 breaks the Policy: `add_comment` takes no files
    proposal 2 breaks the Policy: `Makefile` may not be changed, only `src/*`; rewrite your commits without that, and call again
    proposal 2 breaks the Policy: the proposal came without its files
    proposal 2 breaks the Policy: the git object … is missing from the change
    "#);
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_among_the_proposals_is_not_followed() {
    let bench = Bench::new("add-comment:", ON_ISSUE);
    bench.handover();
    std::os::unix::fs::symlink("proposals.json", bench.record().join(FOLDER).join("link")).unwrap();
    assert_eq!(
        Handover::read(&bench.record()).unwrap_err().to_string(),
        "the proposals hold \"link\", which is not a plain file"
    );
}

#[tokio::test]
async fn a_secret_in_a_call_is_masked_in_the_artifact_and_still_found() {
    let (bench, token) =
        (Bench::new("add-comment: {max: 2}", ON_ISSUE), format!("ghp_{}", "Q7WZ2KD9XM4TB6RJ3".repeat(3)));
    bench.propose("add_comment", &format!("{{body: {token}}}")).await;
    bench.propose("add_comment", &format!("{{body: {}}}", token.replace('_', "\u{200b}_"))).await;
    let review = bench.handover().review(&bench.run.outputs, &awl_text::Redactor::default()).unwrap();
    assert_eq!(review.findings().len(), 2, "{review:?}");
    assert!(!fs::read_to_string(bench.record().join(FOLDER).join("proposals.json")).unwrap().contains(&token));
}
