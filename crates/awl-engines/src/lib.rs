//! Agent programs: install, launch and read their events.
