//! The releases that tests run on.

use std::env;

/// The release of the published Kubernetes SDKs, and so the plugin version that programs ask for.
pub const SDK_VERSION: &str = "4.34.2";

/// Names a release of Kubernetes, such as `1.21`, to test on in place of the newest.
pub const KUBERNETES_VARIABLE: &str = "TESTBED_KUBERNETES";

/// Each minor release of Kubernetes that tests can run on, with its packages. The default is first.
const KUBERNETES: [(u32, &[&str]); 3] = [
    (
        34,
        &[
            "etcd=3.4.16",
            "kubernetes-server=1.34.3",
            "kubernetes-client=1.34.3",
        ],
    ),
    (28, &["etcd=3.4.16", "kubernetes-client=1.29.4"]),
    (
        21,
        &[
            "etcd=3.4.16",
            "kubernetes-server=1.21.2",
            "kubernetes-client=1.21.2",
        ],
    ),
];

/// The 34 of Kubernetes 1.34, for the release that tests run on.
pub fn kubernetes_minor() -> u32 {
    let (minor, _) = chosen_kubernetes();
    minor
}

/// The Conda packages of the release that tests run on.
pub(super) fn kubernetes_packages() -> &'static [&'static str] {
    let (_, packages) = chosen_kubernetes();
    packages
}

/// The release that [`KUBERNETES_VARIABLE`] chooses.
fn chosen_kubernetes() -> (u32, &'static [&'static str]) {
    let Ok(asked) = env::var(KUBERNETES_VARIABLE) else {
        return KUBERNETES[0];
    };
    let names = KUBERNETES.map(|(minor, _)| format!("1.{minor}"));
    match names.iter().position(|name| *name == asked) {
        Some(position) => KUBERNETES[position],
        None => panic!("there is no pin of Kubernetes {asked}; choose from {names:?}"),
    }
}
