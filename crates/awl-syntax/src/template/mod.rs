//! Prompt templates: expressions, `{{#if}}`, `{{#runtime-import}}`, and inline agents and skills.
//!
//! Every file is read and parsed before any value is known, so a value is never taken for template text.

mod condition;
mod import;
mod origin;
mod render;
mod scan;

use std::ops::Range;

use serde_json::Value;

use self::import::Import;
pub use self::import::is_url;
pub use self::origin::{COMMON_VALUES, Origin};
pub use self::render::{Definition, DefinitionKind, Rendered};
use crate::expr::{ContextPath, Expression};

/// The most text that a prompt's files may hold together, each counted as often as it is imported.
pub const MAX_BYTES: usize = 4 << 20;
const MAX_IMPORTS: usize = 200;

/// A mistake in a template.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}; {help}")]
pub struct Error {
    pub file: String,
    pub line: usize,
    /// Bytes in the whole file, frontmatter included.
    pub range: Range<usize>,
    pub message: String,
    pub help: String,
}

/// A file whose body is part of the prompt.
#[derive(Debug, Clone, Default)]
pub struct Root<'a> {
    /// Its path from the top of the repository.
    pub path: &'a str,
    /// The heading of the only section to take.
    pub section: Option<&'a str>,
    /// What `github.aw.import-inputs` holds within it.
    pub inputs: Value,
}

/// A whole prompt with its imports in place, waiting for values.
#[derive(Debug, Clone, Default)]
pub struct Template {
    parts: Vec<Part>,
    /// Each file's path and text.
    files: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
struct Part {
    kind: Kind,
    file: usize,
    range: Range<usize>,
}

#[derive(Debug, Clone)]
enum Kind {
    Text,
    Value(String),
    If(String),
    ElseIf(String),
    Else,
    EndIf,
    Import(Import),
    Inputs(Value),
    /// Starts an inline definition, and ends any that is open.
    Open(DefinitionKind, String),
    Close,
    EnterFile,
    LeaveFile,
}

/// A use of a context value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference<'a> {
    pub path: ContextPath,
    pub origin: Origin,
    pub file: &'a str,
    pub range: Range<usize>,
}

/// A mistake whose file the caller knows.
struct Fault {
    range: Range<usize>,
    message: String,
    help: String,
}

impl Fault {
    fn new(range: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { range, message: message.into(), help: help.into() }
    }
}

impl Template {
    /// Joins `roots` in order, following their imports. `read` is given a path from the top of the repository, or a
    /// URL, and returns `None` if there is no such file.
    pub fn assemble(roots: &[Root<'_>], read: impl FnMut(&str) -> Option<String>) -> Result<Self, Error> {
        let mut assembly = Assembly { template: Self::default(), read, chain: Vec::new(), bytes: 0 };
        for root in roots {
            assembly.root(root)?;
        }
        Ok(assembly.template)
    }

    /// The path or URL and the text of each file that was read, once for each time that it is used.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// Every use of a context value, in any branch.
    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut references = Vec::new();
        for part in &self.parts {
            let (Kind::Value(source) | Kind::If(source) | Kind::ElseIf(source)) = &part.kind else { continue };
            for path in Expression::parse(source).iter().flat_map(Expression::paths) {
                let (file, range) = (self.files[part.file].0.as_str(), part.range.clone());
                references.extend(Origin::of(&path).map(|origin| Reference { path, origin, file, range }));
            }
        }
        references
    }

    fn error(&self, file: usize, Fault { range, message, help }: Fault) -> Error {
        let (path, text) = &self.files[file];
        Error { file: path.clone(), line: text[..range.start].matches('\n').count() + 1, range, message, help }
    }
}

struct Assembly<R> {
    template: Template,
    read: R,
    /// The files being read, outermost first.
    chain: Vec<usize>,
    bytes: usize,
}

impl<R: FnMut(&str) -> Option<String>> Assembly<R> {
    fn root(&mut self, root: &Root<'_>) -> Result<(), Error> {
        let text = (self.read)(root.path);
        let file = self.template.files.len();
        let body = match &text {
            Some(text) => import::select(text, None, root.section),
            None => Err("the file does not exist".to_owned()),
        };
        self.template.files.push((root.path.to_owned(), text.unwrap_or_default()));
        let body = body.map_err(|problem| self.template.error(file, Fault::new(0..0, problem, "check the import")))?;
        self.template.parts.push(Part { kind: Kind::Inputs(root.inputs.clone()), file, range: 0..0 });
        self.include(file, body)
    }

    fn include(&mut self, file: usize, body: Range<usize>) -> Result<(), Error> {
        let text = &self.template.files[file].1;
        self.bytes += text.len();
        let scanned = if self.bytes > MAX_BYTES {
            Err(Fault::new(0..0, format!("the prompt's files hold more than {} MiB", MAX_BYTES >> 20), "import less"))
        } else {
            scan::scan(text, body)
        };
        let scanned = scanned.map_err(|fault| self.template.error(file, fault))?;
        self.chain.push(file);
        self.template.parts.push(Part { kind: Kind::EnterFile, file, range: 0..0 });
        for (kind, range) in scanned {
            match kind {
                Kind::Import(import) => {
                    let opened = self.open(file, &import, range).map_err(|fault| self.template.error(file, fault))?;
                    if let Some((imported, body)) = opened {
                        self.include(imported, body)?;
                    }
                }
                kind => self.template.parts.push(Part { kind, file, range }),
            }
        }
        self.template.parts.push(Part { kind: Kind::LeaveFile, file, range: 0..0 });
        self.chain.pop();
        Ok(())
    }

    /// Reads what `import` names, and returns its index and the part to take.
    fn open(&mut self, from: usize, import: &Import, at: Range<usize>) -> Result<Option<(usize, Range<usize>)>, Fault> {
        let fault = |message: String, help: &str| Fault::new(at.clone(), message, help);
        let target = &import.target;
        let files = &mut self.template.files;
        if files.len() > MAX_IMPORTS {
            return Err(fault(format!("the prompt has more than {MAX_IMPORTS} imports"), "import less"));
        }
        let candidates = import.candidates(&files[from].0);
        if candidates.is_empty() {
            let help = "a prompt imports files under `.github` or `.agents`, and HTTPS addresses";
            return Err(fault(format!("`{target}` cannot be imported"), help));
        }
        let Some((path, text)) = candidates.iter().find_map(|path| Some((path, (self.read)(path)?))) else {
            let help =
                format!("it was looked for at {}; `{{{{#runtime-import? …}}}}` may be missing", candidates.join(", "));
            return if import.optional { Ok(None) } else { Err(fault(format!("`{target}` does not exist"), &help)) };
        };
        let chain: Vec<_> = self.chain.iter().map(|&file| files[file].0.as_str()).collect();
        if chain.contains(&path.as_str()) {
            return Err(fault(format!("imports form a cycle: {} -> {path}", chain.join(" -> ")), "remove one of them"));
        }
        let body = import::select(&text, import.lines, import.section.as_deref())
            .map_err(|problem| fault(format!("in `{target}`, {problem}"), "check the import"))?;
        files.push((path.clone(), text));
        Ok(Some((files.len() - 1, body)))
    }
}

#[cfg(test)]
mod tests;
