//! The sandbox's only door: egress and the model proxy.
