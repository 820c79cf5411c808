//! The plugin against a real API server, under the Pulumi CLI or over its gRPC. One binary shares one control plane.

mod lifecycle;
mod packages;
mod switching;
mod waiting;
