//! The checked inputs: a record with every zero value filled in, as the official provider stores it.

use std::time::Duration;

use kube_manifests::helm::{Dependencies, Deployment, Repository, Source};
use pulumi_provider::{Context, Map, Result, Value};

use crate::components::inputs::Inputs;

/// The hash of a local chart's files. The official provider ignores this key.
pub(super) const CHECKSUM: &str = "checksum";
/// What starts our checksums, and not those of old official releases.
pub(super) const CHECKSUM_PREFIX: &str = "files-sha256:";
/// Stored only when true. An official release that does not know it would take `false` for a removed input.
pub(super) const TAKE_OWNERSHIP: &str = "takeOwnership";
pub(super) const DEFAULT_TIMEOUT: i64 = 300;

pub(super) const FLAGS: [&str; 21] = [
    "allowNullValues",
    "atomic",
    "cleanupOnFail",
    "createNamespace",
    "dependencyUpdate",
    "devel",
    "disableCRDHooks",
    "disableOpenapiValidation",
    "disableWebhooks",
    "forceUpdate",
    "lint",
    "recreatePods",
    "renderSubchartNotes",
    "replace",
    "resetValues",
    "reuseValues",
    "skipAwait",
    "skipCrds",
    TAKE_OWNERSHIP,
    "verify",
    "waitForJobs",
];
pub(super) const TEXTS: [&str; 7] = [
    "chart",
    "description",
    "keyring",
    "name",
    "namespace",
    "postrender",
    "version",
];
pub(super) const REPOSITORY_TEXTS: [&str; 6] = [
    "caFile", "certFile", "keyFile", "password", "repo", "username",
];
/// The inputs that decide which chart is loaded.
pub(super) const SOURCE: [&str; 7] = [
    "chart",
    "version",
    "devel",
    "repositoryOpts",
    "verify",
    "keyring",
    "dependencyUpdate",
];

/// The record of a Release with nothing set.
pub(super) fn zero() -> Map {
    let flags = FLAGS
        .into_iter()
        .filter(|key| *key != TAKE_OWNERSHIP)
        .map(|key| (key, Value::from(false)));
    let others = [
        ("timeout", DEFAULT_TIMEOUT.into()),
        ("values", Map::new().into()),
    ];
    flags
        .chain(TEXTS.map(|key| (key, "".into())))
        .chain(others)
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

pub(super) async fn source(cx: &Context, record: &Map) -> Result<Source> {
    let inputs = Inputs::new(record);
    let (repository, verify) = (inputs.object("repositoryOpts")?, inputs.flag("verify")?);
    cx.hide(repository.text("password")?);
    Ok(Source {
        chart: inputs.required("chart")?.into(),
        version: inputs.text("version")?.into(),
        devel: inputs.flag("devel")?,
        repository: Repository {
            location: repository.text("repo")?.into(),
            username: repository.text("username")?.into(),
            password: repository.text("password")?.into(),
            ca: repository.file(cx, "caFile").await?,
            certificate: repository.file(cx, "certFile").await?,
            key: repository.file(cx, "keyFile").await?,
        },
        plain_http: false,
        verify,
        keyring: if verify {
            inputs.file(cx, "keyring").await?
        } else {
            Vec::new()
        },
        dependencies: if inputs.flag("dependencyUpdate")? {
            Dependencies::Update
        } else {
            Dependencies::Require
        },
    })
}

/// The record as Helm's flags, except those that count for only one of install and upgrade.
pub(super) fn deployment(record: &Map) -> Result<Deployment> {
    let inputs = Inputs::new(record);
    let seconds = Some(inputs.count("timeout")?)
        .filter(|&it| it > 0)
        .unwrap_or(DEFAULT_TIMEOUT.unsigned_abs());
    Ok(Deployment {
        name: inputs.text("name")?.into(),
        namespace: inputs.text("namespace")?.into(),
        values: inputs
            .get("values")
            .map_or_else(|| serde_json::json!({}), |values| values.value.to_json()),
        description: inputs.text("description")?.into(),
        timeout: Duration::from_secs(seconds.min(u32::MAX.into())),
        post_renderer: inputs.text("postrender")?.into(),
        max_history: inputs.count("maxHistory")?,
        atomic: inputs.flag("atomic")?,
        cleanup_on_fail: inputs.flag("cleanupOnFail")?,
        create_namespace: inputs.flag("createNamespace")?,
        disable_openapi_validation: false,
        force: inputs.flag("forceUpdate")?,
        no_hooks: false,
        recreate_pods: inputs.flag("recreatePods")?,
        render_subchart_notes: inputs.flag("renderSubchartNotes")?,
        replace: inputs.flag("replace")?,
        reset_values: inputs.flag("resetValues")?,
        reuse_values: inputs.flag("reuseValues")?,
        skip_crds: inputs.flag("skipCrds")?,
        take_ownership: inputs.flag(TAKE_OWNERSHIP)?,
        wait: !inputs.flag("skipAwait")?,
        wait_for_jobs: inputs.flag("waitForJobs")?,
    })
}

/// Whether an input is true.
pub(super) fn is_on(record: &Map, key: &str) -> bool {
    record.get(key).and_then(Value::as_bool) == Some(true)
}

/// An input that is a known string, or `""`.
pub(super) fn text<'a>(record: &'a Map, key: &str) -> &'a str {
    record.get(key).and_then(Value::as_str).unwrap_or_default()
}
