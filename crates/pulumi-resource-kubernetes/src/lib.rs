//! The Kubernetes provider: the translation between Pulumi's calls and a cluster.
//!
//! It knows neither HTTP nor protobuf. [`Kubernetes`] hands each call to the module that decides it.

mod adopt;
mod compact;
mod components;
mod config;
mod doctor;
mod helm;
mod package;
mod provider;
mod release;
mod render;
mod resource;
mod switch;
mod wait;

pub use provider::Kubernetes;
