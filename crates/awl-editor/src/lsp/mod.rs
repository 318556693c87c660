//! The language server. It compiles what the editor holds, with no network, and writes nothing.

mod complete;
mod cursor;
mod diagnose;
mod document;
mod navigate;
mod stdio;

use std::collections::{BTreeMap, BTreeSet};

use lsp_server::{Connection, ErrorCode, Message, Notification, ProtocolError, Request, Response};
use serde_json::{Value as Json, json};

use self::document::Document;
pub use self::stdio::serve_stdio;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the editor left without shutting the server down")]
    Abandoned,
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
        if connection.receiver.is_empty() {
            server.diagnose().into_iter().try_for_each(|(uri, diagnostics)| publish(&uri, diagnostics))?;
        }
    }
    Err(Error::Abandoned)
}

#[derive(Default)]
struct Server {
    /// The open workflows and shared files, by URI. An editor also sends other Markdown, which is passed over.
    documents: BTreeMap<String, Document>,
    /// By URI, the files that a document's diagnostics rest on. One with no entry must be diagnosed again.
    read: BTreeMap<String, BTreeSet<String>>,
}

impl Server {
    /// Returns the URI of a document that was closed.
    fn notice(&mut self, Notification { method, params }: &Notification) -> Option<String> {
        // The disk has changed, and any file on it may be an import of one that is open.
        if matches!(method.as_str(), "textDocument/didSave" | "workspace/didChangeWatchedFiles") {
            self.read.clear();
        }
        let uri = params["textDocument"]["uri"].as_str()?;
        let text = match method.as_str() {
            "textDocument/didOpen" => &params["textDocument"]["text"],
            "textDocument/didChange" => &params["contentChanges"].as_array()?.last()?["text"],
            "textDocument/didClose" => {
                let (uri, closed) = self.documents.remove_entry(uri)?;
                self.outdate(&closed.path);
                return Some(uri);
            }
            _ => return None,
        };
        let document = Document::new(uri, text.as_str()?)?;
        self.outdate(&document.path);
        self.documents.insert(uri.to_owned(), document);
        None
    }

    fn outdate(&mut self, path: &str) {
        self.read.retain(|_, paths| !paths.contains(path));
    }

    /// The diagnostics of each document whose own text or imports have changed.
    fn diagnose(&mut self) -> Vec<(String, Vec<Json>)> {
        let mut found = Vec::new();
        for (uri, document) in &self.documents {
            if !self.read.contains_key(uri) {
                let (diagnostics, paths) = diagnose::diagnostics(document, &self.documents);
                self.read.insert(uri.clone(), paths);
                found.push((uri.clone(), diagnostics));
            }
        }
        found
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
