//! Hover and go-to-import.

use awl_compile::WORKFLOWS_FOLDER;
use serde_json::{Value as Json, json};

use super::cursor::Cursor;
use super::document::Document;
use crate::schema::Shapes;

/// Describes the key under the position, or the key whose value is.
pub(super) fn hover(document: &Document, offset: usize) -> Option<Json> {
    let Cursor { mut path, word, takes_key, .. } =
        Cursor::at(document, offset).filter(|cursor| !cursor.word.is_empty())?;
    if takes_key && document.text[word.end..].trim_start_matches(['"', '\'']).starts_with(':') {
        path.push(&document.text[word.clone()]);
    }
    let help = Some(Shapes::at(&path).help()).filter(|help| !help.is_empty() && !path.is_empty())?;
    let value = format!("**{}**\n\n{help}", path.join("."));
    Some(json!({"contents": {"kind": "markdown", "value": value}, "range": document.range(word)}))
}

/// The file that the word under the position names, from any folder that an import may start in.
pub(super) fn definition(document: &Document, offset: usize) -> Option<Json> {
    let word = &document.text[document.word_at(offset, |c| !c.is_whitespace() && !",[]{}\"'`".contains(c))];
    let (name, lines) = word.split_once(':').unwrap_or((word, ""));
    let name = name.split('#').next()?.trim_start_matches('/');
    let folders = [document.path.rsplit_once('/')?.0, WORKFLOWS_FOLDER, "", ".github"];
    let root = document.disk.root();
    let file = folders.iter().map(|folder| root.join(folder).join(name)).find(|file| file.is_file())?;
    // Parsing the address again resolves `..`, and leaves links as the editor knows them.
    let uri = url::Url::parse(url::Url::from_file_path(file).ok()?.as_str()).ok()?;
    let line = lines.split('-').next().and_then(|first| first.parse::<u32>().ok()).unwrap_or(1).saturating_sub(1);
    let start = json!({"line": line, "character": 0});
    Some(json!({"uri": uri.as_str(), "range": {"start": start, "end": start}}))
}
