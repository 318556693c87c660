//! The repositories in the agent's workspace.

use awl_policy::wire::prepare::list;
use awl_policy::{GitHubApp, Stage, wire};
use awl_syntax::{Config, Diagnostics, Node, Setting};

use super::{Plan, stages};
use crate::actions::Step;
use crate::expressions::{braced, source_of};
use crate::frontmatter::{Checkout, Frontmatter};
use crate::pins;

/// One for each repository and folder. The workspace itself comes first, since checking it out empties it.
pub(crate) fn planned(front: &Frontmatter, written: &Node, diagnostics: &mut Diagnostics) -> Vec<Checkout> {
    let mut planned: Vec<Checkout> = Vec::new();
    for checkout in front.checkout.listed().iter().filter(|checkout| !checkout.multi) {
        match planned.iter_mut().find(|earlier| earlier.folder() == checkout.folder()) {
            Some(earlier)
                if (earlier.other_repository(), earlier.wiki) == (checkout.other_repository(), checkout.wiki) =>
            {
                join(earlier, checkout);
            }
            // gh-aw lets another repository replace this one in the workspace.
            Some(earlier) if earlier.folder().is_empty() && earlier.other_repository().is_none() => {
                *earlier = checkout.clone()
            }
            Some(_) => {
                let message = "two repositories are checked out into one folder";
                diagnostics.error("invalid-value", checkout.span, message).help("give each its own `path`");
            }
            None => planned.push(checkout.clone()),
        }
    }
    let denies_contents = written.find("permissions.contents").is_some_and(|level| level.as_str() == Some("none"));
    for second in planned.iter().filter(|checkout| checkout.current).skip(1) {
        diagnostics
            .error("invalid-value", second.span, "only one checkout can be `current`")
            .help("remove it from the others");
    }
    if !front.checkout.is_off() && !denies_contents && planned.iter().all(|checkout| !checkout.folder().is_empty()) {
        planned.push(Checkout::default());
    }
    planned.sort_by_key(|checkout| !checkout.folder().is_empty());
    planned
}

/// The first to name a ref or a token wins, and all that either would fetch is fetched.
fn join(first: &mut Checkout, second: &Checkout) {
    let reach = |depth: &Setting<u32>| depth.known().map_or(u32::MAX, |depth| depth.wrapping_sub(1));
    first.fetch_depth = second.fetch_depth.iter().chain(&first.fetch_depth).max_by_key(|depth| reach(depth)).cloned();
    first.fetch.retain(|name| !second.fetch.contains(name));
    first.fetch.extend(second.fetch.iter().cloned());
    first.sparse_checkout.extend(second.sparse_checkout.iter().cloned());
    first.reference = first.reference.take().or_else(|| second.reference.clone());
    first.submodules = first.submodules.take().or_else(|| second.submodules.clone());
    first.lfs |= second.lfs;
    first.current |= second.current;
    if first.github_token.is_none() && first.github_app.is_none() {
        (first.github_token, first.github_app) = (second.github_token.clone(), second.github_app.clone());
    }
}

