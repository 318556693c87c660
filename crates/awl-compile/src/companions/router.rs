//! Listens for every command whose strategy is `centralized`, and dispatches the workflow that is meant.

use awl_policy::start::ROUTES;
use awl_policy::{Level, Permissions, Scope, wire};
use awl_syntax::{Config, Diagnostics, Map};

use super::{Companion, Share};
use crate::Compiler;
use crate::actions::{Condition, Job, Step, Workflow};
use crate::expressions::braced;
use crate::lower::{Commands, triggers};

/// `None` if no workflow needs it.
pub(crate) fn text(compiler: &Compiler<'_>, shares: &[Share]) -> Option<String> {
    let routes: Vec<_> = shares.iter().filter_map(|share| share.route.clone()).collect();
    let commands: Vec<_> = (routes.iter())
        .map(|route| Commands {
            id: &route.workflow,
            slash: route.slash_command.as_ref(),
            label: route.label_command.as_ref(),
        })
        .collect();
    let mut events = Map::new();
    commands.iter().for_each(|commands| commands.listen(&mut events));
    let mut signs: Vec<Condition> = Vec::new();
    for sign in commands.iter().flat_map(|commands| events.keys().filter_map(|event| commands.may_be_in(event))) {
        signs.extend((!signs.contains(&sign)).then_some(sign));
    }
    let condition = Condition::any(signs)?;

    let mut permissions = Permissions::default();
    permissions.grant(Scope::Actions, Level::Write, "start the command's workflow");
    let mut route = Step::script("Pass the command to its workflow", "awl route");
    route.env.set(wire::TOKEN, braced("github.token"));
    let mut workflow = Workflow::default();
    workflow.env.set(ROUTES, awl_syntax::emit(&routes.write()));
    let companion = Companion {
        name: "Agentic commands",
        id: "route",
        origin: " from the workflows whose commands are `centralized`. To change it, run `awl compile`.",
        on: triggers::lower(&events, &<_>::default(), "", &mut Diagnostics::default()),
        permissions,
        steps: vec![route],
        job: Job { condition: Some(condition), runs_on: super::runner(shares), ..Job::default() },
        workflow,
    };
    Some(companion.print(compiler))
}
