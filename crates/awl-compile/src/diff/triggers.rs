//! Compares what starts two versions of a workflow.

use awl_syntax::Node;

use super::Direction::{self, Narrower, Wider};
use super::{Changes, keys, texts};
use crate::frontmatter::events::default_types;
use crate::{Lock, explain};

pub(super) fn compare(before: &Lock, after: &Lock, changes: &mut Changes) {
    let [old, new] = [before, after].map(|lock| lock.workflow.on.keys().cloned().collect::<Vec<_>>());
    changes.sets("on", &old, &new, Wider, Narrower);
    for (name, old) in &before.workflow.on {
        match after.workflow.on.get(name) {
            Some(_) if name == "schedule" => schedule(before, after, changes),
            Some(new) => {
                keys(Some(old), Some(new)).for_each(|key| filter(name, key, old.get(key), new.get(key), changes))
            }
            None => {}
        }
    }
}

fn schedule(before: &Lock, after: &Lock, changes: &mut Changes) {
    let [old, new] = [before, after].map(|lock| explain::scheduled_runs(lock).round());
    if old != new {
        changes.add(Direction::wider_if(new > old), "on.schedule", format!("about {old} -> {new} runs a month"));
    }
}

fn filter(event: &str, key: &str, old: Option<&Node>, new: Option<&Node>, changes: &mut Changes) {
    let what = format!("on.{event}.{key}");
    let names = |map: Option<&Node>| keys(map, None).map(str::to_owned).collect::<Vec<_>>();
    let has_negation = texts(old).iter().chain(&texts(new)).any(|pattern| pattern.starts_with('!'));
    match key {
        "outputs" => {}
        "inputs" | "secrets" => {
            changes.sets(&what, &names(old), &names(new), Wider, Narrower);
            // An input's default and choices can reach a limit, a host or a step.
            for name in names(old) {
                let [old, new] = [old, new].map(|inputs| inputs.and_then(|inputs| inputs.get(&name)).cloned());
                let Some((mut old, mut new)) = old.zip(new) else { continue };
                _ = (old.remove("description"), new.remove("description"));
                changes.replaced(Wider, &format!("{what}.{name}"), Some(&old), Some(&new));
            }
        }
        "types" if default_types(event).next().is_some() => {
            let types = |list: Option<&Node>| {
                list.map_or_else(|| default_types(event).map(String::from).collect(), |list| texts(Some(list)))
            };
            changes.sets(&what, &types(old), &types(new), Wider, Narrower);
        }
        // A push with only a filter on branches ignores tags, so a first filter on tags lets more in, and the reverse.
        _ if has_negation || (event == "push" && !key.starts_with("paths") && old.is_none()) => {
            changes.replaced(Wider, &what, old, new)
        }
        _ if key.ends_with("-ignore") => changes.sets(&what, &texts(old), &texts(new), Narrower, Wider),
        _ if old.is_none() || new.is_none() => changes.replaced(Direction::wider_if(new.is_none()), &what, old, new),
        _ => changes.sets(&what, &texts(old), &texts(new), Wider, Narrower),
    }
}
