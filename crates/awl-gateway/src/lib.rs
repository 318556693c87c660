//! The sandbox's only door: egress and the model proxy.

mod body;
mod listen;
pub mod model;
mod service;

pub use body::{Body, BodyError};
pub use service::{Request, Response, Service, json_response, text_response};
