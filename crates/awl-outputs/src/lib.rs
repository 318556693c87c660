//! Safe outputs: configuration, tool, permission, check, preview and write.
