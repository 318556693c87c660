//! The language server. It compiles what the editor holds, with no network, and writes nothing.

mod complete;
mod cursor;
mod diagnose;
mod document;
mod navigate;

use std::collections::BTreeMap;

use lsp_server::{Connection, ErrorCode, Message, Notification, ProtocolError, Request, Response};
use serde_json::{Value as Json, json};

use self::document::Document;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the editor left without shutting the server down")]
    Abandoned,
}

/// Serves one editor on standard input and output.
pub fn serve_stdio() -> Result<(), Error> {
    let (connection, threads) = Connection::stdio();
    serve(connection)?;
    Ok(threads.join()?)
}

pub fn serve(connection: Connection) -> Result<(), Error> {
    let (id, _) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "completionProvider": {"triggerCharacters": [".", "#", "[", "/"]},
        "hoverProvider": true,
        "definitionProvider": true,
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
    });
    let about = json!({"name": "awl", "version": env!("CARGO_PKG_VERSION")});
    connection.initialize_finish(id, json!({"capabilities": capabilities, "serverInfo": about}))?;

    let send = |message: Message| connection.sender.send(message).map_err(|_| Error::Abandoned);
    let publish = |uri: &str, diagnostics: Vec<Json>| {
        send(
            Notification::new(
                "textDocument/publishDiagnostics".into(),
                json!({"uri": uri, "diagnostics": diagnostics}),
            )
            .into(),
        )
    };
    let mut server = Server::default();
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
            Message::Request(request) => send(server.answer(request).into())?,
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => {
                if let Some(closed) = server.notice(&notification) {
                    publish(&closed, Vec::new())?;
                }
            }
            Message::Response(_) => {}
        }
        // While more is waiting, the text is about to change again.
        if connection.receiver.is_empty() && std::mem::take(&mut server.has_changed) {
            for (uri, document) in &server.documents {
                publish(uri, diagnose::diagnostics(document, server.documents.values()))?;
            }
        }
    }
    Err(Error::Abandoned)
}

#[derive(Default)]
struct Server {
    /// The open workflows and shared files, by URI. An editor also sends other Markdown, which is passed over.
    documents: BTreeMap<String, Document>,
    has_changed: bool,
}

impl Server {
    /// Returns the URI of a document that was closed.
    fn notice(&mut self, Notification { method, params }: &Notification) -> Option<String> {
        // Any file may be an import of one that is open.
        self.has_changed |= method.starts_with("textDocument/") || method == "workspace/didChangeWatchedFiles";
        let uri = params["textDocument"]["uri"].as_str()?;
        let text = match method.as_str() {
            "textDocument/didOpen" => &params["textDocument"]["text"],
            "textDocument/didChange" => &params["contentChanges"].as_array()?.last()?["text"],
            "textDocument/didClose" => return self.documents.remove_entry(uri).map(|(uri, _)| uri),
            _ => return None,
        };
        self.documents.insert(uri.to_owned(), Document::new(uri, text.as_str()?)?);
        None
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let document = params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get(uri));
        let at =
            |answer: fn(&Document, usize) -> Option<Json>| answer(document?, document?.offset(&params["position"])?);
        let result = match method.as_str() {
            "textDocument/completion" => at(complete::completions),
            "textDocument/hover" => at(navigate::hover),
            "textDocument/definition" => at(navigate::definition),
            "textDocument/codeAction" => diagnose::fixes(&params),
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("awl does not answer {method}"),
                );
            }
        };
        Response::new_ok(id, result)
    }
}
