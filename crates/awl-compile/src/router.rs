//! The one workflow that listens for every command whose strategy is `centralized`, and dispatches the one that is meant.

use awl_policy::start::{ROUTER_FILE, ROUTES, Route};
use awl_policy::{Level, Permissions, Scope, wire};
use awl_syntax::{Config, Diagnostics, Map};

use crate::actions::{Condition, Job, RunsOn, Step, TokenPermissions, Workflow};
use crate::build::MARK;
use crate::expressions::braced;
use crate::lower::{Commands, Install, triggers};
use crate::{Compiler, Error, Lock};

pub(crate) enum Router {
    /// Its path and text.
    Needed(String, String),
    Unneeded(String),
    /// A workflow that it may serve has an error. Its old lock file stays, so its old route must.
    Unknown,
}

/// What the router needs to know of one workflow.
struct Routed {
    route: Route,
    runner: Option<RunsOn>,
}

impl Compiler<'_> {
    pub(crate) fn router(&self, folder: &str) -> Result<Router, Error> {
        let mut paths = self.sources_in(folder)?;
        paths.retain(|path| self.read(path).is_some_and(|text| text.contains("centralized")));
        let routed = |Lock { policy, frontmatter, .. }| {
            Route::of(&policy.workflow.id, &policy.start.gates)
                .map(|route| Routed { route, runner: frontmatter.runs_on_slim })
        };
        let routes = self.compile_each(&paths, |compiled| {
            (!compiled.diagnostics.has_errors()).then(|| compiled.lock.and_then(routed))
        });
        let Some(routes) = routes.into_iter().collect::<Option<Vec<_>>>() else { return Ok(Router::Unknown) };
        let (routes, path) = (routes.into_iter().flatten().collect::<Vec<_>>(), format!("{folder}/{ROUTER_FILE}"));
        if routes.is_empty() {
            return Ok(Router::Unneeded(path));
        }
        let header =
            format!("{MARK} from the workflows whose commands are `centralized`. To change it, run `awl compile`.");
        Ok(Router::Needed(path, workflow(&routes, Install(self.settings.runtime.as_ref())).to_yaml(&header)))
    }
}

fn workflow(routed: &[Routed], install: Install<'_>) -> Workflow {
    let commands: Vec<_> = (routed.iter().map(|routed| &routed.route))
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

    let mut permissions = Permissions::default();
    permissions.grant(Scope::Actions, Level::Write, "start the command's workflow");
    install.grant(&mut permissions);
    let mut route = Step::script("Pass the command to its workflow", "awl route");
    route.env.set(wire::TOKEN, braced("github.token"));
    let job = Job {
        name: Some("route".to_owned().into()),
        condition: Condition::any(signs),
        runs_on: routed.iter().find_map(|routed| routed.runner.clone()).or_else(|| Some(RunsOn::label("ubuntu-slim"))),
        permissions: Some(TokenPermissions(permissions)),
        steps: vec![install.step(), route],
        ..Job::default()
    };
    let mut workflow = Workflow {
        name: "Agentic commands".into(),
        on: triggers::lower(&events, &<_>::default(), "", &mut Diagnostics::default()),
        permissions: Some(TokenPermissions::default()),
        jobs: Map::from([("route".to_owned(), job)]),
        ..Workflow::default()
    };
    install.declare(&mut workflow.env);
    let table: Vec<_> = routed.iter().map(|routed| routed.route.clone()).collect();
    workflow.env.set(ROUTES, awl_syntax::emit(&table.write()));
    workflow
}
