//! Installs, updates and rolls out workflows in one repository or many.

mod checkout;
mod error;
pub mod runtime;

pub use checkout::Checkout;
pub use error::Error;
