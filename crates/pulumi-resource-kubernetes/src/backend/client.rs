//! The client that the settings describe. Making one dials nothing.

use std::env::consts::{ARCH, OS};
use std::sync::Arc;
use std::time::Duration;

use kube_engine::kubeconfig::{Environment, Kubeconfig, Overrides};
use kube_engine::{Cluster, Failure};
use kube_schema::SDK_VERSION;
use pulumi_provider::Context;

use crate::settings::{
    CLIENT_BURST, CLIENT_QPS, CLIENT_TIMEOUT, CLUSTER, CONTEXT, KUBECONFIG, NAMESPACE, Settings,
};

const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;

/// The surroundings of this process. What a credential plugin says is logged through `cx`.
pub(crate) fn environment(cx: &Context) -> Environment {
    let cx = cx.clone();
    Environment {
        show_login: Some(Arc::new(move |text: &str| cx.info(text))),
        ..Environment::of_process()
    }
}

pub(super) fn load_kubeconfig(settings: &Settings) -> Result<Kubeconfig, Failure> {
    Kubeconfig::load(settings.get(&KUBECONFIG).as_deref(), &settings.environment)
}

/// The options that take the place of a kubeconfig's own choices.
pub(super) fn overrides(settings: &Settings) -> Overrides {
    Overrides {
        context: settings.get(&CONTEXT),
        cluster: settings.get(&CLUSTER),
        namespace: settings.get(&NAMESPACE),
    }
}

pub(super) fn new_client(
    settings: &Settings,
    kubeconfig: &Kubeconfig,
    limits: kube_engine::Settings,
) -> Result<Cluster, Failure> {
    let connection = kubeconfig.resolve(&overrides(settings), &settings.environment)?;
    Ok(Cluster::new(connection, limits))
}

pub(super) fn default_limits() -> kube_engine::Settings {
    kube_engine::Settings {
        user_agent: format!("pulumi-kubernetes-rs/{SDK_VERSION} ({OS}/{ARCH})"),
        ..kube_engine::Settings::default()
    }
}

/// The limits in `kubeClientSettings`.
pub(super) fn limits(settings: &Settings) -> kube_engine::Settings {
    let timeout = settings
        .get(&CLIENT_TIMEOUT)
        .filter(|seconds| *seconds > 0.0)
        .map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT_SECONDS)));
    kube_engine::Settings {
        qps: settings.get(&CLIENT_QPS),
        burst: settings.get(&CLIENT_BURST).map(|burst| burst as u32),
        timeout,
        ..default_limits()
    }
}
