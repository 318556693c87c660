//! Installs, updates and rolls out workflows in one repository or many.
