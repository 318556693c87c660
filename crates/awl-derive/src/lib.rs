//! The derive macro for typed configuration.
