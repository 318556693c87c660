//! Tests of insight.
