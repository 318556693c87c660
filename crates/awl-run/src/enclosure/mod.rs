//! Enclosure.
