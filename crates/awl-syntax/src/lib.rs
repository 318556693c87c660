//! Source text: YAML with spans, typed configuration, templates, expressions and diagnostics.