/// The steps that come before the author's, and those that move to a pull request's branch after them.
pub(super) fn steps(plan: &Plan<'_>) -> (Vec<Step>, Vec<Step>) {
    let (mut steps, mut moving) = (Vec::new(), Vec::new());
    let by_hand = |step: &Step| step.is_action(pins::CHECKOUT) && !step.with.contains_key("path");
    // An author who checks out a ref themselves has chosen what is in the workspace.
    let is_chosen = plan.front.steps.iter().any(|step| by_hand(step) && step.with.contains_key("ref"));
    for (index, checkout) in plan.checkouts.iter().enumerate() {
        steps.extend(checkout.github_app.as_ref().map(|app| mint(app, checkout, index)));
        let mut action = action(checkout, index);
        if let Some(head) = head(plan, checkout).filter(|_| !is_chosen) {
            if plan.front.steps.is_empty() {
                action = action.with("ref", braced(&head));
            } else {
                // As in gh-aw, the author's `steps` run the base's code when a comment starts the run.
                let again = Step { name: Some("Check out the pull request".to_owned().into()), ..action.clone() };
                moving.push(again.with("ref", braced(&head)).with("clean", false).when(&head));
            }
            let mut branch = Step::script("Switch to the pull request's branch", wire::prepare::BRANCH).when(head);
            let name = stages::job_output(Stage::Activation, wire::output::BRANCH);
            branch.env.set(wire::prepare::BRANCH_NAME, braced(name));
            moving.push(branch);
        }
        let is_replaced = checkout.span.source.is_none() && plan.front.steps.first().is_some_and(by_hand);
        steps.extend((!is_replaced).then_some(action));
        if !checkout.fetch.is_empty() {
            let mut fetch = Step::script("Fetch more refs", wire::prepare::FETCH);
            fetch.working_directory =
                Some(checkout.folder().to_owned().into()).filter(|_| !checkout.folder().is_empty());
            fetch.env.set(wire::TOKEN, token(checkout, index).unwrap_or_else(|| braced("github.token").into()));
            fetch.env.set(wire::prepare::REFS, checkout.fetch.join(" "));
            steps.push(fetch);
        }
    }
    let lists = plan.front.checkout.listed().iter().filter(|checkout| checkout.multi);
    steps.extend((plan.checkouts.len()..).zip(lists).flat_map(|(index, checkout)| clone_list(checkout, index)));
    (steps, moving)
}

/// With no token, only public repositories can be cloned.
fn clone_list(checkout: &Checkout, index: usize) -> impl Iterator<Item = Step> {
    let app = checkout.github_app.clone().filter(|_| checkout.allow_private_repos).map(|mut app| {
        if app.repositories.is_empty() {
            app.repositories.push("*".into());
        }
        mint(&app, &Checkout { repository: None, ..checkout.clone() }, index)
    });
    let token = checkout.allow_private_repos.then(|| {
        let own = token(checkout, index).as_ref().and_then(Node::text).map(source_of);
        braced(format!("github.event.repository.private && ({}) || ''", own.as_deref().unwrap_or("github.token")))
            .into()
    });
    let lines = |texts: &[String]| (!texts.is_empty()).then(|| Node::from(texts.join("\n")).at(checkout.span));
    let variables = [
        (list::REPOSITORIES, checkout.repository.write_field()),
        (list::ALLOWED, lines(&checkout.allowed_repos)),
        (list::MOST, Some(checkout.max_repos.write())),
        (list::FOLDER, Some(checkout.folder().into())),
        (list::DEPTH, checkout.fetch_depth.write_field()),
        (list::REF, checkout.reference.write_field()),
        (list::SPARSE, lines(&checkout.sparse_checkout)),
        (wire::prepare::REFS, lines(&checkout.fetch)),
        (wire::TOKEN, token),
    ];
    let mut step = Step::script("Clone the listed repositories", wire::prepare::CLONE);
    step.env.extend(variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))));
    app.into_iter().chain([step])
}

fn action(checkout: &Checkout, index: usize) -> Step {
    let name = checkout.other_repository().filter(|name| !name.contains("${{")).unwrap_or("the repository");
    let own = || checkout.repository.as_ref().map_or_else(|| braced("github.repository"), |name| name.value.clone());
    let wiki = checkout.wiki.then(|| format!("{}.wiki", own().trim_end_matches(".wiki")).into());
    let sparse: Vec<_> = checkout.sparse_checkout.iter().flat_map(|text| text.lines()).map(str::trim).collect();
    Step::action(&format!("Check out {name}"), pins::CHECKOUT)
        .with("persist-credentials", false)
        .with_some("repository", wiki.or_else(|| checkout.repository.write_field()))
        .with_some("ref", checkout.reference.write_field())
        .with_some("path", Some(checkout.folder()).filter(|folder| !folder.is_empty()))
        .with_some("token", token(checkout, index))
        .with_some("fetch-depth", checkout.fetch_depth.write_field())
        .with_some("sparse-checkout", (!sparse.is_empty()).then(|| sparse.join("\n")))
        .with_some("submodules", checkout.submodules.write_field())
        .with_some("lfs", checkout.lfs.then_some(true))
}

