//! Helm's way to the cluster. The caller provides it, since this crate knows no cluster.

use std::io;

/// Opens a server on loopback for each Helm process, which then needs no credentials of its own.
pub trait Gateway: Send + Sync {
    /// Whether there is a cluster behind it. Without one, `lookup` finds nothing.
    fn has_cluster(&self) -> bool;

    /// Opens a server that stands for the cluster as it is.
    fn open(&self) -> io::Result<Opening>;

    /// Opens a server that claims these capabilities, and lets only `lookup` through.
    ///
    /// Once Helm has read the capabilities, it also serves `late_kinds`, such as `x.io/v1/Widget`.
    fn open_for_render(
        &self,
        kube_version: &str,
        api_versions: &[&str],
        late_kinds: &[String],
    ) -> io::Result<Opening>;
}

/// A server that is open until this is dropped.
pub struct Opening {
    /// Its URL, with the password that it wants.
    pub address: String,
    /// What keeps it open.
    pub server: Box<dyn Send + Sync>,
}
