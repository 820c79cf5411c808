//! Facts about Kubernetes kinds. This crate does no I/O and knows nothing of Pulumi.
