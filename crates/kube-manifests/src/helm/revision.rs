//! What Helm knows of one revision of a release.

/// One revision of a release.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// Counted from 1.
    pub number: u64,
    /// Such as `deployed`, `failed` or `pending-upgrade`.
    pub status: String,
    /// The chart's name.
    pub chart: String,
    /// The chart's version.
    pub version: String,
    /// The version of the application in the chart.
    pub app_version: String,
    /// When the release was installed. Every upgrade and rollback copies it.
    pub first_deployed: String,
}

/// One line of a release's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The revision's number.
    pub number: u64,
    /// The revision's status.
    pub status: String,
}

impl Revision {
    /// Whether Helm is working on it, or was when it was killed.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending-")
    }

    /// Whether an uninstall is under way, or was stopped.
    pub fn is_uninstalling(&self) -> bool {
        self.status == "uninstalling"
    }

    /// Whether only the record is left, as after `helm uninstall --keep-history`.
    pub fn is_uninstalled(&self) -> bool {
        self.status == "uninstalled"
    }
}
