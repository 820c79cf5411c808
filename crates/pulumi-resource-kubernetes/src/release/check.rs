//! Check: fills in the record, and pins the chart's version.

use kube_manifests::helm::{Chart, Helm, Source};
use pulumi_provider::{
    CheckFailure, CheckRequest, CheckResponse, Context, ErrorKind, Map, Result, Value,
};

use super::Releases;
use super::record::{self, CHECKSUM, CHECKSUM_PREFIX, TAKE_OWNERSHIP, is_on, text};
use crate::components::inputs::Inputs;
use crate::helm::{Caller, values};
use crate::resource::naming;

impl Releases<'_> {
    pub async fn check(self, cx: &Context, request: CheckRequest) -> Result<CheckResponse> {
        if let Some(response) = self.0.session.check_without_cluster(cx, &request).await {
            return Ok(response);
        }
        match self.checked(cx, &request).await {
            Ok(response) => Ok(response),
            Err(error) => match error.kind() {
                ErrorKind::InvalidArgument(failures) => Ok(CheckResponse {
                    inputs: request.news,
                    failures: failures.clone(),
                }),
                _ => Err(error),
            },
        }
    }

    async fn checked(self, cx: &Context, request: &CheckRequest) -> Result<CheckResponse> {
        let CheckRequest {
            urn,
            olds,
            news,
            random_seed,
            ..
        } = request;
        let mut record = given(&Inputs::new(news))?;
        let values = values::read(cx, &Inputs::new(news)).await?;
        record.insert(
            "values".into(),
            values::keep_secrecy(values.clone(), &values),
        );

        let old = |key| {
            olds.get(key)
                .filter(|_| !text(olds, key).is_empty())
                .cloned()
        };
        let name = old("name")
            .unwrap_or_else(|| format!("{}-{}", urn.name(), naming::suffix(random_seed)).into());
        fill(&mut record, "name", name);
        // With no usable kubeconfig there is no default, and a guess would replace the release.
        let namespace = self
            .0
            .session
            .default_namespace()
            .map(Value::from)
            .or_else(|| old("namespace"));
        fill(
            &mut record,
            "namespace",
            namespace.unwrap_or("default".into()),
        );
        if let Some(home) = std::env::home_dir().filter(|_| is_on(news, "verify")) {
            fill(
                &mut record,
                "keyring",
                home.join(".gnupg/pubring.gpg")
                    .to_string_lossy()
                    .as_ref()
                    .into(),
            );
        }
        if is_on(news, "allowNullValues") {
            cx.warning("`allowNullValues` has no effect: null values are always passed to Helm.");
        }
        if record::SOURCE
            .iter()
            .any(|key| record.get(*key).is_some_and(Value::contains_unknown))
        {
            fill(&mut record, "version", Value::Unknown);
            record.extend(old(CHECKSUM).map(|_| (CHECKSUM.to_owned(), Value::Unknown)));
            return Ok(CheckResponse {
                inputs: record,
                failures: Vec::new(),
            });
        }

        let (source, helm) = (
            record::source(cx, &record).await?,
            self.0.helm(cx, Caller::Release, None).await?,
        );
        let (version, chart) = match helm.fetch(&source).await {
            Ok(newest) => hold_version(cx, &helm, source, newest, olds, &record).await,
            Err(error) => {
                let reason = format!("{error}; check the chart name and repository configuration");
                return Ok(CheckResponse {
                    inputs: record,
                    failures: vec![CheckFailure::new("chart", reason)],
                });
            }
        };
        let version = Value::from(version).secret_if(record["version"].is_secret());
        record.insert("version".into(), version);
        if chart.is_local() {
            record.insert(
                CHECKSUM.into(),
                format!("{CHECKSUM_PREFIX}{}", chart.checksum()).into(),
            );
        }
        // A malformed CRD is for Helm to report, and only if it installs it.
        chart
            .crds()
            .unwrap_or_default()
            .objects
            .iter()
            .for_each(|crd| self.0.remember_crd(&crd.value));
        Ok(CheckResponse {
            inputs: record,
            failures: Vec::new(),
        })
    }
}

/// The zero record with the program's inputs over it, all but the values.
fn given(inputs: &Inputs<'_>) -> Result<Map> {
    let mut record = record::zero();
    if inputs
        .get("skipAwait")
        .is_some_and(|skip| skip.value.as_bool() == Some(true))
    {
        record.insert("timeout".into(), 0.into());
    }
    for key in record::FLAGS
        .into_iter()
        .chain(record::TEXTS)
        .chain(["timeout", "maxHistory"])
    {
        let Some(input) = inputs.get(key) else {
            continue;
        };
        let is_set = match key {
            _ if input.value.is_unknown() => true,
            "timeout" => inputs.count(key)? > 0,
            "maxHistory" => inputs.count(key).map(|_| true)?,
            _ if record::TEXTS.contains(&key) => input.text().map(|_| true)?,
            _ => inputs.flag(key)? || key != TAKE_OWNERSHIP,
        };
        record.extend(is_set.then(|| (key.to_owned(), input.value.clone())));
    }
    if let Some(input) = inputs.get("repositoryOpts") {
        let filled = if input.value.is_unknown() {
            Value::Unknown
        } else {
            repository(&inputs.object("repositoryOpts")?)
        };
        record.insert(
            "repositoryOpts".into(),
            filled.secret_if(input.value.is_secret()),
        );
    }
    Ok(record)
}

fn repository(given: &Inputs<'_>) -> Value {
    let member = |key| {
        let value = given
            .get(key)
            .map_or("".into(), |input| input.value.clone());
        let is_password = key == "password" && value.as_str() != Some("");
        (key, value.secret_if(is_password))
    };
    record::REPOSITORY_TEXTS.into_iter().map(member).collect()
}

fn fill(record: &mut Map, key: &str, default: Value) {
    if record[key].as_str() == Some("") {
        record.insert(key.into(), default);
    }
}

/// The version to deploy, and its chart if that can be had. A Release with no `version` keeps the one that it has, so
/// that a repository cannot upgrade it unasked: not even by withdrawing that version, or by failing to serve it once.
async fn hold_version(
    cx: &Context,
    helm: &Helm,
    source: Source,
    newest: Chart,
    olds: &Map,
    record: &Map,
) -> (String, Chart) {
    let held = text(olds, "version");
    let old_repository = olds
        .get("repositoryOpts")
        .and_then(|it| it.get("repo")?.as_str())
        .unwrap_or_default();
    let is_same_source = text(olds, "chart") == source.chart
        && old_repository == source.repository.location
        && is_on(olds, "devel") == is_on(record, "devel");
    let is_held =
        source.version.is_empty() && !newest.is_local() && is_same_source && !held.is_empty();
    if !is_held || held == newest.version() {
        return (newest.version(), newest);
    }
    let stays = format!(
        "The release stays at version {held} of {}, though the newest is {}. Set `version` to upgrade, or to a range \
         such as \"*\" to follow the repository.",
        newest.name(),
        newest.version()
    );
    match helm
        .fetch(&Source {
            version: held.into(),
            ..source
        })
        .await
    {
        // The URL of an archive has no versions to choose from.
        Ok(chart) if chart.version() != held => (newest.version(), newest),
        Ok(chart) => {
            cx.warning(stays);
            (held.into(), chart)
        }
        Err(error) => {
            cx.warning(format!("{stays} Until then an update may fail: {error}"));
            (held.into(), newest)
        }
    }
}
