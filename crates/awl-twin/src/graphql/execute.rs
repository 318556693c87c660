//! Runs a parsed operation: variables, fragments, aliases and directives.

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection, TypeCondition};
use serde_json::{Map, Value, json};

use super::value::Val;
use crate::refusal::Refusal;

pub(super) type Document<'q> = ast::Document<'q, &'q str>;
type Selections<'q> = ast::SelectionSet<'q, &'q str>;
pub(super) type Field<'q> = ast::Field<'q, &'q str>;

/// The twin has no schema, so a fragment on one of these gives whichever of its fields the object has.
const ABSTRACT_TYPES: &str = "Actor Assignable Assignee Closable Comment GitObject IssueFieldCommon \
    IssueFieldValueCommon IssueOrPullRequest Labelable Lockable Minimizable Node ProjectV2FieldCommon \
    ProjectV2FieldConfiguration ProjectV2ItemFieldValueCommon ProjectV2Owner Reactable RepositoryNode RepositoryOwner \
    UniformResourceLocatable Updatable UpdatableComment";

pub(super) struct Operation<'q> {
    document: &'q Document<'q>,
    pub(super) is_mutation: bool,
    pub(super) selections: &'q Selections<'q>,
    variables: Map<String, Value>,
    path: Vec<Value>,
    pub(super) errors: Vec<Value>,
}

/// The selections of one key of the result.
pub(super) struct Wanted<'q> {
    pub(super) key: &'q str,
    pub(super) fields: Vec<&'q Field<'q>>,
    optional: bool,
}

impl<'q> Operation<'q> {
    /// The operation that a request names, or its only one.
    pub(super) fn choose(document: &'q Document<'q>, request: &Value) -> Result<Self, String> {
        let mut operations = document.definitions.iter().filter_map(|definition| match definition {
            Definition::Operation(OperationDefinition::SelectionSet(set)) => Some((None, false, &[][..], set)),
            Definition::Operation(OperationDefinition::Query(it)) => {
                Some((it.name, false, &it.variable_definitions[..], &it.selection_set))
            }
            Definition::Operation(OperationDefinition::Mutation(it)) => {
                Some((it.name, true, &it.variable_definitions[..], &it.selection_set))
            }
            _ => None,
        });
        let chosen = match request["operationName"].as_str() {
            Some(wanted) => operations.find(|(name, ..)| *name == Some(wanted)),
            None => operations.next().filter(|_| operations.next().is_none()),
        };
        let (_, is_mutation, declared, selections) = chosen.ok_or("An operation name is required")?;
        let mut operation =
            Self { document, is_mutation, selections, variables: Map::new(), path: Vec::new(), errors: Vec::new() };
        for variable in declared {
            let default = variable.default_value.as_ref().map(|value| operation.value(value));
            let value = request["variables"].get(variable.name).cloned().or(default).unwrap_or_default();
            if value.is_null() && matches!(variable.var_type, ast::Type::NonNullType(_)) {
                return Err(format!(
                    "Variable ${} of type {} was provided invalid value",
                    variable.name, variable.var_type
                ));
            }
            operation.variables.insert(variable.name.to_owned(), value);
        }
        Ok(operation)
    }

    fn value(&self, value: &ast::Value<'q, &'q str>) -> Value {
        match value {
            ast::Value::Variable(name) => self.variables.get(*name).cloned().unwrap_or_default(),
            ast::Value::Int(number) => json!(number.as_i64()),
            ast::Value::Float(number) => json!(number),
            ast::Value::String(text) => json!(text),
            ast::Value::Boolean(flag) => json!(flag),
            ast::Value::Null => Value::Null,
            ast::Value::Enum(word) => json!(word),
            ast::Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            ast::Value::Object(fields) => fields.iter().map(|(name, value)| (*name, self.value(value))).collect(),
        }
    }

    pub(super) fn arguments(&self, field: &Field<'q>) -> Value {
        field.arguments.iter().map(|(name, value)| (*name, self.value(value))).collect()
    }

    fn is_included(&self, directives: &[ast::Directive<'q, &'q str>]) -> bool {
        directives.iter().all(|directive| {
            let holds = directive.arguments.first().is_some_and(|(_, condition)| self.value(condition) == true);
            (directive.name != "include" || holds) && (directive.name != "skip" || !holds)
        })
    }

