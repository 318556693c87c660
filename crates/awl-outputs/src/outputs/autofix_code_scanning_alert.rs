//! `autofix-code-scanning-alert`: asks GitHub for a fix to an alert. Its API takes no fix from outside, so the agent's
//! own is only kept in the run record.

use super::prelude::*;

#[derive(Clone, Debug, Config)]
pub(crate) struct AutofixCodeScanningAlert {}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    alert_number: u32,
    #[config(required)]
    fix_description: String,
    fix_code: Option<String>,
}

pub(crate) struct Write {
    alert: u32,
    suggestion: String,
}

impl Output for AutofixCodeScanningAlert {
    const SPEC: Spec = Spec::new(10);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Ask GitHub to make a fix for a code scanning alert. Your own fix is only recorded.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::SecurityEvents);
        needs.read(Scope::Actions);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let description = check.text("fix_description", &arguments.fix_description)?;
        let code =
            check.optional_text("fix_code", arguments.fix_code.map(|code| awl_text::fenced(&code)).as_deref())?;
        Ok(Write {
            alert: arguments.alert_number,
            suggestion: format!("{description}\n\n{}", code.unwrap_or_default()),
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("ask for a fix to alert {}", write.alert)).with(Some(write.suggestion.trim_end()))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let context = &writer.run().context;
        let route = || route!("/repos/{repo}/code-scanning/alerts/{number}/autofix", context.repository, write.alert);
        let is_asked = || async { Ok(writer.github().get(route()).optional::<Json>().await?.is_some()) };
        writer.converge(is_asked, || writer.github().post(route())).await?;
        writer.made(
            None,
            &format!("{}/{}/security/code-scanning/{}", context.server_url, context.repository, write.alert),
        );
        Ok(())
    }
}
