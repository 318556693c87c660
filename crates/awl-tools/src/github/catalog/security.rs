//! Alerts and advisories.

use awl_policy::tools::ToolGroup::{CodeQuality, CodeSecurity, Dependabot, Orgs, SecretProtection, SecurityAdvisories};

use super::DIRECTIONS;
use crate::github::read::{Read, tool};

pub(super) fn tools() -> Vec<Read> {
    let alert = |read: Read| read.in_repository().number("alertNumber!", "");
    let advisories = |read: Read| {
        read.choice("state", &["triage", "draft", "published", "closed"])
            .choice("sort", &["created", "updated", "published"])
            .choice("direction", DIRECTIONS)
            .text("after", "Where the last page ended")
    };
    vec![
        tool("list_code_scanning_alerts", &[CodeSecurity], "Lists code scanning alerts.")
            .in_repository()
            .choice("state", &["open", "closed", "dismissed", "fixed"])
            .choice("severity", &["critical", "high", "medium", "low", "warning", "note", "error"])
            .text("ref", "")
            .text("tool_name", "")
            .paged()
            .get("/repos/{owner}/{repo}/code-scanning/alerts?state&severity&ref&tool_name"),
        alert(tool("get_code_scanning_alert", &[CodeSecurity], "Reads a code scanning alert."))
            .get("/repos/{owner}/{repo}/code-scanning/alerts/{alertNumber}"),
        tool("get_code_quality_finding", &[CodeQuality], "Reads a code quality finding.")
            .in_repository()
            .number("findingNumber!", "")
            .get("/repos/{owner}/{repo}/code-quality/findings/{findingNumber}"),
        tool("list_dependabot_alerts", &[Dependabot], "Lists Dependabot alerts.")
            .in_repository()
            .choice("state", &["open", "fixed", "dismissed", "auto_dismissed"])
            .choice("severity", &["low", "medium", "high", "critical"])
            .number("perPage", "Up to 100")
            .text("after", "Where the last page ended")
            .get("/repos/{owner}/{repo}/dependabot/alerts?state&severity&after"),
        alert(tool("get_dependabot_alert", &[Dependabot], "Reads a Dependabot alert."))
            .get("/repos/{owner}/{repo}/dependabot/alerts/{alertNumber}"),
        tool("list_secret_scanning_alerts", &[SecretProtection], "Lists secret scanning alerts, without the secrets.")
            .in_repository()
            .choice("state", &["open", "resolved"])
            .text("secret_type", "")
            .choice(
                "resolution",
                &["false_positive", "wont_fix", "revoked", "pattern_edited", "pattern_deleted", "used_in_tests"],
            )
            .paged()
            .get("/repos/{owner}/{repo}/secret-scanning/alerts?state&secret_type&resolution"),
        alert(tool(
            "get_secret_scanning_alert",
            &[SecretProtection],
            "Reads a secret scanning alert, without the secret.",
        ))
        .get("/repos/{owner}/{repo}/secret-scanning/alerts/{alertNumber}"),
        advisories(
            tool("list_repository_security_advisories", &[SecurityAdvisories], "Lists a repository's advisories.")
                .in_repository(),
        )
        .get("/repos/{owner}/{repo}/security-advisories?state&sort&direction&after"),
        advisories(tool(
            "list_org_repository_security_advisories",
            &[SecurityAdvisories, Orgs],
            "Lists an organization's advisories.",
        ))
        .text("org!", "")
        .get("/orgs/{org}/security-advisories?state&sort&direction&after"),
        tool("list_global_security_advisories", &[SecurityAdvisories], "Searches GitHub's advisory database.")
            .text("ghsaId", "")
            .text("cveId", "")
            .choice("type", &["reviewed", "malware", "unreviewed"])
            .text("ecosystem", "Such as `npm`, `pip` or `rust`")
            .choice("severity", &["unknown", "low", "medium", "high", "critical"])
            .list("cwes", "")
            .text("affects", "Packages, as `name` or `name@version`")
            .flag("isWithdrawn", "")
            .text("published", "A day or a range of days")
            .text("updated", "A day or a range of days")
            .text("modified", "A day or a range of days")
            .text("after", "Where the last page ended")
            .get(
                "/advisories?ghsa_id=ghsaId&cve_id=cveId&type&ecosystem&severity&cwes&affects\
                  &is_withdrawn=isWithdrawn&published&updated&modified&after",
            ),
        tool("get_global_security_advisory", &[SecurityAdvisories], "Reads an advisory from GitHub's database.")
            .text("ghsaId!", "")
            .get("/advisories/{ghsaId}"),
    ]
}
