//! Mistakes in what a user or an agent wrote, as values.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Stable, so that scripts and the reference can name it.
    pub id: &'static str,
    pub span: Span,
    pub message: String,
    /// The remedy.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, id: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { severity, id, span, message: message.into(), help: None }
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the choice closest to `word`, or else lists the choices if they are few.
    pub fn suggest<'a>(&mut self, word: &str, choices: impl IntoIterator<Item = &'a str>) -> &mut Self {
        let choices: Vec<_> = choices.into_iter().collect();
        match closest(word, choices.iter().copied()) {
            Some(choice) => self.help(format!("did you mean `{choice}`?")),
            None if (1..=16).contains(&choices.len()) => self.help(format!("use one of `{}`", choices.join("`, `"))),
            None => self,
        }
    }

    /// The message with its file, line, column, source snippet and remedy.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let level = match self.severity {
            Severity::Note => Level::NOTE,
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let snippet = sources.locate(self.span).map(|(source, start, _)| {
            // One line is enough to find the place, and keeps the cost apart from the file's size.
            let line = source.line_range(start.line);
            let within = |offset| source.text.floor_char_boundary(offset).min(line.end) - line.start;
            let marked = within(self.span.range().start)..within(self.span.range().end.max(self.span.range().start));
            Snippet::source(&source.text[line.clone()])
                .line_start(start.line)
                .path(source.path.as_str())
                .annotation(AnnotationKind::Primary.span(marked))
        });
        let group = Group::with_title(level.primary_title(&self.message).id(self.id))
            .elements(snippet)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// Collects every mistake, so that one run reports them all.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) -> &mut Diagnostic {
        self.0.push_mut(diagnostic)
    }

    pub fn error(&mut self, id: &'static str, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic::new(Severity::Error, id, span, message))
    }

    pub fn warning(&mut self, id: &'static str, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic::new(Severity::Warning, id, span, message))
    }

    pub fn note(&mut self, id: &'static str, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic::new(Severity::Note, id, span, message))
    }

    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.0.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Puts them in source order and drops repeats.
    pub fn sort(&mut self) {
        self.0.sort_by(|a, b| (a.span, a.id, &a.message).cmp(&(b.span, b.id, &b.message)));
        self.0.dedup();
    }

    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        self.0.iter().map(|diagnostic| diagnostic.render(sources, colour)).collect::<Vec<_>>().join("\n\n")
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = Vec<Diagnostic>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostics {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The messages and remedies alone, for input that has no source text.
impl std::fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = |diagnostic: &Diagnostic| match &diagnostic.help {
            Some(help) => format!("{}; {help}", diagnostic.message),
            None => diagnostic.message.clone(),
        };
        f.write_str(&self.0.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Diagnostics {}

/// The choice that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace('_', "-");
    let word = fold(word);
    let tolerance = (word.len() / 3).clamp(1, 4);
    choices
        .into_iter()
        .filter(|choice| choice.len().abs_diff(word.len()) <= tolerance)
        .map(|choice| (strsim::osa_distance(&word, &fold(choice)), choice))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, choice)| choice)
}
