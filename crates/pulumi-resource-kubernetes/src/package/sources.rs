//! The CRDs that an extension's arguments name: in manifests, in a chart or in the cluster.

use std::fs;
use std::path::Path;

use kube_engine::kubeconfig::{Connection, Environment, Overrides};
use kube_engine::{Cluster, Settings};
use kube_manifests::files;
use kube_manifests::helm::{self, Helm, Repository, Source, Template};
use kube_schema::Crd;
use kube_types::Object;
use pulumi_provider::{Context, Error, Map, Result};
use serde_json::{Value as Json, json};

use super::arguments::{Arguments, Chart};

pub(super) async fn read(cx: &Context, arguments: &Arguments) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for location in &arguments.manifests {
        crds.extend(in_manifests(cx, location).await?);
    }
    if let Some(chart) = &arguments.chart {
        crds.extend(in_chart(cx, chart).await?);
    }
    if !arguments.in_cluster.is_empty() {
        let found = in_cluster(&arguments.in_cluster, arguments.context.clone()).await;
        crds.extend(found.map_err(|error| error.context("cannot read CRDs from the cluster"))?);
    }
    Ok(crds)
}

async fn in_manifests(cx: &Context, location: &str) -> Result<Vec<Crd>> {
    let mut objects = Vec::new();
    let paths = if Path::new(location).is_dir() {
        manifests_in(location)?
    } else {
        kube_manifests::patterns::expand(location)?
    };
    for path in &paths {
        objects.extend(
            files::manifest(path, &cx.cancellation_token())
                .await?
                .objects,
        );
    }
    let count = objects.len();
    let crds = crds_among(objects)?;
    if crds.is_empty() {
        let cause = match count {
            _ if paths.is_empty() => "no YAML or JSON file is there".to_owned(),
            0 => "it is empty".to_owned(),
            count => format!("it has {count} other document(s)"),
        };
        return Err(Error::new(format!(
            "{} has no CustomResourceDefinition: {cause}",
            files::display(location)
        )));
    }
    Ok(crds)
}

/// The files that `kubectl apply -f` would take from a directory.
fn manifests_in(directory: &str) -> Result<Vec<String>> {
    let entries =
        fs::read_dir(directory).and_then(|entries| entries.collect::<std::io::Result<Vec<_>>>());
    let entries =
        entries.map_err(|error| Error::from(error).context(format!("cannot read {directory}")))?;
    let is_manifest = |path: &Path| {
        path.is_file()
            && path
                .extension()
                .is_some_and(|found| ["yaml", "yml", "json"].iter().any(|it| found == *it))
    };
    let paths = entries
        .iter()
        .map(fs::DirEntry::path)
        .filter(|path| is_manifest(path));
    let mut paths: Vec<String> = paths.map(|path| path.display().to_string()).collect();
    paths.sort();
    Ok(paths)
}

/// Charts keep CRDs in `crds/`, in templates and in hooks, so the chart is rendered.
async fn in_chart(cx: &Context, wanted: &Chart) -> Result<Vec<Crd>> {
    let values = match &wanted.values_file {
        Some(file) => {
            let mut manifest = files::manifest(file, &cx.cancellation_token()).await?;
            if manifest.objects.len() > 1 {
                return Err(Error::new(format!(
                    "{}: a values file must be one document",
                    files::display(file)
                )));
            }
            manifest.objects.pop().map(|values| values.value)
        }
        None => None,
    };
    let source = Source {
        chart: wanted.chart.clone(),
        version: wanted.version.clone().unwrap_or_default(),
        repository: Repository {
            location: wanted.repository.clone().unwrap_or_default(),
            ..Repository::default()
        },
        ..Source::default()
    };
    // There is no configuration yet, so only the environment can say where Helm is.
    let settings = crate::settings::Settings::new(&Map::new(), Environment::of_process());
    let programs = crate::helm::programs(&settings);
    let helm = Helm::new(
        &programs,
        helm::Settings::default(),
        cx.cancellation_token(),
    )
    .await?;
    let chart = helm.fetch(&source).await?;
    let template = Template {
        name: "crds".into(),
        namespace: "default".into(),
        values: values.unwrap_or(json!({})),
        ..Template::default()
    };
    let rendered = helm.template(&chart, &template).await?;
    let hooks = rendered.hooks.into_iter().map(|hook| hook.0);
    let crds = crds_among(rendered.manifest.objects.into_iter().chain(hooks))?;
    if crds.is_empty() {
        return Err(Error::new(format!(
            "the chart {} renders no CustomResourceDefinition. If a value turns them on, give \
             crd-chart-values=<file>",
            chart.name()
        )));
    }
    Ok(crds)
}

async fn in_cluster(wanted: &[String], context: Option<String>) -> Result<Vec<Crd>> {
    let overrides = Overrides {
        context,
        ..Overrides::default()
    };
    let cluster = Cluster::new(
        Connection::load(None, &overrides, &Environment::of_process())?,
        Settings::default(),
    );
    let resource = cluster
        .resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        .await?;
    let resource =
        resource.ok_or_else(|| Error::new("it does not serve apiextensions.k8s.io/v1"))?;
    let listing = cluster
        .list(&resource, None)
        .metadata_only()
        .send()
        .await?
        .object;
    let mut crds = Vec::new();
    for wanted in wanted {
        // A CRD is named `<plural>.<group>`.
        let is_wanted = |name: &&str| {
            name == wanted
                || name
                    .split_once('.')
                    .is_some_and(|(_, group)| group == wanted)
        };
        let names: Vec<&str> = listing["items"]
            .as_array()
            .into_iter()
            .flatten()
            .map(Object::name)
            .filter(is_wanted)
            .collect();
        if names.is_empty() {
            return Err(Error::new(format!(
                "none has the group or the name {wanted}; `kubectl get crds` lists them"
            )));
        }
        for name in names {
            crds.push(Crd::parse(
                cluster.get(&resource, None, name).send().await?.object,
                "the cluster",
            )?);
        }
    }
    Ok(crds)
}

/// Other objects are skipped, and the lists that `kubectl get` prints are opened.
fn crds_among(objects: impl IntoIterator<Item = kube_manifests::Object>) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for kube_manifests::Object { mut value, origin } in objects {
        let items = match value.take_at(&["items"]) {
            Some(Json::Array(items)) => items,
            _ => vec![value],
        };
        for item in items.into_iter().filter(Object::is_crd) {
            crds.push(Crd::parse(item, &origin.to_string())?);
        }
    }
    Ok(crds)
}
