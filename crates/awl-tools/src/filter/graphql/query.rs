//! A caller's GraphQL query: checked to be a read, and extended to ask what the filter needs to know.
//!
//! Without GitHub's schema we cannot tell which type a selection has, and asking a type for a field that it lacks is
//! an error. So every selection first asks for its `__typename`, and for evidence once that has told us its types.

use std::collections::BTreeSet;

use graphql_parser::query::{Definition, Document, OperationDefinition, Selection, SelectionSet, parse_query};

use crate::ReadError;

/// Starts every alias that we add. The caller may not use it, or could forge evidence.
pub(super) const OURS: &str = "awl_";
/// Starts the alias of a selection's `__typename`; its number follows.
pub(super) const TYPE_AT: &str = "awl_type";

/// Fields whose value is a key to a private repository.
const CREDENTIAL_FIELDS: &[&str] = &["tempCloneToken", "tarballUrl", "zipballUrl"];

/// Selections, by number, each with a type that was seen there.
pub(super) type Sites = BTreeSet<(usize, String)>;

pub(super) struct Query(Document<'static, String>);

impl Query {
    pub(super) fn parse(text: &str) -> Result<Self, ReadError> {
        let refuse = |why: &str| Err(ReadError::Invalid(why.into()));
        let parsed = parse_query::<String>(text).map_err(|error| ReadError::Invalid(error.to_string()))?;
        let mut document = parsed.into_static();
        for definition in &mut document.definitions {
            match definition {
                Definition::Operation(OperationDefinition::Mutation(_) | OperationDefinition::Subscription(_)) => {
                    return Err(ReadError::Write);
                }
                Definition::Operation(OperationDefinition::Query(query)) => {
                    query.name.get_or_insert_with(|| "Unnamed".into());
                }
                _ => {}
            }
        }
        let mut query = Self(document);
        let mut forbidden = None;
        query.each_selection(&mut |selection| {
            for item in &selection.items {
                if let Selection::Field(field) = item {
                    let is_ours = field.alias.as_ref().is_some_and(|alias| alias.starts_with(OURS));
                    if is_ours || CREDENTIAL_FIELDS.contains(&field.name.as_str()) {
                        forbidden = Some(field.alias.clone().filter(|_| is_ours).unwrap_or(field.name.clone()));
                    }
                }
            }
        });
        match forbidden {
            Some(name) => refuse(&format!("a query may not ask for `{name}`")),
            // GitHub must read exactly what was checked, and block strings are where parsers disagree.
            None if query.text().contains(r#"""""#) => refuse("give text that has line breaks as a variable"),
            None => Ok(query),
        }
    }

    pub(super) fn text(&self) -> String {
        self.0.to_string()
    }

    /// The text of the query with a `__typename` in each object, and `evidence` for the types in `sites`.
    pub(super) fn extended(&self, sites: &Sites, evidence: impl Fn(&str) -> Option<String>) -> String {
        let (mut query, mut number) = (Self(self.0.clone()), 0);
        query.each_selection(&mut |selection| {
            for item in &mut selection.items {
                let Selection::Field(field) = item else { continue };
                if field.selection_set.items.is_empty()
                    || field.alias.as_ref().is_some_and(|alias| alias.starts_with(OURS))
                {
                    continue;
                }
                let mut added = format!("{{ {TYPE_AT}{number}: __typename");
                for (_, kind) in sites.range((number, String::new())..(number + 1, String::new())) {
                    added.extend(evidence(kind).map(|fields| format!(" ... on {kind} {{ {fields} }}")));
                }
                field.selection_set.items.extend(selections(&format!("{added} }}")));
                number += 1;
            }
        });
        query.text()
    }

    /// Visits the caller's selections, inner ones first, so that what `visit` adds is not visited.
    fn each_selection(&mut self, visit: &mut impl FnMut(&mut SelectionSet<'static, String>)) {
        fn walk(set: &mut SelectionSet<'static, String>, visit: &mut impl FnMut(&mut SelectionSet<'static, String>)) {
            for item in &mut set.items {
                match item {
                    Selection::Field(field) => walk(&mut field.selection_set, visit),
                    Selection::InlineFragment(fragment) => walk(&mut fragment.selection_set, visit),
                    Selection::FragmentSpread(_) => {}
                }
            }
            visit(set);
        }
        for definition in &mut self.0.definitions {
            match definition {
                Definition::Fragment(fragment) => walk(&mut fragment.selection_set, visit),
                Definition::Operation(OperationDefinition::Query(query)) => walk(&mut query.selection_set, visit),
                Definition::Operation(OperationDefinition::SelectionSet(set)) => walk(set, visit),
                Definition::Operation(_) => {}
            }
        }
    }
}

fn selections(text: &str) -> Vec<Selection<'static, String>> {
    match parse_query::<String>(text).ok().and_then(|document| document.into_static().definitions.pop()) {
        Some(Definition::Operation(OperationDefinition::SelectionSet(set))) => set.items,
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reads_are_let_through() {
        for refused in [
            "mutation { addStar(input: {}) { clientMutationId } }",
            "query A { viewer { login } } # a comment\nmutation B { x }",
            ",\u{feff}subscription { x }",
            "{ node(id: 1) { ... on Issue { awl_association: title } } }",
            "{ viewer { ...F } } fragment F on User { repository(name: \"x\") { key: tempCloneToken } }",
            &format!("{}{}", "{ a ".repeat(20_000), "}".repeat(20_000)),
        ] {
            assert!(Query::parse(refused).is_err(), "{refused}");
        }
        assert!(
            Query::parse("query($q: String = \"mutation {\") { mutation: search(query: $q) { issueCount } }").is_ok()
        );
    }
}
