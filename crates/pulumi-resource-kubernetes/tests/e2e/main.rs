//! The plugin against a real API server, under the Pulumi CLI or over its gRPC. One binary shares
//! one control plane.

mod adopting;
mod clusters;
mod configuration;
mod examples;
mod formats;
mod lifecycle;
mod manifests;
mod packages;
mod real_node;
mod sturdiness;
mod switching;
mod troubleshooting;
mod waiting;
mod windows;
