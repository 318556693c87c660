//! GraphQL queries, mutations and connections.

use http::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::request::Prepared;
use crate::{Client, Error, GraphqlError, Request, Response};

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    data: Value,
    #[serde(default)]
    errors: Vec<GraphqlError>,
}

impl Client {
    /// A POST to the GraphQL endpoint with no body yet. It counts as a write unless marked idempotent.
    pub fn graphql(&self) -> Request {
        Request::new(self, Method::POST, Ok(self.host().graphql_url().to_owned()))
    }

    /// Runs a query and returns its `data`. Any entry in `errors` fails it.
    pub async fn query<T: DeserializeOwned>(&self, query: &str, variables: impl Serialize) -> Result<T, Error> {
        run(self.operation(query, variables)?.idempotent().0?, "").await
    }

    /// Runs a mutation and returns its `data`. Like any write it is not retried once GitHub may have seen it.
    pub async fn mutate<T: DeserializeOwned>(&self, mutation: &str, variables: impl Serialize) -> Result<T, Error> {
        let request = self.operation(mutation, variables)?.0?;
        match run(request, "").await {
            Err(Error::Graphql(errors)) if errors.iter().any(GraphqlError::is_internal) => {
                Err(Error::Uncertain { request: "a GraphQL mutation".into(), cause: errors[0].message.clone() })
            }
            other => other,
        }
    }

    /// Every node of the connection at `pointer`, such as `/repository/discussions`.
    ///
    /// The query takes `$after: String`, and selects `nodes` and `pageInfo { hasNextPage endCursor }` there.
    pub async fn query_all<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: impl Serialize,
        pointer: &str,
    ) -> Result<Vec<T>, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Connection<T> {
            nodes: Vec<Option<T>>,
            page_info: PageInfo,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct PageInfo {
            has_next_page: bool,
            end_cursor: Option<String>,
        }

        let variables = serde_json::to_value(variables).map_err(Error::Encode)?;
        let mut variables = variables.as_object().cloned().unwrap_or_default();
        let mut nodes = Vec::new();
        loop {
            let page: Connection<T> = run(self.operation(query, &variables)?.idempotent().0?, pointer).await?;
            nodes.extend(page.nodes.into_iter().flatten());
            match page.page_info.end_cursor.map(Value::from) {
                Some(cursor) if page.page_info.has_next_page && variables.get("after") != Some(&cursor) => {
                    variables.insert("after".into(), cursor);
                }
                _ => return Ok(nodes),
            }
        }
    }

    fn operation(&self, text: &str, variables: impl Serialize) -> Result<Request, Error> {
        let variables = serde_json::to_value(variables).map_err(Error::Encode)?;
        Ok(self.graphql().body(&json!({"query": text, "variables": variables})))
    }
}

/// The reply, if it holds errors. One that does not is not built up in memory, since it may be large.
fn failed(response: &Response) -> Option<Reply> {
    #[derive(Deserialize)]
    struct Errors {
        #[serde(rename = "errors")]
        _errors: serde::de::IgnoredAny,
    }
    serde_json::from_slice::<Errors>(&response.body).and_then(|_| serde_json::from_slice(&response.body)).ok()
}

/// Whether a limit kept all of the request from running. If a part ran, sending it again could repeat a write.
pub(crate) fn is_rate_limited(response: &Response) -> bool {
    failed(response).is_some_and(|Reply { data, errors }| {
        let ran = data.as_object().is_some_and(|fields| fields.values().any(|field| !field.is_null()));
        !ran && errors.iter().any(GraphqlError::is_limit)
    })
}

pub(crate) fn has_crashed(response: &Response) -> bool {
    failed(response).is_some_and(|reply| reply.errors.iter().any(GraphqlError::is_internal))
}

async fn run<T: DeserializeOwned>(request: Prepared, pointer: &str) -> Result<T, Error> {
    let mut reply: Reply = request.decode(&request.send().await?.body)?;
    if !reply.errors.is_empty() {
        return Err(Error::Graphql(reply.errors));
    }
    let data = reply.data.pointer_mut(pointer).ok_or_else(|| request.unexpected(format!("it has no `{pointer}`")))?;
    T::deserialize(data.take()).map_err(|error| request.unexpected(error))
}
