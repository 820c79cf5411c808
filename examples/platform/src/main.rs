//! An example of a component provider: one component, built from resources of the Kubernetes
//! provider.

use std::process::ExitCode;

use futures_util::future::try_join_all;
use pulumi_provider::prelude::*;
use pulumi_provider::{Registration, Urn};

/// An Argo CD Application, with a namespace for it and the CRDs that it needs.
#[derive(Properties)]
struct App {
    /// The namespace to create, which holds the Application.
    namespace: String,
    /// The Application's `spec`.
    spec: Map,
    /// Whether to create Argo CD's CRDs. A cluster has one set, so only one App should.
    #[pulumi(default = true)]
    install_crds: bool,
    /// The path or URL of Argo CD's own manifest of its CRDs. Without it, the CRDs validate
    /// nothing.
    crd_manifest: Option<String>,
}

#[derive(Properties)]
struct Deployed {
    /// The namespace's name.
    namespace: String,
    /// The Application's name.
    application: String,
}

impl ComponentResource for App {
    type Outputs = Deployed;

    async fn construct(inputs: AppPlan, app: &Component) -> Result<DeployedPlan> {
        let name = app.urn().name();
        let namespace = properties! { "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": &inputs.namespace } };
        let namespace = app
            .register(app.child("kubernetes:core/v1:Namespace", name, namespace))
            .await?;
        let namespace = namespace.output::<String>("metadata.name")?;
        let crds = install_crds(&inputs, app).await?;

        let application = properties! {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": { "name": name, "namespace": &namespace },
            "spec": inputs.spec,
        };
        let application = app.child(
            "kubernetes:argoproj.io/v1alpha1:Application",
            name,
            application,
        );
        let application = app
            .register(Registration {
                dependencies: crds,
                ..application
            })
            .await?;
        Ok(DeployedPlan {
            namespace,
            application: application.output("metadata.name")?,
        })
    }
}

/// Registers the CRDs, all at once, and returns what the Application must depend on.
async fn install_crds(inputs: &AppPlan, app: &Component) -> Result<Vec<Urn>> {
    let children = if inputs.install_crds.known() == Some(false) {
        Vec::new()
    } else if inputs.crd_manifest.value().is_null() {
        ["Application", "ApplicationSet", "AppProject"]
            .map(|kind| open_crd(app, kind))
            .into()
    } else {
        let file = properties! { "file": &inputs.crd_manifest };
        // This child is itself a component, which the Kubernetes provider builds.
        let file = app.child("kubernetes:yaml/v2:ConfigFile", app.urn().name(), file);
        vec![Registration {
            custom: false,
            remote: true,
            ..file
        }]
    };
    let registered = try_join_all(children.into_iter().map(|child| app.register(child))).await?;
    Ok(registered.into_iter().map(|child| child.urn).collect())
}

/// A CRD whose objects may hold anything.
fn open_crd(app: &Component, kind: &str) -> Registration {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = properties! { "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } };
    let crd = properties! {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.argoproj.io") },
        "spec": {
            "group": "argoproj.io",
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": &*plural },
            "versions": [properties! { "name": "v1alpha1", "served": true, "storage": true, "schema": schema }],
        },
    };
    let name = format!("{}-{plural}", app.urn().name());
    app.child(
        "kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition",
        name,
        crd,
    )
}

fn main() -> ExitCode {
    Package::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
        .component::<App>()
        .serve()
}
