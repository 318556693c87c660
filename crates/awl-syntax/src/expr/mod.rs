//! Actions expressions.
