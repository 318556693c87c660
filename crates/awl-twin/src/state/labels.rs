//! Labels and milestones.

use serde_json::{Value, json};

use super::{Repo, Stamp};
use crate::refusal::{Found, Outcome, Refusal, check_length, validate};
use crate::rest::encode;

pub(crate) struct Label {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) color: String,
    pub(crate) description: Option<String>,
}

pub(crate) struct Milestone {
    pub(crate) id: u64,
    pub(crate) number: u64,
    pub(crate) title: String,
    pub(crate) description: Option<String>,
    pub(crate) open: bool,
    pub(crate) by: Stamp,
}

impl Repo {
    pub(crate) fn label(&self, name: &str) -> Option<&Label> {
        self.labels.iter().find(|label| label.name.to_lowercase() == name.to_lowercase())
    }

    /// The label with this name, which is made if there is none.
    pub(crate) fn label_named(&mut self, name: &str) -> Outcome<&mut Label> {
        validate(!name.trim().is_empty(), "a label's name can't be blank")?;
        check_length("a label's name", name, 50)?;
        let id = self.label(name).map(|label| label.id).unwrap_or_else(|| {
            let id = self.next_id();
            self.labels.push(Label { id, name: name.to_owned(), color: "ededed".into(), description: None });
            id
        });
        self.labels.iter_mut().find(|label| label.id == id).found()
    }

    pub(crate) fn labels_of<'a>(&'a self, ids: &'a [u64]) -> impl Iterator<Item = &'a Label> {
        ids.iter().filter_map(|id| self.labels.iter().find(|label| label.id == *id))
    }

    /// The label ids of an issue, a pull request or a discussion.
    fn worn_labels(&mut self, number: u64) -> Outcome<&mut Vec<u64>> {
        let of_issue = self.issues.get_mut(&number).map(|issue| &mut issue.labels);
        of_issue.or(self.discussions.get_mut(&number).map(|discussion| &mut discussion.labels)).found()
    }

    pub(crate) fn add_labels(&mut self, number: u64, names: &[String], by: &Stamp) -> Outcome {
        self.worn_labels(number)?;
        let labels = names.iter().map(|name| self.label_named(name).map(|label| (label.id, label.name.clone())));
        for (id, name) in labels.collect::<Outcome<Vec<_>>>()? {
            let worn = self.worn_labels(number)?;
            if !worn.contains(&id) {
                worn.push(id);
                self.note(number, "labeled", Some(name), by);
            }
        }
        Ok(())
    }

    pub(crate) fn remove_label(&mut self, number: u64, name: &str, by: &Stamp) -> Outcome {
        let missing = || Refusal::new(404, "Label does not exist");
        let id = self.label(name).ok_or_else(missing)?.id;
        let worn = self.worn_labels(number)?;
        worn.remove(worn.iter().position(|worn| *worn == id).ok_or_else(missing)?);
        self.note(number, "unlabeled", Some(name.to_owned()), by);
        Ok(())
    }

    pub(crate) fn set_labels(&mut self, number: u64, names: &[String], by: &Stamp) -> Outcome {
        self.add_labels(number, names, by)?;
        let kept: Vec<u64> = names.iter().filter_map(|name| Some(self.label(name)?.id)).collect();
        let worn = self.worn_labels(number)?.clone();
        let dropped = self.labels_of(&worn).filter(|label| !kept.contains(&label.id)).map(|label| label.name.clone());
        dropped.collect::<Vec<_>>().iter().try_for_each(|name| self.remove_label(number, name, by))
    }

    pub(crate) fn label_json(&self, label: &Label) -> Value {
        json!({
            "id": label.id, "node_id": format!("LA_{}", label.id), "name": label.name, "color": label.color,
            "description": label.description.as_deref().unwrap_or_default(), "default": false,
            "url": self.api(format_args!("/labels/{}", encode(&label.name))), "archived_at": null, "archived_by": null,
        })
    }

    pub(crate) fn labels_json(&self, ids: &[u64]) -> Value {
        self.labels_of(ids).map(|label| self.label_json(label)).collect()
    }

    pub(crate) fn milestone(&self, number: u64) -> Outcome<&Milestone> {
        self.milestones.iter().find(|milestone| milestone.number == number).found()
    }

    pub(crate) fn create_milestone(&mut self, title: &str, by: &Stamp) -> Outcome<&mut Milestone> {
        validate(
            self.milestones.iter().all(|known| known.title != title),
            format!("milestone `{title}` already_exists"),
        )?;
        let (id, number, title) = (self.next_id(), self.milestones.len() as u64 + 1, title.to_owned());
        Ok(self.milestones.push_mut(Milestone { id, number, title, description: None, open: true, by: by.clone() }))
    }

    pub(crate) fn milestone_json(&self, milestone: &Milestone) -> Value {
        let Milestone { id, number, title, description, open, by } = milestone;
        let count =
            |open| self.issues.values().filter(|it| it.milestone == Some(*number) && it.is_open() == open).count();
        let url = self.api(format_args!("/milestones/{number}"));
        json!({
            "id": id, "node_id": format!("MI_{id}"), "number": number, "title": title, "description": description,
            "state": if *open { "open" } else { "closed" }, "creator": self.site.user(&by.login),
            "open_issues": count(true), "closed_issues": count(false),
            "created_at": by.at, "updated_at": by.at, "closed_at": null, "due_on": null,
            "labels_url": format!("{url}/labels"), "url": url, "html_url": self.web(format_args!("/milestone/{number}")),
        })
    }
}