    /// The fields that these selections ask of an object of this type, with fragments opened.
    pub(super) fn wanted(&self, kind: &str, sets: &[&'q Selections<'q>]) -> Vec<Wanted<'q>> {
        let (mut wanted, mut opened): (Vec<Wanted>, _) = (Vec::new(), Vec::new());
        let mut pending: Vec<_> = sets.iter().flat_map(|set| &set.items).rev().map(|item| (item, false)).collect();
        while let Some((selection, optional)) = pending.pop() {
            let (condition, inner) = match selection {
                Selection::Field(field) if self.is_included(&field.directives) => {
                    let key = field.alias.unwrap_or(field.name);
                    match wanted.iter_mut().find(|known| known.key == key) {
                        Some(known) => known.fields.push(field),
                        None => wanted.push(Wanted { key, fields: vec![field], optional }),
                    }
                    continue;
                }
                Selection::InlineFragment(it) if self.is_included(&it.directives) => {
                    (it.type_condition.as_ref(), &it.selection_set)
                }
                Selection::FragmentSpread(it)
                    if self.is_included(&it.directives) && !opened.contains(&it.fragment_name) =>
                {
                    opened.push(it.fragment_name);
                    let Some(fragment) = self.fragment(it.fragment_name) else { continue };
                    (Some(&fragment.type_condition), &fragment.selection_set)
                }
                _ => continue,
            };
            let on = condition.map_or(kind, |TypeCondition::On(name)| name);
            if on == kind || ABSTRACT_TYPES.split(' ').any(|name| name == on) {
                pending.extend(inner.items.iter().rev().map(|item| (item, optional || on != kind)));
            }
        }
        wanted
    }

    fn fragment(&self, name: &str) -> Option<&'q ast::FragmentDefinition<'q, &'q str>> {
        self.document.definitions.iter().find_map(|definition| match definition {
            Definition::Fragment(fragment) if fragment.name == name => Some(fragment),
            _ => None,
        })
    }

    /// The JSON for a value that was found at `key`.
    pub(super) fn complete_at(&mut self, key: Value, value: Val, fields: &[&'q Field<'q>]) -> Value {
        self.path.push(key);
        let json = match value {
            // Fragments that include each other would otherwise never end.
            _ if self.path.len() > 40 => self.fail(&Refusal::unprocessable("Query has too many levels")),
            Val::Leaf(json) => json,
            Val::List(items) => {
                items.into_iter().enumerate().map(|(at, item)| self.complete_at(json!(at), item, fields)).collect()
            }
            Val::Failed(refusal) => self.fail(&refusal),
            Val::Object(..) => {
                self.select(&value, &fields.iter().map(|field| &field.selection_set).collect::<Vec<_>>())
            }
        };
        self.path.pop();
        json
    }

    pub(super) fn select(&mut self, object: &Val, sets: &[&'q Selections<'q>]) -> Value {
        let Val::Object(kind, resolve) = object else { return Value::Null };
        let mut result = Map::new();
        for Wanted { key, fields, optional } in self.wanted(kind, sets) {
            let name = fields[0].name;
            let value = match resolve(name, &self.arguments(fields[0])) {
                Some(value) => value,
                None if name == "__typename" => Val::from(&**kind),
                None if optional => continue,
                None => Val::Failed(unserved(kind, name)),
            };
            result.insert(key.to_owned(), self.complete_at(json!(key), value, &fields));
        }
        Value::Object(result)
    }

    fn fail(&mut self, refusal: &Refusal) -> Value {
        let kind = match refusal.status {
            401 | 403 => "FORBIDDEN",
            404 => "NOT_FOUND",
            409 => "STALE_DATA",
            501 => "UNDEFINED_FIELD",
            _ => "UNPROCESSABLE",
        };
        let message = refusal.detail.as_ref().unwrap_or(&refusal.message);
        self.errors.push(json!({"type": kind, "path": self.path, "message": message}));
        Value::Null
    }
}

pub(super) fn unserved(kind: &str, field: &str) -> Refusal {
    Refusal::new(501, format!("Field '{field}' doesn't exist on type '{kind}', or the twin does not serve it"))
}
