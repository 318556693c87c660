//! Projects: their fields, items and status updates.

use std::collections::BTreeMap;

use awl_syntax::Map;
use serde_json::Value;

use super::posts::check_title;
use super::{Hub, Stamp};
use crate::refusal::Outcome;
use crate::world::Field;

/// Its parts are numbered from 1 by their place in these lists.
pub(crate) struct Project {
    pub(crate) number: u64,
    pub(crate) owner: String,
    pub(crate) title: String,
    pub(crate) by: Stamp,
    pub(crate) fields: Map<Field>,
    pub(crate) items: Vec<Item>,
    /// The input that made each view.
    pub(crate) views: Vec<Value>,
    /// The input of each status update, and who sent it.
    pub(crate) updates: Vec<(Value, Stamp)>,
}

pub(crate) struct Item {
    pub(crate) content: Content,
    /// By the number of the field. A choice is held as its name.
    pub(crate) values: BTreeMap<u64, Value>,
    pub(crate) by: Stamp,
}

#[derive(PartialEq)]
pub(crate) enum Content {
    /// An issue or a pull request, by id.
    Issue(u64),
    Draft {
        title: String,
        body: String,
    },
}

impl Project {
    pub(crate) fn field(&self, number: u64) -> Option<(&String, &Field)> {
        self.fields.get_index(usize::try_from(number).ok()?.checked_sub(1)?)
    }
}

impl Hub {
    pub(crate) fn create_project(&mut self, owner: &str, title: &str, more: &Map<Field>, by: &Stamp) -> Outcome<u64> {
        check_title(title)?;
        let status = Field::Options(["Todo", "In Progress", "Done"].map(String::from).into());
        let mut fields = Map::from([("Title".into(), Field::Text), ("Status".into(), status)]);
        fields.extend(more.clone());
        let (number, owner, title) = (self.projects.len() as u64 + 1, owner.to_owned(), title.to_owned());
        self.projects.push(Project {
            number,
            owner,
            title,
            by: by.clone(),
            fields,
            items: Vec::new(),
            views: Vec::new(),
            updates: Vec::new(),
        });
        Ok(number)
    }
}