/// The head of the pull request that the run is about, which is empty if it is about none.
fn head(plan: &Plan<'_>, checkout: &Checkout) -> Option<String> {
    let listed = plan.front.checkout.listed();
    let is_chosen = checkout.other_repository().is_some() || checkout.reference.is_some() || checkout.wiki;
    let can_be =
        |event: &str| event != "pull_request_target" && (event.starts_with("pull_request") || event == "issue_comment");
    let is_possible = plan.is_callable() || plan.is_relayed() || plan.events.keys().any(|name| can_be(name));
    if is_chosen
        || !is_possible
        || !checkout.folder().is_empty()
        || listed.iter().any(|checkout| !checkout.pull_request)
    {
        return None;
    }
    let mut head = stages::job_output(Stage::Activation, wire::output::HEAD);
    if listed.iter().any(|checkout| checkout.pull_request_floating_head) {
        // Without this number, activation has already read the newest commit.
        let number = "github.event.pull_request.number";
        head = format!("({number} && format('refs/pull/{{0}}/head', {number}) || {head})");
    }
    let may_be_privileged = plan.is_callable() || plan.events.contains_key("pull_request_target");
    Some(if may_be_privileged { format!("github.event_name != 'pull_request_target' && {head} || ''") } else { head })
}

fn mint_id(index: usize) -> String {
    format!("checkout-app-token-{index}")
}

fn token(checkout: &Checkout, index: usize) -> Option<Node> {
    let minted = checkout.github_app.as_ref().map(|app| {
        let fallback = if app.ignore_if_missing { " || github.token" } else { "" };
        braced(format!("steps.{}.outputs.token{fallback}", mint_id(index))).into()
    });
    minted.or_else(|| checkout.github_token.write_field())
}

/// A token that can read this one repository, and is revoked when the job ends.
fn mint(app: &GitHubApp, checkout: &Checkout, index: usize) -> Step {
    let text =
        |credential: &awl_syntax::Credential| Node::from(credential.expose().unwrap_or_default()).at(checkout.span);
    let named = checkout.other_repository().and_then(|name| name.split_once('/')).filter(|(owner, name)| {
        [owner, name].iter().all(|part| !part.contains("${{") || awl_syntax::expr::whole(part).is_some())
    });
    let repositories = match app.repositories.as_slice() {
        [] => named.map(|(_, name)| name).or(checkout.other_repository()).map(str::to_owned),
        [all] if all == "*" => None,
        names => Some(names.join(",")),
    };
    let is_for_all = app.repositories.as_slice() == ["*"];
    let owner = app.owner.clone().or_else(|| named.map(|(owner, _)| owner.to_owned()));
    let owner = owner.or_else(|| is_for_all.then(|| braced("github.repository_owner")));
    let this_one = || (owner.is_some() && !is_for_all).then(|| braced("github.event.repository.name"));
    let mut step = Step::action("Get the app's token for the checkout", "actions/create-github-app-token")
        .identified(&mint_id(index))
        .with("client-id", text(&app.client_id))
        .with("private-key", text(&app.private_key))
        .with_some("repositories", repositories.or_else(this_one))
        .with_some("owner", owner)
        .with("permission-contents", "read");
    for (scope, level) in &app.permissions {
        step.with.set(format!("permission-{scope}"), level);
    }
    if app.ignore_if_missing {
        // A step's `if` cannot read a secret, but can read its own variables.
        let [id, key] = [&app.client_id, &app.private_key].map(|part| source_of(part.expose().unwrap_or_default()));
        step.env.set("APP_IS_SET", braced(format!("({id}) != '' && ({key}) != ''")));
        step = step.when("env.APP_IS_SET == 'true'");
    }
    step
}
