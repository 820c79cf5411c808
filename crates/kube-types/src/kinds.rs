//! The built-in kinds: their scope, and when Kubernetes deprecated and removed them.

use std::fmt;
use std::sync::LazyLock;

use crate::object::group_of;
use crate::table::{Slot, kind_lines};

/// Kinds that the table has no type for, in the form of its lines.
const UNTYPED: &str = "\
apiregistration.k8s.io/v1 APIService custom cluster 1.10 - - -
apiregistration.k8s.io/v1beta1 APIService custom cluster 1.7 1.19 - apiregistration.k8s.io/v1/APIService
auditregistration.k8s.io/v1alpha1 AuditSink custom cluster 1.13 - - -
autoscaling/v2beta1 HorizontalPodAutoscaler custom namespaced 1.8 1.22 1.25 autoscaling/v2/HorizontalPodAutoscaler
autoscaling/v2beta2 HorizontalPodAutoscaler custom namespaced 1.12 1.23 1.26 autoscaling/v2/HorizontalPodAutoscaler
batch/v2alpha1 CronJob custom namespaced 1.5 - 1.21 batch/v1beta1/CronJob
extensions/v1beta1 PodSecurityPolicy custom cluster 1.2 1.11 1.16 policy/v1beta1/PodSecurityPolicy
networking.k8s.io/v1alpha1 ClusterCIDR custom cluster 1.25 - - -
policy/v1beta1 PodSecurityPolicy custom cluster 1.10 1.21 1.25 -
resource.k8s.io/v1alpha1 PodScheduling custom namespaced 1.26 - - -
resource.k8s.io/v1alpha2 PodSchedulingContext custom namespaced 1.27 - - -
resource.k8s.io/v1alpha2 ResourceClaimParameters custom namespaced 1.30 - - -
resource.k8s.io/v1alpha2 ResourceClass custom cluster 1.27 - - -
resource.k8s.io/v1alpha2 ResourceClassParameters custom namespaced 1.30 - - -
scheduling.k8s.io/v1alpha1 PriorityClass custom cluster 1.8 1.14 1.17 scheduling.k8s.io/v1/PriorityClass
settings.k8s.io/v1alpha1 PodPreset custom namespaced 1.6 - - -";

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    kind_lines()
        .chain(UNTYPED.lines())
        .filter_map(parse)
        .collect()
});

/// A Kubernetes release, as major and minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32);

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// One version of a built-in kind.
#[derive(Debug)]
pub struct Kind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub namespaced: bool,
    pub(crate) slot: Slot,
    introduced: Option<Release>,
    removed: Option<Release>,
    /// As `apiVersion/Kind`.
    successor: Option<String>,
}

fn parse(line: &'static str) -> Option<Kind> {
    let words: [&str; 8] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
    let [
        api_version,
        kind,
        shape,
        scope,
        introduced,
        _deprecated,
        removed,
        successor,
    ] = words;
    let release = |text: &str| {
        let (major, minor) = text.split_once('.')?;
        Some(Release(major.parse().ok()?, minor.parse().ok()?))
    };
    let (removed, successor) = match api_version {
        // Its Go types carry no dates.
        "rbac.authorization.k8s.io/v1alpha1" => {
            ("1.20", Some(format!("rbac.authorization.k8s.io/v1/{kind}")))
        }
        _ => (removed, (successor != "-").then(|| successor.to_owned())),
    };
    Some(Kind {
        api_version,
        kind,
        namespaced: scope == "namespaced",
        slot: Slot::named(shape),
        introduced: release(introduced),
        removed: release(removed),
        successor,
    })
}

pub fn all() -> &'static [Kind] {
    &KINDS
}

pub fn find(api_version: &str, kind: &str) -> Option<&'static Kind> {
    KINDS
        .iter()
        .find(|known| known.kind == kind && known.api_version == api_version)
}

