//! The one GitHub client.
