//! A local GitHub and a scripted model.