/// Whether a built-in kind is namespaced, in any version of its group. `None` for any other kind.
pub fn is_namespaced(api_version: &str, kind: &str) -> Option<bool> {
    let group = group_of(api_version);
    KINDS
        .iter()
        .find(|known| known.kind == kind && group_of(known.api_version) == group)
        .map(|known| known.namespaced)
}

/// Whether this is the list form of a built-in kind, such as `PodList`.
pub fn is_list(api_version: &str, kind: &str) -> bool {
    kind.strip_suffix("List")
        .is_some_and(|item| is_namespaced(api_version, item).is_some())
}

/// Why a version of a kind should no longer be used. Each holds the message for the user.
#[derive(Debug, PartialEq)]
pub enum Obsolete {
    Deprecated(String),
    Removed(String),
}

impl Kind {
    /// Whether the table describes its fields.
    pub fn is_typed(&self) -> bool {
        self.slot != Slot::named("custom")
    }

    /// Whether any release of Kubernetes deprecates or removes it.
    pub fn may_be_obsolete(&self) -> bool {
        self.removed.is_some() || self.successor.is_some()
    }

    pub fn obsolete_at(&self, server: Release) -> Option<Obsolete> {
        let name = format!("{}/{}", self.api_version, self.kind);
        if let Some(removed) = self.removed.filter(|removed| server >= *removed) {
            let advice = self
                .successor
                .as_ref()
                .map(|next| format!(" Use \"{next}\" instead."))
                .unwrap_or_default();
            return Some(Obsolete::Removed(format!(
                "apiVersion \"{name}\" was removed in Kubernetes {removed}.{advice}"
            )));
        }
        let next = self.successor.as_ref()?;
        let (api_version, kind) = next.rsplit_once('/')?;
        if find(api_version, kind)
            .and_then(|next| next.introduced)
            .is_some_and(|introduced| server < introduced)
        {
            return None;
        }
        let until = self
            .removed
            .map(|removed| format!(" and not supported by Kubernetes v{removed}+ clusters"));
        Some(Obsolete::Deprecated(format!(
            "{name} is deprecated by {next}{}.",
            until.unwrap_or_default()
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_a_kind() {
        assert_eq!(KINDS.len(), kind_lines().count() + UNTYPED.lines().count());
    }

    #[test]
    fn versions_of_a_kind_agree_on_its_scope() {
        for kind in all() {
            assert_eq!(
                is_namespaced(kind.api_version, kind.kind),
                Some(kind.namespaced),
                "{kind:?}"
            );
        }
    }

    #[test]
    fn scope_and_lists_are_known_for_built_in_kinds_only() {
        assert_eq!(is_namespaced("v1", "Pod"), Some(true));
        assert_eq!(is_namespaced("v1", "Namespace"), Some(false));
        assert_eq!(
            is_namespaced("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
            Some(false)
        );
        assert_eq!(is_namespaced("example.test/v1", "Namespace"), None);
        assert!(is_list("v1", "PodList"));
        assert!(!is_list("example.test/v1", "PodList"));
    }

    #[test]
    fn an_old_version_is_deprecated_once_its_successor_exists_and_then_removed() {
        let at = |minor| {
            find("batch/v1beta1", "CronJob")
                .unwrap()
                .obsolete_at(Release(1, minor))
        };
        assert_eq!(at(20), None);
        let deprecated = "batch/v1beta1/CronJob is deprecated by batch/v1/CronJob and not supported by Kubernetes \
                          v1.25+ clusters.";
        assert_eq!(at(21), Some(Obsolete::Deprecated(deprecated.into())));
        let removed = r#"apiVersion "batch/v1beta1/CronJob" was removed in Kubernetes 1.25. Use "batch/v1/CronJob" instead."#;
        assert_eq!(at(25), Some(Obsolete::Removed(removed.into())));
        assert_eq!(
            find("batch/v1", "CronJob")
                .unwrap()
                .obsolete_at(Release(1, 34)),
            None
        );
    }
}
