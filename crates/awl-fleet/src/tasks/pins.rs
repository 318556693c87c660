//! Moves the actions that workflows use to newer releases: in the source and in `actions-lock.json` together.

use std::collections::BTreeSet;

use awl_compile::pins::{ActionPin, PinFile};

use super::update::is_commit;
use super::{Update, Verb, Work};
use crate::Error;
use crate::text::frontmatter;
use crate::upstream::{Address, Upstream};
use crate::version::Version;

/// Says whether any pin changed.
pub(super) fn refresh(work: &mut Work<'_>, rules: &Update) -> Result<bool, Error> {
    let saved = work.draft.text(PinFile::PATH)?;
    let parsed = saved.map(|text| PinFile::parse(&text)).transpose();
    let mut pins = parsed.map_err(|error| Error::Invalid(format!("{}: {error}", PinFile::PATH)))?.unwrap_or_default();
    let before = pins.clone();
    let mut files: BTreeSet<String> = work.workflows()?.into_iter().flat_map(|workflow| workflow.files).collect();
    files.retain(|path| !path.starts_with(".github/aw/imports/"));
    for path in files {
        let Some(mut text) = work.draft.text(&path)? else { continue };
        for used in actions_in(&text) {
            if rules.no_release_bump && !used.starts_with("actions/") {
                continue;
            }
            match advance(work, rules, &used, &text, &mut pins) {
                Ok(edited) => text = edited.unwrap_or(text),
                Err(error) if error.stops_all() => return Err(error),
                Err(error) => work.report.warn(format!("{used} stays as it is: {error}")),
            }
        }
        work.draft.write(&path, text)?;
    }
    if pins != before {
        work.draft.write(PinFile::PATH, pins.to_json())?;
    }
    Ok(pins != before)
}

fn actions_in(text: &str) -> BTreeSet<String> {
    let mut used = BTreeSet::new();
    frontmatter(text).walk(&mut |keys, node| {
        let is_step = keys.last() == Some(&"uses") && !keys.starts_with(&["imports"]);
        used.extend(
            node.as_str().filter(|name| is_step && name.contains('@') && !name.contains("://")).map(str::to_owned),
        );
    });
    used
}

/// Updates one action's pin, and gives the file's new text if that must change too.
fn advance(
    work: &mut Work<'_>,
    rules: &Update,
    used: &str,
    text: &str,
    pins: &mut PinFile,
) -> Result<Option<String>, Error> {
    let address = Address::parse(used)?;
    let (action, reference) = used.split_once('@').unwrap_or_default();
    let uses_it = |line: &&str| {
        line.split_once(used).is_some_and(|(key, rest)| {
            key.contains("uses") && !rest.starts_with(|c: char| c == '.' || c.is_alphanumeric())
        })
    };
    // By custom a commit has its version in a comment. Without one, nothing says what "newer" would be.
    let comment = text.lines().find(uses_it).and_then(|line| line.split_once(" #")?.1.split_whitespace().next());
    let Some(current) = if is_commit(reference) { comment } else { Some(reference) }.and_then(Version::parse) else {
        return Ok(None);
    };
    let remote = Upstream::remote(work.context.hub, &address);
    let pin = |tag: &str, sha: &str| ActionPin {
        repo: action.into(),
        version: tag.into(),
        sha: sha.into(),
        ..<_>::default()
    };

    if !current.is_exact() && !is_commit(reference) {
        let now = remote.settled_snapshot(Some(reference))?;
        if pins.entries.get(used).is_some_and(|old| old.sha != now.commit.id)
            && rules.has_cooled(work, &now, reference)?
        {
            pins.entries.insert(used.into(), pin(reference, &now.commit.id));
            work.report.step(Verb::Pinned, used, format!("to {}", now.commit.id));
        }
        return Ok(None);
    }
    let Some((tag, commit)) = rules.newer_release(work, &remote, &current)?.filter(|(_, commit)| commit != reference)
    else {
        return Ok(None);
    };
    let edit = |line: &str| match (uses_it(&line), is_commit(reference)) {
        (false, _) => line.to_owned(),
        (true, true) => {
            line.replacen(reference, &commit, 1).replacen(&format!(" {}", current.tag), &format!(" {tag}"), 1)
        }
        (true, false) => line.replacen(used, &format!("{action}@{tag}"), 1),
    };
    let edited: String = text.split_inclusive('\n').map(edit).collect();
    if edited == text {
        return Ok(None);
    }
    if !is_commit(reference) {
        pins.entries.insert(format!("{action}@{tag}"), pin(&tag, &commit));
    }
    work.report.step(Verb::Pinned, action, format!("from {} to {tag}", current.tag));
    Ok(Some(edited))
}
