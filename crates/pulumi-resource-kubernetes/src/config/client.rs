//! The client that a configuration describes: its kubeconfig and its `kubeClientSettings`.

use std::time::Duration;

use kube_engine::kubeconfig::Kubeconfig;
use kube_engine::{Cluster, Failure, Settings};
use pulumi_provider::{Error, Result};
use serde_json::Value as Json;

use super::source::Source;
use crate::provider::VERSION;

const OPTION: &str = "kubeClientSettings";

impl Source {
    pub(super) fn kubeconfig(&self) -> Result<Kubeconfig, Failure> {
        Kubeconfig::load(self.arg("kubeconfig"), &self.environment)
    }

    /// A client. Nothing is dialled yet.
    pub(super) fn cluster(
        &self,
        kubeconfig: &Kubeconfig,
        settings: Settings,
    ) -> Result<Cluster, Failure> {
        Ok(Cluster::new(
            kubeconfig.resolve(&self.overrides(), &self.environment)?,
            settings,
        ))
    }

    pub(super) fn client_settings(&self) -> Result<Settings> {
        let given = self.object(OPTION)?;
        let number = |key, variable| self.number(&given, key, variable);
        let seconds =
            number("timeout", "PULUMI_K8S_CLIENT_TIMEOUT")?.filter(|seconds| *seconds > 0.0);
        Ok(Settings {
            qps: number("qps", "PULUMI_K8S_CLIENT_QPS")?,
            burst: number("burst", "PULUMI_K8S_CLIENT_BURST")?.map(|burst| burst as u32),
            timeout: seconds.map(|seconds| Duration::from_secs_f64(seconds.min(86_400.0))),
            ..default_settings()
        })
    }

    /// `pulumi config set --path` stores a fraction as a string, so a number may be in quotes.
    fn number(&self, given: &Json, key: &str, variable: &str) -> Result<Option<f64>> {
        let (origin, text) = match (&given[key], self.environment.get(variable)) {
            (Json::Null, None) => return Ok(None),
            (Json::Null, Some(text)) => (variable.to_owned(), text.to_owned()),
            (value, _) => (
                format!("{OPTION}.{key}"),
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            ),
        };
        let number = text
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite());
        number.map(Some).ok_or_else(|| {
            Error::new(format!(
                "invalid value specified for {origin}: it must be a number"
            ))
        })
    }
}

pub(super) fn default_settings() -> Settings {
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    Settings {
        user_agent: format!("pulumi-kubernetes-rs/{VERSION} ({os}/{arch})"),
        ..Settings::default()
    }
}
