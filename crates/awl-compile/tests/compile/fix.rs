use awl_compile::fix::fix;
use insta::assert_snapshot;

use crate::harness::{MAIN, Repository, meaning};

const OLD: &str = "---
on:
  command: help   # Ask away.
# Only us.
roles: [admin]
timeout_minutes: 5
permissions: read-all
features:
  copilot-requests: true
rate-limit: {max: 2}
max-effective-tokens: 5M
safe-outputs:
  add-comment:
    # No longer needed.
    discussion: true
    max: 2
---
Answer ${{ needs.activation.outputs.text }}.
";

#[test]
fn comments_and_layout_stay() {
    assert_snapshot!(fix(OLD, &[]).unwrap().text, @r"
    ---
    on:
      slash_command: help   # Ask away.
      # Only us.
      roles: [admin]
    timeout-minutes: 5
    permissions:
      all: read
      copilot-requests: write
    features:
    user-rate-limit: {max-runs-per-window: 2}
    max-ai-credits: 500
    safe-outputs:
      add-comment:
        max: 2
    ---
    Answer ${{ steps.sanitized.outputs.text }}.
    ");
}

#[test]
fn fixed_text_compiles_to_the_same_lock_file_with_no_warning() {
    let fixed = fix(OLD, &[]).unwrap().text;
    let [old, new] = [OLD, &fixed].map(|text| Repository::default().file(MAIN, text));
    assert_eq!(meaning(&old.lock()), meaning(&new.lock()));
    assert!(old.messages().contains("Warning[renamed]"));
    assert_eq!(new.messages(), "");
    assert!(fix(&fixed, &[]).unwrap().fixes.is_empty());
}

#[test]
fn a_codemod_can_be_left_out() {
    assert!(fix(OLD, &["roles".into()]).unwrap().text.contains("\nroles: [admin]"));
}
