//! Every command and flag of gh-aw works, has no effect for a stated reason, or is refused by name.

#[path = "../../src/gh_aw/table.rs"]
mod table;

use std::path::Path;

use self::table::{Flags, NO_EFFECT, REFUSED, REFUSED_COMMANDS};
use crate::harness::Project;

const INSTALLING: &str = "append dir engine no-gitattributes no-security-scanner no-stop-after stop-after";

/// gh-aw's commands, each with the long names of its flags.
const GH_AW: &[(&str, &[&str])] = &[
    ("add", &[INSTALLING, "auto-merge create-pull-request disable-security-scanner force name pr"]),
    ("add-wizard", &[INSTALLING, "no-config no-secret skip-secret"]),
    ("audit", &["artifacts experiment format group json models output parse repo stdin variant"]),
    (
        "compile",
        &[
            "action-mode action-tag actionlint actions-repo allow-action-refs approve dependabot dir dry-run engine",
            "environment fail-fast fix force force-refresh-action-pins gh-aw-ref ghes grant grype json logical-repo models",
            "no-check-update no-emit no-lint no-logo poutine purge refresh-stop-time require-self-hosted-runners",
            "runner-guard schedule-seed shellcheck show-all staged stats strict syft trial validate validate-images watch",
            "yamllint zizmor",
        ],
    ),
    ("completion", &[]),
    ("deploy", &[INSTALLING, "cool-down force name org repo repos yes"]),
    ("disable", &["repo"]),
    ("doctor", &["dir json repo require-owner-type"]),
    ("domains", &["json"]),
    ("enable", &["repo"]),
    ("env get", &["enterprise org repo scope"]),
    ("env update", &["dry-run enterprise org repo scope visibility yes"]),
    ("experiments analyze", &["json outcome repo"]),
    ("experiments list", &["json repo"]),
    ("fix", &["dir disable-codemod list-codemods write"]),
    ("forecast", &["concurrency days eval json period repo sample timeout"]),
    ("health", &["days end-date json repo start-date threshold timeout"]),
    ("init", &["auto-merge codespaces completions create-pull-request engine no-agent no-mcp no-skill pr"]),
    ("json-schema", &[]),
    ("list", &["banner dir json label path repo stale verbose"]),
    (
        "logs",
        &[
            "after-run-id artifacts audit before-run-id cache-before count end-date engine episodes evals",
            "filtered-integrity firewall format graders json last max-storage no-firewall no-staged outcomes outcomes-dir",
            "output parse ref repo safe-output start-date stdin summary-file timeout tool-graph train",
        ],
    ),
    ("mcp add", &["registry tool-id transport"]),
    ("mcp inspect", &["check-secrets inspector server tool"]),
    ("mcp list", &[]),
    ("mcp list-tools", &["server"]),
    ("mcp-server", &["allow-write-tools cmd port validate-actor"]),
    ("new", &["engine force interactive"]),
    ("outcomes", &["json outcomes-dir output repo"]),
    ("remove", &["dir keep-orphans no-remove-orphans"]),
    ("run", &["approve auto-merge-prs dry-run enable-if-needed engine json push raw-field ref repeat repo"]),
    ("secrets bootstrap", &["engine non-interactive repo"]),
    ("secrets set", &["api-url repo value value-from-env"]),
    ("status", &["json label ref repo"]),
    (
        "trial",
        &[
            "append auto-merge-prs clone-repo delete-host-repo-after dry-run engine force-delete-host-repo-before",
            "host-repo json logical-repo repeat timeout trigger-context yes",
        ],
    ),
    (
        "update",
        &[
            "approve auto-merge cool-down create-issue dir disable-release-bump engine force major no-compile no-merge",
            "no-redirect no-release-bump no-stop-after org pr repo repos stop-after yes",
        ],
    ),
    (
        "upgrade",
        &[
            "approve audit auto-merge create-issue dir disable-codemod json no-actions no-compile no-fix org pr",
            "pre-releases repo repos",
        ],
    ),
    ("validate", &["allow-action-refs dir engine fail-fast json no-check-update stats strict validate-images"]),
    ("version", &[]),
];

/// What awl says of a flag. One `--help` may become its value, and the other keeps the command from running.
fn answer(project: &Project, command: &str, flag: &str) -> String {
    project.awl(&command.split(' ').chain([flag, "--help", "--help"]).collect::<Vec<_>>()).stderr
}

#[test]
fn none_is_unknown() {
    let (project, mut unknown) = (Project::empty(), Vec::new());
    for (command, flags) in GH_AW {
        for flag in flags.iter().flat_map(|line| line.split(' ')).chain(["help"]) {
            let said = answer(&project, command, &format!("--{flag}"));
            unknown.extend(
                (said.contains("unexpected") || said.contains("unrecognized")).then(|| format!("{command} --{flag}")),
            );
        }
    }
    assert_eq!(unknown, [""; 0]);
}

#[test]
fn a_flag_with_no_effect_is_left_out_with_its_value_and_a_refusal_is_wrong_usage() {
    let project = Project::with_workflow("---\non: push\n---\nWork.\n");
    let ran = project.awl(&["-v", "compile", "--action-tag", "v1", "--action-mode=dev", "job", "--offline"]).success();
    assert_eq!(ran.stderr.matches("has no effect").count(), 3, "{ran}");
    insta::assert_snapshot!(project.awl(&["lint"]), @r"
    exit 2
    --- stdout
    --- stderr
    error: awl does not have gh-aw's `lint`: use `awl validate --actionlint`
    ");
}

#[test]
fn the_reference_page_says_what_awl_does() {
    let project = Project::empty();
    let quoted =
        |names: &mut dyn Iterator<Item = &str>| names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let rows = |table: &[Flags]| -> String {
        let row = |Flags { commands, flags, reason }: &Flags| {
            let flags = || flags.split(' ').map(|flag| flag.trim_end_matches('='));
            for (command, flag) in commands.split(", ").flat_map(|command| flags().map(move |flag| (command, flag))) {
                let command = command.replace('*', "list");
                assert!(
                    answer(&project, &command, flag).contains(reason),
                    "{command} {flag} no longer belongs in the table"
                );
            }
            format!(
                "| {} | {} | {reason} |\n",
                quoted(&mut commands.split(", ")).replace("`*`", "Any"),
                quoted(&mut flags())
            )
        };
        table.iter().map(row).collect()
    };
    let page = format!(
        "<!-- Generated: AWL_UPDATE_DOCS=1 cargo test -p gh-awl gh_aw -->\n\n# gh-aw's commands in awl\n\n\
        These have the same names, and take gh-aw's flags but for those below: {}.\n\n\
        ## Commands that are refused\n\n| Command | Instead |\n|---|---|\n{}\n\
        ## Flags that are refused\n\n| Command | Flags | Instead |\n|---|---|---|\n{}\n\
        ## Flags that have no effect\n\nEach draws a warning.\n\n| Command | Flags | Because |\n|---|---|---|\n{}",
        quoted(&mut GH_AW.iter().map(|(command, _)| *command)),
        REFUSED_COMMANDS.iter().map(|(command, instead)| format!("| `{command}` | {instead} |\n")).collect::<String>(),
        rows(REFUSED),
        rows(NO_EFFECT),
    );
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference/commands.md");
    if std::env::var_os("AWL_UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "stale: AWL_UPDATE_DOCS=1 cargo test -p gh-awl gh_aw");
}
