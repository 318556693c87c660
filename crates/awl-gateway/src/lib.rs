//! The sandbox's only door: egress and the model proxy.

mod body;
pub mod egress;
mod listen;
pub mod model;
mod service;

pub use body::{Body, BodyError};
pub use egress::Egress;
pub use listen::Listener;
pub use service::{Request, Response, Service, json_response, text_response};
